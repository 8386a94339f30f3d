# mypy: disable-error-code="untyped-decorator"
"""The functions that kernels call on lanes."""

import math
from typing import Any

from llvmlite import ir
from numba import types
from numba.core.cgutils import get_or_insert_function
from numba.extending import intrinsic

from streamhawkes._numba.compiling import inline
from streamhawkes._numba.simd.vectors import Block, as_lanes, common

_SERIES = tuple(math.log(2) ** order / math.factorial(order) for order in range(6))  # of 2^x


@intrinsic
def spread(_: Any, number: Any) -> Any:
    """One number in every lane of a block of its type."""
    kind = common(Block(number).width, number)
    return kind(number), lambda context, builder, _, values: as_lanes(kind, context, builder, number, values[0])


@intrinsic
def indices(_: Any, block: Any) -> Any:
    """The indices that a block covers."""
    kind = common(block.width, types.int64)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        start = as_lanes(kind, context, builder, types.int64, values[0])
        return builder.add(start, kind.vector(list(range(kind.width))))

    return kind(block), emit


@intrinsic
def where(_: Any, flags: Any, yes: Any, no: Any) -> Any:
    kind = common(flags.width, yes, no)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        either = as_lanes(kind, context, builder, yes, values[1]), as_lanes(kind, context, builder, no, values[2])
        return builder.select(values[0], *either)

    return kind(flags, yes, no), emit


@inline
def larger(one: Any, other: Any) -> Any:
    return where(one > other, one, other)


@inline
def smaller(one: Any, other: Any) -> Any:
    return where(one < other, one, other)


@intrinsic
def root(_: Any, lanes: Any) -> Any:
    return lanes(lanes), _call("sqrt")


@intrinsic
def total(_: Any, lanes: Any) -> Any:
    """The sum of the lanes."""
    return lanes.dtype(lanes), _call("vector.reduce.fadd", lanes.vector.element(-0.0), fast=("reassoc",))


@intrinsic
def greatest(_: Any, lanes: Any) -> Any:
    """The greatest of the lanes, none of which may be NaN."""
    return lanes.dtype(lanes), _call("vector.reduce.fmax", fast=("nnan",))


@intrinsic
def bits(_: Any, lanes: Any) -> Any:
    """Flags as the low bits of one number, or floats as the integers that have the same bits."""
    if lanes.floating:
        kind = common(lanes.width, types.int64)
        return kind(lanes), lambda _, builder, __, values: builder.bitcast(values[0], kind.vector)
    packed, whole = ir.IntType(lanes.width), ir.IntType(64)
    return types.int64(lanes), lambda _, builder, __, values: builder.zext(builder.bitcast(values[0], packed), whole)


@inline
def fades(age: Any) -> Any:
    """e^(−age) for age ≥ 0, to five digits. It stops at 1e-12, since numbers that underflow are slow to work with."""
    power = larger(age * (-1 / math.log(2)), -40.0)
    whole = _nearest(power)
    x, (a, b, c, d, e, f) = power - whole, _SERIES
    series = a + b * x + (c + d * x + (e + f * x) * (x * x)) * (x * x)  # Estrin's scheme waits less than Horner's
    return _doubled(series, whole)


@intrinsic
def _nearest(_: Any, lanes: Any) -> Any:
    return lanes(lanes), _call("rint")


@intrinsic
def _doubled(_: Any, lanes: Any, times: Any) -> Any:
    """`lanes` · 2^`times`, by adding to their exponents."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        integers = common(lanes.width, types.int64).vector
        step = builder.shl(builder.fptosi(values[1], integers), integers({32: 23, 64: 52}[lanes.dtype.bitwidth]))
        return builder.bitcast(builder.add(builder.bitcast(values[0], integers), step), lanes.vector)

    return lanes(lanes, lanes), emit


def _call(name: str, *first: Any, fast: tuple[str, ...] = ()) -> Any:
    """What emits a call of one of LLVM's own functions, on these arguments and then floating lanes."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        lanes, arguments = signature.args[0], [*first, *values]
        kind = ir.FunctionType(context.get_value_type(signature.return_type), [each.type for each in arguments])
        function = get_or_insert_function(builder.module, kind, f"llvm.{name}.v{lanes.width}f{lanes.dtype.bitwidth}")
        return builder.call(function, arguments, fastmath=fast)

    return emit
