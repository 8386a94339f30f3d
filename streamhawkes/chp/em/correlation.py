"""How the items' counts rise and fall together, as a matrix that is applied but never formed."""

import numpy as np

from streamhawkes._numba.compiling import Float32s, Floats, Ints, kernel, lean_kernel
from streamhawkes._numba.simd import WIDTH, block_at, padded, zeros
from streamhawkes.chp.observed import Observed


class Correlation:
    """The correlation of the items' counts in runs of `run` events, without the direction in which all move in step."""

    def __init__(self, observed: Observed, run: int) -> None:
        items = len(observed.counts)
        runs = len(observed.time) // run
        self.runs = observed.item[: runs * run].reshape(runs, run)
        total = np.bincount(self.runs.ravel(), minlength=items) + 1e-3
        scatter = _squared_counts(self.runs, items) - total**2 / runs
        scatter /= 1 - total / (total.sum() + 1)  # the fixed length of a run lowers a large item's variance
        self.scale = 1 / np.sqrt(np.maximum(scatter, total) + 1)[:, None]
        common = total[:, None] * self.scale
        self.common = common / np.sqrt(np.square(common).sum())  # (A, 1): that direction
        self.noise = (1 + np.sqrt(items / runs)) ** 2 - 1  # Marchenko and Pastur's largest eigenvalue, less 1

    def across(self, columns: Floats) -> Floats:
        return np.asarray(columns - self.common * product(self.common.T, columns))

    def times(self, columns: Floats) -> Floats:
        table = padded(self.scale * self.across(columns))
        image = np.zeros(table.shape)
        _add_co_counts(self.runs, table, image)
        return self.across(self.scale * image[:, : columns.shape[1]])


def product(left: Floats, right: Floats) -> Floats:
    """A matrix product that does not wake BLAS's threads."""
    return np.asarray(np.einsum("ij,jk->ik", left, right))


@kernel
def _squared_counts(runs: Ints, items: int) -> Floats:
    """The sum over the runs of each item's count squared."""
    squares = np.zeros(items)
    count = np.zeros(items)
    for run in range(len(runs)):
        for place in range(runs.shape[1]):
            count[runs[run, place]] += 1
        for place in range(runs.shape[1]):
            squares[runs[run, place]] += count[runs[run, place]] ** 2
            count[runs[run, place]] = 0
    return squares


@lean_kernel
def _add_co_counts(runs: Ints, table: Float32s, image: Floats) -> None:
    """Add Cᵀ C `table` to `image`, where C has each run's counts."""
    for start in range(0, table.shape[1], WIDTH):
        block = block_at(start)
        for run in range(len(runs)):
            together = zeros()
            for place in range(runs.shape[1]):
                together += table[np.uint64(runs[run, place])][block]
            for place in range(runs.shape[1]):
                image[np.uint64(runs[run, place])][block] += together
