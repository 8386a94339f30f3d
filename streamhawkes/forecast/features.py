"""The blend's features, which are simple forecasts of the next horizon, and the stage that its weights depend on."""

from typing import NamedTuple

import numpy as np

from streamhawkes._numba.compiling import Bools, Floats, Ints, kernel
from streamhawkes.tracking.accumulators import LONG, SCALES
from streamhawkes.tracking.features import TrackerView
from streamhawkes.tracking.reading import Reading, Span

# Each kind of feature, with the weights that it has before any forecast has matured.
_PRIORS = {
    "decayed": (0.005, 0.02, 0.1, 0.19, 0.12, 0.06, 0.03, 0.02),  # the rate in each memory
    "hawkes": (0.3,),  # the tracker's closed-form mean
    "lifetime": (0.05,),  # the rate since the key was first seen
    "floor": (0.02,),  # one event in its lifetime
    "stream level": (0.006, 0.006, 0.006),  # a long memory, times how busy the whole stream is just now
    "surge": (0.09, 0.08, 0.06),  # what a short memory has beyond the long one, and beyond chance
    "lasting surge": (0.35,),  # a surge that is going on now, and was already a while ago
    "unseasonal": (0.02, 0.02),  # the rate in a short memory, whatever the time of day
}
_STARTS = np.cumsum([0, *map(len, _PRIORS.values())]).tolist()
FEATURES = _STARTS[-1]
COLUMNS = {name: slice(start, stop) for name, start, stop in zip(_PRIORS, _STARTS, _STARTS[1:], strict=False)}
_, HAWKES, LIFETIME, FLOOR, STREAM_LEVEL, SURGE, LASTING_SURGE, UNSEASONAL, _ = _STARTS

# Keys in groups have weights of their own. A group has won on held-out events, so the Hawkes mean starts out ahead.
PRIOR = np.concatenate(list(_PRIORS.values())) * np.array([[1.0], [0.2]])  # (2, FEATURES): in no group; in one
PRIOR[1, HAWKES] = 0.85

# The grid of stages: ages of 1/16 to 4,096 horizons, four times apart, by counts of 1 to 512, in doublings.
AGES, SIZES = 9, 10


class BlendFeatures(NamedTuple):
    values: Floats  # (keys, FEATURES): events in the next horizon
    stage: Floats  # (keys, 3): the position on the grid of stages, and 1 for a key in a group

    def surging(self, mean: Floats) -> Bools:
        """The keys whose last quarter of a horizon is above their usual rate beyond chance, by much of `mean`."""
        return self.values[:, SURGE] > mean / 4


def blend_features(view: TrackerView, keys: Reading, horizon: Span) -> BlendFeatures:
    counters = keys.decayed, keys.total, keys.age, keys.profile, keys.member, view.hawkes.mean(keys, horizon)
    stream = view.stream, view.per_count, horizon.duration, horizon.seasonal, min(view.elapsed, 1.0)
    return BlendFeatures(*_features(*counters, *stream))


@kernel
def _features(
    decayed: Floats, total: Floats, age: Floats, profile: Ints, member: Ints, hawkes: Floats,
    stream: Floats, per_count: Floats, duration: float, seasonal: Floats, head_start: float,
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
        values[key, LIFETIME] = exposure * total[key] / (age[key] + head_start)
        values[key, FLOOR] = exposure / (age[key] + 1)
        for n, (long, short) in enumerate(((4, 2), (5, 3), (6, 3))):
            values[key, STREAM_LEVEL + n] = values[key, long] * level[short] / level[long]
        for n, short in enumerate((2, 3, 4)):
            at_least = exposure * (decayed[key, short] - 2 * np.sqrt(decayed[key, short])) * per_count[short]
            values[key, SURGE + n] = max(at_least - values[key, LONG], 0.0)
        earlier = max(decayed[key, 3] - decayed[key, 2], 0.0)  # the events of about a quarter to two horizons ago
        at_least = exposure * min(decayed[key, 1] * per_count[1], (earlier - 4 * np.sqrt(earlier)) * 2)
        values[key, LASTING_SURGE] = max(at_least - values[key, LONG], 0.0)
        for n, short in enumerate((2, 3)):
            values[key, UNSEASONAL + n] = decayed[key, short] * per_count[short]
        stage[key, 0] = np.log2(max(age[key], 1e-9) * 16) / 2
        stage[key, 1] = np.log2(max(total[key], 1.0))
        stage[key, 2] = member[key] >= 0
    return values, stage
