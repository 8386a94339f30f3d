"""The simple forecasts that the blend weighs, and the life stage that its weights depend on."""

from typing import NamedTuple

import numpy as np

from streamhawkes._numba.compiling import Floats, kernel
from streamhawkes.tracking.accumulators import LONG, SCALES
from streamhawkes.tracking.features import Reading, Span, TrackerView

# Each kind of guess, with the weights that it has before any forecast has matured.
_KINDS = {
    "decayed": (0.005, 0.02, 0.08, 0.15, 0.1, 0.06, 0.03, 0.02),  # the rate in each memory, kept up
    "hawkes": (0.3,),  # the tracker's closed-form mean
    "lifetime": (0.05,),  # the rate since the key was first seen
    "floor": (0.02,),  # one event in its lifetime
    "swell": (0.02, 0.02, 0.02),  # a long memory, times how busy the whole stream is just now
    "surge": (0.07, 0.07, 0.07),  # what a short memory has beyond the long one, and beyond chance
    "lasting": (0.3,),  # a surge that is going on now, and was already a while ago
    "fading": (0.02, 0.02),  # a short memory that takes no notice of the clock
}
PRIOR = np.concatenate(list(_KINDS.values()))
GUESSES = len(PRIOR)
_, HAWKES, LIFETIME, FLOOR, SWELL, SURGE, LASTING, FADING, _ = np.cumsum([0, *map(len, _KINDS.values())]).tolist()

# The grid of stages: ages of 1/16 to 4,096 horizons, four times apart, by counts of 1 to 512, in doublings.
AGES, SIZES = 9, 10


class Guesses(NamedTuple):
    counts: Floats  # (keys, GUESSES)
    stage: Floats  # (keys, 2): the place on the grid


def guess(view: TrackerView, keys: Reading, stretch: Span) -> Guesses:
    return Guesses(
        *_guess(keys, view.stream, view.hawkes.mean(keys, stretch), stretch, view.per_count, min(view.elapsed, 1.0))
    )


@kernel
def _guess(
    keys: Reading, stream: Floats, hawkes: Floats, stretch: Span, per_count: Floats, head_start: float
) -> tuple[Floats, Floats]:
    counts, stage = np.empty((len(hawkes), GUESSES)), np.empty((len(hawkes), 2))
    level = np.empty(SCALES)
    for s in range(SCALES):
        level[s] = (stream[s] + 1) * per_count[s]
    decayed, total, age = keys.decayed, keys.total, keys.age
    for key in range(len(hawkes)):
        rhythm = stretch.seasonal[keys.profile[key]]
        scale = stretch.duration * rhythm
        for s in range(SCALES):
            counts[key, s] = scale * decayed[key, s] * per_count[s]
        counts[key, HAWKES] = rhythm * hawkes[key]
        counts[key, LIFETIME] = scale * total[key] / (age[key] + head_start)
        counts[key, FLOOR] = scale / (age[key] + 1)
        for n, (long, short) in enumerate(((4, 2), (5, 3), (6, 3))):
            counts[key, SWELL + n] = counts[key, long] * level[short] / level[long]
        for n, short in enumerate((2, 3, 4)):
            sure = scale * (decayed[key, short] - 2 * np.sqrt(decayed[key, short])) * per_count[short]
            counts[key, SURGE + n] = max(sure - counts[key, LONG], 0.0)
        steady = max(decayed[key, 3] - decayed[key, 2], 0.0)  # the events of about a quarter to two horizons ago
        sure = scale * min(decayed[key, 1] * per_count[1], (steady - 4 * np.sqrt(steady)) * 2)
        counts[key, LASTING] = max(sure - counts[key, LONG], 0.0)
        for n, short in enumerate((2, 3)):
            counts[key, FADING + n] = decayed[key, short] * per_count[short]
        stage[key, 0], stage[key, 1] = np.log2(max(age[key], 1e-9) * 16) / 2, np.log2(max(total[key], 1.0))
    return counts, stage
