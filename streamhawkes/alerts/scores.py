"""What is usual for a key in the last horizon, and how far above that it is."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.special import betainc, gammaln, log_ndtr, ndtri, ndtri_exp

from streamhawkes._numba.compiling import Floats, Ints, kernel
from streamhawkes.tracking.accumulators import DECAYS, HISTORY, LONG, MEMORIES
from streamhawkes.tracking.counts import active, history, recent
from streamhawkes.tracking.features import Reading, View

KNOWN_AFTER = 2  # horizons; before that nothing is usual
UNSEEN = 2.0  # voices that every key is granted in the long memory, so that a new one needs four or so to be news
CLUMPING, LEAST_CLUMPING = 2.0, 1.2  # variance over mean: of a key whose past says nothing, and of the steadiest
DOUBT = 0.1  # the relative error of `usual`, and up to twice that while the whole stream is busier than usual
STEADYING = 10  # pseudo-events that hold a key's clumping to `CLUMPING`
TERMS = 12  # of a tail, which come within a few percent of it for small counts
SAME_BURST = 6  # the last horizons, which may hold the rise itself and so say nothing of a key's noise


class Rise(NamedTuple):
    recent: Floats
    voices: Floats
    usual: Floats
    score: Floats


class Yardstick:
    """Usual is a key's rate before the last horizon, at that horizon's pace, times the level of the other keys.

    The level is how much busier than usual they are, so that a jump in the whole stream is no key's news.
    """

    def __init__(self, view: View) -> None:
        self._view, tracker = view, view.tracker
        edges = view.at - tracker.horizon * np.arange(HISTORY, -1, -1)
        paces = [view.pace(start, stop) for start, stop in pairwise(edges)]
        begun = np.clip((edges[1:] - tracker.grid.origin) / tracker.horizon, 0, 1)
        self._pace = np.array([duration * rhythm for duration, rhythm in paces]).T * begun  # (regulars, HISTORY)
        self._last, self._rhythm = paces[-1]
        before = max(view.elapsed - self._last, 1e-9)
        self._exposure = -MEMORIES[LONG] * np.expm1(-before * DECAYS[LONG]) * np.exp(-self._last * DECAYS[LONG])
        self._known = view.at >= tracker.grid.origin + KNOWN_AFTER * tracker.horizon
        self._measure_level()

    def measure(self, slots: Ints, keys: Reading, least: float = -np.inf) -> Rise:
        """A score that is sure to be under `least` may come as -inf."""
        tracker, at = self._view.tracker, self._view.at
        events, voices = recent(tracker.keys.rows, slots, tracker.grid, at)
        if not self._known:
            return Rise(events, voices, *np.full((2, len(slots)), np.nan))
        usual = self._usual(self._view.voices(tracker.keys.rows, slots), voices, keys.regular)
        level = _level(self._heard - self._ordinary(voices, usual), (self._expected - usual).clip(min=0))
        one_more = level * self._pace[keys.regular, -1] / self._exposure  # what one more past voice would add
        mean = level * usual + UNSEEN * np.maximum(one_more, 1 / self._exposure)

        clumping, some = np.full(len(slots), CLUMPING), np.flatnonzero(voices)
        past = history(tracker.keys.rows, slots[some], tracker.grid, at, events[some])
        clumping[some] = _clumping(past, self._pace, keys.regular[some])
        score = surprise(voices, mean, clumping + one_more + (DOUBT * (2 - 1 / level)) ** 2 * mean, least)
        return Rise(events, voices, level * self._usual(keys.decayed[:, LONG], events, keys.regular), score)

    def _measure_level(self) -> None:
        view, rows = self._view, self._view.tracker.keys.rows
        slots = active(view.tracker.keys.live, view.tracker.grid, view.at)
        _, voices = recent(rows, slots, view.tracker.grid, view.at)
        usual = self._usual(view.voices(rows, slots), voices, rows["regular"][slots])
        only = np.zeros(1, np.int64)
        self._expected = self._usual(view.voices(view.tracker.total, only), voices.sum(keepdims=True), only)
        self._level = np.ones(1)
        for _ in range(4):
            self._heard = self._ordinary(voices, usual).sum(keepdims=True)
            self._level = _level(self._heard, self._expected)

    def _ordinary(self, voices: Floats, usual: Floats) -> Floats:
        """A key's part in the level. It is capped, or one great burst would hide all others."""
        return np.minimum(voices, 3 * self._level * usual + 2)

    def _usual(self, decayed: Floats, latest: Floats, regular: Ints) -> Floats:
        earlier = decayed - latest / self._rhythm[regular] * np.exp(-self._last * DECAYS[LONG] / 2)
        usual: Floats = np.maximum(earlier, 0) / self._exposure * self._pace[regular, -1]
        return usual


def surprise(count: Floats, mean: Floats, clumping: Floats, least: float = -np.inf) -> Floats:
    """Φ⁻¹ of the negative binomial's mid-probability below `count`. Its variance is `clumping` × `mean`.

    The tail is costly. Where its first terms show a score to be under `least`, that is given as -inf.
    """
    odds, shape = 1 - 1 / clumping, mean / (clumping - 1)
    log_none, some = -shape * np.log(clumping), np.flatnonzero(count)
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
def _clumping(past: Floats, pace: Floats, regular: Ints) -> Floats:
    """Each key's variance over mean in earlier horizons, leaving out the one that fits worst."""
    clumping, exposure = np.empty(len(past)), np.full(len(pace), 1e-9)
    for row in range(len(pace)):
        exposure[row] += pace[row, : HISTORY - SAME_BURST].sum()
    for key in range(len(past)):
        total = squares = worst = 0.0
        for n in range(HISTORY - SAME_BURST):
            total += past[key, n]
        for n in range(HISTORY - SAME_BURST):
            square = (past[key, n] - total / exposure[regular[key]] * pace[regular[key], n]) ** 2
            squares, worst = squares + square, max(worst, square)
        clumping[key] = max((squares - worst + STEADYING * CLUMPING) / (total + STEADYING), LEAST_CLUMPING)
    return clumping
