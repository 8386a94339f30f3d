"""How one forecast of many keys' counts is judged. Every method goes through `score`."""

from typing import NamedTuple

import numpy as np
from scipy.special import xlogy
from scipy.stats import kendalltau, poisson

from streamhawkes._numba.compiling import Floats, Ints

FLOOR = 1e-5  # under every forecast, since a zero that is followed by an event would cost infinitely much
TOP = 10
LEADERS = 100  # keys whose order τ-b judges; over all keys it would reward ties among the many that get nothing
LARGE = 5  # the forecast from which a range is judged; ranges of smaller counts are too coarse to cover 90%
_ENDS = np.array([[0.05], [0.95]])


class Actuals(NamedTuple):
    """One origin, and what followed it. It is the same for every method."""

    origin: float
    keys: Ints | slice  # those that are scored
    hit: Ints  # the places among them of the keys that got events, busiest first
    counts: Floats  # their events
    judged: Ints  # the places of the keys whose ranges are judged

    def actual(self, keys: int) -> Floats:
        return np.asarray(np.bincount(self.hit, self.counts, keys), float)


class Score(NamedTuple):
    """Of one method at one origin."""

    deviance: float
    forecast: float  # of all keys together
    hits: float
    tau: float  # NaN where the counts have no order
    covered: int


def actuals_of(origin: float, keys: Ints | slice, actual: Floats, judged: Ints) -> Actuals:
    hit = np.flatnonzero(actual)
    hit = hit[np.argsort(-actual[hit], kind="stable")]
    return Actuals(origin, keys, hit, actual[hit], judged)


def score(truth: Actuals, forecast: Floats, ranges: Floats | None = None) -> Score:
    """`ranges` holds the low and the high ends for the judged keys. Without it they are Poisson's 90% ranges."""
    forecast = np.maximum(forecast, FLOOR)
    deviance = 2 * (xlogy(truth.counts, truth.counts / forecast[truth.hit]).sum() - truth.counts.sum() + forecast.sum())
    low, high = np.asarray(poisson.ppf(_ENDS, forecast[truth.judged])) if ranges is None else ranges
    actual = truth.actual(len(forecast))[truth.judged]
    covered = int(((low <= actual) & (actual <= high)).sum())
    return Score(float(deviance), float(forecast.sum()), hits(truth, forecast), tau(truth, forecast), covered)


def hits(truth: Actuals, forecast: Floats) -> float:
    """How many of the forecast's top ten did as well as the real tenth. Tied forecasts share the places left."""
    if not len(truth.hit):
        return 0.0
    places = min(TOP, len(forecast))
    last = np.partition(forecast, -places)[-places]
    share = (places - np.count_nonzero(forecast > last)) / np.count_nonzero(forecast == last)
    best = forecast[truth.hit[truth.counts >= truth.counts[:TOP][-1]]]
    return float(np.count_nonzero(best > last) + share * np.count_nonzero(best == last))


def tau(truth: Actuals, forecast: Floats) -> float:
    """Kendall's τ-b among the keys that got the most events. Forecasts that are all alike score 0."""
    counts, expected = truth.counts[:LEADERS], forecast[truth.hit[:LEADERS]]
    if len(counts) < 2 or counts[0] == counts[-1]:
        return np.nan
    return float(kendalltau(expected, counts).statistic) if np.ptp(expected) else 0.0
