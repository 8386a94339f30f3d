"""Trying other values for a model's constants, on logs to choose on and on logs to judge on."""

import ctypes
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple, Self

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import ir_utils
from numba.core.caching import NullCache
from numba.core.imputils import lower_constant

from streamhawkes._numba.cache import KernelCache

Value = float | tuple[float, ...]
Changes = Mapping[str, Value]  # by the constant's full name, such as `streamhawkes.topics.online.update.NOVELTY`
Scores = dict[str, Callable[[], float]]  # each runs the model on one stream; higher is better, and 1 is perfect

NEGLIGIBLE = 0.002  # of a mean score: about what it moves by when a constant changes by a hundredth
NEGLIGIBLE_ON_ONE = 0.02  # the same for one score


class Trial(NamedTuple):
    """A rule switched off, or a constant given the value at which it does nothing."""

    name: str
    changes: Changes


class _Variable(float):
    """A constant that kernels read from memory, so that a new value needs no new compilation."""

    cell: ctypes.c_double

    def __new__(cls, value: float, cell: ctypes.c_double | None = None) -> Self:
        variable = super().__new__(cls, value)
        variable.cell = ctypes.c_double() if cell is None else cell
        variable.cell.value = value
        return variable


@lower_constant(types.float64)  # type: ignore[untyped-decorator]
def _load(context: Any, builder: Any, _: Any, value: float) -> Any:
    if not isinstance(value, _Variable):
        return ir.DoubleType()(float(value))
    address = ir.IntType(64)(ctypes.addressof(value.cell))
    return builder.load(builder.inttoptr(address, ir.DoubleType().as_pointer()))


def make_variable(names: Sequence[str]) -> None:
    """Call this before any kernel is compiled. Kernels of these constants' packages are then compiled afresh."""
    for name in dict.fromkeys(names):
        _set(name, _value_of(name))
    packages = tuple({".".join(name.split(".")[:2]) for name in names})
    load = KernelCache.load_overload
    find_const = ir_utils.find_const

    def load_others(cache: KernelCache, *arguments: Any) -> Any:
        return None if cache._kernel.__module__.startswith(packages) else load(cache, *arguments)

    def find_fixed(function: Any, name: Any) -> Any:
        """numba would otherwise delete a branch that a variable's first value rules out."""
        value = find_const(function, name)
        ir_utils.require(not isinstance(value, _Variable))
        return value

    ir_utils.find_const = find_fixed
    KernelCache.load_overload = load_others  # type: ignore[assignment]
    KernelCache.save_overload = NullCache.save_overload  # type: ignore[method-assign]


@contextmanager
def changed(changes: Changes) -> Iterator[None]:
    """Give variable constants other values, in kernels and in Python."""
    before = {name: _value_of(name) for name in changes}
    for name, value in changes.items():
        _set(name, value)
    try:
        yield
    finally:
        for name, value in before.items():
            _set(name, value)


def compare(trials: Sequence[Trial], tuning: Scores, held_out: Scores) -> None:
    """Print what each trial does to the scores. The verdict is by the tuning scores alone."""
    scores = tuning | held_out
    base = np.array([score() for score in scores.values()])
    for name, value in zip(scores, base, strict=True):
        print(f"{value:.3f}  {name}{'' if name in tuning else ' (held out)'}")
    print(f"\n{'':32} {'tuning':>7} {'held out':>8}  {'verdict':13} greatest loss")
    for trial in trials:
        with changed(trial.changes):
            gains = np.array([score() for score in scores.values()]) - base
        chosen, judged = np.split(gains, [len(tuning)])
        is_free = chosen.mean() > -NEGLIGIBLE and chosen.min() > -NEGLIGIBLE_ON_ONE
        verdict = "costs nothing" if is_free else "costs"
        worst = f"{gains.min():+.3f} {list(scores)[gains.argmin()]}"
        print(f"{trial.name:32} {chosen.mean():+7.3f} {judged.mean():+8.3f}  {verdict:13} {worst}", flush=True)


def _value_of(name: str) -> Any:
    module, _, constant = name.rpartition(".")
    return getattr(__import__(module, fromlist=[constant]), constant)


def _set(name: str, value: Value) -> None:
    """In the constant's own module, and in those that imported it."""
    old = _value_of(name)
    new = _in_place_of(old, value)
    constant = name.rpartition(".")[2]
    for module_name, module in sys.modules.items():
        if module_name.startswith("streamhawkes") and vars(module).get(constant) is old:
            setattr(module, constant, new)


def _in_place_of(old: Any, value: Value) -> Value:
    if isinstance(value, tuple):
        return tuple(_Variable(new, getattr(each, "cell", None)) for each, new in zip(old, value, strict=True))
    return _Variable(value, getattr(old, "cell", None))
