"""What the network's outputs mean: how they become knots and means, and the loss that they are trained on."""

import numpy as np

from streamhawkes._numba.compiling import Float32s, Floats, Ints, inline, kernel
from streamhawkes.forecast.distribution import KNOTS, LARGEST, LEVELS, LOGITS, MEDIAN, level_of
from streamhawkes.forecast.inputs import DISTANCES, HORIZON

EACH = KNOTS - 1  # outputs for each distance: the mean, and then one for each knot but the outermost two
OUTPUTS = EACH * len(DISTANCES)

KNOT_MASS = np.array([0, 0.05, 0.125, 0.2, 0.25, 0.2, 0.125, 0.05, 0])  # the probability around each knot
RESOLVED = 4.0  # events; a smaller mean is tiny
MOST_OVER_BLEND = 10.0  # the network cannot tell a tiny mean from none, so that is held to so many times the blend's

# The mean of one horizon is the geometric mean of the blend's and the network's. On public logs that has 1.5% less
# deviance than the blend's alone, and 1% less than the network's.
MOST_CORRECTION = 2.0  # of the blend's. With a bound, the blend alone can rule out most keys from a list of leaders
CORRECTED = 0.01  # the blend's mean from which the network begins to have a say
CORRECTED_IN_GROUP = 2.0  # a smaller mean there rests on other keys' events, which the network hardly sees
KNOT_SHIFT = 0.25  # of the way from the network's mean to the blend's, by which the knots move
HIGH_SEASON = 4.0  # times the mean activity. The network has seen few such horizons, so beyond it the blend takes over

LEAST_GROWTH = 0.15  # of a surging key's events between two distances, over those between the two before

KNOT_LOSS = np.array([0, 2, 1.6, 0.6, 0.8, 0.6, 1.6, 2, 0])  # weights of the pinball losses; tails learn slowest
MEAN_LOSS = 0.4  # the weight of the mean's loss
OUTLIER = 15.0  # standard deviations of a label above the mean, beyond which it counts no more
LOWEST = -3.0  # a label of 0 stands for values from here up, or the knots of idle keys would fall without end


@inline
def decode(
    knots: Floats, mean: Floats, outputs: Floats, rough: Float32s, spread: float, blend: float, surging: bool,
    grouped: bool, season: float,
) -> None:  # fmt: skip
    """Fill one key's `knots` (DISTANCES, KNOTS) and `mean` (DISTANCES). `season` is its next horizon's activity."""
    say = min(HIGH_SEASON / season, 1.0) ** 2
    own = _mean(outputs[HORIZON * EACH], rough[HORIZON], spread)
    shift = 0.0 if surging else (1 - say * (1 - KNOT_SHIFT)) * min(max(np.log((blend + 1) / (own + 1)), -1.0), 1.0)
    gaps = np.empty(len(outputs))
    for output in range(len(outputs)):
        gaps[output] = _gap(outputs[output])
    for d in range(len(DISTANCES)):
        _fill_knots(knots[d], outputs[d * EACH + MEDIAN] + shift / spread, gaps[d * EACH :], rough[d], spread)
    _put_in_order(knots)
    for d in range(len(DISTANCES)):
        mean[d] = _bounded_mean(knots[d], _mean(outputs[d * EACH], rough[d], spread))
    # The last distance is the last to get labels. A steady key's rate there stays near that at the one before.
    ratio = (mean[-2] + 1) / (rough[-2] + 1)
    mean[-1] = min(mean[-1], (rough[-1] + 7) * max(ratio, 1.0) * np.exp(spread**3))
    mean[-1] = max(mean[-1], rough[-1] * min(ratio, 1.0) * np.exp(-12 * spread**3))
    ratio = min(max(own / (blend + 1e-300), MOST_CORRECTION**-2), MOST_CORRECTION**2)
    corrected = CORRECTED_IN_GROUP if grouped else CORRECTED
    blend *= ratio ** (say * max(1 - corrected / (blend + 1e-300), 0.0) / 2)
    _anchor(mean, max(blend, 1e-300))
    if surging:
        _keep_growing(knots, mean)


