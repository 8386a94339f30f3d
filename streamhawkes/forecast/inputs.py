"""What the network is told about a key, and the rough forecast that its outputs correct."""

from typing import NamedTuple

import numpy as np

from streamhawkes._numba.compiling import Float32s, Floats, Ints, inline, kernel
from streamhawkes.forecast.features import HAWKES
from streamhawkes.tracking.accumulators import HISTORY, LONG, SCALES
from streamhawkes.tracking.features import TrackerView
from streamhawkes.tracking.reading import Reading

DISTANCES = np.array([1 / 8, 1, 6, 24, 168])  # in horizons. The network has outputs for these; others are interpolated
HORIZON = 1  # the place of one horizon among them
INPUTS = 40
RATIOS, SIZES, AGE, SEASONS = 0, 8, 16, 19  # places of each memory's ratio to the rate, counts, age, and activity ahead


class NetworkInputs(NamedTuple):
    values: Float32s  # (keys, INPUTS), each scaled to about -3 to 3
    rough: Float32s  # (keys, DISTANCES): the events to come if the key keeps its rate
    spread: Float32s  # the relative uncertainty of that rate, at most 1. It is the unit of the network's outputs


def network_inputs(
    view: TrackerView, slots: Ints, keys: Reading, features: Floats, mean: Floats, exposure: Floats
) -> NetworkInputs:
    """`features` and `mean` are the blend's. `exposure` (keys, DISTANCES) is the seasonal activity time ahead."""
    counters = keys.decayed, keys.total, keys.age, keys.idle, keys.dispersion / (1 - keys.own)
    recent, users = view.recent(slots)
    horizon = view.tracker.horizon
    season = round((86400 if horizon < 86400 else 7 * 86400) / horizon)  # in horizons
    past = view.history(slots, recent), users, view.distinct(slots), season if 2 <= season <= HISTORY else 3
    stream = view.stream, view.per_count, view.elapsed
    return NetworkInputs(*_inputs(*counters, *past, features, mean, exposure, *stream))


@kernel
def _inputs(
    decayed: Floats, total: Floats, age: Floats, idle: Floats, dispersion: Floats,
    history: Floats, users: Floats, distinct: Floats, season: int,
    features: Floats, mean: Floats, exposure: Floats, stream: Floats, per_count: Floats, elapsed: float,
) -> tuple[Float32s, Float32s, Float32s]:  # fmt: skip
    """Ratios to the key's rate are in units of its spread, so a steady key is forecast as precisely as it is steady."""
    values = np.empty((len(total), INPUTS), np.float32)
    rough = np.empty(exposure.shape, np.float32)
    spreads = np.empty(len(total), np.float32)
    ratios = np.empty(SCALES)
    trends = np.empty(4)  # of the whole stream
    for n, (short, long) in enumerate(((2, 5), (3, 5), (4, 6), (5, 7))):
        trend = np.log((stream[short] + 1) * per_count[short] / ((stream[long] + 1) * per_count[long]))
        trends[n] = min(max(trend, -3.0), 3.0)
    for key in range(len(total)):
        row = values[key]
        rate = (decayed[key, 3] * per_count[3] + decayed[key, 4] * per_count[4] + decayed[key, 5] * per_count[5]) / 3
        variance = 1 / (rate + 1)
        for s in range(SCALES):
            ratios[s] = np.log((decayed[key, s] + 1) / (rate / per_count[s] + 1))
            variance += 0.4 * ratios[s] ** 2 * (2 <= s <= 6)
        spread = spreads[key] = min(np.sqrt(variance), 1.0)
        for d in range(len(DISTANCES)):
            rough[key, d] = rate * exposure[key, d]

        for s in range(SCALES):
            row[RATIOS + s] = _squash(ratios[s] / spread)
        for n, s in enumerate((1, 2, 3, 4, 5, 7)):
            row[SIZES + n] = _size(decayed[key, s])
        row[14] = _size(total[key])
        row[15] = max(np.log(spread) / 2, -3.0)
        row[AGE] = min(np.log(age[key] + 0.01) / 3, 3.0)
        row[17] = min(np.log(idle[key] + 0.01) / 3, 3.0)
        row[18] = _squash(np.log((total[key] + 1) / (rate * age[key] + 1)) / spread)
        for d in range(4):
            row[SEASONS + d] = np.log(exposure[key, d] / DISTANCES[d] + 0.02)
        row[23] = _squash(np.log((mean[key] + 0.1) / (rough[key, HORIZON] + 0.1)) / spread)
        row[24] = _squash(np.log((features[key, HAWKES] + 0.1) / (rough[key, HORIZON] + 0.1)) / spread)
        row[25] = min(np.log(dispersion[key]) / 2, 3.0)
        for n in range(4):
            row[26 + n] = trends[n]
        row[30] = min(np.log(elapsed + 0.1), 4.0) / 2 - 2
        row[31] = 1  # its weights are the biases
        past = history[key]
        for n, count in enumerate((past[-1], past[-2], past[-season], past.max())):
            row[32 + n] = _squash(np.log((count + 1) / (rate + 1)) / spread)
        row[36] = 2 * np.count_nonzero(past) / HISTORY
        change = 0.0
        for n in range(HISTORY // 2, HISTORY):
            change += abs(past[n] - past[n - 1]) / (past[n] + past[n - 1] + 2)
        row[37] = _squash(4 * change / (HISTORY // 2) / spread)
        row[38] = _squash(2 * np.log((users[key] + 1) / (past[-1] + 1)))
        row[39] = _squash(2 * np.log((distinct[key] + 1) / (decayed[key, LONG] + 1)))
    return values, rough, spreads


@inline
def _squash(value: float) -> float:
    """Close to `value` near 0, and never beyond 4."""
    return value / (1 + abs(value) / 4)


@inline
def _size(count: float) -> float:
    return _squash(np.log(count + 1) / 2)
