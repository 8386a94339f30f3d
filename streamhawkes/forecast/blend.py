"""The forecast: a non-negative blend of guesses, with weights by life stage, learned from matured forecasts."""

import numpy as np

from streamhawkes.compiled import Floats, inline, kernel
from streamhawkes.forecast.guesses import AGES, GUESSES, PRIOR, SIZES, Guesses
from streamhawkes.hawkes.mean import locate
from streamhawkes.saved import Saved
import os

KEPT = 32_768  # outcomes above zero
FORGETTING = 2.0  # an outcome has faded by this many e-folds when its place is taken
STIFFNESS = float(os.environ.get("STIFF", 1.0))  # pseudo-events for each weight of a stage
SWEEPS = int(os.environ.get("SWEEPS", 3))


class Blend(Saved):
    """Maximises the Poisson likelihood by EM. A zero outcome enters that only through the sum of its guesses, so only
    the others are kept. A key's weights are interpolated between the four stages around it."""

    SAVED = ("weights", "shared", "exposure", "counts", "stage", "outcome", "taken", "fitted")

    def __init__(self) -> None:
        self.weights = np.tile(PRIOR, (AGES, SIZES, 1))
        self.shared = PRIOR.copy()
        self.exposure = np.zeros_like(self.weights)  # the sum of each guess, over all matured forecasts
        self.counts, self.stage, self.outcome = np.zeros((KEPT, GUESSES)), np.zeros((KEPT, 2)), np.zeros(KEPT)
        self.taken = self.fitted = 0  # outcomes so far, and at the last fit

    def forecast(self, guesses: Guesses) -> Floats:
        return _forecast(self.weights, guesses)

    def learn(self, guesses: Guesses, outcome: Floats, stands_for: Floats) -> None:
        """Take the outcomes of a sample of keys, each of which `stands_for` so many."""
        kept = Guesses(self.counts, self.stage)
        self.taken = _take(self.exposure, kept, self.outcome, self.taken, guesses, outcome, stands_for)
        if self.taken - self.fitted > min(self.fitted, KEPT) / 16:
            self._fit()

    def _fit(self) -> None:
        fading = np.exp(-FORGETTING * (self.taken - self.fitted) / KEPT)
        rows, self.fitted = min(self.taken, KEPT), self.taken
        kept = Guesses(self.counts[:rows], self.stage[:rows])
        for _ in range(SWEEPS):
            credit = self.weights * _credit(self.weights, kept, self.outcome)
            self.shared = (credit.sum((0, 1)) + 1) / (self.exposure.sum((0, 1)) + 1 / PRIOR)
            prior = np.sqrt(self.shared * PRIOR) if os.environ.get("GEO") else self.shared
            self.weights = (credit + STIFFNESS) / (self.exposure + STIFFNESS / prior)
        self.exposure *= fading
        self.outcome *= fading


@inline
def _corner(stage: Floats, key: int, corner: int) -> tuple[int, int, float]:
    """One of the four stages around a key, and the key's share in it."""
    age, older = locate(stage[key, 0], AGES)
    size, larger = locate(stage[key, 1], SIZES)
    up, right = corner >> 1, corner & 1
    return age + up, size + right, (older if up else 1 - older) * (larger if right else 1 - larger)


@inline
def _blend(weights: Floats, counts: Floats, stage: Floats, key: int) -> float:
    total = 0.0
    for corner in range(4):
        age, size, share = _corner(stage, key, corner)
        for j in range(GUESSES):
            total += share * weights[age, size, j] * counts[key, j]
    return total


@inline
def _share_out(sums: Floats, counts: Floats, stage: Floats, key: int, amount: float) -> None:
    for corner in range(4):
        age, size, share = _corner(stage, key, corner)
        for j in range(GUESSES):
            sums[age, size, j] += amount * share * counts[key, j]


@kernel
def _forecast(weights: Floats, guesses: Guesses) -> Floats:
    counts, stage = guesses
    mean = np.empty(len(counts))
    for key in range(len(counts)):
        mean[key] = _blend(weights, counts, stage, key)
    return mean


@kernel
def _credit(weights: Floats, kept: Guesses, outcome: Floats) -> Floats:
    """The E step: the events that each guess of each stage accounts for, for each unit of its weight."""
    counts, stage = kept
    credit = np.zeros(weights.shape)
    for key in range(len(counts)):
        _share_out(credit, counts, stage, key, outcome[key] / _blend(weights, counts, stage, key))
    return credit


@kernel
def _take(
    exposure: Floats, kept: Guesses, outcomes: Floats, taken: int, new: Guesses, outcome: Floats, stands_for: Floats
) -> int:
    counts, stage = new
    for key in range(len(outcome)):
        _share_out(exposure, counts, stage, key, stands_for[key])
        if outcome[key] > 0:
            place, taken = taken % KEPT, taken + 1
            for j in range(GUESSES):
                kept.counts[place, j] = counts[key, j]
            kept.stage[place, 0], kept.stage[place, 1] = stage[key, 0], stage[key, 1]
            outcomes[place] = outcome[key] * stands_for[key]
    return taken
