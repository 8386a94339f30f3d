"""`usual` and `rising_score`: what is usual for a key in the last horizon, and how far above that it is."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from streamhawkes._numba.compiling import Bools, Floats, Hashes, Ints, kernel
from streamhawkes.tracking.accumulators import DECAYS, HISTORY, LONG, MEMORIES
from streamhawkes.tracking.features import TrackerView
from streamhawkes.tracking.reading import Reading
from streamhawkes.tracking.surprise import surprise

KNOWN_AFTER = 2  # horizons; before that nothing is usual
UNSEEN = 2.0  # users that every key is granted in the long memory, so that a new one needs seven or so to be news
PRIOR_DISPERSION = 2.0  # variance over mean, of a key whose past says nothing
PRIOR_EVENTS = 10  # the weight of that prior
LEAST_DISPERSION = 1.2
DOUBT = 0.1  # the relative error of `usual`, and up to twice that while the whole stream is busier than usual
SAME_BURST = 6  # the last horizons, which may hold the rise itself and so say nothing of a key's past
PLATEAU = 6  # horizons; a rate that held for two such spans before the last `SAME_BURST` is the key's usual one
JUMP = 1.5  # the level from which it is checked that the stream's old keys are busier, and not just new ones

Variety = Callable[[Hashes], Floats]  # the share of each key's evidence that counts


class RisingScores(NamedTuple):
    recent: Floats
    distinct: Floats
    usual: Floats
    score: Floats


class RisingScorer:
    """Usual is a key's rate before the last horizon, at that horizon's pace, times the level of the other keys.

    The level is how much busier than usual they are, so that a jump in the whole stream is no key's news.
    It counts only as far as the key has risen too, since among few keys one other's burst is most of it.
    With a `variety`, copies are less news than own words.
    """

    def __init__(self, view: TrackerView, variety: Variety | None = None) -> None:
        self._view = view
        self._variety = variety
        horizon = view.tracker.horizon
        begun = np.clip((view.at - view.start) / horizon - np.arange(HISTORY - 1, -1, -1), 0, 1)
        exposure = view.past_exposure()
        self._pace = exposure * begun  # (profiles, HISTORY)
        self._last = float(exposure[0, -1])
        self._seasonal = exposure[:, -1] / self._last
        before = max(view.elapsed - self._last, 1e-9)
        self._exposure = -MEMORIES[LONG] * np.expm1(-before * DECAYS[LONG]) * np.exp(-self._last * DECAYS[LONG])
        self._is_known = view.at >= view.start + KNOWN_AFTER * horizon
        self._measure_level()

    def measure(self, slots: Ints, keys: Reading) -> RisingScores:
        events, distinct = self._view.recent(slots)
        if not self._is_known:
            return RisingScores(events, distinct, *np.full((2, len(slots)), np.nan))
        users = self._usual(self._view.distinct(slots), distinct, keys.profile)
        usual = self._usual(keys.decayed[:, LONG], events, keys.profile)
        level = _level(self._seen - self._ordinary(distinct, users), (self._expected - users).clip(min=0))
        level = np.minimum(level, np.maximum(distinct / (users + 1e-9), 1))
        dispersion, plateau = np.full(len(slots), PRIOR_DISPERSION), np.zeros(len(slots))
        active = np.flatnonzero(distinct)
        past = self._view.history(slots[active], events[active])
        dispersion[active], plateau[active] = _read_past(past, self._pace, keys.profile[active])

        factor = np.maximum(level, plateau / np.maximum(usual, 1e-9))
        one_more = level * self._pace[keys.profile, -1] / self._exposure  # what one more past user would add
        mean = factor * users + UNSEEN * np.maximum(one_more, 1 / self._exposure)
        score = surprise(distinct, mean, (dispersion - 1 + one_more) / mean + (DOUBT * (2 - 1 / level)) ** 2)
        score *= 1 if self._variety is None else np.sqrt(self._variety(self._view.tracker.keys.hashes[slots]))
        return RisingScores(events, distinct, factor * usual, score)

    def _measure_level(self) -> None:
        view = self._view
        slots = view.active()
        events, distinct = view.recent(slots)
        usual = self._usual(view.distinct(slots), distinct, view.profile(slots))
        self._expected = self._usual(view.stream_distinct, distinct.sum(keepdims=True), np.zeros(1, np.int64))
        self._fit_level(distinct, usual)
        if self._level[0] > JUMP:
            old = self._has_past(slots, events)
            self._fit_level(distinct[old], usual[old])

    def _fit_level(self, distinct: Floats, usual: Floats) -> None:
        self._level = np.ones(1)
        for _ in range(4):
            self._seen = self._ordinary(distinct, usual).sum(keepdims=True)
            self._level = _level(self._seen, self._expected)

    def _has_past(self, slots: Ints, events: Floats) -> Bools:
        """Which keys had events before the last few horizons. The words of a story that is the stream had none."""
        lately = self._view.history(slots, events)[:, -min(SAME_BURST, int(self._view.elapsed / 2) + 1) :]
        keys = self._view.read(slots)
        left = np.exp(-np.arange(lately.shape[1])[::-1] * self._last * DECAYS[LONG])  # at most, of each one's events
        older: Bools = keys.decayed[:, LONG] - lately @ left / self._seasonal[keys.profile] > 0.1
        return older

    def _ordinary(self, distinct: Floats, usual: Floats) -> Floats:
        """A key's part in the level. It is capped, or one great burst would hide all others."""
        return np.minimum(distinct, 3 * self._level * usual + 2)

    def _usual(self, decayed: Floats, latest: Floats, profile: Ints) -> Floats:
        earlier = decayed - latest / self._seasonal[profile] * np.exp(-self._last * DECAYS[LONG] / 2)
        usual: Floats = np.maximum(earlier, 0) / self._exposure * self._pace[profile, -1]
        return usual


def _level(seen: Floats, expected: Floats) -> Floats:
    return ((seen - np.sqrt(np.abs(seen))) / (expected + 1)).clip(min=1)


@kernel
def _read_past(past: Floats, pace: Floats, profile: Ints) -> tuple[Floats, Floats]:
    """Two figures for each key, from its counts (keys, HISTORY) before the last `SAME_BURST` horizons.

    The dispersion is their variance over mean, leaving out the one that fits worst. The plateau is the count that
    the last horizon would have at the lower rate of the two newest spans of `PLATEAU` horizons.
    """
    dispersion, plateau = np.empty(len(past)), np.full(len(past), np.inf)
    end = HISTORY - SAME_BURST
    for key in range(len(past)):
        own, total, exposure, squares, worst = pace[profile[key]], 0.0, 1e-9, 0.0, 0.0
        for start in range(0, end, PLATEAU):
            count, duration = 0.0, 1e-9
            for n in range(start, start + PLATEAU):
                count += past[key, n]
                duration += own[n]
            total += count
            exposure += duration
            if start >= end - 2 * PLATEAU:
                plateau[key] = min(plateau[key], max(count - np.sqrt(count), 0.0) / duration * own[HISTORY - 1])
        for n in range(end):
            square = (past[key, n] - total / exposure * own[n]) ** 2
            squares += square
            worst = max(worst, square)
        variance = squares - worst + PRIOR_EVENTS * PRIOR_DISPERSION
        dispersion[key] = max(variance / (total + PRIOR_EVENTS), LEAST_DISPERSION)
    return dispersion, plateau
