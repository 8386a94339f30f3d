"""Kernels that call kernels."""

import numba
import numpy as np
import pytest

from streamhawkes._numba.compiling import inline, kernel, lean_kernel


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setattr("streamhawkes._numba.cache._folders", lambda: [tmp_path])


def test_a_callee_is_compiled_once_whatever_constants_it_is_passed():
    @inline
    def scaled(value, factor):
        return value * factor

    @kernel
    def caller(value):
        return scaled(value, 2) + scaled(value, 3) + scaled(value, value)

    assert caller(5) == 50
    assert [len(callee.signatures) for callee in scaled._callees.values()] == [1]
    assert not scaled.signatures
    assert scaled(2, 4) == numba.njit(lambda: scaled(2, 4))() == 8


def test_an_array_that_a_callee_returns_stays_alive_though_a_lean_kernel_called_it_first():
    @inline
    def same(values):
        return values

    @lean_kernel
    def second(values):
        return same(values)[1]

    @kernel
    def zeros_and_ones(size):
        return same(np.zeros(size)), np.ones(size)

    assert second(np.arange(3.0)) == 1
    assert zeros_and_ones(3)[0].tolist() == [0, 0, 0]
