"""What daily counts show of the calendar: the day of the month, holidays, and the same day in earlier years.

A day's *anomaly* is the logarithm of its count over the median of the same weekday in the weeks around it. A trend or a
lasting change of level leaves none. The *season* is likewise that median over the one of the whole year around it.
Each effect is believed only as far as past anomalies agree on it.
"""

import numpy as np

from streamhawkes._numba.compiling import Bools, Floats, Ints, kernel
from streamhawkes.tracking.holidays import NONE, NearestHoliday, nearest_holiday

YEARS = 3  # that are remembered

# These were chosen by the error of the next day and the next week on daily totals of Chicago's stations.
AROUND = 4  # weeks on each side of a day, for its median
EMPTY = 0.02  # what a day without events counts as, over its median
NEAR = 3  # days on each side of a holiday that are learned with it
NEXT_DAY = 0.15  # the weight of an earlier day that was one day nearer to the holiday, or further from it
ALIKE = 6.0  # the power of the ratio of two weekdays' usual counts, by which one counts less for the other
ONE_OFF = 0.4  # the largest anomaly that is expected again, unless the last two years both had it
OUTAGE = -1.5  # a key's anomaly below which, except on a holiday, the day is left out
PRIOR_DAYS = 50  # of no likeness between years, which the stream's own days must outweigh

# These keep a stream of news, whose bursts fall on any day, from showing a calendar.
CHANCE = 3.5  # standard errors within which an effect is taken for chance, as many days might seem special
WILDEST = 0.5  # the spread of a column's anomalies on ordinary days, each at most 1, beyond which it has no calendar
FEWEST_MONTHS = 3


def day_factors(counts: Floats, first_day: int, ahead: int, country: str, step: float) -> Floats:
    """(ahead, columns): by how much each of the days after `counts` (days, columns) will exceed its weekday's usual.

    Column 0 is the whole stream, and the others' factors are relative to it. A count is NaN where it is not known.
    `first_day` counts from 1970. `step` is the days that a row of totals stands for, or 1.
    """
    past = len(counts)
    days = first_day + np.arange(past + ahead)
    usual = _weekday_medians(counts, AROUND)
    holidays = nearest_holiday(country if step <= 1 else NONE, days)
    is_near = abs(holidays.offset) <= NEAR
    anomalies = _anomalies(counts, usual, holidays.offset[:past, None] == 0)
    effects = np.zeros((len(days), counts.shape[1]))
    if step <= 1:
        effects += _monthly(anomalies, _day_of_month(days))
        effects[past:] += _of_holidays(anomalies - effects[:past], holidays, _weekday_levels(usual[:, 0], len(days)))
    same_weekday = np.arange(len(days))[:, None] - 364 * np.arange(1, YEARS + 1)
    matches = (same_weekday, _same_date(days) - first_day)[step > 7 :]
    for earlier in matches:
        left = np.where(is_near[:past, None], np.nan, anomalies - effects[:past])
        effects += _yearly(left, earlier) * ~is_near[:, None]
    effects += _yearly(_anomalies(usual, _weekday_medians(usual, 26), False), matches[0])  # the season
    effects *= _mean_square(anomalies[~is_near[:past]].clip(-1, 1)) <= WILDEST**2
    return 1 + np.expm1(effects[past:]) * (1 + EMPTY)


def _anomalies(counts: Floats, usual: Floats, is_holiday: Bools | bool) -> Floats:
    """A key's is what is left once the whole stream's is taken out, and NaN for an outage of its own."""
    expected = usual.copy()
    expected[:, 1:] *= (counts[:, :1] + 1) / (usual[:, :1] + 1)
    least = EMPTY * expected + 1
    anomalies = np.log((counts + least) / (expected + least))
    anomalies[:, 1:][(anomalies[:, 1:] < OUTAGE) & np.logical_not(is_holiday)] = np.nan
    return anomalies


def _same_date(days: Ints) -> Ints:
    """(days, YEARS): each day's date in the years before."""
    months = days.astype("datetime64[D]").astype("datetime64[M]")[:, None]
    firsts = (months - 12 * np.arange(YEARS + 1)).astype("datetime64[D]").astype(np.int64)
    dates: Ints = firsts[:, 1:] + (days[:, None] - firsts[:, :1])
    return dates


