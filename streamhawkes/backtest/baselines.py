"""Forecasts that need no model: an earlier horizon's count, and a decayed counter with every advantage."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from streamhawkes._numba.compiling import Floats
from streamhawkes.backtest.recorder import KeyEvents
from streamhawkes.backtest.scores import FLOOR, Actuals, Score, hits, score, tau
from streamhawkes.events import format_duration

SEASONS = (86400, 7 * 86400, 364 * 86400)
MEMORIES = 4.0 ** np.arange(-2, 4)  # in horizons
BLENDS = np.array([0.02, 0.1, 0.3])  # the all-time rate's share


class BaselineTask(NamedTuple):
    """What a baseline is given."""

    events: KeyEvents
    truths: list[Actuals]
    start: float  # of the log
    horizon: float  # the distance that is forecast, in seconds

    @property
    def origins(self) -> Floats:
        return np.array([truth.origin for truth in self.truths])


class MethodScores(NamedTuple):
    scores: list[Score]
    setting: str | None = None  # what was chosen in hindsight


def last_horizon(task: BaselineTask) -> MethodScores:
    return MethodScores(_earlier(task, task.horizon))


def seasonal_naive(task: BaselineTask) -> MethodScores | None:
    """The count a day, a week or a year before, whichever does best. None if the log's past holds no such season."""
    seasons = [season for season in SEASONS if task.horizon < season <= task.truths[0].origin - task.start]
    outcomes = [MethodScores(_earlier(task, season), f"season {format_duration(season)}") for season in seasons]
    return min(outcomes, key=lambda outcome: sum(each.deviance for each in outcome.scores), default=None)


def tuned_counter(task: BaselineTask) -> MethodScores:
    """A decayed rate blended with the all-time rate, and scaled, all as suits these very origins best.

    For each of the two measures of order it may also switch to the plain counter that does best by that measure.
    """
    likelihood, total = np.zeros((2, len(MEMORIES), len(BLENDS)))
    orders = []
    for truth, (rates, overall) in zip(task.truths, _rates(task), strict=True):
        likelihood += np.log(np.maximum(_blends(rates[:, truth.hit], overall[truth.hit]), FLOOR)) @ truth.counts
        total += _blends(rates.sum(1, keepdims=True), overall.sum(keepdims=True))[..., 0]
        orders.append([(hits(truth, rate), tau(truth, rate)) for rate in rates])
    events = sum(truth.counts.sum() for truth in task.truths)
    scales = events / np.maximum(total, FLOOR)  # of least deviance
    memory, blend = np.unravel_index(np.argmax(likelihood + events * np.log(scales)), scales.shape)
    scale, share = scales[memory, blend], BLENDS[blend]
    scores = [
        score(truth, scale * ((1 - share) * rates[memory] + share * overall))
        for truth, (rates, overall) in zip(task.truths, _rates(task), strict=True)
    ]
    choices = np.array([[*plain, (each.hits, each.tau)] for plain, each in zip(orders, scores, strict=True)])
    by_hits, by_tau = np.nansum(choices, 0).argmax(0)
    scores = [
        each._replace(hits=row[by_hits, 0], tau=row[by_tau, 1]) for each, row in zip(scores, choices, strict=True)
    ]
    half_life = format_duration(float(f"{np.log(2) * MEMORIES[memory] * task.horizon:.2g}"))
    return MethodScores(scores, f"half-life {half_life}, {share:.0%} all-time rate, scaled by {scale:.2f}")


def _earlier(task: BaselineTask, lag: float) -> list[Score]:
    # The shift is summed first, so that rounding cannot carry the window's end past the origin.
    windows = (task.events.between(origin - lag, origin + (task.horizon - lag)) for origin in task.origins)
    return [score(truth, window.counts()[truth.keys]) for truth, window in zip(task.truths, windows, strict=True)]


def _rates(task: BaselineTask) -> Iterator[tuple[Floats, Floats]]:
    """At each origin, the scored keys' events a horizon: by each memory, and since the log began."""
    decayed = task.events.decayed(task.origins, np.r_[MEMORIES * task.horizon, np.inf])
    for truth, counts in zip(task.truths, decayed, strict=True):
        elapsed, scored = (truth.origin - task.start) / task.horizon, counts[:, truth.keys]
        yield scored[:-1] / (-MEMORIES * np.expm1(-elapsed / MEMORIES))[:, None], scored[-1] / elapsed


def _blends(rates: Floats, overall: Floats) -> Floats:
    """(memories, blends, keys)"""
    return np.asarray(rates[:, None] * (1 - BLENDS[:, None]) + overall * BLENDS[:, None])
