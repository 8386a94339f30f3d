"""The plain Hawkes process as a baseline: each key has a constant rate and excites only itself, in clock time."""

from typing import NamedTuple

import numpy as np
from scipy.special import exprel

from streamhawkes._numba.compiling import Floats, Ints
from streamhawkes.backtest.baselines import BaselineTask, MethodScores
from streamhawkes.backtest.recorder import KeyEvents
from streamhawkes.backtest.scores import score
from streamhawkes.chp.em.ungrouped import fit_ungrouped, own_excitation_of
from streamhawkes.chp.observed import observe
from streamhawkes.hawkes.mean import Response, mean_alone, response
from streamhawkes.hawkes.process import Process
from streamhawkes.hawkes.ties import spread_ties

MEMORIES = 4.0 ** np.arange(-4, 4)  # of the kernel's exponentials, in horizons
GROWTH = 1.2  # of the past, at which the process is fitted again
WINDOW = 200_000  # the latest events, which a fit learns from
INSTANTS = 16  # the fewest that a fit learns from, however many events each holds


class HawkesBaseline(NamedTuple):
    """A key that the fit has not seen has the figures of a key with few events."""

    own: Floats  # each key's branching factor
    background: Floats  # the share of each key's events that its constant rate explains
    response: Response
    faded: Floats  # the share of each exponential that is left of an event by the time of its rounded stamp


def plain_hawkes(task: BaselineTask) -> MethodScores:
    """Between fits, excitation and each key's rate follow every event."""
    scores, fitted_rows = [], 0
    decayed = task.events.decayed(task.origins, np.r_[MEMORIES * task.horizon, np.inf])
    for truth, counts in zip(task.truths, decayed, strict=True):
        past, scored = task.events.between(-np.inf, truth.origin), counts[:, truth.keys]
        if not len(past.time):
            scores.append(score(truth, scored[-1]))
            continue
        if len(past.time) >= GROWTH * fitted_rows:
            fit, fitted_rows = _fit(past, truth.origin, task.horizon), len(past.time)
        baseline = fit.background[truth.keys] * scored[-1] * task.horizon / (truth.origin - task.start)
        excitation = np.ascontiguousarray(scored[:-1].T * fit.faded)
        mean, _ = mean_alone(fit.response, 1.0, fit.own[truth.keys], baseline, excitation)
        scores.append(score(truth, mean))
    return MethodScores(scores)


def _fit(past: KeyEvents, origin: float, horizon: float) -> HawkesBaseline:
    stamp, key = _latest(past)
    early = spread_ties(stamp, np.random.default_rng(0)) - stamp
    time = stamp - early
    order = np.argsort(time, kind="stable")
    seen, item = np.unique(key[order], return_inverse=True)
    span = (origin - time.min()) / horizon
    observed = observe((time[order] - time.min()) / horizon, item, len(seen), span)
    fit, mix = fit_ungrouped(observed, own_excitation_of(observed, 1 / MEMORIES))

    traits = np.array([fit.own, np.minimum(fit.baseline * span / observed.counts, 1)])
    own, background = each = np.empty((2, past.keys))
    each[:] = traits[:, observed.counts <= np.median(observed.counts)].mean(1, keepdims=True)
    each[:, seen] = traits
    none, table = np.zeros(0), np.zeros((0, 0))
    process = Process(none, table, none, table, none, 1 / MEMORIES, mix)
    faded = np.asarray(exprel(-early.max() / horizon / MEMORIES), np.float64)
    return HawkesBaseline(own, background, response(process, 1.0, 1, 1.0), faded)


def _latest(past: KeyEvents) -> tuple[Floats, Ints]:
    """The times and keys of about the last `WINDOW` events, with a row for each. No instant is cut in two."""
    cut = max(len(past.time) - 1 - int(past.weight[::-1][:WINDOW].cumsum().searchsorted(WINDOW)), 0)
    latest = past.between(min(past.time[cut], np.unique(past.time[-WINDOW:])[-INSTANTS:][0]), np.inf)
    copies = np.ceil(latest.weight * min(2 * WINDOW / latest.weight.sum(), 1)).astype(int)  # fewer of vast counts
    return latest.time.repeat(copies), latest.key.repeat(copies)