def _day_of_month(days: Ints) -> Ints:
    """From 0, with the last three days of any month as 28, 29 and 30."""
    dates = days.astype("datetime64[D]")
    months = dates.astype("datetime64[M]")
    left: Ints = (months + 1 - dates).astype(np.int64)
    return np.where(left <= 3, 31 - left, (dates - months).astype(np.int64))


def _monthly(anomalies: Floats, day_of_month: Ints) -> Floats:
    """(days, columns): the median anomaly of each day of the month, over the last year and a half."""
    recent = slice(max(len(anomalies) - 548, 0), len(anomalies))
    medians, errors = _medians_by_label(anomalies[recent], day_of_month[recent], 31)
    return _beyond_chance(medians, (CHANCE * errors) ** 2)[day_of_month]


def _weekday_levels(usual: Floats, days: int) -> Floats:
    """(days): the logarithm of the stream's usual count on each day's weekday."""
    weekday = np.arange(days) % 7
    sums = np.bincount(weekday[: len(usual)], np.nan_to_num(usual))
    levels: Floats = np.log(sums + EMPTY * sums.mean() + 1)
    return levels[weekday]


def _of_holidays(anomalies: Floats, holidays: NearestHoliday, level: Floats) -> Floats:
    """(days ahead, columns): the mean anomaly of the earlier days that lay likewise to the same holiday.

    A holiday that the stream has not seen gets what all the others agree on.
    """
    past, is_near = len(anomalies), abs(holidays.offset) <= NEAR
    effects = np.zeros((len(level) - past, anomalies.shape[1]))
    coming, earlier = past + np.flatnonzero(is_near[past:])[:, None], np.flatnonzero(is_near[:past])
    offset, name, full_name = holidays
    weights = np.exp(-ALIKE * abs(level[coming] - level[earlier])) * NEXT_DAY ** abs(offset[coming] - offset[earlier])
    weights *= np.sign(offset[coming]) == np.sign(offset[earlier])
    weights *= (1 + ((coming - earlier) % 7 == 0)) * (1 + (full_name[coming] == full_name[earlier]))
    is_same = name[coming] == name[earlier]
    is_new = ~(is_same & (offset[earlier] == 0)).any(1, keepdims=True) & (offset[coming] == 0)
    weights *= is_same | is_new

    is_known = ~np.isnan(anomalies)
    values = np.where(is_known, anomalies, 0)
    noise = _mean_square(anomalies[~is_near[:past]])
    total = weights @ is_known[earlier] + 1e-12
    mean = weights @ values[earlier] / total
    spread = weights @ values[earlier] ** 2 / total - mean**2
    share = weights**2 @ is_known[earlier] / total**2  # 1 over the number of days that count
    of_others = 4 * np.maximum(spread, noise) + (share * mean) ** 2  # one other holiday is no rule
    on_holidays = _mean_square(anomalies[offset[:past] == 0])  # where they stand out, small effects are real too
    doubt = np.where(is_new, of_others, noise * share * (1 + (CHANCE**2 - 1) * noise / np.maximum(on_holidays, noise)))
    effects[coming[:, 0] - past] = _beyond_chance(mean, doubt) * np.where(offset[coming] == 0, 1, total / (total + 0.1))
    return effects


def _mean_square(values: Floats) -> Floats:
    """(columns): of the known ones, and never quite 0."""
    is_known = ~np.isnan(values)
    squares: Floats = ((values**2).sum(0, where=is_known) + 1e-9) / np.maximum(is_known.sum(0), 1)
    return squares


def _beyond_chance(estimate: Floats, variance: Floats) -> Floats:
    """James and Stein's shrinkage: 0 for an estimate within its noise, and nearly all of one far beyond it."""
    return estimate * np.maximum(1 - variance / (estimate**2 + 1e-12), 0)


