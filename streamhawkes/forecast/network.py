"""A quantile regression with one hidden layer. It gives the knots and the mean of a key's count at each distance."""

from functools import cache
from pathlib import Path

import numpy as np
import orjson

from streamhawkes._numba.compiling import Floats, Ints, inline, kernel
from streamhawkes.forecast.distribution import KNOTS, LEVELS, LOGITS, MEDIAN, Distribution, level_of
from streamhawkes.forecast.inputs import DISTANCES, HORIZON, INPUTS, Float32s, NetworkInputs
from streamhawkes.persistence.saved import Saved

# The weights are one array (INPUTS + OUTPUTS, HIDDEN): a row from each input, and then a row to each output.
HIDDEN = 64  # rectified units; the first is always 1, so that its weights are the outputs' biases
WIDTH = KNOTS - 1  # outputs for each distance: the mean, and then one for each knot but the outermost two
OUTPUTS = WIDTH * len(DISTANCES)
PRIOR_FILE = Path(__file__).with_name("prior.json")  # written by `python -m replay.forecast_prior`

# These five were chosen on public logs that the prior had not seen. A higher rate adapts sooner, and is noisier.
LEARNING_RATE = 0.015
SHRINKAGE = 0.001  # the share of the way back to the prior at each step, which keeps what it knows of rare cases
AVERAGING = 0.05  # the share of the way that the weights in use move toward the newest ones, at each step
BATCH = 32  # examples in a step
KNOT_LOSS = np.array([0, 2, 1.6, 0.6, 0.8, 0.6, 1.6, 2, 0])  # the weight of each knot's pinball loss

MEAN_LOSS = 0.4  # the weight of the mean's loss
OUTLIER = 15.0  # standard deviations of a label above the mean, beyond which it counts no more
ALIVE = 10.0  # the network cannot tell a tiny mean from none, so it is held to this many times the blend's
LOWEST = -3.0  # a label of 0 stands for values from here up, or the knots of idle keys would fall without end


@cache
def prior_weights() -> Float32s:
    return np.array(orjson.loads(PRIOR_FILE.read_bytes()), np.float32)


class Network(Saved):
    """Starts from a prior that was fitted to other streams, and follows its own by averaged stochastic gradients."""

    SAVED = ("prior", "weights", "newest", "steps")

    def __init__(self, prior: Float32s | None = None, learning_rate: float = LEARNING_RATE) -> None:
        self._learning_rate = learning_rate
        self.prior = prior_weights() if prior is None else prior  # saved, as a later release may bring another
        self.newest = self.prior.copy()
        self.weights = self.prior.copy()  # a moving average of the newest, and what forecasts use
        self.steps = 0

    def predict(self, inputs: NetworkInputs, mean: Floats, exposure: Floats) -> Distribution:
        """`mean` is the blend's forecast. The means at the other distances keep their relation to it."""
        return Distribution(*_predict(self.weights, *inputs, mean), exposure)

    def learn(self, inputs: NetworkInputs, labels: Floats, batches: Ints) -> None:
        """Take a step on each row of `batches` (steps, BATCH), which holds places among `inputs` and `labels`."""
        _descend(self.weights, self.newest, self.prior, *inputs, labels, batches, self._learning_rate)
        self.steps += len(batches)


@inline
def _add_scaled(total: Float32s, row: Float32s, factor: np.float32) -> None:
    for n in range(len(total)):
        total[n] += factor * row[n]


@inline
def _move_toward(row: Float32s, target: Float32s, share: np.float32) -> None:
    for n in range(len(row)):
        row[n] += share * (target[n] - row[n])


@inline
def _forward(weights: Float32s, values: Float32s, hidden: Float32s, outputs: Floats) -> None:
    hidden[:] = 0
    for n in range(INPUTS):
        _add_scaled(hidden, weights[n], values[n])
    for unit in range(len(hidden)):
        hidden[unit] = max(hidden[unit], np.float32(0))
    hidden[0] = 1
    for n in range(OUTPUTS):
        total = np.float32(0)
        for unit in range(len(hidden)):
            total += weights[INPUTS + n, unit] * hidden[unit]
        outputs[n] = total


@inline
def _gap(output: float) -> float:
    """The distance between two knots, in spreads: a smooth, positive function that grows no faster than its input."""
    return float((output + np.sqrt(output**2 + 2)) / 4)


@inline
def _fill_knots(knots: Floats, outputs: Floats, rough: float, spread: float) -> None:
    """The median corrects the rough forecast, and the other knots follow from it. The tails keep their slopes."""
    knots[MEDIAN] = np.log(rough + 1) + spread * outputs[MEDIAN]
    for step in range(1, MEDIAN):
        knots[MEDIAN + step] = knots[MEDIAN + step - 1] + spread * _gap(outputs[MEDIAN + step])
        knots[MEDIAN - step] = knots[MEDIAN - step + 1] - spread * _gap(outputs[MEDIAN - step])
    tail = (LOGITS[1] - LOGITS[0]) / (LOGITS[2] - LOGITS[1])
    knots[0] = knots[1] - tail * (knots[2] - knots[1])
    knots[KNOTS - 1] = knots[KNOTS - 2] + tail * (knots[KNOTS - 2] - knots[KNOTS - 3])


