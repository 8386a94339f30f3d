"""The daily counts of the last years, and each day's factor, for the whole stream and its busiest keys."""

import numpy as np

from streamhawkes._numba.compiling import Floats, Ints
from streamhawkes.persistence.saved import Saved
from streamhawkes.tracking.accumulators import WEEKS, Hours
from streamhawkes.tracking.calendar import YEARS, day_factors
from streamhawkes.tracking.clock import DAY, HOUR, SLOWEST
from streamhawkes.tracking.profile import QUIETEST, spread_totals

KEPT = 366 * YEARS + 28  # days of counts
FEWEST_DAYS = 63  # before anything is learned from them
CALENDAR_EVENTS = 10  # in a day, or in a longer step of totals, that a key or the stream needs for a calendar
RELEARNED = 28  # days between updates
BEHIND = 7 * WEEKS + 2  # days whose factors are kept, as their hourly counts are
FURTHEST = 168  # horizons that a forecast may look ahead


class Days(Saved):
    """Its columns are the first few of the hourly counts. Days count from 1970."""

    SAVED = ("counts", "end", "factors", "first_day", "due", "learned_for")

    def __init__(self, horizon: float, country: str, today: int) -> None:
        self._country = country
        self._ahead = int(np.clip(FURTHEST * horizon / (DAY * HOUR), 2 * RELEARNED, 366)) + RELEARNED
        self.counts = np.zeros((0, 1), np.float32)  # (days, columns): NaN from before a key had a column
        self.end = today  # the day after those
        self.factors = np.ones((BEHIND + self._ahead, 1))  # (days, columns): as in `Clock`; a key's are relative to it
        self.first_day = today - BEHIND  # of those
        self.due = today  # the day of the next update
        self.learned_for = country  # whose holidays the factors hold

    @property
    def mean_counts(self) -> Floats:
        """(columns): in a day."""
        known = ~np.isnan(self.counts)
        means: Floats = self.counts.sum(0, where=known) / np.maximum(known.sum(0), 1)
        return means

    def factors_on(self, days: Ints, columns: Ints) -> Floats:
        """(columns, days). A column that has no daily counts has factors of 1."""
        factors = self.factors.take(days - self.first_day, 0, mode="clip").take(columns, 1, mode="clip")
        return np.where(columns < self.factors.shape[1], factors, 1.0).T

    def extend(self, hours: Hours, first: int, end: int, step: float) -> None:
        """Take over the whole days from `first` until `end`. `step` is the days that a row stands for, or 1."""
        start = max(self.end, end - KEPT) if len(self.counts) else max(first, end + 1 - 7 * WEEKS)
        days = np.arange(start, end)
        if len(days):
            ring = hours.distinct.reshape(7 * WEEKS, DAY, -1)[:, :, : self.counts.shape[1]]
            is_held = days > hours.day[0] - len(ring)
            counts = np.zeros((len(days), self.counts.shape[1]))
            counts[is_held] = ring[days[is_held] % len(ring)].sum(1)
            self.counts = np.concatenate([self.counts, spread_totals(counts.T, step).T], dtype=np.float32)[-KEPT:]
            self.end = end

    def keep(self, columns: Ints) -> None:
        """Give each new column what this old one had. Any 0 but the first stands for a key that had none."""
        is_new = (columns >= self.counts.shape[1]) | (columns == 0)
        is_new[0] = False
        self.counts = self.counts.take(columns, 1, mode="clip")
        self.factors = self.factors.take(columns, 1, mode="clip")
        self.counts[:, is_new] = np.nan
        self.factors[:, is_new] = 1

    def move_to(self, today: int) -> None:
        """Let go of old days' factors, and make room for new ones."""
        days = np.arange(today - BEHIND, today + self._ahead)
        self.factors = self.factors.take(days - self.first_day, 0, mode="clip")
        self.factors[[0, -1]] = 1
        self.first_day = today - BEHIND

    def learn(self, today: int, step: float) -> None:
        """Set the factors of the days after `today`, if that is due."""
        if (today < self.due and self.learned_for == self._country) or len(self.counts) < FEWEST_DAYS:
            return
        self.due = today + RELEARNED
        self.learned_for = self._country
        factors = day_factors(self.counts.astype(float), self.end - len(self.counts), self._ahead, self._country, step)
        is_busy = np.median(self.counts[:, 0]) * step >= CALENDAR_EVENTS
        factors[:, 0] = np.maximum(factors[:, 0], SLOWEST) if is_busy else 1
        factors[:, 1:] = np.maximum(factors[:, 1:], QUIETEST)
        days = self.end + np.arange(self._ahead)
        is_set = (days > max(today, self.first_day)) & (days < self.first_day + len(self.factors) - 1)
        self.factors[days[is_set] - self.first_day] = factors[is_set]
