"""The mean of the next horizon: a non-negative blend of features, with weights that depend on the key's stage."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from streamhawkes._numba.compiling import Floats, inline, kernel, lean_kernel
from streamhawkes.forecast.features import AGES, FEATURES, PRIOR, SIZES, BlendFeatures
from streamhawkes.hawkes.mean import locate
from streamhawkes.persistence.saved import Saved

# These were chosen by the deviance on public logs.
KEPT = 4096  # examples with a label above zero, which each update goes over again. More cost time, and gain little
MEMORY = 12, 3000  # an example has faded by 1/e once so many updates, and so many kept examples, have followed it
SHRINKAGE = 0.5, 1.0  # pseudo-events that tie a stage's weight to the common one, and that to the prior
MOST_CREDIT = 100.0  # events; no stage counts for more in the common weights
OUTLIER = 1.8  # times the forecast; the part of a label beyond it counts by its logarithm
STAGES = AGES * SIZES  # the first rows of the weights; as many again are for keys in groups
CORNERS = tuple(np.uint64(step) for step in (0, 1, SIZES, SIZES + 1))  # from a cell's first stage to all four

Table = NDArray[Any]  # in single precision where it is stored


class BlendExamples(NamedTuple):
    """Past forecasts for a sample of keys."""

    values: Floats  # and `stage`, as in `BlendFeatures`
    stage: Floats
    mean: Floats  # what was forecast
    stands_for: Floats  # how many keys each represents


class Cell(NamedTuple):
    """The four stages around a key, counted along the grid's rows, and the key's share in each."""

    first: np.uint64
    shares: tuple[float, float, float, float]


class Blend(Saved):
    """Maximises the Poisson likelihood by online EM. A key's weights are interpolated from the four stages around it.

    A label of zero enters the likelihood only through the sum of its features, so only the other examples are kept.
    When its place is needed, an example's events are credited to the features for good.
    """

    SAVED = ("weights", "exposure", "settled", "taken", "dispersion")
    FILLING = ("values", "stage", "label")

    def __init__(self, prior: Floats = PRIOR) -> None:
        self._prior = prior
        self.weights = prior.repeat(STAGES, 0)
        self.exposure = np.zeros_like(self.weights)  # the sum of each feature, over all examples
        self.settled = np.zeros_like(self.weights)  # the events credited to each feature by examples no longer kept
        self.values: Table = np.zeros(
            (KEPT, FEATURES), np.float32
        )  # this and the next two are a ring of the kept examples
        self.stage: Table = np.zeros((KEPT, 3), np.float32)
        self.label = np.zeros(KEPT)  # times the example's weight
        self.taken = 0  # examples kept so far
        self.dispersion = 0.5  # the relative variance of labels beyond Poisson's; it limits a large forecast's weight

    def forecast(self, features: BlendFeatures) -> Floats:
        return _forecast(self.weights, *features)

    def learn(self, examples: BlendExamples, labels: Floats) -> None:
        """One step of EM. `labels` are the events of the horizon after each example, or NaN for one to leave out."""
        fading = math.exp(-min(1 / MEMORY[0], np.count_nonzero(labels) / MEMORY[1]))
        for sums in (self.exposure, self.settled, self.label):
            sums *= fading
        self.dispersion = _update_dispersion(self.dispersion, examples.mean, labels)
        kept = self.values, self.stage, self.label, self.taken
        self.taken = _add(self.weights, self.exposure, self.settled, *kept, *examples, labels, self.dispersion)
        credit = self.settled.copy()
        _expect(credit, self.weights, self.values, self.stage, self.label[: self.taken])
        for prior, rows in zip(self._prior, (slice(STAGES), slice(STAGES, None)), strict=True):
            _maximise(self.weights[rows], credit[rows], self.exposure[rows], prior)

    def _filled(self) -> int:
        return self.taken


@inline
def _cell(stage: Floats, key: int) -> Cell:
    age, older = locate(stage[key, 0], AGES)
    size, larger = locate(stage[key, 1], SIZES)
    shares = (1 - older) * (1 - larger), (1 - older) * larger, older * (1 - larger), older * larger
    return Cell(np.uint64(int(stage[key, 2]) * STAGES + age * SIZES + size), shares)


@inline
def _blend(weights: Floats, cell: Cell, values: Floats) -> float:
    total = 0.0
    for j in range(len(values)):
        for corner in range(4):
            total += cell.shares[corner] * weights[cell.first + CORNERS[corner], j] * values[j]
    return total


@inline
def _credit(credit: Floats, weights: Floats, cell: Cell, values: Floats, label: float) -> None:
    """Share an example's events among the features and stages that forecast them."""
    ratio = label / _blend(weights, cell, values)
    for corner in range(4):
        stage, share = cell.first + CORNERS[corner], ratio * cell.shares[corner]
        for j in range(len(values)):
            credit[stage, j] += share * values[j] * weights[stage, j]


