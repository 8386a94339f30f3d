"""How far above its usual count a key is."""

from typing import NamedTuple

import numpy as np
from scipy.special import betainc, gammaln, ndtri, ndtri_exp

from streamhawkes.compiled import Floats, Ints
from streamhawkes.tracking.accumulators import DECAYS, HISTORY, LONG, MEMORIES
from streamhawkes.tracking.counts import history, recent
from streamhawkes.tracking.view import Reading, View

UNSEEN = 0.5  # the events that a key is granted in that memory before it has any
CLUMPING = 2.0  # variance over mean, for a key whose past says nothing
DOUBT = 0.1  # the relative error of `usual`
BUSIEST = 2000  # keys that measure the level of the whole stream


class Rise(NamedTuple):
    recent: Floats
    voices: Floats
    usual: Floats
    score: Floats


class Yardstick:
    """What is usual in the horizon that ends at a view's time."""

    def __init__(self, view: View) -> None:
        self._view, tracker = view, view.tracker
        edges = view.at - tracker.horizon * np.arange(HISTORY, -1, -1)
        paces = [view.pace(start, stop) for start, stop in zip(edges, edges[1:], strict=False)]
        self._pace = np.array([duration * rhythm for duration, rhythm in paces]).T  # (regulars, HISTORY)
        self._pace[:, :-1] *= np.clip((edges[1:-1] - tracker.grid.origin) / tracker.horizon, 0, 1)
        self._last, self._rhythm = paces[-1]
        self.known = view.at - tracker.grid.origin >= 2 * tracker.horizon
        before = max(view.elapsed - self._last, 1e-9)
        self._exposure = -MEMORIES[LONG] * np.expm1(-before * DECAYS[LONG]) * np.exp(-self._last * DECAYS[LONG])

        slots = np.arange(0, tracker.keys.size)
        slots = slots[np.argsort(-tracker.keys.live["count"], kind="stable")[:BUSIEST]]
        keys = view.read(slots)
        _, voices = recent(tracker.keys.rows, slots, tracker.grid, view.at)
        usual, level = self._usual(keys.voices, voices, keys.regular), 1.0
        for _ in range(3):
            counted = np.minimum(voices, 3 * level * usual + 2)
            level = max((counted.sum() + 10) / (usual.sum() + 10), 1)
        self._level, self._counted, self._expected = level, counted.sum(), usual.sum()

    def measure(self, slots: Ints, keys: Reading) -> Rise:
        tracker, at = self._view.tracker, self._view.at
        events, voices = recent(tracker.keys.rows, slots, tracker.grid, at)
        if not self.known:
            return Rise(events, voices, np.full(len(slots), np.nan), np.full(len(slots), np.nan))
        usual = self._usual(keys.voices, voices, keys.regular)
        others = self._counted - np.minimum(voices, 3 * self._level * usual + 2), self._expected - usual
        level = np.maximum((np.maximum(others[0], 0) + 10) / (np.maximum(others[1], 0) + 10), 1)
        mean = level * (usual + UNSEEN * self._pace[keys.regular, -1] / self._exposure)
        clumping = np.full(len(slots), CLUMPING)
        active = np.flatnonzero(voices > 0)
        past = history(tracker.keys.rows, slots[active], tracker.grid, at, events[active])[:, :-1]
        clumping[active] = _clumping(past, self._pace[keys.regular[active], :-1])
        clumping += level * self._pace[keys.regular, -1] / self._exposure + DOUBT**2 * mean
        return Rise(
            events,
            voices,
            level * self._usual(keys.decayed[:, LONG], events, keys.regular),
            surprise(voices, mean, clumping),
        )

    def _usual(self, decayed: Floats, latest: Floats, regular: Ints) -> Floats:
        """The rate before the last horizon, at that horizon's pace."""
        earlier = decayed - latest / self._rhythm[regular] * np.exp(-self._last * DECAYS[LONG] / 2)
        usual: Floats = np.maximum(earlier, 0) / self._exposure * self._pace[regular, -1]
        return usual


def _clumping(past: Floats, pace: Floats) -> Floats:
    """Variance over mean in past horizons, leaving out the one that fits worst."""
    expected = pace * (past.sum(1) / (pace.sum(1) + 1e-9))[:, None]
    squares = (past - expected) ** 2
    total, prior = past.sum(1), 10
    clumping: Floats = (squares.sum(1) - squares.max(1) + prior * CLUMPING) / (total + prior)
    return np.maximum(clumping, 1.2)


def surprise(count: Floats, mean: Floats, clumping: Floats) -> Floats:
    """Φ⁻¹ of the negative binomial's mid-probability below `count`; its variance is `clumping` × `mean`."""
    odds, shape = 1 - 1 / clumping, mean / (clumping - 1)
    log_none = -shape * np.log(clumping)
    score: Floats = ndtri_exp(log_none - np.log(2))
    some = np.flatnonzero(count > 0)
    count, odds, shape = count[some], odds[some], shape[some]
    log_exact = gammaln(count + shape) - gammaln(shape) - gammaln(count + 1) + log_none[some] + count * np.log(odds)
    above = (betainc(count, shape, odds) + betainc(count + 1, shape, odds)) / 2
    far = ndtri_exp(np.minimum(log_exact, -1))  # where the tail is beyond a float, its first term is most of it
    score[some] = np.where(above < 1e-300, -far, np.where(above > 1 - 1e-12, np.minimum(far, -7), -ndtri(above)))
    return score
