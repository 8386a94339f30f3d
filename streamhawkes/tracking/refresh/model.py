"""What one refresh learns from one window: a pure function of its inputs, so that any thread or restart may run it."""

from typing import NamedTuple

import numpy as np

from streamhawkes._numba.compiling import Floats, Hashes, Ints
from streamhawkes.chp.selection.window import WindowFit, learn_window
from streamhawkes.hawkes.likelihood import excitation_at
from streamhawkes.hawkes.mean import Response, response
from streamhawkes.hawkes.process import Process
from streamhawkes.hawkes.thinning import path_counts
from streamhawkes.hawkes.ties import spread_ties
from streamhawkes.tracking.accumulators import DECAYS, SCALES
from streamhawkes.tracking.clock import Clock, activities
from streamhawkes.tracking.seasonality import FASTEST

STEPS = 16  # tabulated durations a horizon
PATH_EVENTS, MOST_PATH_EVENTS = 20_000, 100_000  # that Ogata's paths aim for, in events and in counts kept; and at most
FEWEST_PATHS, MOST_PATHS = 4, 200
MOST_OWN = 0.8  # on the paths. Nearer to 1, a few vast cascades would decide their variance
LONGEST_GAP = 1000  # in typical gaps; a longer silence is an outage, and is cut to this


class GroupAssignment(NamedTuple):
    """The last groups found. It outlasts a refresh that finds none, so that groups come back under their ids."""

    keys: Hashes  # sorted
    group: Ints  # each key's place in `ids`
    ids: Ints
    next_id: int


class Inputs(NamedTuple):
    time: Floats
    key: Hashes
    panel_time: Floats  # empty unless the window is too short to show slow cascades
    panel_key: Hashes
    clock: Clock
    assignment: GroupAssignment
    seed: int


class Fitted(NamedTuple):
    time: Floats  # activity time from 0, with ties spread
    item: Ints  # each event's place in `keys`
    keys: Hashes  # sorted
    hint: Ints  # each key's group in the old assignment, or -1
    fit: WindowFit


class Model(NamedTuple):
    """Time is activity time. `process` has a row for each key of the assignment, or none if groups did not pay."""

    process: Process
    assignment: GroupAssignment
    span: float  # of the window; 0 until there has been a refresh


class Refresh(NamedTuple):
    model: Model
    response: Response
    keys: Hashes  # those that it saw
    parameters: dict[str, Floats]  # fields of `PARAMETERS` for each of those, and last for any other key


def first_model() -> Model:
    """Constant rates, and no groups."""
    none, table = np.zeros(0), np.zeros((0, 0))
    process = Process(none, table, none, table, none, DECAYS, np.full(SCALES, 1 / SCALES))
    assignment = GroupAssignment(np.zeros(0, np.uint64), np.zeros(0, np.int64), np.zeros(0, np.int64), 0)
    return Model(process, assignment, 0.0)


def refresh(inputs: Inputs) -> Refresh:
    rng = np.random.default_rng(inputs.seed)
    fitted = fit_window(inputs.time, inputs.key, inputs.clock, inputs.assignment, rng)
    members = np.flatnonzero(fitted.fit.process.membership.any(1))
    process, assignment, span = _rows(fitted.fit.process, members), inputs.assignment, float(fitted.time[-1])
    if len(members):
        assignment = _assign_ids(assignment, fitted.keys[members], process.membership.argmax(1), fitted.hint[members])
    keys, parameters = fitted.keys, _parameters(fitted, rng)
    if len(inputs.panel_time):  # it speaks for every key that is in no group
        slow = fit_window(inputs.panel_time, inputs.panel_key, inputs.clock, None, rng)
        loose = np.append(~np.isin(slow.keys, keys[members]), True)
        keys = np.r_[keys[members], slow.keys[loose[:-1]]]
        parameters = {
            name: np.r_[parameters[name][members], values[loose]] for name, values in _parameters(slow, rng).items()
        }
        process, span = process._replace(own_mix=slow.fit.process.own_mix), float(slow.time[-1])
    return Refresh(Model(process, assignment, span), response_of(process), keys, parameters)


