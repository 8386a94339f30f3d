"""The blend's features, which are simple forecasts of the next horizon, and the stage that its weights depend on."""

from typing import NamedTuple

import numpy as np

from streamhawkes._numba.compiling import Bools, Floats, Ints, kernel
from streamhawkes.tracking.accumulators import LONG, SCALES
from streamhawkes.tracking.features import TrackerView
from streamhawkes.tracking.reading import Reading, Span

# Each kind of feature, with the weights that it has before any forecast has matured.
_PRIORS = {
    "decayed": (0.005, 0.02, 0.12, 0.21, 0.14, 0.08, 0.05, 0.06),  # the rate in each memory
    "hawkes": (0.3,),  # the tracker's closed-form mean
    "stream level": (0.006, 0.006, 0.006),  # a long memory, times how busy the whole stream is just now
}
_STARTS = np.cumsum([0, *map(len, _PRIORS.values())]).tolist()
FEATURES = _STARTS[-1]
COLUMNS = {name: slice(start, stop) for name, start, stop in zip(_PRIORS, _STARTS, _STARTS[1:], strict=False)}
_, HAWKES, STREAM_LEVEL, _ = _STARTS

# Keys in groups have weights of their own. A group has won on held-out events, so the Hawkes mean starts out ahead.
PRIOR = np.concatenate(list(_PRIORS.values())) * np.array([[1.0], [0.2]])  # (2, FEATURES): in no group; in one
PRIOR[1, HAWKES] = 0.85
QUARTER = 2  # the memory of a quarter of a horizon

# The grid of stages: ages of 1/16 to 4,096 horizons, four times apart, by counts of 1 to 512, in doublings.
AGES, SIZES = 9, 10


class BlendFeatures(NamedTuple):
    values: Floats  # (keys, FEATURES): events in the next horizon
    stage: Floats  # (keys, 3): the position on the grid of stages, and 1 for a key in a group


def blend_features(view: TrackerView, keys: Reading, horizon: Span) -> BlendFeatures:
    counters = keys.decayed, keys.total, keys.age, keys.profile, keys.member, view.hawkes.mean(keys, horizon)
    stream = view.stream, view.per_count, horizon.duration, horizon.seasonal
    return BlendFeatures(*_features(*counters, *stream))


def with_surges(keys: Reading, features: Floats, blend: Floats) -> tuple[Floats, Bools]:
    """The mean of the next horizon, and whether each key's last quarter of a horizon is surely far above its usual.

    The blend has seen few such surges, and a calm stream teaches it that they are noise. So the Hawkes mean stands in.
    """
    surely = 1 - 2 / np.sqrt(np.maximum(keys.decayed[:, QUARTER], 1))
    surging = surely * features[:, QUARTER] - features[:, LONG] > blend / 4
    return np.where(surging, features[:, HAWKES], blend), surging


@kernel
def _features(
    decayed: Floats, total: Floats, age: Floats, profile: Ints, member: Ints, hawkes: Floats,
    stream: Floats, per_count: Floats, duration: float, seasonal: Floats,
) -> tuple[Floats, Floats]:  # fmt: skip
    values = np.empty((len(total), FEATURES))
    stage = np.empty((len(total), 3))
    level = np.empty(SCALES)
    for s in range(SCALES):
        level[s] = (stream[s] + 1) * per_count[s]
    for key in range(len(total)):
        exposure = duration * seasonal[profile[key]]
        for s in range(SCALES):
            values[key, s] = exposure * decayed[key, s] * per_count[s]
        values[key, HAWKES] = seasonal[profile[key]] * hawkes[key]
        for n, (long, short) in enumerate(((4, 2), (5, 3), (6, 3))):
            values[key, STREAM_LEVEL + n] = values[key, long] * level[short] / level[long]
        stage[key, 0] = np.log2(max(age[key], 1e-9) * 16) / 2
        stage[key, 1] = np.log2(max(total[key], 1.0))
        stage[key, 2] = member[key] >= 0
    return values, stage
