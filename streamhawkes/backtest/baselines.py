"""Forecasts that need no model: an earlier horizon's count, and a decayed counter with every advantage."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from streamhawkes._numba.compiling import Floats
from streamhawkes.backtest.ledger import Tally
from streamhawkes.backtest.scores import FLOOR, Round, Score, hits, score, tau
from streamhawkes.events import format_duration

SEASONS = (86400, 7 * 86400, 364 * 86400)
MEMORIES = 4.0 ** np.arange(-2, 4)  # in horizons
BLENDS = np.array([0.02, 0.1, 0.3])  # the all-time rate's share


class Trial(NamedTuple):
    """What a baseline is given."""

    tally: Tally
    rounds: list[Round]
    start: float  # of the log
    horizon: float

    @property
    def origins(self) -> Floats:
        return np.array([truth.origin for truth in self.rounds])


class Outcome(NamedTuple):
    scores: list[Score]
    setting: str | None = None  # what was chosen in hindsight


def last_horizon(trial: Trial) -> Outcome:
    return Outcome(_earlier(trial, trial.horizon))


def seasonal_naive(trial: Trial) -> Outcome | None:
    """The count a day, a week or a year before, whichever does best. None if the log's past holds no such season."""
    seasons = [season for season in SEASONS if trial.horizon < season <= trial.rounds[0].origin - trial.start]
    outcomes = [Outcome(_earlier(trial, season), f"season {format_duration(season)}") for season in seasons]
    return min(outcomes, key=lambda outcome: sum(each.deviance for each in outcome.scores), default=None)


def tuned_counter(trial: Trial) -> Outcome:
    """A decayed rate blended with the all-time rate, and scaled, all as suits these very rounds best.

    For each of the two measures of order it may also switch to the plain counter that does best by that measure.
    """
    likelihood, total = np.zeros((2, len(MEMORIES), len(BLENDS)))
    orders = []
    for truth, (rates, overall) in zip(trial.rounds, _rates(trial), strict=True):
        likelihood += np.log(np.maximum(_blends(rates[:, truth.hit], overall[truth.hit]), FLOOR)) @ truth.counts
        total += _blends(rates.sum(1, keepdims=True), overall.sum(keepdims=True))[..., 0]
        orders.append([(hits(truth, rate), tau(truth, rate)) for rate in rates])
    events = sum(truth.counts.sum() for truth in trial.rounds)
    scales = events / np.maximum(total, FLOOR)  # of least deviance
    memory, blend = np.unravel_index(np.argmax(likelihood + events * np.log(scales)), scales.shape)
    scale, share = scales[memory, blend], BLENDS[blend]
    scores = [
        score(truth, scale * ((1 - share) * rates[memory] + share * overall))
        for truth, (rates, overall) in zip(trial.rounds, _rates(trial), strict=True)
    ]
    choices = np.array([[*plain, (each.hits, each.tau)] for plain, each in zip(orders, scores, strict=True)])
    by_hits, by_tau = np.nansum(choices, 0).argmax(0)
    scores = [
        each._replace(hits=row[by_hits, 0], tau=row[by_tau, 1]) for each, row in zip(scores, choices, strict=True)
    ]
    half_life = format_duration(float(f"{np.log(2) * MEMORIES[memory] * trial.horizon:.2g}"))
    return Outcome(scores, f"half-life {half_life}, {share:.0%} all-time rate, scaled by {scale:.2f}")


def _earlier(trial: Trial, lag: float) -> list[Score]:
    # The shift is summed first, so that rounding cannot carry the window's end past the origin.
    windows = (trial.tally.between(origin - lag, origin + (trial.horizon - lag)) for origin in trial.origins)
    return [score(truth, window.counts()[truth.keys]) for truth, window in zip(trial.rounds, windows, strict=True)]


def _rates(trial: Trial) -> Iterator[tuple[Floats, Floats]]:
    """In each round, the scored keys' events a horizon: by each memory, and since the log began."""
    decayed = trial.tally.decayed(trial.origins, np.r_[MEMORIES * trial.horizon, np.inf])
    for truth, counts in zip(trial.rounds, decayed, strict=True):
        elapsed, scored = (truth.origin - trial.start) / trial.horizon, counts[:, truth.keys]
        yield scored[:-1] / (-MEMORIES * np.expm1(-elapsed / MEMORIES))[:, None], scored[-1] / elapsed


def _blends(rates: Floats, overall: Floats) -> Floats:
    """(memories, blends, keys)"""
    return np.asarray(rates[:, None] * (1 - BLENDS[:, None]) + overall * BLENDS[:, None])