@kernel
def _yearly(anomalies: Floats, earlier: Ints) -> Floats:
    """(days, columns): the anomalies of each day's `earlier` ones (days, YEARS), as far as years have been alike."""
    effects = np.zeros((len(earlier), anomalies.shape[1]))
    for column in range(anomalies.shape[1]):
        trust, noise = _likeness(anomalies, column, earlier)
        large = max(ONE_OFF, CHANCE * noise)
        for day in range(len(earlier)):
            years, total, lowest, highest = 0, 0.0, np.inf, -np.inf
            for back in range(YEARS):
                then = earlier[day, back]
                if 0 <= then < len(anomalies) and not np.isnan(anomalies[then, column]):
                    anomaly = anomalies[then, column]
                    years += 1
                    total += _bounded(anomaly)
                    if years <= 2:
                        lowest = min(lowest, anomaly)
                        highest = max(highest, anomaly)
            effect = total * trust / (1 + max(years - 1, 0) * trust)
            if years > 1 and (lowest > large or highest < -large):
                shared = lowest if lowest > 0 else highest
                effect += (shared - effect) * (1 - (large / shared) ** 2)
            effects[day, column] = effect
    return effects


@kernel
def _likeness(anomalies: Floats, column: int, earlier: Ints) -> tuple[float, float]:
    """A column's correlation with itself a year before, from 0 to 1; and the size of what the years do not share."""
    pairs, products, squares, unshared = 0, 0.0, 1e-12, 0.0
    for day in range(len(anomalies)):
        then = earlier[day, 0]
        if then >= 0 and not np.isnan(anomalies[day, column] + anomalies[then, column]):
            now, before = _bounded(anomalies[day, column]), _bounded(anomalies[then, column])
            pairs += 1
            products += now * before
            squares += (now**2 + before**2) / 2
            unshared += (anomalies[day, column] - anomalies[then, column]) ** 2 / 2
    return max(products / squares * pairs / (pairs + PRIOR_DAYS), 0.0), np.sqrt(unshared / max(pairs, 1))


@kernel
def _bounded(anomaly: float) -> float:
    return min(max(anomaly, -ONE_OFF), ONE_OFF)


@kernel
def _weekday_medians(counts: Floats, weeks: int) -> Floats:
    """(days, columns): the median of the same weekday, from so many `weeks` before each day to as many after."""
    medians = np.empty(counts.shape)
    window = np.empty(2 * weeks + 2)
    for column in range(counts.shape[1]):
        for weekday in range(7):
            size = 0
            for day in range(weekday - 7 * weeks, len(counts), 7):
                if day + 7 * weeks < len(counts):
                    size = _insert(window, size, counts[day + 7 * weeks, column])
                if day - 7 * (weeks + 1) >= 0:
                    size = _remove(window, size, counts[day - 7 * (weeks + 1), column])
                if day >= 0:
                    medians[day, column] = _middle(window, size)
    return medians


@kernel
def _medians_by_label(values: Floats, labels: Ints, count: int) -> tuple[Floats, Floats]:
    """(count, columns): the median of each label's rows, and its standard error, which is infinite for too few."""
    medians, errors = np.zeros((count, values.shape[1])), np.full((count, values.shape[1]), np.inf)
    window = np.empty(len(values))
    for label in range(count):
        rows = np.flatnonzero(labels == label)
        for column in range(values.shape[1]):
            size = 0
            for row in rows:
                size = _insert(window, size, values[row, column])
            if size >= FEWEST_MONTHS:
                medians[label, column] = median = _middle(window, size)
                distance = 0.0
                for n in range(size):
                    distance += abs(window[n] - median)
                errors[label, column] = np.pi / 2 * distance / (size - 2) / np.sqrt(size)
    return medians, errors


@kernel
def _insert(window: Floats, size: int, value: float) -> int:
    """Add a value, unless it is NaN, to the first `size` of `window`, which are sorted. Returns their new number."""
    if np.isnan(value):
        return size
    place = size
    while place > 0 and window[place - 1] > value:
        window[place] = window[place - 1]
        place -= 1
    window[place] = value
    return size + 1


@kernel
def _remove(window: Floats, size: int, value: float) -> int:
    if np.isnan(value):
        return size
    for place in range(size - 1):
        if window[place] >= value:
            window[place] = window[place + 1]
    return size - 1


@kernel
def _middle(window: Floats, size: int) -> float:
    return (window[(size - 1) // 2] + window[size // 2]) / 2 if size else np.nan
