"""Lanes against the same arithmetic in numpy."""

import numba
import numpy as np
import pytest

from streamhawkes.topics import lanes


@numba.njit
def mix(floats, whole, table, out):
    sums, most, flags = lanes.spread(0.0), lanes.spread(-np.inf), 0
    for block in lanes.blocks(len(floats)):
        value = lanes.where((whole[block] >= 2) & (floats[block] < 0.5), table[whole[block]] / 3, 1 - floats[block])
        out[block] = lanes.root(lanes.larger(value, 0.1)) * lanes.smaller(lanes.indices(block), 5) + (whole[block] >> 1)
        sums += value
        most = lanes.larger(most, value)
        flags = flags << 8 | lanes.bits(whole[block] == 1)
    return lanes.total(sums), lanes.greatest(most), flags


@pytest.mark.parametrize(("floating", "integer"), [(np.float32, np.uint16), (np.float64, np.int64)])
def test_lanes_equal_numpy(floating, integer):
    rng = np.random.default_rng(0)
    floats, table, out = rng.normal(size=(3, 24)).astype(floating)
    whole = rng.integers(6, size=24).astype(integer)
    value = np.where((whole >= 2) & (floats < 0.5), table[whole] / 3, 1 - floats)
    flags = int.from_bytes(np.packbits(whole == 1, bitorder="little").tobytes())
    assert mix(floats, whole, table, out) == (pytest.approx(value.sum()), pytest.approx(value.max()), flags)
    assert out == pytest.approx(np.sqrt(np.maximum(value, 0.1)) * np.minimum(np.arange(24), 5) + whole // 2)


def test_aligned_zeros_start_on_a_line():
    arrays = [lanes.aligned_zeros((rows, 8), np.float32) for rows in range(1, 20)]
    assert {(array.ctypes.data % 64, array.any(), array.flags.c_contiguous) for array in arrays} == {(0, False, True)}
