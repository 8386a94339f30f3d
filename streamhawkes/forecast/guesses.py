"""The simple forecasts that the blend weighs, and the life stage that its weights depend on."""

from typing import NamedTuple

import numpy as np

from streamhawkes.compiled import Floats, kernel
from streamhawkes.tracking.accumulators import DECAYS, MEMORIES, SCALES
from streamhawkes.tracking.view import Reading, Stretch, View

HAWKES, LIFETIME, FLOOR, SWELL = 2 * SCALES, 2 * SCALES + 1, 2 * SCALES + 2, 2 * SCALES + 3
GUESSES = SWELL + 3
AGES, SIZES = 7, 5  # points of the grid of stages

# The weights before anything has matured.
PRIOR = np.zeros(GUESSES)
PRIOR[:SCALES] = PRIOR[SCALES : 2 * SCALES] = np.array([0.002, 0.01, 0.04, 0.08, 0.06, 0.04, 0.02, 0.02])
PRIOR[HAWKES], PRIOR[LIFETIME], PRIOR[FLOOR], PRIOR[SWELL:] = 0.3, 0.05, 0.02, 0.03


class Guesses(NamedTuple):
    counts: Floats  # (keys, GUESSES)
    stage: Floats  # (keys, 2): the place on the grid of ages and sizes


def guess(view: View, keys: Reading, stretch: Stretch) -> Guesses:
    return _guess(keys, view.stream.voices[0], view.mean(keys, stretch), stretch, view.elapsed)


@kernel
def _guess(keys: Reading, stream: Floats, hawkes: Floats, stretch: Stretch, elapsed: float) -> Guesses:
    counts, stage = np.empty((len(hawkes), GUESSES)), np.empty((len(hawkes), 2))
    rate, level = np.empty(SCALES), np.empty(SCALES)
    for s in range(SCALES):
        rate[s] = -DECAYS[s] / np.expm1(-max(elapsed, min(MEMORIES[s], 0.25)) * DECAYS[s])
        level[s] = (stream[s] + 1) * rate[s]
    for key in range(len(hawkes)):
        rhythm = stretch.rhythm[keys.regular[key]]
        scale = stretch.duration * rhythm
        for s in range(SCALES):
            counts[key, s] = scale * keys.decayed[key, s] * rate[s]
            counts[key, SCALES + s] = scale * keys.voices[key, s] * rate[s]
        counts[key, HAWKES] = rhythm * hawkes[key]
        counts[key, LIFETIME] = scale * keys.total[key] / (keys.age[key] + min(max(elapsed, 0.25), 1.0))
        counts[key, FLOOR] = scale / (keys.age[key] + 1)
        counts[key, SWELL] = counts[key, SCALES + 4] * level[2] / level[4]
        counts[key, SWELL + 1] = counts[key, SCALES + 5] * level[3] / level[5]
        counts[key, SWELL + 2] = counts[key, SCALES + 6] * level[3] / level[6]
        stage[key, 0] = np.log2(max(keys.age[key], 1e-9) * 16) / 2
        stage[key, 1] = np.log2(max(keys.voices[key, SCALES - 1], 1e-9)) / 2
    return Guesses(counts, stage)