@inline
def _mean(outputs: Floats, rough: float, spread: float) -> float:
    return float((rough + 0.01) * np.exp(min(max(spread * outputs[0], -20.0), 8.0)))


@kernel
def _predict(
    weights: Float32s, values: Float32s, rough: Float32s, spread: Float32s, blend: Floats
) -> tuple[Floats, Floats]:
    knots = np.empty((len(values), len(DISTANCES), KNOTS))
    mean = np.empty((len(values), len(DISTANCES)))
    hidden = np.empty(weights.shape[1], np.float32)
    outputs = np.empty(OUTPUTS)
    for key in range(len(values)):
        _forward(weights, values[key], hidden, outputs)
        for d in range(len(DISTANCES)):
            _fill_knots(knots[key, d], outputs[d * WIDTH :], rough[key, d], spread[key])
            mean[key, d] = _mean(outputs[d * WIDTH :], rough[key, d], spread[key])
        _put_in_order(knots[key], mean[key], max(blend[key], 1e-300))
    return knots, mean


@inline
def _put_in_order(knots: Floats, mean: Floats, blend: float) -> None:
    """A count never falls with the distance. One horizon is the best known, so the other distances give way."""
    own = mean[HORIZON]
    alive = min(ALIVE * blend / own, 1.0)
    mean[HORIZON] = blend
    for d in range(HORIZON - 1, -1, -1):
        mean[d] = min(blend * mean[d] / own, mean[d + 1])
        for knot in range(KNOTS):
            knots[d, knot] = min(knots[d, knot], knots[d + 1, knot])
    for d in range(HORIZON + 1, len(DISTANCES)):
        mean[d] = max(blend + alive * (mean[d] - own), mean[d - 1])
        for knot in range(KNOTS):
            knots[d, knot] = max(knots[d, knot], knots[d - 1, knot])


@inline
def _loss_slopes(slopes: Floats, knots: Floats, outputs: Floats, rough: float, spread: float, label: float) -> None:
    """The loss's derivative by each output of one distance.

    A knot's pinball loss has the slope P(value < knot) - level. The label gives only the range that the value lies in,
    and the forecast itself says where in that range it is likely to be.
    """
    _fill_knots(knots, outputs, rough, spread)
    low = level_of(knots, np.log(label + 0.5) if label > 0 else LOWEST)
    width = level_of(knots, np.log(label + 1.5)) - low + 1e-12
    for knot in range(1, KNOTS - 1):
        slopes[knot] = KNOT_LOSS[knot] * (min(max((LEVELS[knot] - low) / width, 0.0), 1.0) - LEVELS[knot])
    for side in (-1, 1):
        beyond = 0.0  # a gap moves all the knots beyond it
        for step in range(MEDIAN - 1, 0, -1):
            knot = MEDIAN + side * step
            beyond += slopes[knot]
            slopes[knot] = side * beyond * _gap(outputs[knot]) / np.sqrt(outputs[knot] ** 2 + 2)
        slopes[MEDIAN] += beyond
    mean = _mean(outputs, rough, spread)
    slopes[0] = MEAN_LOSS * max((mean - label) / (spread * mean + np.sqrt(mean) + 0.2), -OUTLIER)


@kernel
def gradient(
    weights: Float32s, values: Float32s, rough: Float32s, spread: Float32s, labels: Floats, batch: Ints
) -> Float32s:
    """Of the mean loss of the examples in `batch`. `labels` (examples, DISTANCES) are NaN where not yet known."""
    total = np.zeros_like(weights)
    hidden = np.empty(weights.shape[1], np.float32)
    back = np.empty(weights.shape[1], np.float32)
    outputs = np.empty(OUTPUTS)
    slopes = np.empty(WIDTH)
    knots = np.empty(KNOTS)
    for key in batch:
        _forward(weights, values[key], hidden, outputs)
        back[:] = 0
        for d in range(len(DISTANCES)):
            if not np.isnan(labels[key, d]):
                _loss_slopes(slopes, knots, outputs[d * WIDTH :], rough[key, d], spread[key], labels[key, d])
                for n in range(WIDTH):
                    slope = np.float32(slopes[n] / len(batch))
                    _add_scaled(total[INPUTS + d * WIDTH + n], hidden, slope)
                    _add_scaled(back, weights[INPUTS + d * WIDTH + n], slope)
        for unit in range(len(hidden)):
            back[unit] = back[unit] if hidden[unit] > 0 else np.float32(0)
        back[0] = 0
        for n in range(INPUTS):
            _add_scaled(total[n], back, values[key, n])
    return total


@kernel
def _descend(
    weights: Float32s, newest: Float32s, prior: Float32s, values: Float32s, rough: Float32s, spread: Float32s,
    labels: Floats, batches: Ints, learning_rate: float,
) -> None:  # fmt: skip
    for batch in batches:
        slope = gradient(newest, values, rough, spread, labels, batch)
        for row in range(len(weights)):
            _add_scaled(newest[row], slope[row], np.float32(-learning_rate))
            _move_toward(newest[row], prior[row], np.float32(SHRINKAGE))
            _move_toward(weights[row], newest[row], np.float32(AVERAGING))