@kernel
def _forecast(weights: Floats, values: Floats, stage: Floats) -> Floats:
    mean = np.empty(len(values))
    for key in range(len(values)):
        mean[key] = _blend(weights, _cell(stage, key), values[key])
    return mean


@lean_kernel
def _update_dispersion(dispersion: float, mean: Floats, labels: Floats) -> float:
    excess = 0.0
    judged = 0
    for key in range(len(mean)):
        if mean[key] >= 2 and labels[key] >= 0:
            excess += min(((labels[key] - mean[key]) ** 2 - mean[key]) / mean[key] ** 2, 4.0)
            judged += 1
    return max(dispersion + min(judged / 100, 0.25) * (excess / max(judged, 1) - dispersion), 1e-9)


@lean_kernel
def _add(
    weights: Floats, exposure: Floats, settled: Floats, kept_values: Floats, kept_stage: Floats, kept_label: Floats,
    taken: int, values: Floats, stage: Floats, mean: Floats, stands_for: Floats, labels: Floats, dispersion: float,
) -> int:  # fmt: skip
    """Add the examples to the exposure, keep those with events, and return the new `taken`."""
    for key in range(len(labels)):
        if np.isnan(labels[key]):
            continue
        cell = _cell(stage, key)
        weight = stands_for[key] ** 0.8 / (1 + dispersion * mean[key])  # the power spares noise, at little bias
        for corner in range(4):
            for j in range(values.shape[1]):
                exposure[cell.first + CORNERS[corner], j] += weight * cell.shares[corner] * values[key, j]
        if labels[key] > 0:
            place = taken % KEPT
            if taken >= KEPT:
                _credit(settled, weights, _cell(kept_stage, place), kept_values[place], kept_label[place])
            for j in range(FEATURES):
                kept_values[place, j] = values[key, j]
            for j in range(3):
                kept_stage[place, j] = stage[key, j]
            excess = max(labels[key] / (OUTLIER * (mean[key] + 2)), 1.0)
            kept_label[place] = weight * labels[key] * (1 + np.log(excess)) / excess
            taken += 1
    return taken


@lean_kernel
def _expect(credit: Floats, weights: Floats, values: Floats, stage: Floats, label: Floats) -> None:
    """The E step."""
    for key in range(len(label)):
        _credit(credit, weights, _cell(stage, key), values[key], label[key])


@kernel
def _maximise(weights: Floats, credit: Floats, exposure: Floats, prior: Floats) -> None:
    """The M step: a weight is its credit over its exposure, shrunk toward what the stages have in common."""
    all_credit = np.full(FEATURES, SHRINKAGE[1])
    all_exposure = SHRINKAGE[1] / prior
    for stage in range(len(credit)):
        share = 1 / (1 + credit[stage].sum() / MOST_CREDIT)
        for j in range(FEATURES):
            all_credit[j] += share * credit[stage, j]
            all_exposure[j] += share * exposure[stage, j]
    for stage in range(len(credit)):
        for j in range(FEATURES):
            pseudo_exposure = SHRINKAGE[0] * all_exposure[j] / all_credit[j]
            best = (credit[stage, j] + SHRINKAGE[0]) / (exposure[stage, j] + pseudo_exposure)
            weights[stage, j] = best * np.sqrt(min(max(best / weights[stage, j], 0.8), 1.25))  # over-relaxation
