"""Streams with a known truth, drawn generation by generation, and ways to read a snapshot."""

import numpy as np

import streamhawkes

START = 1_700_000_000.0
HOUR, DAY, WEEK = 3600.0, 86400.0, 7 * 86400.0


def merge(*parts):
    """Columns in time order, from (key, times) or (key, times, users) parts."""
    time = np.concatenate([part[1] for part in parts])
    item = np.concatenate([np.broadcast_to(np.asarray(part[0], object), len(part[1])) for part in parts])
    columns = {"time": time, "item": item}
    if len(parts[0]) == 3:
        columns["user"] = np.concatenate([np.broadcast_to(part[2], len(part[1])) for part in parts]).astype(str)
    return rows(columns, np.argsort(time, kind="stable"))


def rows(columns, which):
    return {name: column[which] for name, column in columns.items()}


def poisson(rng, per_hour, start, stop):
    return np.sort(rng.uniform(start, stop, rng.poisson(per_hour * (stop - start) / HOUR)))


def steady(rng, start, stop, keys=40, top_rate=30.0):
    """Parts for keys at constant rates that fall with their rank."""
    return [(f"k{rank}", poisson(rng, top_rate / rank, start, stop)) for rank in range(1, keys + 1)]


def cascades(rng, immigrants, span, items, groups, branching, delay):
    """Each event begets `branching` more, on items of its own group. Item i is in group i % groups."""
    time, item = START + rng.uniform(0, span, immigrants), rng.integers(0, items, immigrants)
    parts = []
    while len(time):
        parts.append((np.char.add("k", item.astype(str)), time))
        children = rng.poisson(branching, len(time))
        time = time.repeat(children) + rng.exponential(delay, children.sum())
        item = item.repeat(children) % groups + groups * rng.integers(0, items // groups, len(time))
        time, item = time[time < START + span], item[time < START + span]
    return merge(*parts)


def learned(events, **settings):
    engine = streamhawkes.Engine(**settings)
    engine.learn_many(events)
    return engine


def by_key(table):
    return {row["key"]: row for row in table.to_pylist()}


def column(table, name):
    return np.asarray(table[name], dtype=float)