def fit_window(
    time: Floats, key: Hashes, clock: Clock, assignment: GroupAssignment | None, rng: np.random.Generator
) -> Fitted:
    """Fit sorted events, starting from the groups of a assignment. Without one, no groups are sought."""
    time = spread_ties(time, rng)
    order = np.argsort(time, kind="stable")
    gaps = np.maximum(np.diff(activities(clock, time[order])), 0)
    time = np.r_[0, np.minimum(gaps, max(LONGEST_GAP * np.quantile(gaps, 0.99, method="lower"), 1.0)).cumsum()]
    keys, item = np.unique(key[order], return_inverse=True)
    hint = np.full(len(keys), -1)
    if assignment:
        _, here, there = np.intersect1d(keys, assignment.keys, assume_unique=True, return_indices=True)
        hint[here] = assignment.group[there]
    return Fitted(time, item, keys, hint, learn_window(time, item, DECAYS, hint, rng, groups=bool(assignment)))


def _parameters(fitted: Fitted, rng: np.random.Generator) -> dict[str, Floats]:
    fit = fitted.fit
    return {
        "own": np.r_[fit.process.own, fit.typical_own],
        "background": np.r_[fit.background, max(fit.typical_background, 1 - fit.typical_own)],
        "dispersion": _dispersion(fit.process, fitted.time, fitted.item, rng),
    }


def _rows(process: Process, items: Ints) -> Process:
    by_item = ("baseline", "weight", "membership", "own")
    return process._replace(**{name: getattr(process, name)[items] for name in by_item})


def response_of(process: Process) -> Response:
    return response(process, 1 / STEPS, int(STEPS * FASTEST), 1.0)


def _assign_ids(old: GroupAssignment, keys: Hashes, group: Ints, was: Ints) -> GroupAssignment:
    """Each group takes the id of the old one that it overlaps most, if they share a third of their members."""
    overlap = np.zeros((group.max() + 1, len(old.ids) + 1))
    np.add.at(overlap, (group, was), 1)
    likeness = (2 * overlap / np.maximum(overlap.sum(0) + overlap.sum(1, keepdims=True), 1))[:, :-1]
    ids = np.full(len(overlap), -1)
    while likeness.max(initial=0) >= 1 / 3:
        new, former = np.unravel_index(likeness.argmax(), likeness.shape)
        ids[new], likeness[new], likeness[:, former] = old.ids[former], 0, 0
    fresh = np.flatnonzero(ids < 0)
    ids[fresh] = old.next_id + np.arange(len(fresh))
    return GroupAssignment(keys, group, ids, old.next_id + len(fresh))


def _dispersion(process: Process, time: Floats, item: Ints, rng: np.random.Generator) -> Floats:
    """Variance over mean of each key's count on Ogata's paths through a horizon, and last that of all keys."""
    items, rate = len(process.own), len(time) / max(time[-1], 1e-9)
    if 2 * rate > MOST_PATH_EVENTS:
        return np.ones(items + 1)
    paths = min(max(int(PATH_EVENTS / max(items, rate)), FEWEST_PATHS), MOST_PATHS)
    tamed, excitation = (
        process._replace(own=np.minimum(process.own, MOST_OWN)),
        excitation_at(process, time, item, time[-1]),
    )
    counts = path_counts(tamed, excitation, 1.0, paths, rng, MOST_PATH_EVENTS)
    if len(counts) < 2 or not counts.any():
        return np.ones(items + 1)
    mean, variance = counts.mean(0), counts.var(0, ddof=1)
    pooled, evidence = variance.sum() / mean.sum(), np.count_nonzero(counts, 0)
    each = (evidence * variance / np.maximum(mean, 1e-9) + 20 * pooled) / (evidence + 20)
    return np.append(each, pooled).clip(min=1)
