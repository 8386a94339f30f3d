# mypy: disable-error-code="misc, untyped-decorator"
"""Arithmetic on sixteen single-precision numbers at once, for loops too short for the compiler to vectorise well.

    for start in range(0, len(levels), WIDTH):
        block = block_at(start)
        levels[block] = levels[block] * fades(decays[block] * gap) + 1

This means what it would in numpy if `block` were a slice, but the numbers stay in registers: one of 64 bytes, or a few
where the processor's are narrower. With plain loops for EM's three passes, a CHP fit takes 1.1 to 1.6 times as long.

- `sums[block] += terms` keeps the precision of `sums`, if that is double. Writing rounds to the array's type.
- A plain number stands for itself in every lane, at the precision of the lanes that it meets.
- An array must be one contiguous row of floats, with room for whole blocks. Nothing checks bounds.
"""

import math
import operator
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core.cgutils import get_or_insert_function
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable
from numpy.typing import NDArray

from streamhawkes._numba.compiling import Float32s, inline

WIDTH = 16
RUN = 256  # the most terms of a sum in single precision, after which it is added to one in double


_INTEGER = ir.IntType(32)
_FAST = ("reassoc", "contract", "nsz")
_SERIES = tuple(math.log(2) ** order / math.factorial(order) for order in range(6))  # of 2^x


class LanesType(types.Type):
    """`WIDTH` floats, held as one of LLVM's vectors."""

    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(f"Lanes({dtype})")

    @property
    def vector(self) -> Any:
        return ir.VectorType(ir.DoubleType() if self.dtype.bitwidth == 64 else ir.FloatType(), WIDTH)


class BlockType(types.Type):
    """`WIDTH` neighbouring indices, held as the first."""


_SINGLE = LanesType(types.float32)
_BLOCK = BlockType("Block")
register_model(LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, kind.vector))
register_model(BlockType)(lambda manager, kind: models.PrimitiveModel(manager, kind, ir.IntType(64)))


def padded(table: NDArray[np.floating[Any]]) -> Float32s:
    """A table or a row in single precision, filled up with zeros to whole blocks."""
    *rows, columns = table.shape
    wide = np.zeros((*rows, columns + -columns % WIDTH), np.float32)
    wide[..., :columns] = table
    return wide


@intrinsic
def block_at(_: Any, start: Any) -> Any:
    """The block that begins at the index `start`."""
    return _BLOCK(types.int64), lambda _, __, ___, values: values[0]


@intrinsic
def zeros(_: Any) -> Any:
    return _SINGLE(), lambda *_: _SINGLE.vector(None)


@intrinsic
def total(_: Any, lanes: Any) -> Any:
    """The sum of the lanes."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        number = lanes.vector.element
        return _call(builder, "vector.reduce.fadd", lanes, number, [number(-0.0), values[0]], ("reassoc",))

    return lanes.dtype(lanes), emit


@inline
def fades(age: Any) -> Any:
    """e^(−age) for age ≥ 0, to five digits. It stops at 1e-12, since numbers that underflow are slow to work with."""
    power = _at_least(age * (-1 / math.log(2)), -40.0)
    whole = _nearest(power)
    x = power - whole
    a, b, c, d, e, f = _SERIES
    series = a + b * x + (c + d * x + (e + f * x) * (x * x)) * (x * x)  # Estrin's scheme waits less than Horner's
    return _doubled(series, whole)


@inline
def multiply(product: Float32s, left: Float32s, right: Float32s) -> None:
    """Write `left @ right` to `product`, whose rows are a multiple of four. `left` may be transposed.

    It is for small tables. Every entry is summed in the same way whatever their size, which BLAS does not promise.
    """
    for row in range(0, len(product), 4):
        for start in range(0, product.shape[1], WIDTH):
            block = block_at(start)
            first = second = third = fourth = zeros()
            for inner in range(len(right)):
                lanes = right[inner][block]
                first += left[row, inner] * lanes
                second += left[row + 1, inner] * lanes
                third += left[row + 2, inner] * lanes
                fourth += left[row + 3, inner] * lanes
            product[row][block] = first
            product[row + 1][block] = second
            product[row + 2][block] = third
            product[row + 3][block] = fourth


@intrinsic
def _at_least(_: Any, lanes: Any, number: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        floor = _as_lanes(context, builder, values[1], number, lanes)
        return builder.select(builder.fcmp_ordered(">", values[0], floor), values[0], floor)

    return lanes(lanes, number), emit


@intrinsic
def _nearest(_: Any, lanes: Any) -> Any:
    return lanes(lanes), lambda _, builder, __, values: _call(builder, "rint", lanes, lanes.vector, values)


@intrinsic
def _doubled(_: Any, lanes: Any, times: Any) -> Any:
    """`lanes` · 2^`times` in single precision, by adding to their exponents."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        integers = ir.VectorType(_INTEGER, WIDTH)
        step = builder.shl(builder.fptosi(values[1], integers), integers(23))
        return builder.bitcast(builder.add(builder.bitcast(values[0], integers), step), _SINGLE.vector)

    return _SINGLE(_SINGLE, _SINGLE), emit


