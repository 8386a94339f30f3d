"""The mean of the next horizon: a non-negative blend of features, with weights that depend on the key's stage."""

from typing import NamedTuple

import numpy as np

from streamhawkes._numba.compiling import Float32s, Floats, inline, kernel
from streamhawkes._numba.simd import WIDTH, block_at, total, zeros
from streamhawkes.forecast.features import AGES, FEATURES, HAWKES, PRIOR, SIZES, BlendFeatures
from streamhawkes.persistence.saved import Saved

# These were chosen by the deviance on public logs.
KEPT = 4096  # examples with a label above zero, which each update goes over again. More cost time, and gain little
MEMORY = 12, 3000  # an example has faded by 1/e once so many updates, and so many kept examples, have followed it
SHRINKAGE = 0.7, 1.5  # pseudo-events that tie a stage's weight to the common one, and that to the prior
IN_GROUPS = 100.0  # times as many for the Hawkes mean in a group, whose few cascades would give it a noisy weight
MOST_CREDIT = 100.0  # events; no stage counts for more in the common weights
DISPERSION = 0.2  # the relative variance of labels beyond Poisson's, which limits a large forecast's weight
OUTLIER = 1.8  # times the forecast; the part of a label beyond it counts by its logarithm
STAGES = AGES * SIZES  # the first rows of the weights; as many again are for keys in groups
CORNERS = tuple(np.uint64(step) for step in (0, 1, SIZES, SIZES + 1))  # from a cell's first stage to all four
PADDED = FEATURES + -FEATURES % WIDTH  # a row of features, filled up with zeros to whole SIMD blocks
FLOOR = 1e-15  # is added to each feature and weight in `_padded`, since subnormal numbers are slow to work with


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

    SAVED = ("weights", "exposure", "settled", "taken")
    FILLING = ("values", "stage", "label")

    def __init__(self, prior: Floats = PRIOR) -> None:
        self._prior = prior
        self.weights = prior.repeat(STAGES, 0)
        self.exposure = np.zeros_like(self.weights)  # the sum of each feature, over all examples
        self.settled = np.zeros_like(self.weights)  # the events credited to each feature by examples no longer kept
        self.values: Float32s = np.zeros((KEPT, PADDED), np.float32)  # with the next two, a ring of kept examples
        self.stage: Float32s = np.zeros((KEPT, 3), np.float32)
        self.label = np.zeros(KEPT)  # times the example's weight
        self.taken = 0  # examples kept so far

    def forecast(self, features: BlendFeatures) -> Floats:
        return _forecast(self.weights, *features)

    def learn(self, examples: BlendExamples, labels: Floats) -> None:
        """One step of EM. `labels` are the events of the horizon after each example, or NaN for one to leave out."""
        kept = self.values, self.stage, self.label, self.taken
        model = self.weights, self._prior, self.exposure, self.settled
        self.taken = _learn(*model, *kept, *examples, labels)

    def _filled(self) -> int:
        return self.taken


@inline
def _locate(position: float, points: int) -> tuple[int, float]:
    """The grid point at or below `position`, and the share of the way to the next. Outside, the nearest end."""
    position = min(max(position, 0.0), points - 1.0)
    low = min(int(position), points - 2)
    return low, position - low


@inline
def _cell(stage: Floats | Float32s, key: int) -> Cell:
    age, older = _locate(stage[key, 0], AGES)
    size, larger = _locate(stage[key, 1], SIZES)
    shares = (1 - older) * (1 - larger), (1 - older) * larger, older * (1 - larger), older * larger
    return Cell(np.uint64(int(stage[key, 2]) * STAGES + age * SIZES + size), shares)


@inline
def _share_out(sums: Float32s, cell: Cell, values: Float32s, factor: float) -> None:
    """Add a padded row of features, times `factor`, to the cell's four stages by their shares."""
    for corner in range(4):
        row = sums[cell.first + CORNERS[corner]]
        for start in range(0, PADDED, WIDTH):
            row[block_at(start)] += values[block_at(start)] * (factor * cell.shares[corner])


@inline
def _credit(credit: Float32s, weights: Float32s, cell: Cell, values: Float32s, label: float) -> None:
    """Share an example's events among the features and stages that forecast them, per unit of their weights."""
    forecast = zeros()
    for corner in range(4):
        row = weights[cell.first + CORNERS[corner]]
        for start in range(0, PADDED, WIDTH):
            forecast += row[block_at(start)] * values[block_at(start)] * cell.shares[corner]
    _share_out(credit, cell, values, label / total(forecast))


