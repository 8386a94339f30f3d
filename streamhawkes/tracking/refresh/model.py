"""What one refresh learns from one window: a pure function of its inputs, so that any thread or restart may run it."""

from typing import NamedTuple

import numpy as np

from streamhawkes._numba.compiling import Floats, Hashes, Ints, Records
from streamhawkes.chp.selection.groups import Search
from streamhawkes.chp.selection.window import WindowFit, learn_window
from streamhawkes.hawkes.process import Process
from streamhawkes.tracking.accumulators import DECAYS, SCALES
from streamhawkes.tracking.refresh.assignment import GroupAssignment
from streamhawkes.tracking.refresh.parameters import PARAMETERS, SIZES, UNGROUPED, by_key, by_size
from streamhawkes.tracking.refresh.rhythms import Rhythms
from streamhawkes.tracking.refresh.timing import Timed, retime
from streamhawkes.tracking.refresh.window import WindowEvents

EVEN = 0.15  # of the kernel is spread evenly over its time scales. The fit follows the busiest moments, and omits tails


class Inputs(NamedTuple):
    window: WindowEvents
    panel: WindowEvents  # empty unless the window is too short to show slow cascades
    rhythms: Rhythms
    assignment: GroupAssignment
    search: Search
    seed: int


class Model(NamedTuple):
    """Time is activity time. `process` has a row for each key of the assignment, or none if there are no groups."""

    process: Process
    assignment: GroupAssignment
    new_keys: Records  # their `PARAMETERS`, as `by_size`
    span: float  # of the window; 0 until there has been a refresh


class Refresh(NamedTuple):
    model: Model
    keys: Hashes  # those that it saw
    parameters: Records  # `PARAMETERS` of each of those, and last of any other key
    end: float  # the time of the window's last event
    gain: float  # as in `WindowFit`


def first_model() -> Model:
    """Constant rates, and no groups."""
    none, table = np.zeros(0), np.zeros((0, 0))
    process = Process(none, table, none, table, none, DECAYS, np.full(SCALES, 1 / SCALES))
    return Model(process, GroupAssignment.none(), np.array([(UNGROUPED, 0, 1, 1)] * SIZES, PARAMETERS), 0.0)


def refresh(inputs: Inputs, of_topics: bool) -> Refresh:
    """Keys in no group get a fit of their own if there is a panel, or if they are topics.

    A topic's rate also steps and drifts as the topic model founds and merges topics, and that is no excitation.
    """
    rng = np.random.default_rng(inputs.seed)
    assignment = inputs.assignment
    timed, fit = fit_window(inputs.window, inputs.rhythms, assignment, inputs.search, rng)
    members = np.flatnonzero(fit.process.membership.any(1))
    process, gain = _rows(fit.process, members), fit.gain
    grouped, of_grouped = timed.keys[members], by_key(timed, fit)[members]
    if len(members):
        assignment = assignment.followed_by(grouped, process.membership.argmax(1))
    if len(inputs.panel.time) or of_topics:
        timed = retime(inputs.panel, inputs.rhythms, rng) if len(inputs.panel.time) else timed
        fit = learn_window(timed.time, timed.item, DECAYS, np.full(len(timed.keys), -1), rng, "none", of_topics)
    parameters = by_key(timed, fit)
    process = process._replace(own_mix=_evened(fit.process.own_mix))
    model = Model(process, assignment, by_size(timed, parameters), timed.span)
    ungrouped = ~np.isin(timed.keys, grouped)
    parameters = np.concatenate([of_grouped, parameters[np.r_[ungrouped, True]]])
    return Refresh(model, np.r_[grouped, timed.keys[ungrouped]], parameters, float(inputs.window.time[-1]), gain)


def fit_window(
    events: WindowEvents, rhythms: Rhythms, assignment: GroupAssignment, search: Search, rng: np.random.Generator
) -> tuple[Timed, WindowFit]:
    """A search for groups starts from those of the assignment."""
    timed = retime(events, rhythms, rng)
    hint = assignment.groups_of(timed.keys)
    return timed, learn_window(timed.time, timed.item, DECAYS, hint, rng, search)


def _evened(mix: Floats) -> Floats:
    return (1 - EVEN) * mix + EVEN * (mix > 0) / np.count_nonzero(mix)


def _rows(process: Process, items: Ints) -> Process:
    by_item = ("baseline", "weight", "membership", "own")
    return process._replace(**{name: getattr(process, name)[items] for name in by_item})
