"""Lanes against the same arithmetic in numpy."""

import numba
import numpy as np
import pytest

from streamhawkes._numba import simd


def mixer(lane):
    @numba.njit
    def mix(floats, whole, table, out):
        sums, most, flags = simd.spread(lane(0)), simd.spread(lane(-np.inf)), 0
        for block in simd.blocks(len(floats), lane):
            count, index = whole[block], simd.indices(block)
            value = simd.where((count >= 2) & (floats[block] < 0.5), table[count] / 3, 1 - floats[block])
            out[block] = simd.root(simd.larger(value, 0.1)) * simd.smaller(index, 5) + (count >> 1)
            sums += value
            most = simd.larger(most, value)
            flags = flags << 64 // out.itemsize | simd.bits(count == 1)
        return simd.total(sums), simd.greatest(most), flags

    return mix


@pytest.mark.parametrize(
    ("lane", "floating", "integer"),
    [(np.float64, np.float32, np.uint16), (np.float64, np.float64, np.int64), (np.float32, np.float32, np.int16)],
)
def test_lanes_equal_numpy(lane, floating, integer):
    rng, out = np.random.default_rng(0), np.zeros(48, lane)
    floats, table = rng.normal(size=(2, 48)).astype(floating)
    whole = rng.integers(6, size=48).astype(integer)
    value = np.where((whole >= 2) & (floats < 0.5), table[whole] / 3, 1 - floats)
    ones = np.packbits(whole == 1, bitorder="little").view(f"<u{8 // out.itemsize}")
    flags = int.from_bytes(ones.byteswap().tobytes())
    assert mixer(lane)(floats, whole, table, out) == (pytest.approx(value.sum()), pytest.approx(value.max()), flags)
    assert out == pytest.approx(np.sqrt(np.maximum(value, 0.1)) * np.minimum(np.arange(48), 5) + whole // 2)


@pytest.mark.parametrize("narrow", [np.uint8, np.int16])
def test_narrow_integers_keep_their_sign(narrow):
    @numba.njit
    def copy(source, target):
        for block in simd.blocks(len(source)):
            target[block] = source[block]

    source, target = np.arange(-8, 8).astype(narrow), np.zeros(16, np.int64)
    copy(source, target)
    assert target.tolist() == source.tolist()


def test_single_lanes_added_to_doubles_keep_the_doubles_precision():
    @numba.njit
    def add(sums, terms):
        block = simd.block_at(2, np.float32)
        sums[block] += terms[block]

    sums = np.full(20, 1e12)
    add(sums, np.arange(20, dtype=np.float32))
    assert (sums - 1e12).tolist() == [0, 0, *range(2, 18), 0, 0]


@pytest.mark.parametrize("lane", [np.float32, np.float64])
def test_fades_equal_the_exponential_down_to_their_floor(lane):
    @numba.njit
    def fade(ages, out):
        for block in simd.blocks(len(ages), lane):
            out[block] = simd.fades(ages[block])

    ages, out = np.r_[0, np.geomspace(1e-6, 1e3, 1022), np.inf].astype(lane), np.zeros(1024, lane)
    fade(ages, out)
    assert out == pytest.approx(np.maximum(np.exp(-ages), 2.0**-40), rel=1e-5, abs=0)


@pytest.mark.parametrize("array", [np.zeros(32)[::2], np.zeros((2, 16))])
def test_only_a_contiguous_row_is_read(array):
    with pytest.raises(numba.TypingError, match="getitem"):
        numba.njit(lambda array: simd.total(array[simd.block_at(0, np.float64)]))(array)


def test_aligned_zeros_start_on_a_line():
    arrays = [simd.aligned_zeros((rows, 8), np.float32) for rows in range(1, 20)]
    assert {(array.ctypes.data % 64, array.any(), array.flags.c_contiguous) for array in arrays} == {(0, False, True)}


def test_padding_fills_whole_blocks():
    assert simd.padded(np.ones(3)).tolist() == [1] * 3 + [0] * 13
    assert [simd.padded(np.ones((2, columns))).shape for columns in (0, 16, 17)] == [(2, 0), (2, 16), (2, 32)]