@kernel
def _forecast(weights: Floats, values: Floats, stage: Floats) -> Floats:
    means = np.empty(len(values))
    for key in range(len(values)):
        cell = _cell(stage, key)
        mean = 0.0
        for j in range(values.shape[1]):
            for corner in range(4):
                mean += cell.shares[corner] * weights[cell.first + CORNERS[corner], j] * values[key, j]
        means[key] = mean
    return means


@kernel
def _learn(
    weights: Floats, prior: Floats, exposure: Floats, settled: Floats,
    kept_values: Float32s, kept_stage: Float32s, kept_label: Floats, taken: int,
    values: Floats, stage: Floats, mean: Floats, stands_for: Floats, labels: Floats,
) -> int:  # fmt: skip
    """Add the examples to the exposure, keep those with events, take a step of EM, and return the new `taken`."""
    fading = np.exp(-min(1 / MEMORY[0], np.count_nonzero(labels) / MEMORY[1]))
    for place in range(KEPT):
        kept_label[place] *= fading
    rows, old = _padded(values), _padded(weights)
    exposed, settling, unsettled = np.zeros_like(old), np.zeros_like(old), np.zeros_like(old)
    for key in range(len(labels)):
        if np.isnan(labels[key]):
            continue
        weight = stands_for[key] ** 0.8 / (1 + DISPERSION * mean[key])  # the power spares noise, at little bias
        _share_out(exposed, _cell(stage, key), rows[key], weight)
        if labels[key] > 0:
            place = taken % KEPT
            if taken >= KEPT:
                _credit(settling, old, _cell(kept_stage, place), kept_values[place], kept_label[place])
            for j in range(FEATURES):
                kept_values[place, j] = rows[key, j]
            for j in range(3):
                kept_stage[place, j] = stage[key, j]
            excess = max(labels[key] / (OUTLIER * (mean[key] + 2)), 1.0)
            kept_label[place] = weight * labels[key] * (1 + np.log(excess)) / excess
            taken += 1

    for place in range(min(taken, KEPT)):  # the E step
        _credit(unsettled, old, _cell(kept_stage, place), kept_values[place], kept_label[place])
    credit = np.empty_like(weights)
    for row in range(len(weights)):
        for j in range(weights.shape[1]):
            exposure[row, j] = exposure[row, j] * fading + exposed[row, j]
            settled[row, j] = settled[row, j] * fading + weights[row, j] * settling[row, j]
            credit[row, j] = settled[row, j] + weights[row, j] * unsettled[row, j]
    for grouped in range(len(prior)):
        own = slice(grouped * STAGES, (grouped + 1) * STAGES)
        _maximise(weights[own], credit[own], exposure[own], prior[grouped], IN_GROUPS if grouped else 1.0)
    return taken


@inline
def _padded(table: Floats) -> Float32s:
    rows = np.zeros((len(table), PADDED), np.float32)
    for row in range(len(table)):
        for j in range(FEATURES):
            rows[row, j] = table[row, j] + FLOOR
    return rows


@kernel
def _maximise(weights: Floats, credit: Floats, exposure: Floats, prior: Floats, trust: float) -> None:
    """The M step: a weight is its credit over its exposure, shrunk toward what the stages have in common.

    The Hawkes mean has `trust` times the pseudo-events of the other features.
    """
    ties = np.ones(FEATURES)
    ties[HAWKES] = trust
    all_credit = SHRINKAGE[1] * ties
    all_exposure = all_credit / prior
    for stage in range(len(credit)):
        share = 1 / (1 + credit[stage].sum() / MOST_CREDIT)
        for j in range(FEATURES):
            all_credit[j] += share * credit[stage, j]
            all_exposure[j] += share * exposure[stage, j]
    for stage in range(len(credit)):
        for j in range(FEATURES):
            pseudo_exposure = SHRINKAGE[0] * ties[j] * all_exposure[j] / all_credit[j]
            best = (credit[stage, j] + SHRINKAGE[0] * ties[j]) / (exposure[stage, j] + pseudo_exposure)
            weights[stage, j] = best * np.sqrt(min(max(best / weights[stage, j], 0.8), 1.25))  # over-relaxation
