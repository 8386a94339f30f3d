"""Made-up streams. A part is `(times, columns)`, with times in hours, and a column is one value or one for each."""

import numpy as np

from streamhawkes import Engine

START, HOUR = 1_736_640_000, 3600
VOLCANO = ["volcano erupts on kestrel island", "ash cloud over kestrel volcano", "kestrel volcano erupts, flights stop"]
BANK = ["meridian bank collapses overnight", "queues outside meridian bank", "meridian bank collapses, savers panic"]
FILLER = np.array([f"{a}{b}{c}o" for a in "bdfgklmnprstvz" for b in "aeiou" for c in "bdgkpt"])


def poisson(rng, rate, start, stop):
    return rng.uniform(start, stop, rng.poisson(rate * (stop - start)))


def item(rng, name, rate, start, stop, **columns):
    return poisson(rng, rate, start, stop), {"item": name, **columns}


def items(rng, start, stop, top_rate=30, keys=20, prefix="k", **columns):
    return [item(rng, f"{prefix}{n}", top_rate / n, start, stop, **columns) for n in range(1, keys + 1)]


def texts(rng, rate, start, stop, themes=("",), words=3, **columns):
    """Each text is one of `themes` and some random words."""
    time = poisson(rng, rate, start, stop)
    rows = zip(rng.choice(themes, len(time)), rng.choice(FILLER, (len(time), words)), strict=True)
    return time, {"text": [" ".join([theme, *filler]).strip() for theme, filler in rows], **columns}


def merged(*parts):
    """Columns in time order. Each event has a user of its own unless its part names one."""
    time = np.concatenate([times for times, _ in parts])
    order = np.argsort(time, kind="stable")
    events = {"time": START + HOUR * time[order]}
    for name in {name for _, columns in parts for name in columns}:
        cells = [np.broadcast_to(np.array(columns.get(name), object), len(times)) for times, columns in parts]
        events[name] = np.concatenate(cells)[order]
    users = events.get("user", [None] * len(time))
    return events | {"user": np.array([user or f"u{n}" for n, user in enumerate(users)], object)}


def learned(*parts, **settings):
    engine = Engine(alert_settings=settings)
    engine.learn_many(merged(*parts))
    return engine


def alerts(*parts, **settings):
    return learned(*parts, **settings).alerts().to_pylist()


def hour(time):
    return (time.timestamp() - START) / HOUR
