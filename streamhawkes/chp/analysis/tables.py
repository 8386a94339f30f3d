"""The analyses as tables, with items under their keys."""

import math

import numpy as np
import pyarrow as pa

from streamhawkes._numba.compiling import Floats, Ints
from streamhawkes.chp.analysis import analyses, certainty
from streamhawkes.chp.models.components import Component, Components
from streamhawkes.chp.models.history import History
from streamhawkes.hawkes.branching import branching
from streamhawkes.hawkes.process import Process

GROUPS = pa.schema(
    {
        "key": pa.int64(),
        "size": pa.int64(),
        "count": pa.int64(),
        "branching": pa.float64(),
        "decay": pa.float64(),
        "half_life_seconds": pa.float64(),
        "members": pa.list_(pa.string()),
    }
)
NODES = 20  # of a drawn network: the most influential items


def top(table: pa.Table, column: str, rows: int = NODES) -> pa.Table:
    return table.sort_by([(column, "descending")])[:rows]


def likeliest_group(process: Process) -> Ints:
    """z*, or −1 for an item in no group."""
    return np.asarray(np.column_stack([np.zeros(len(process.own)), process.membership]).argmax(1) - 1)


def items(components: Components, history: History, group: Ints | None = None) -> pa.Table:
    """A row for each item."""
    count = np.bincount(history.item, minlength=len(history.keys))
    group = np.full(len(count), -1) if group is None else group
    table = {"key": history.keys, "title": history.titles, "count": count, "group": pa.array(group, mask=group < 0)}
    parts = [_figures(component) for component in components.over(history)]
    for name in parts[0]:
        table[name] = pa.array(np.concatenate([part[name] for part in parts]), from_pandas=True)
    return pa.table(table)


def groups(process: Process, history: History) -> pa.Table:
    """A row for each group. Its members go from the surest to the least sure, and the busiest first among equals."""
    group = likeliest_group(process)
    count = np.bincount(history.item, minlength=len(history.keys))
    order = np.lexsort((-count, -process.membership.max(1, initial=0)))
    members = [order[group[order] == key] for key in range(len(process.decay))]
    columns = [
        np.arange(len(members)),
        [len(rows) for rows in members],
        [count[rows].sum() for rows in members],
        process.weight.sum(0) / process.decay,
        process.decay,
        math.log(2) / process.decay,
        [history.keys.take(rows).to_pylist() for rows in members],
    ]
    return pa.table(columns, schema=GROUPS)


def memberships(process: Process, history: History) -> pa.Table:
    """The entries of θ that are not 0."""
    item, group = np.nonzero(process.membership)
    return pa.table({"key": history.keys.take(item), "group": group, "probability": process.membership[item, group]})


def group_certainty(process: Process, history: History) -> pa.Table:
    """The probability of each item's likeliest group by θ, for a sample of the items."""
    rows = certainty.sample_of_items(process, history.time, history.item, history.span)
    group = likeliest_group(process)[rows]
    probabilities = certainty.group_probabilities(process, history.time, history.item, history.span, rows)
    return pa.table(
        {"key": history.keys.take(rows), "group": group, "probability": probabilities[np.arange(len(rows)), group]}
    )


def decay_curves(process: Process, delay: Floats) -> pa.Table:
    """e^(−γ · delay) for each group and delay."""
    group = np.arange(len(process.decay)).repeat(len(delay))
    delays = np.tile(delay, len(process.decay))
    return pa.table({"group": group, "delay_seconds": delays, "left": np.exp(-process.decay[group] * delays)})


def parents(components: Components, history: History, least: float) -> pa.Table:
    """ξ, by event and then from the likeliest parent down."""
    parts = []
    for component in components.over(history):
        child, parent, probability = analyses.parents(component.process, component.time, component.item, least)
        parts.append((component.event[child], np.where(parent < 0, -1, component.event[parent]), probability))
    child, parent, probability = map(np.concatenate, zip(*parts, strict=True))
    table = pa.table({"event": child, "parent": pa.array(parent, mask=parent < 0), "probability": probability})
    return table.sort_by([("event", "ascending"), ("probability", "descending")])


def network(components: Components, history: History, least: float, sources: int | None) -> pa.Table:
    """INF, from the heaviest link down."""
    degree = np.concatenate([analyses.influence(*component[:3]) for component in components.over(history)])
    chosen = np.zeros(len(degree), bool)
    chosen[np.argsort(-degree, kind="stable")[:sources]] = True
    chosen &= degree >= least
    parts = []
    for process, time, item, first, _ in components.over(history):
        rows = np.flatnonzero(chosen[first : first + len(process.own)])
        source, target, weight = analyses.influence_network(process, time, item, rows, least)
        parts.append((source + first, target + first, weight))
    source, target, weight = map(np.concatenate, zip(*parts, strict=True))
    table = pa.table({"source": history.keys.take(source), "target": history.keys.take(target), "influence": weight})
    return table.sort_by([("influence", "descending")])


def _figures(component: Component) -> dict[str, Floats]:
    process = component.process
    return {
        "baseline": process.baseline,
        "branching": branching(process),
        "self_excitation": process.own if len(process.own_decay) else np.full(len(process.own), np.nan),
        "half_life_seconds": math.log(2) / np.append(process.decay, np.nan)[likeliest_group(process)],
        "SPR": analyses.spread(process),
        "TSS": analyses.sensitivity(process),
        "influence": analyses.influence(process, component.time, component.item),
    }
