"""The forecast: a non-negative blend of guesses, with weights by life stage, learned from matured forecasts."""

from typing import NamedTuple

import numpy as np

from streamhawkes._numba.compiling import Floats, Ints, inline, kernel, lean_kernel
from streamhawkes.forecast.guesses import AGES, GUESSES, PRIOR, SIZES, Guesses
from streamhawkes.hawkes.mean import locate
from streamhawkes.persistence.saved import Saved

KEPT = 16_384  # outcomes above zero that EM goes over again
MEMORY = 50, 16_384  # an outcome has faded once so many lessons, and so many outcomes, have followed it
STIFFNESS = 1.0, 12.0  # pseudo-events that tie a stage's weight to the common one, and that to the prior
LOUDEST = 20.0  # events; no stage has more say in the common weights
SHOCK = 2.5  # times the forecast; what goes beyond is news that no guess foresaw, and counts by its logarithm
EFFORT = 10_000  # outcomes that a fit goes over, in 3 to 10 sweeps; one comes when they have grown by a sixteenth
MOST_LESSONS = 256  # between fits, since lessons with no outcome above zero teach too
CORNERS = tuple(np.uint64(step) for step in (0, 1, SIZES, SIZES + 1))  # from a cell's first stage to all four


class Cell(NamedTuple):
    """The four stages around a key, counted along the grid's rows, and the key's share in each."""

    first: np.uint64
    shares: tuple[float, float, float, float]


