"""The daily and weekly rhythm in hourly counts, believed as far as it repeats. One wild day does not bend it."""

import math

import numpy as np
from numpy.typing import NDArray

from streamhawkes._numba.compiling import Floats, Ints, kernel
from streamhawkes.tracking.clock import DAY, SLOWEST, WEEK

FEWEST_DAYS = 2  # on which a key must have events before a profile is sought for it
FASTEST = 8.0  # the clock's top speed in an ordinary week; a key that peaks more sharply has its own profile for that
TINY = 1e-9
QUIETEST = 0.1  # the lowest value of a key's own profile or factor, which its events are divided by


def weekly_profile(counts: Floats, expected: Floats, first_hour: int, least_trust: float) -> Floats:
    """(rows, WEEK): by how much each hour of the week exceeds `expected` (hours), in `counts` (rows, hours).

    The counts cover whole days from `first_hour` on. The day of the week, the hour of the day and then the hour of the
    week each explain what the ones before have left, if they earn more than `least_trust`, from 0 to 1.
    """
    profile = np.ones((len(counts), WEEK))
    for period, width in ((WEEK, DAY), (DAY, 1), (WEEK, 1)):
        skipped = counts.shape[1] % period
        if counts.shape[1] >= 2 * period:
            _refine(profile, counts, expected, skipped, int(first_hour), period, width, least_trust)
    return profile


@kernel
def recurring(counts: NDArray[np.uint32]) -> Ints:
    """Column 0 of the hourly counts, and the others that have events on enough days to show a rhythm."""
    days = np.zeros(counts.shape[1], np.int64)
    days[0] = FEWEST_DAYS
    today = np.empty(counts.shape[1], np.uint32)
    for day in range(len(counts) // DAY):
        today[:] = 0
        for hour in range(day * DAY, (day + 1) * DAY):
            for column in range(len(today)):
                today[column] |= counts[hour, column]
        for column in range(len(today)):
            days[column] += today[column] > 0
    return np.flatnonzero(days >= FEWEST_DAYS)


def gather(ring: NDArray[np.uint32], hours: Ints, columns: Ints) -> Floats:
    """(columns, hours)"""
    return ring.take(columns, 1).take(hours % len(ring), 0).T.astype(float, order="C")


def hours_between(counts: Floats) -> int:
    """The usual gap between the hours that have any count, if it is regular, as where events have only a date; or 1."""
    gaps = np.diff(np.flatnonzero(counts))
    if len(gaps) < 3 or np.mean(gaps == (gap := int(np.median(gaps)))) < 0.7:
        return 1
    return gap


def clock_speed(profile: Floats) -> Floats:
    """The profile with a mean of 1 and no hour faster than the clock may go."""
    profile = np.maximum(profile, SLOWEST)
    speed: Floats = np.minimum(profile / profile.mean(), FASTEST)
    return speed + (FASTEST - speed) * float((1 - speed.mean()) / (FASTEST - speed.mean()))


def spread_totals(counts: Floats, step: float) -> Floats:
    """`counts` (rows, times) that come every `step` times, each shared among the times of the step up to it."""
    stamps = np.flatnonzero(counts[0])
    if step <= 1 or not len(stamps):
        return counts
    times = np.arange(counts.shape[1])
    following = stamps.take(stamps.searchsorted(times), mode="clip")
    return counts.take(following, 1) * ((times <= following) & (following - times < math.ceil(step))) / step


@kernel
def _refine(
    profile: Floats, counts: Floats, expected: Floats, skipped: int, first: int, period: int, width: int, least: float
) -> None:
    """Multiply each row's profile by what repeats each `period` hours, in bins of `width` hours."""
    bins = (len(expected) - skipped) // width
    for row in range(len(counts)):
        seen, explained = np.zeros(bins), np.zeros(bins)
        place = (first + skipped) % WEEK
        for n in range(bins):
            for hour in range(skipped + n * width, skipped + (n + 1) * width):
                seen[n] += counts[row, hour]
                explained[n] += expected[hour] * profile[row, place]
                place = place + 1 if place < WEEK - 1 else 0
        factor = _repeated_ratio(seen, _with_trend(explained, seen, period // width), period // width, least)
        for hour in range(WEEK):
            profile[row, (first + skipped + hour) % WEEK] *= factor[hour % period // width]


@kernel
def _with_trend(explained: Floats, seen: Floats, bins: int) -> Floats:
    """`explained`, scaled to what was seen in the period around each bin: a trend is no rhythm."""
    scaled, seen_sum, explained_sum, stop = np.empty(len(seen)), 0.0, 0.0, 0
    for n in range(len(seen)):
        while stop < min(max(n + bins - bins // 2, bins), len(seen)):
            seen_sum += seen[stop] - (seen[stop - bins] if stop >= bins else 0)
            explained_sum += explained[stop] - (explained[stop - bins] if stop >= bins else 0)
            stop += 1
        scaled[n] = explained[n] * seen_sum / max(explained_sum, TINY)
    return scaled


@kernel
def _repeated_ratio(seen: Floats, explained: Floats, bins: int, least_trust: float) -> Floats:
    """Seen over explained in each bin of a period, shrunk to 1 unless the periods agree."""
    periods = len(seen) // bins
    size = np.zeros(periods)
    for p in range(periods):
        size[p] = (seen[p * bins : (p + 1) * bins].sum() + explained[p * bins : (p + 1) * bins].sum()) / 2
    typical = _median(size)
    excess, squares, base, say, say_squared = np.zeros(bins), np.zeros(bins), np.full(bins, TINY), TINY, 0.0
    for p in range(periods):
        scale = min(1.0, typical / (size[p] + TINY))  # no period has more say than a typical one
        say, say_squared = say + scale * size[p], say_squared + (scale * size[p]) ** 2
        for n in range(bins):
            surprise = (seen[p * bins + n] - explained[p * bins + n]) * scale
            excess[n] += surprise
            squares[n] += surprise**2
            base[n] += explained[p * bins + n] * scale

    # A squared excess is each period's own square, which noise gives too, plus the products of different periods.
    spread, alone, pairs = TINY, 0.0, 1 - say_squared / say**2
    for n in range(bins):
        spread, alone = spread + excess[n] ** 2 / (base[n] + 1), alone + squares[n] / (base[n] + 1)
    noise = max(1 - (1 - alone / spread) / max(pairs, 0.25), bins / spread)  # at least Poisson's
    beyond_chance = 1 - noise * (1 + 2.5 * np.sqrt(2 / (bins - 1)))
    trust = min(1 - noise, 3 * beyond_chance)
    ratio = np.ones(bins)
    if beyond_chance > least_trust:
        for n in range(bins):
            quiet = min(1 + trust * excess[n] / base[n], 1.0)  # a quiet bin is less noisy, so it is trusted more
            ratio[n] += trust / (trust + (1 - trust) * quiet) * excess[n] / (base[n] + 0.5)
    return ratio


@kernel
def _median(values: Floats) -> float:
    """The lower median, by counting: there are few values."""
    median = np.inf
    for value in values:
        rank = 0
        for other in values:
            rank += other <= value
        if value < median and 2 * rank >= len(values):
            median = value
    return float(median)
