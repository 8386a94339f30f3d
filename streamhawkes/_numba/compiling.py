"""How kernels are compiled, and the types of the arrays that they take.

A kernel keeps a sum in a local variable. For a sum in an array, the compiler picks a loop by the arrays' addresses, and
the loops round differently, so results would not repeat.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from llvmlite import ir
from numba.extending import intrinsic
from numpy.typing import NDArray

from streamhawkes._numba.linking import Kernel

Floats = NDArray[np.float64]
Float32s = NDArray[np.float32]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]
Hashes = NDArray[np.uint64]
Records = NDArray[Any]  # a structured array

Function = TypeVar("Function", bound=Callable[..., Any])

# Sums may be reordered and fused, so that loops vectorise. NaN and infinity keep their meaning.
# Keep a sum in a local: for one in an array, LLVM picks a vector or a plain loop by the arrays' addresses, and the two
# round differently.
_OPTIONS = {"nogil": True, "error_model": "numpy", "fastmath": {"reassoc", "contract", "arcp", "nsz"}}


def kernel(function: Function) -> Function:
    """Compile a function to machine code that is cached on disk and runs without the GIL."""
    return _compile(function)


def lean_kernel(function: Function) -> Function:
    """As `kernel`, for one that allocates nothing. It and its callees are spared the counting of references."""
    return _compile(function, _nrt=False)


def inline(function: Function) -> Function:
    """Compile a small function that hot loops call into the body of each caller."""
    return _compile(function, forceinline=True)


def _compile(function: Function, **options: bool) -> Function:
    return cast(Function, Kernel(function, _OPTIONS | options))


@inline
def fade(age: float) -> float:
    """e^(−age) for age ≥ 0, within 1e-11 of itself, and 0 past 600. Unlike `exp`, it vectorises."""
    power = -min(age, 600.0) * 1.4426950408889634
    whole = np.floor(power + 0.5)
    x = (power - whole) * 0.6931471805599453
    tail = 1 / 120 + x * (1 / 720 + x * (1 / 5040 + x * (1 / 40320 + x * (1 / 362880))))
    series = 1 + x * (1 + x * (1 / 2 + x * (1 / 6 + x * (1 / 24 + x * tail))))
    scale = np.int64((np.int32(whole) + 1023) << 52).view(np.float64)
    return float(series * scale) if age < 600.0 else 0.0


@intrinsic  # type: ignore[untyped-decorator]
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """Start loading an entry of a contiguous array into the processor's cache. Any index is safe to ask for."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        byte, number = ir.IntType(8).as_pointer(), ir.IntType(32)
        data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        entry = builder.bitcast(builder.gep(data, [arguments[1]]), byte)
        size = context.get_abi_sizeof(data.type.pointee)
        hint = builder.module.declare_intrinsic(
            "llvm.prefetch", [byte], ir.FunctionType(ir.VoidType(), [byte, *[number] * 3])
        )
        for offset in range(0, size + 63 * (size > 8), 64):  # a record may lie across one more line
            builder.call(hint, [builder.gep(entry, [number(offset)]), number(1), number(3), number(1)])

    return numba.void(array, numba.int64), emit