def _call(builder: Any, name: str, lanes: LanesType, result: Any, values: Any, fast: tuple[str, ...] = ()) -> Any:
    """Emit a call of one of LLVM's own functions on such lanes."""
    kind = ir.FunctionType(result, [value.type for value in values])
    function = get_or_insert_function(builder.module, kind, f"llvm.{name}.v{WIDTH}f{lanes.dtype.bitwidth}")
    return builder.call(function, values, fastmath=fast)


def _as_lanes(context: Any, builder: Any, value: Any, kind: Any, wanted: LanesType) -> Any:
    """A number or lanes of this `kind` as the `wanted` lanes."""
    if isinstance(kind, LanesType):
        return (builder.fpext if kind == _SINGLE else builder.fptrunc)(value, wanted.vector)
    first = builder.insert_element(wanted.vector(None), context.cast(builder, value, kind, wanted.dtype), _INTEGER(0))
    return builder.shuffle_vector(first, first, ir.VectorType(_INTEGER, WIDTH)(None))


def _define_operator(function: Any, instruction: str) -> None:
    def result(left: Any, right: Any) -> Any:
        lanes = [kind for kind in (left, right) if isinstance(kind, LanesType)]
        return max(lanes, key=lambda kind: kind.dtype.bitwidth, default=None)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        operands = zip(values, signature.args, strict=True)
        left, right = (_as_lanes(context, builder, *operand, signature.return_type) for operand in operands)
        return getattr(builder, instruction)(left, right, flags=_FAST)

    type_callable(function)(lambda _: result)
    for kinds in (LanesType, LanesType), (LanesType, types.Number), (types.Number, LanesType):
        lower_builtin(function, *kinds)(emit)


for _name in "add", "sub", "mul":
    _define_operator(getattr(operator, _name), f"f{_name}")
    _define_operator(getattr(operator, f"i{_name}"), f"f{_name}")


def _takes_block(row: Any, index: Any) -> bool:
    is_row = isinstance(row, types.Array) and row.ndim == 1 and row.is_c_contig and isinstance(row.dtype, types.Float)
    return bool(is_row and index == _BLOCK)


@type_callable(operator.getitem)
def _type_of_read(_: Any) -> Any:
    return lambda row, index: LanesType(row.dtype) if _takes_block(row, index) else None


@type_callable(operator.setitem)
def _type_of_write(_: Any) -> Any:
    return lambda row, index, lanes: types.none if _takes_block(row, index) and isinstance(lanes, LanesType) else None


@lower_builtin(operator.getitem, types.Array, BlockType)
def _read(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return builder.load(_address(context, builder, signature.args[0], values), align=1)


@lower_builtin(operator.setitem, types.Array, BlockType, LanesType)
def _write(context: Any, builder: Any, signature: Any, values: Any) -> None:
    row, _, lanes = signature.args
    stored = _as_lanes(context, builder, values[2], lanes, LanesType(row.dtype))
    builder.store(stored, _address(context, builder, row, values), align=1)


def _address(context: Any, builder: Any, row: Any, values: Any) -> Any:
    data = context.make_array(row)(context, builder, values[0]).data
    return builder.bitcast(builder.gep(data, [values[1]]), LanesType(row.dtype).vector.as_pointer())
