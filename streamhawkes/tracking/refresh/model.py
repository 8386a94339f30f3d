"""What one refresh learns from one window: a pure function of its inputs, so that any thread or restart may run it."""

from functools import cache
from typing import NamedTuple

import numpy as np

from streamhawkes._numba.compiling import Hashes, Ints, Records
from streamhawkes.chp.selection.groups import Search
from streamhawkes.chp.selection.window import WindowFit, learn_window
from streamhawkes.hawkes.mean import Response, response
from streamhawkes.hawkes.process import Process
from streamhawkes.tracking.accumulators import DECAYS, SCALES
from streamhawkes.tracking.profile import FASTEST
from streamhawkes.tracking.refresh.assignment import GroupAssignment
from streamhawkes.tracking.refresh.parameters import PARAMETERS, SIZES, UNGROUPED, by_key, by_size
from streamhawkes.tracking.refresh.rhythms import Rhythms
from streamhawkes.tracking.refresh.timing import Timed, retime
from streamhawkes.tracking.refresh.window import WindowEvents

STEPS = 16  # tabulated durations a horizon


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
    response: Response
    keys: Hashes  # those that it saw
    parameters: Records  # `PARAMETERS` of each of those, and last of any other key
    end: float  # the time of the window's last event
    searched: bool  # whether it ran the costly search for several groups


def first_model() -> Model:
    """Constant rates, and no groups."""
    none, table = np.zeros(0), np.zeros((0, 0))
    process = Process(none, table, none, table, none, DECAYS, np.full(SCALES, 1 / SCALES))
    return Model(process, GroupAssignment.none(), np.array([(UNGROUPED, 0, 1, 1)] * SIZES, PARAMETERS), 0.0)


@cache
def first_response() -> Response:
    return response_of(first_model().process)


def refresh(inputs: Inputs, of_topics: bool) -> Refresh:
    rng = np.random.default_rng(inputs.seed)
    assignment = inputs.assignment
    timed, fit = fit_window(inputs.window, inputs.rhythms, assignment, inputs.search, rng)
    members = np.flatnonzero(fit.process.membership.any(1))
    process = _rows(fit.process, members)
    if len(members):
        assignment = assignment.followed_by(timed.keys[members], process.membership.argmax(1))
    keys = timed.keys
    parameters = by_key(timed, fit, rng, of_topics)
    model = Model(process, assignment, by_size(timed, parameters), timed.span)
    if len(inputs.panel.time):  # it gives the parameters of every key that is in no group
        timed, slow = fit_window(inputs.panel, inputs.rhythms, assignment, "none", rng)
        slow_parameters = by_key(timed, slow, rng, of_topics)
        ungrouped = ~np.isin(timed.keys, keys[members])
        keys = np.r_[keys[members], timed.keys[ungrouped]]
        parameters = np.concatenate([parameters[members], slow_parameters[np.r_[ungrouped, True]]])
        process = process._replace(own_mix=slow.process.own_mix)
        model = Model(process, assignment, by_size(timed, slow_parameters), timed.span)
    return Refresh(model, response_of(process), keys, parameters, float(inputs.window.time[-1]), fit.searched)


def fit_window(
    events: WindowEvents, rhythms: Rhythms, assignment: GroupAssignment, search: Search, rng: np.random.Generator
) -> tuple[Timed, WindowFit]:
    """A search for groups starts from those of the assignment."""
    timed = retime(events, rhythms, rng)
    hint = assignment.groups_of(timed.keys)
    return timed, learn_window(timed.time, timed.item, DECAYS, hint, rng, search)


def response_of(process: Process) -> Response:
    return response(process, 1 / STEPS, int(STEPS * FASTEST), 1.0)


def _rows(process: Process, items: Ints) -> Process:
    by_item = ("baseline", "weight", "membership", "own")
    return process._replace(**{name: getattr(process, name)[items] for name in by_item})
