"""A quantile regression with one hidden layer. It gives the knots and the mean of a key's count at each distance."""

from functools import cache
from pathlib import Path

import numpy as np
import orjson

from streamhawkes._numba.compiling import Bools, Float32s, Floats, Ints, inline, kernel
from streamhawkes.forecast.distribution import KNOTS, Distribution
from streamhawkes.forecast.inputs import DISTANCES, INPUTS, NetworkInputs
from streamhawkes.forecast.outputs import OUTPUTS, WIDTH, decode, fill_slopes
from streamhawkes.persistence.saved import Saved

# The weights are one array (INPUTS + OUTPUTS, HIDDEN): a row from each input, and then a row to each output.
HIDDEN = 96  # rectified units; the first is always 1, so that its weights are the outputs' biases
PRIOR_FILE = Path(__file__).with_name("prior.json")  # written by `python -m replay.forecast_prior`

# These were chosen on public logs that the prior had not seen. A higher rate adapts sooner, and is noisier.
LEARNING_RATE = 0.015
SHRINKAGE = 0.001  # the share of the way back to the prior at each step, which keeps what it knows of rare cases
AVERAGING = 0.05  # the share of the way that the weights in use move toward the newest ones, at each step
PRIOR_IN_SURGE = 0.75  # the prior's share in a surging key's outputs, since a calm stream teaches that rises are noise
BATCH = 32  # examples in a step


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

    def predict(self, inputs: NetworkInputs, mean: Floats, surging: Bools, exposure: Floats) -> Distribution:
        """`mean` is the blend's forecast, which stands for one horizon unless the key is `surging`.

        The blend has seen few surges, and tends to fall short on them. So once the network has begun to learn from
        this stream, a surging key's mean is at least the network's median.
        """
        return Distribution(*_predict(self.weights, self.prior, *inputs, mean, surging & (self.steps > 0)), exposure)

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


@kernel
def _predict(
    weights: Float32s,
    prior: Float32s,
    values: Float32s,
    rough: Float32s,
    spread: Float32s,
    blend: Floats,
    surging: Bools,
) -> tuple[Floats, Floats]:
    knots = np.empty((len(values), len(DISTANCES), KNOTS))
    mean = np.empty((len(values), len(DISTANCES)))
    hidden = np.empty(weights.shape[1], np.float32)
    outputs = np.empty(OUTPUTS)
    before = np.empty(OUTPUTS)
    for key in range(len(values)):
        _forward(weights, values[key], hidden, outputs)
        if surging[key]:
            _forward(prior, values[key], hidden, before)
            for n in range(OUTPUTS):
                outputs[n] += PRIOR_IN_SURGE * (before[n] - outputs[n])
        decode(knots[key], mean[key], outputs, rough[key], spread[key], blend[key], surging[key])
    return knots, mean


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
                fill_slopes(slopes, knots, outputs[d * WIDTH :], rough[key, d], spread[key], labels[key, d])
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
