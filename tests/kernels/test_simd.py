"""Lanes against the same arithmetic in numpy."""

import numba
import numpy as np
import pytest

from streamhawkes._numba import simd


def test_lanes_equal_numpy():
    @numba.njit
    def mix(singles, doubles, out):
        sums = simd.zeros()
        for start in range(0, len(singles), simd.WIDTH):
            block = simd.block_at(start)
            out[block] = (1 - singles[block]) * doubles[block] + start
            sums += singles[block] * 0.5
        return simd.total(sums)

    singles, doubles = np.random.default_rng(0).normal(size=(2, 48))
    out = np.zeros(48, np.float32)
    assert mix(singles.astype(np.float32), doubles, out) == pytest.approx(singles.sum() / 2, abs=1e-5)
    assert out == pytest.approx((1 - singles) * doubles + np.arange(48) // 16 * 16, abs=1e-5)


def test_multiply_equals_the_matrix_product():
    rng = np.random.default_rng(0)
    left, right = np.float32(rng.normal(size=(7, 12))), np.float32(rng.normal(size=(7, 32)))
    product = np.empty((12, 32), np.float32)
    simd.multiply(product, left.T, right)
    assert product == pytest.approx(left.T @ right, abs=1e-5)


def test_single_lanes_added_to_doubles_keep_the_doubles_precision():
    @numba.njit
    def add(sums, terms):
        block = simd.block_at(2)
        sums[block] += terms[block]

    sums = np.full(20, 1e12)
    add(sums, np.arange(20, dtype=np.float32))
    assert (sums - 1e12).tolist() == [0, 0, *range(2, 18), 0, 0]


def test_fades_equal_the_exponential_down_to_their_floor():
    @numba.njit
    def fade(ages, out):
        for start in range(0, len(ages), simd.WIDTH):
            block = simd.block_at(start)
            out[block] = simd.fades(ages[block])

    ages, out = np.r_[0, np.geomspace(1e-6, 1e3, 1022), np.inf].astype(np.float32), np.zeros(1024, np.float32)
    fade(ages, out)
    assert out == pytest.approx(np.maximum(np.exp(-ages), 2.0**-40), rel=1e-5, abs=0)


@pytest.mark.parametrize("array", [np.zeros(32)[::2], np.zeros((2, 16)), np.zeros(16, int)])
def test_only_a_contiguous_row_of_floats_is_read(array):
    with pytest.raises(numba.TypingError, match="getitem"):
        numba.njit(lambda array: simd.total(array[simd.block_at(0)]))(array)


def test_padding_fills_whole_blocks():
    assert simd.padded(np.ones(3)).tolist() == [1] * 3 + [0] * 13
    assert [simd.padded(np.ones((2, columns))).shape for columns in (0, 16, 17)] == [(2, 0), (2, 16), (2, 32)]
