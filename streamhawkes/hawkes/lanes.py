"""Sixteen single-precision numbers that a kernel holds and works on as one.

A loop over a few groups or time scales is too short for the compiler to vectorise well, and keeps its sums in memory.
LLVM turns these vectors into the widest instructions that the processor has.
"""

import math
import operator
from typing import Any, Protocol

import numba
import numpy as np
from llvmlite import ir
from numba.core.cgutils import get_item_pointer, get_or_insert_function
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable
from numpy.typing import NDArray

LANES = 16
RUN = 256  # the most terms of a sum in single precision, after which it is added to a table in double

Singles = NDArray[np.float32]
Table = NDArray[np.floating[Any]]  # contiguous, of either precision, and a multiple of `LANES` wide


class Lanes(Protocol):
    """Arithmetic is lane by lane. A plain number on the right stands for itself in every lane."""

    def __add__(self, other: "Lanes | float") -> "Lanes": ...
    def __sub__(self, other: "Lanes | float") -> "Lanes": ...
    def __mul__(self, other: "Lanes | float") -> "Lanes": ...


def padded(table: Table) -> Singles:
    """A table or a row in single precision, with zeros in the spare lanes."""
    rows, columns = table.shape if table.ndim == 2 else (1, len(table))
    wide = np.zeros((rows, -(-columns // LANES) * LANES), np.float32)
    wide[:, :columns] = table
    return wide


class _Type(numba.types.Type):  # type: ignore[misc]
    """`Lanes`, as numba knows them."""


_LANES, _SINGLES, _INTEGERS = _Type("Lanes"), ir.VectorType(ir.FloatType(), LANES), ir.VectorType(ir.IntType(32), LANES)
_LOOSE = ("contract", "reassoc", "nsz")
register_model(_Type)(lambda manager, kind: models.PrimitiveModel(manager, kind, _SINGLES))


@intrinsic  # type: ignore[untyped-decorator]
def zeros(_: Any) -> Any:
    """0 in every lane."""
    return _LANES(), lambda *_: _SINGLES(0.0)


@intrinsic  # type: ignore[untyped-decorator]
def load(_: Any, table: Any, row: Any, column: Any) -> Any:
    """`table[row, column : column + LANES]`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.fptrunc(builder.load(_place(context, builder, signature, arguments), align=4), _SINGLES)

    return _LANES(table, numba.intp, numba.intp), emit


@intrinsic  # type: ignore[untyped-decorator]
def add_to(_: Any, table: Any, row: Any, column: Any, lanes: Any) -> Any:
    """`table[row, column : column + LANES] += lanes`, in the table's precision."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        place = _place(context, builder, signature, arguments)
        before = builder.load(place, align=4)
        builder.store(builder.fadd(before, builder.fpext(arguments[3], before.type), flags=_LOOSE), place, align=4)

    return numba.void(table, numba.intp, numba.intp, lanes), emit


@intrinsic  # type: ignore[untyped-decorator]
def store(_: Any, table: Any, row: Any, column: Any, lanes: Any) -> Any:
    """`table[row, column : column + LANES] = lanes`, for a table in single precision."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[3], _place(context, builder, signature, arguments), align=4)

    return numba.void(table, numba.intp, numba.intp, lanes), emit


@intrinsic  # type: ignore[untyped-decorator]
def total(_: Any, lanes: Any) -> Any:
    """The sum of the lanes."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _call(builder, "vector.reduce.fadd", ir.FloatType(), ir.FloatType()(-0.0), arguments[0])

    return numba.float32(lanes), emit


@intrinsic  # type: ignore[untyped-decorator]
def fades(_: Any, age: Any) -> Any:
    """e^(−age) for age ≥ 0, to five digits. It stops at 1e-12, since numbers that underflow are slow to work with."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        def times(left: Any, right: Any) -> Any:
            return builder.fmul(left, right, flags=_LOOSE)

        def line(start: Any, slope: Any, at: Any) -> Any:
            return builder.fadd(times(slope, at), start, flags=("contract",))

        power, least = times(arguments[0], _SINGLES(-1 / math.log(2))), _SINGLES(-40.0)
        power = builder.select(builder.fcmp_ordered(">", power, least), power, least)
        whole = _call(builder, "rint", _SINGLES, power)
        rest = builder.fsub(power, whole)
        terms = [_SINGLES(math.log(2) ** order / math.factorial(order)) for order in range(6)]
        low, middle, high = (line(terms[order], terms[order + 1], rest) for order in (0, 2, 4))
        square = builder.fmul(rest, rest)
        series = line(low, line(middle, high, square), square)  # Estrin's scheme, whose steps wait less than Horner's
        exponent = builder.shl(builder.fptosi(whole, _INTEGERS), _INTEGERS(23))
        return builder.bitcast(builder.add(builder.bitcast(series, _INTEGERS), exponent), _SINGLES)

    return _LANES(age), emit


def _place(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """The address of the lanes that the first three arguments name."""
    kind = signature.args[0]
    table = context.make_array(kind)(context, builder, arguments[0])
    first = get_item_pointer(context, builder, kind, table, arguments[1:3])
    return builder.bitcast(first, ir.VectorType(context.get_value_type(kind.dtype), LANES).as_pointer())


def _call(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    function = get_or_insert_function(builder.module, kind, f"llvm.{name}.v{LANES}f32")
    return builder.call(function, arguments, fastmath=("reassoc",))


def _teach(symbol: Any, instruction: str) -> None:
    """Have an operator on lanes compile to this instruction."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        left, right = arguments
        if signature.args[1] != _LANES:
            number = context.cast(builder, right, signature.args[1], numba.float32)
            right = builder.shuffle_vector(builder.insert_element(left, number, ir.IntType(32)(0)), left, _INTEGERS(0))
        return getattr(builder, instruction)(left, right, flags=_LOOSE)

    type_callable(symbol)(lambda _: lambda left, right: _LANES if left == _LANES else None)
    lower_builtin(symbol, _Type, numba.types.Any)(emit)


for _name in ("add", "sub", "mul"):
    _teach(getattr(operator, _name), f"f{_name}")
    _teach(getattr(operator, f"i{_name}"), f"f{_name}")
