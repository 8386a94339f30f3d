"""A quantile regression with one hidden layer. It gives the knots and the mean of a key's count at each distance."""

from functools import cache
from pathlib import Path

import numpy as np
import orjson

from streamhawkes._numba.compiling import Bools, Float32s, Floats, Ints, kernel
from streamhawkes._numba.simd import WIDTH, block_at, multiply
from streamhawkes.forecast.distribution import KNOTS, Distribution
from streamhawkes.forecast.inputs import DISTANCES, HORIZON, INPUTS, SEASONS, NetworkInputs
from streamhawkes.forecast.outputs import EACH, OUTPUTS, decode, loss_slopes
from streamhawkes.persistence.saved import Saved

# The weights are one array (INPUTS + OUTPUTS, HIDDEN): a row from each input, and then a row to each output.
HIDDEN = 96  # rectified units; the first is always 1, so that its weights are the outputs' biases
PRIOR_FILE = Path(__file__).with_name("prior.json")  # written by `python -m replay.forecast_prior`

# These were chosen on public logs that the prior had not seen. A higher rate adapts sooner, and is noisier.
LEARNING_RATE = 0.015
SHRINKAGE = 0.0005  # the share of the way back to the prior at each step, which keeps what it knows of rare cases
AVERAGING = 0.05  # the share of the way that the weights in use move toward the newest ones, at each step
# The prior's share in a surging key's outputs, since a calm stream teaches that rises are noise; and in the knots of
# the longest distance, whose labels come late and overlap.
PRIOR_SHARE = 0.4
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

    def predict(
        self, inputs: NetworkInputs, mean: Floats, surging: Bools, grouped: Bools, exposure: Floats
    ) -> Distribution:
        """`mean` is the blend's, for one horizon."""
        return Distribution(*_predict(self.weights, self.prior, *inputs, mean, surging, grouped), exposure)

    def learn(self, inputs: NetworkInputs, labels: Floats, batches: Ints) -> None:
        """Take a step on each row of `batches` (steps, BATCH), which holds places among `inputs` and `labels`."""
        _descend(self.weights, self.newest, self.prior, *inputs, labels, batches, self._learning_rate)
        self.steps += len(batches)


@kernel
def _forward(weights: Float32s, values: Float32s, keys: Ints) -> tuple[Float32s, Float32s, Float32s]:
    """The inputs, hidden units and outputs of these rows of `values`, filled up with zeros to whole blocks of keys."""
    size = len(keys) + -len(keys) % WIDTH
    inputs = np.zeros((size, INPUTS), np.float32)
    for n in range(len(keys)):
        for column in range(INPUTS):
            inputs[n, column] = values[keys[n], column]
    hidden = np.empty((size, HIDDEN), np.float32)
    multiply(hidden, inputs, weights[:INPUTS])
    for n in range(size):
        for unit in range(HIDDEN):
            hidden[n, unit] = max(hidden[n, unit], np.float32(0))
        hidden[n, 0] = 1
    by_unit = np.empty((HIDDEN, size), np.float32)
    for unit in range(HIDDEN):
        for n in range(size):
            by_unit[unit, n] = hidden[n, unit]
    outputs = np.empty((OUTPUTS, size), np.float32)
    multiply(outputs, weights[INPUTS:], by_unit)
    return inputs, hidden, outputs.T


@kernel
def _predict(
    weights: Float32s,
    prior: Float32s,
    values: Float32s,
    rough: Float32s,
    spread: Float32s,
    blend: Floats,
    surging: Bools,
    grouped: Bools,
) -> tuple[Floats, Floats]:
    knots = np.empty((len(values), len(DISTANCES), KNOTS))
    mean = np.empty((len(values), len(DISTANCES)))
    mixed = np.empty(OUTPUTS)
    for start in range(0, len(values), WIDTH):
        keys = np.arange(start, min(start + WIDTH, len(values)))
        outputs = _forward(weights, values, keys)[2]
        of_prior = _forward(prior, values, keys)[2]
        for n, key in enumerate(keys):
            for output in range(OUTPUTS):
                share = PRIOR_SHARE if surging[key] or output > OUTPUTS - EACH else 0.0
                mixed[output] = outputs[n, output] + share * (of_prior[n, output] - outputs[n, output])
            state = surging[key], grouped[key], np.exp(values[key, SEASONS + HORIZON])
            decode(knots[key], mean[key], mixed, rough[key], spread[key], blend[key], *state)
    return knots, mean


@kernel
def gradient(
    weights: Float32s, values: Float32s, rough: Float32s, spread: Float32s, labels: Floats, batch: Ints
) -> Float32s:
    """Of the mean loss of the examples in `batch`. `labels` (examples, DISTANCES) are NaN where not yet known."""
    inputs, hidden, outputs = _forward(weights, values, batch)
    by_output = loss_slopes(outputs, rough, spread, labels, batch)
    by_unit = np.empty_like(hidden)
    multiply(by_unit, by_output, weights[INPUTS:])
    for n in range(len(hidden)):
        for unit in range(HIDDEN):
            by_unit[n, unit] = by_unit[n, unit] if hidden[n, unit] > 0 else np.float32(0)
        by_unit[n, 0] = 0
    total = np.empty_like(weights)
    multiply(total[:INPUTS], inputs.T, by_unit)
    multiply(total[INPUTS:], by_output.T, hidden)
    return total


@kernel
def _descend(
    weights: Float32s, newest: Float32s, prior: Float32s, values: Float32s, rough: Float32s, spread: Float32s,
    labels: Floats, batches: Ints, learning_rate: float,
) -> None:  # fmt: skip
    for batch in batches:
        slope = gradient(newest, values, rough, spread, labels, batch)
        for row in range(len(weights)):
            for start in range(0, HIDDEN, WIDTH):
                block = block_at(start)
                stepped = newest[row][block] - learning_rate * slope[row][block]
                stepped += SHRINKAGE * (prior[row][block] - stepped)
                newest[row][block] = stepped
                weights[row][block] += AVERAGING * (stepped - weights[row][block])
