"""The daily and weekly rhythm in hourly counts, believed as far as it repeats. One wild day does not bend it."""

import numpy as np

from streamhawkes.compiled import Floats
from streamhawkes.tracking.clock import DAY, WEEK

SLOWEST = 0.02  # no hour is ruled out


def weekly_profile(counts: Floats, expected: Floats, first_hour: int) -> Floats:
    """(rows, WEEK): by how much each hour of the week exceeds `expected` (hours), in `counts` (rows, hours).

    The counts cover whole days from `first_hour` on. The hour of the day, the day of the week and then the hour of the
    week each explain what the ones before have left.
    """
    profile = np.ones((len(counts), WEEK))
    for period, width in ((DAY, 1), (WEEK, DAY), (WEEK, 1)):
        hours = first_hour + np.arange(counts.shape[1] % period, counts.shape[1])
        if len(hours) >= 2 * period:
            shape = (len(counts), -1, width)
            seen = counts[:, -len(hours) :].reshape(shape).sum(2)
            explained = (expected[-len(hours) :] * profile[:, hours % WEEK]).reshape(shape).sum(2)
            factor = _repeated_excess(seen, explained, period // width).repeat(width, 1)
            profile *= factor[:, (np.arange(WEEK) - hours[0]) % period]
    return np.maximum(profile, SLOWEST)


def _repeated_excess(seen: Floats, explained: Floats, bins: int) -> Floats:
    """(rows, bins): seen over explained at each place in a period of `bins`, shrunk to 1 unless the periods agree."""
    explained = explained * _moving_sum(seen, bins) / _moving_sum(explained, bins)  # a trend is no rhythm
    seen, explained = (counts.reshape(len(counts), -1, bins) for counts in (seen, explained))
    size = np.maximum(seen.sum(2), explained.sum(2))
    say = np.minimum(size, np.median(size, 1, keepdims=True))  # no period has more say than a typical one
    scale = (say / (size + 1e-9))[:, :, None]
    surprise, base = (seen - explained) * scale, (explained * scale).sum(1) + 1e-9
    excess = surprise.sum(1)

    # The squared excess is each period's own square, which noise gives too, plus the products of different periods.
    spread, squares = (excess**2 / base).sum(1), ((surprise**2).sum(1) / base).sum(1)
    pairs = 1 - (say**2).sum(1) / (say.sum(1) ** 2 + 1e-9)
    noise = 1 - (1 - squares / (spread + 1e-9)) / np.maximum(pairs, 0.25)
    trust = np.clip(1 - noise * (1 + 2.5 * np.sqrt(2 / (bins - 1))), 0, 1) * (pairs > 0.25) * (spread > 3 * bins)
    profile: Floats = 1 + trust[:, None] * excess / base
    return profile


def _moving_sum(counts: Floats, width: int) -> Floats:
    """Sums of `width` columns centred on each, or as near as the edges allow."""
    sums = np.pad(counts.cumsum(1), ((0, 0), (1, 0)))
    start = np.clip(np.arange(counts.shape[1]) - width // 2, 0, counts.shape[1] - width)
    return sums[:, start + width] - sums[:, start]