@kernel
def loss_slopes(outputs: Float32s, rough: Float32s, spread: Float32s, labels: Floats, batch: Ints) -> Float32s:
    """The derivative of the batch's mean loss by each of its `outputs`. `batch` holds rows of the other arrays.

    A knot's pinball loss has the slope P(value < knot) - level. The label gives only the range that the value lies in,
    and the forecast itself says where in that range it is likely to be.
    """
    slopes = np.zeros(outputs.shape, np.float32)
    own = np.empty(OUTPUTS)
    gaps = np.empty(OUTPUTS)
    gap_slopes = np.empty(OUTPUTS)
    knots = np.empty(KNOTS)
    for n, key in enumerate(batch):
        for output in range(OUTPUTS):
            own[output] = outputs[n, output]
        for output in range(len(own)):
            gaps[output] = _gap(own[output])
            gap_slopes[output] = gaps[output] / (4 * gaps[output] - own[output]) / len(batch)
        for d in range(len(DISTANCES)):
            label, first = labels[key, d], d * EACH
            if np.isnan(label):
                continue
            _fill_knots(knots, own[first + MEDIAN], gaps[first:], rough[key, d], spread[key])
            low = level_of(knots, np.log(label + 0.5) if label > 0 else LOWEST)
            per_level = 1 / (level_of(knots, np.log(label + 1.5)) - low + 1e-12)
            all_knots = _pinball_slope(MEDIAN, low, per_level)
            for side in (-1, 1):
                beyond = 0.0  # a gap moves all the knots beyond it
                for step in range(MEDIAN - 1, 0, -1):
                    knot = MEDIAN + side * step
                    beyond += _pinball_slope(knot, low, per_level)
                    slopes[n, first + knot] = side * beyond * gap_slopes[first + knot]
                all_knots += beyond
            slopes[n, first + MEDIAN] = all_knots / len(batch)
            mean = _mean(own[first], rough[key, d], spread[key])
            error = (mean - label) / (spread[key] * mean + np.sqrt(mean) + 0.2)
            slopes[n, first] = MEAN_LOSS * max(error, -OUTLIER) / len(batch)
    return slopes


@inline
def _pinball_slope(knot: int, low: float, per_level: float) -> float:
    """The label's range begins at the level `low`, and covers 1 / `per_level` of the levels."""
    return float(KNOT_LOSS[knot] * (min(max((LEVELS[knot] - low) * per_level, 0.0), 1.0) - LEVELS[knot]))


@inline
def _gap(output: float) -> float:
    """The distance between two knots, in spreads: a smooth, positive function that grows no faster than its input."""
    return float((output + np.sqrt(output**2 + 2)) / 4)


@inline
def _mean(output: float, rough: float, spread: float) -> float:
    return float((rough + 0.01) * np.exp(min(max(spread * output, -20.0), 8.0)))


@inline
def _count(knot: float) -> float:
    return float(max(np.exp(min(knot, LARGEST)) - 1, 0.0))


@inline
def _fill_knots(knots: Floats, median: float, gaps: Floats, rough: float, spread: float) -> None:
    """The median corrects the rough forecast, and the other knots follow from it. The tails keep their slopes."""
    knots[MEDIAN] = np.log(rough + 1.0) + spread * median
    for step in range(1, MEDIAN):
        knots[MEDIAN + step] = knots[MEDIAN + step - 1] + spread * gaps[MEDIAN + step]
        knots[MEDIAN - step] = knots[MEDIAN - step + 1] - spread * gaps[MEDIAN - step]
    tail = (LOGITS[1] - LOGITS[0]) / (LOGITS[2] - LOGITS[1])
    knots[0] = knots[1] - tail * (knots[2] - knots[1])
    knots[KNOTS - 1] = knots[KNOTS - 2] + tail * (knots[KNOTS - 2] - knots[KNOTS - 3])


@inline
def _put_in_order(knots: Floats) -> None:
    """A count never falls with the distance. One horizon is the best known, so the other distances give way."""
    for knot in range(KNOTS):
        for d in range(HORIZON - 1, -1, -1):
            knots[d, knot] = min(knots[d, knot], knots[d + 1, knot])
        for d in range(HORIZON + 1, len(DISTANCES)):
            knots[d, knot] = max(knots[d, knot], knots[d - 1, knot])


@inline
def _bounded_mean(knots: Floats, direct: float) -> float:
    """The `direct` output is noisy where tails are heavy, so it is held between the median and the knots' own mean."""
    from_knots = 0.0
    for knot in range(1, KNOTS - 1):
        from_knots += KNOT_MASS[knot] * _count(knots[knot])
    median = _count(knots[MEDIAN])
    return min(max(direct, median if median > 1 else 0.0), from_knots + 1)


@inline
def _anchor(mean: Floats, horizon: float) -> None:
    """Make the means agree with the given one for a `horizon`."""
    own = mean[HORIZON]
    mean[HORIZON] = horizon
    for d in range(HORIZON - 1, -1, -1):
        mean[d] = min(horizon * mean[d] / own, mean[d + 1])
    for d in range(HORIZON + 1, len(DISTANCES)):
        scale = min(max(MOST_OVER_BLEND * horizon / own, mean[d] / RESOLVED), 1.0)
        mean[d] = max(horizon + scale * (mean[d] - own), mean[d - 1])


@inline
def _keep_growing(knots: Floats, mean: Floats) -> None:
    """A story fades gradually, but the outputs for each distance are separate and can make it stop dead."""
    for d in range(HORIZON + 2, len(DISTANCES)):
        mean[d] = max(mean[d], mean[d - 1] + LEAST_GROWTH * (mean[d - 1] - mean[d - 2]))
        for knot in range(1, KNOTS):
            before = _count(knots[d - 1, knot])
            least = before + LEAST_GROWTH * (before - _count(knots[d - 2, knot]))
            knots[d, knot] = max(
                knots[d, knot], knots[d - 1, knot], knots[d, knot - 1], np.log1p(least) if least > 0 else -np.inf
            )
