"""What is usual for a key in the last horizon, and how far above that it is."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.special import betainc, gammaln, log_ndtr, ndtri, ndtri_exp

from streamhawkes._numba.compiling import Floats, Ints, kernel
from streamhawkes.tracking.accumulators import DECAYS, HISTORY, LONG, MEMORIES
from streamhawkes.tracking.features import Reading, TrackerView

KNOWN_AFTER = 2  # horizons; before that nothing is usual
UNSEEN = 2.0  # distinct that every key is granted in the long memory, so that a new one needs four or so to be news
CLUMPING, LEAST_CLUMPING = 2.0, 1.2  # variance over mean: of a key whose past says nothing, and of the steadiest
DOUBT = 0.1  # the relative error of `usual`, and up to twice that while the whole stream is busier than usual
STEADYING = 10  # pseudo-events that hold a key's dispersion to `CLUMPING`
TERMS = 12  # of a tail, which come within a few percent of it for small counts
SAME_BURST = 6  # the last horizons, which may hold the rise itself and so say nothing of a key's noise


class Rise(NamedTuple):
    recent: Floats
    distinct: Floats
    usual: Floats
    score: Floats


class Yardstick:
    """Usual is a key's rate before the last horizon, at that horizon's pace, times the level of the other keys.

    The level is how much busier than usual they are, so that a jump in the whole stream is no key's news.
    """

    def __init__(self, view: TrackerView) -> None:
        self._view, tracker = view, view.tracker
        edges = view.at - tracker.horizon * np.arange(HISTORY, -1, -1)
        paces = [view.pace(start, stop) for start, stop in pairwise(edges)]
        begun = np.clip((edges[1:] - tracker.grid.origin) / tracker.horizon, 0, 1)
        self._pace = np.array([duration * rhythm for duration, rhythm in paces]).T * begun  # (profiles, HISTORY)
        self._last, self._rhythm = paces[-1]
        before = max(view.elapsed - self._last, 1e-9)
        self._exposure = -MEMORIES[LONG] * np.expm1(-before * DECAYS[LONG]) * np.exp(-self._last * DECAYS[LONG])
        self._known = view.at >= tracker.grid.origin + KNOWN_AFTER * tracker.horizon
        self._measure_level()

    def measure(self, slots: Ints, keys: Reading, least: float = -np.inf) -> Rise:
        """A score that is sure to be under `least` may come as -inf."""
        events, distinct = self._view.recent(slots)
        if not self._known:
            return Rise(events, distinct, *np.full((2, len(slots)), np.nan))
        usual = self._usual(self._view.distinct(slots), distinct, keys.profile)
        level = _level(self._heard - self._ordinary(distinct, usual), (self._expected - usual).clip(min=0))
        one_more = level * self._pace[keys.profile, -1] / self._exposure  # what one more past voice would add
        mean = level * usual + UNSEEN * np.maximum(one_more, 1 / self._exposure)

        dispersion, some = np.full(len(slots), CLUMPING), np.flatnonzero(distinct)
        past = self._view.history(slots[some], events[some])
        dispersion[some] = _dispersion(past, self._pace, keys.profile[some])
        score = surprise(distinct, mean, dispersion + one_more + (DOUBT * (2 - 1 / level)) ** 2 * mean, least)
        return Rise(events, distinct, level * self._usual(keys.decayed[:, LONG], events, keys.profile), score)

    def _measure_level(self) -> None:
        view = self._view
        slots = view.active()
        _, distinct = view.recent(slots)
        usual = self._usual(view.distinct(slots), distinct, view.profile(slots))
        only = np.zeros(1, np.int64)
        self._expected = self._usual(view.stream_distinct, distinct.sum(keepdims=True), only)
        self._level = np.ones(1)
        for _ in range(4):
            self._heard = self._ordinary(distinct, usual).sum(keepdims=True)
            self._level = _level(self._heard, self._expected)

    def _ordinary(self, distinct: Floats, usual: Floats) -> Floats:
        """A key's part in the level. It is capped, or one great burst would hide all others."""
        return np.minimum(distinct, 3 * self._level * usual + 2)

    def _usual(self, decayed: Floats, latest: Floats, profile: Ints) -> Floats:
        earlier = decayed - latest / self._rhythm[profile] * np.exp(-self._last * DECAYS[LONG] / 2)
        usual: Floats = np.maximum(earlier, 0) / self._exposure * self._pace[profile, -1]
        return usual


def surprise(count: Floats, mean: Floats, dispersion: Floats, least: float = -np.inf) -> Floats:
    """Φ⁻¹ of the negative binomial's mid-probability below `count`. Its variance is `dispersion` × `mean`.

    The tail is costly. Where its first terms show a score to be under `least`, that is given as -inf.
    """
    odds, shape = 1 - 1 / dispersion, mean / (dispersion - 1)
    log_none, some = -shape * np.log(dispersion), np.flatnonzero(count)
    score: Floats = ndtri_exp(log_none - np.log(2)) if least < 0 else np.full(len(count), -np.inf)
    score[some] = -np.inf
    count, odds, shape = count[some], odds[some], shape[some]
    log_exact = gammaln(count + shape) - gammaln(shape) - gammaln(count + 1) + log_none[some] + count * np.log(odds)
    hopeful = np.flatnonzero(log_exact + np.log(_first_terms(count, odds, shape)) <= log_ndtr(1e-6 - least))
    some, log_exact = some[hopeful], log_exact[hopeful]
    above = betainc(count[hopeful] + 1, shape[hopeful], odds[hopeful]) + np.exp(log_exact) / 2
    score[some] = -ndtri(above)
    if len(far := np.flatnonzero((above < 1e-300) | (above > 1 - 1e-12))):  # the first term is most of such a tail
        score[some[far]] = ndtri_exp(log_exact[far]) * np.sign(above[far] - 0.5)
    return score


@kernel
def _first_terms(count: Floats, odds: Floats, shape: Floats) -> Floats:
    """A lower bound on the tail from the middle of `count` on, in units of the chance of `count`."""
    tail = np.empty(len(count))
    for key in range(len(count)):
        term, total = 1.0, 0.5
        for more in range(TERMS):
            term *= odds[key] * (count[key] + more + shape[key]) / (count[key] + more + 1)
            total += term
        tail[key] = total
    return tail


def _level(heard: Floats, expected: Floats) -> Floats:
    return ((heard - np.sqrt(np.abs(heard))) / (expected + 1)).clip(min=1)


@kernel
def _dispersion(past: Floats, pace: Floats, profile: Ints) -> Floats:
    """Each key's variance over mean in earlier horizons, leaving out the one that fits worst."""
    dispersion, exposure = np.empty(len(past)), np.full(len(pace), 1e-9)
    for row in range(len(pace)):
        exposure[row] += pace[row, : HISTORY - SAME_BURST].sum()
    for key in range(len(past)):
        total = squares = worst = 0.0
        for n in range(HISTORY - SAME_BURST):
            total += past[key, n]
        for n in range(HISTORY - SAME_BURST):
            square = (past[key, n] - total / exposure[profile[key]] * pace[profile[key], n]) ** 2
            squares, worst = squares + square, max(worst, square)
        dispersion[key] = max((squares - worst + STEADYING * CLUMPING) / (total + STEADYING), LEAST_CLUMPING)
    return dispersion