class Blend(Saved):
    """Maximises the Poisson likelihood by EM. A key's weights are interpolated between the four stages around it.

    A zero outcome enters the likelihood only through the sum of its guesses, so only the others are kept. When its
    place is needed, an outcome's credit is settled for good.
    """

    SAVED = ("weights", "exposure", "settled", "taken", "fitted", "lessons", "fits", "noise")
    FILLING = ("counts", "stage", "outcome")

    def __init__(self) -> None:
        self.weights = np.tile(PRIOR, (AGES, SIZES, 1))
        self.exposure = np.zeros_like(self.weights)  # the sum of each guess, over all matured forecasts
        self.settled = np.zeros_like(self.weights)  # the events credited to each guess by outcomes no longer kept
        self.counts, self.stage, self.outcome = np.zeros((KEPT, GUESSES)), np.zeros((KEPT, 2)), np.zeros(KEPT)
        self.kept = Guesses(self.counts, self.stage)
        self.taken = self.fitted = 0  # outcomes so far, and at the last fit
        self.lessons = self.fits = 0  # lessons since the last fit, and fits so far
        self.noise = 0.5  # the relative variance of outcomes beyond Poisson's, which limits a large forecast's say

    def forecast(self, guesses: Guesses) -> Floats:
        return _forecast(_by_stage(self.weights), guesses)

    def learn(self, guesses: Guesses, mean: Floats, outcome: Floats, stands_for: Floats) -> None:
        """Take the outcomes of the forecasts `mean` for a sample of keys, each of which `stands_for` so many."""
        self.noise = _follow_noise(self.noise, mean, outcome)
        say, some = stands_for / (1 + self.noise * mean), np.flatnonzero(outcome)
        _expose(_by_stage(self.exposure), guesses, say)
        places = (self.taken + np.arange(len(some))) % KEPT
        if self.taken + len(some) > KEPT:
            self.settled += self._credit(places)
        self.counts[places], self.stage[places] = guesses.counts[some], guesses.stage[some]
        shock = np.maximum(outcome[some] / (SHOCK * (mean[some] + 2)), 1)
        self.outcome[places] = say[some] * outcome[some] * (1 + np.log(shock)) / shock
        self.taken, self.lessons = self.taken + len(some), self.lessons + 1
        if self.taken - self.fitted > min(self.fitted, 4 * KEPT) / 16 or self.lessons > min(self.fits, MOST_LESSONS):
            self._fit()

    def _filled(self) -> int:
        return self.taken

    def _credit(self, places: Ints) -> Floats:
        """The E step: the outcomes at `places`, shared among the guesses and stages that forecast them."""
        ratios = np.zeros_like(self.weights)
        _add_ratios(_by_stage(ratios), _by_stage(self.weights), self.kept, self.outcome, places)
        ratios *= self.weights
        return ratios

    def _fit(self) -> None:
        places = np.arange(min(self.taken, KEPT))
        for _ in range(min(max(EFFORT // len(places), 3), 10) if len(places) else 1):
            credit = self.settled + self._credit(places)
            _maximise(_by_stage(self.weights), _by_stage(credit), _by_stage(self.exposure), PRIOR)
        fading = np.exp(-min(self.lessons / MEMORY[0], (self.taken - self.fitted) / MEMORY[1]))
        for sums in (self.exposure, self.settled, self.outcome):
            sums *= fading
        self.fitted, self.lessons, self.fits = self.taken, 0, self.fits + 1


def _by_stage(grid: Floats) -> Floats:
    return grid.reshape(AGES * SIZES, GUESSES)


@inline
def _cell(stage: Floats, key: int) -> Cell:
    age, older = locate(stage[key, 0], AGES)
    size, larger = locate(stage[key, 1], SIZES)
    shares = (1 - older) * (1 - larger), (1 - older) * larger, older * (1 - larger), older * larger
    return Cell(np.uint64(age * SIZES + size), shares)


@inline
def _blend(weights: Floats, cell: Cell, counts: Floats) -> float:
    total = 0.0
    for j in range(len(counts)):
        for corner in range(4):
            total += cell.shares[corner] * weights[cell.first + CORNERS[corner], j] * counts[j]
    return total


@inline
def _spread(sums: Floats, cell: Cell, counts: Floats, times: float) -> None:
    for corner in range(4):
        stage, share = sums[cell.first + CORNERS[corner]], times * cell.shares[corner]
        for j in range(len(counts)):
            stage[j] += share * counts[j]


@kernel
def _forecast(weights: Floats, guesses: Guesses) -> Floats:
    counts, stage = guesses
    mean = np.empty(len(counts))
    for key in range(len(counts)):
        mean[key] = _blend(weights, _cell(stage, key), counts[key])
    return mean


@kernel
def _follow_noise(noise: float, mean: Floats, outcome: Floats) -> float:
    excess, judged = 0.0, 0
    for key in range(len(mean)):
        if mean[key] >= 2:
            excess += min(((outcome[key] - mean[key]) ** 2 - mean[key]) / mean[key] ** 2, 4.0)
            judged += 1
    return max(noise + min(judged / 100, 0.25) * (excess / max(judged, 1) - noise), 1e-9)


@kernel
def _maximise(weights: Floats, credit: Floats, exposure: Floats, prior: Floats) -> None:
    """The M step: a weight is its credit over its exposure, shrunk toward what the stages have in common."""
    all_credit, all_exposure = np.full(GUESSES, STIFFNESS[1]), STIFFNESS[1] / prior
    for stage in range(len(credit)):
        say = 1 / (1 + credit[stage].sum() / LOUDEST)
        for j in range(GUESSES):
            all_credit[j] += say * credit[stage, j]
            all_exposure[j] += say * exposure[stage, j]
    for stage in range(len(credit)):
        for j in range(GUESSES):
            pseudo_exposure = STIFFNESS[0] * all_exposure[j] / all_credit[j]
            weights[stage, j] = (credit[stage, j] + STIFFNESS[0]) / (exposure[stage, j] + pseudo_exposure)


@lean_kernel
def _expose(exposure: Floats, guesses: Guesses, say: Floats) -> None:
    for key in range(len(say)):
        _spread(exposure, _cell(guesses.stage, key), guesses.counts[key], say[key])


@lean_kernel
def _add_ratios(sums: Floats, weights: Floats, kept: Guesses, outcome: Floats, places: Ints) -> None:
    """Add up the guesses, each times its outcome over its forecast."""
    for key in places:
        if outcome[key] > 0:
            cell, counts = _cell(kept.stage, key), kept.counts[key]
            _spread(sums, cell, counts, outcome[key] / _blend(weights, cell, counts))
