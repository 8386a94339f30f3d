# mypy: disable-error-code="misc, untyped-decorator"
"""Arithmetic on eight numbers at once, for kernels whose loops are too short for the compiler to vectorise well.

    for block in blocks(len(prices)):
        costs[block] = where(prices[block] > 0, prices[block] * rate, 0.0)

This means what it would in numpy if `block` were a slice of eight, but each step is one instruction on registers, or a
few where those are narrower. Arrays must be contiguous, with room for whole blocks. Whatever an array's own type, its
lanes are float64 or int64. Integer lanes can also be the index that an array is read at. A reader of the kernels
needs nothing below this: the rest teaches numba these types.
"""

import math
import operator
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.imputils import RefType, iternext_impl
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable
from numpy.typing import DTypeLike, NDArray

from streamhawkes.compiled import inline

WIDTH = 8
_LINE = 64  # bytes
_INDEX, _LANE = ir.IntType(64), ir.IntType(32)
_FAST = ("reassoc", "contract", "nsz")


class Lanes(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(f"Lanes({dtype})")


class Block(types.Type):
    """Held as its first index."""


class Blocks(types.SimpleIteratorType):
    """Held as a pointer to the next block's first index, and the end."""


FLOATS, INTS, FLAGS, BLOCK = Lanes(types.float64), Lanes(types.int64), Lanes(types.boolean), Block("Block")
_CURSOR = ir.LiteralStructType([_INDEX.as_pointer(), _INDEX])
_VECTORS = {
    FLOATS: ir.VectorType(ir.DoubleType(), WIDTH),
    INTS: ir.VectorType(_INDEX, WIDTH),
    FLAGS: ir.VectorType(ir.IntType(1), WIDTH),
}
register_model(Lanes)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTORS[kind]))
register_model(Block)(lambda manager, kind: models.PrimitiveModel(manager, kind, _INDEX))
register_model(Blocks)(lambda manager, kind: models.PrimitiveModel(manager, kind, _CURSOR))


def aligned_zeros(shape: tuple[int, ...], dtype: DTypeLike = np.float64) -> NDArray[Any]:
    """Zeros that start on a line of the processor's cache, so that no block lies across two."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    room = np.zeros(size + _LINE, np.uint8)
    return room[-room.ctypes.data % _LINE :][:size].view(dtype).reshape(shape)


@intrinsic
def blocks(_: Any, size: Any) -> Any:
    """Each block of an array of `size`."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return cgutils.make_anonymous_struct(builder, [cgutils.alloca_once_value(builder, _INDEX(0)), values[0]])

    return Blocks("Blocks", BLOCK)(types.int64), emit


@lower_builtin("iternext", Blocks)
@iternext_impl(RefType.UNTRACKED)
def _next_block(context: Any, builder: Any, signature: Any, values: Any, result: Any) -> None:
    cursor, end = cgutils.unpack_tuple(builder, values[0], 2)
    start = builder.load(cursor)
    builder.store(builder.add(start, _INDEX(WIDTH)), cursor)
    result.set_valid(builder.icmp_signed("<", start, end))
    result.yield_(start)


@intrinsic
def indices(_: Any, block: Any) -> Any:
    """The eight indices of a block."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.add(_as(INTS, context, builder, types.int64, values[0]), _VECTORS[INTS](list(range(WIDTH))))

    return INTS(block), emit


@intrinsic
def spread(_: Any, number: Any) -> Any:
    """One number in every lane."""
    kind = _common(number)
    return kind(number), lambda context, builder, _, values: _as(kind, context, builder, number, values[0])


@intrinsic
def where(_: Any, flags: Any, yes: Any, no: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        convert = partial(_as, signature.return_type, context, builder)
        return builder.select(values[0], convert(yes, values[1]), convert(no, values[2]))

    return _common(yes, no)(flags, yes, no), emit


@inline
def larger(one: Any, other: Any) -> Any:
    return where(one > other, one, other)


@inline
def smaller(one: Any, other: Any) -> Any:
    return where(one < other, one, other)


@intrinsic
def root(_: Any, lanes: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kind = ir.FunctionType(values[0].type, [values[0].type])
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, f"llvm.sqrt.v{WIDTH}f64"), values)

    return FLOATS(FLOATS), emit


@intrinsic
def total(_: Any, lanes: Any) -> Any:
    """The sum of the lanes."""
    return types.float64(FLOATS), partial(_fold, lambda builder, one, other: builder.fadd(one, other))


@intrinsic
def greatest(_: Any, lanes: Any) -> Any:
    def join(builder: Any, one: Any, other: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", one, other), one, other)

    return types.float64(FLOATS), partial(_fold, join)


@intrinsic
def bits(_: Any, lanes: Any) -> Any:
    """Flags as the low bits of one number, or floats as the integers that have the same bits."""
    if lanes == FLOATS:
        return INTS(lanes), lambda _, builder, __, values: builder.bitcast(values[0], _VECTORS[INTS])
    byte = ir.IntType(WIDTH)
    return types.int64(FLAGS), lambda _, builder, __, values: builder.zext(builder.bitcast(values[0], byte), _INDEX)


def _fold(join: Callable[..., Any], context: Any, builder: Any, signature: Any, values: Any) -> Any:
    vector = values[0]
    for distance in 4, 2, 1:
        partners = ir.VectorType(_LANE, WIDTH)([lane ^ distance for lane in range(WIDTH)])
        vector = join(builder, vector, builder.shuffle_vector(vector, vector, partners))
    return builder.extract_element(vector, _LANE(0))


def _common(*kinds: Any) -> Lanes:
    """The lanes in which numbers, lanes or arrays of these types are worked on together."""
    numbers = [getattr(kind, "dtype", kind) for kind in kinds]
    if any(isinstance(number, types.Float) for number in numbers):
        return FLOATS
    return FLAGS if all(isinstance(number, types.Boolean) for number in numbers) else INTS


def _as(wanted: Lanes, context: Any, builder: Any, kind: Any, value: Any) -> Any:
    """A number, or lanes, as the `wanted` lanes."""
    if isinstance(kind, Lanes):
        return value if kind == wanted else builder.sitofp(value, _VECTORS[wanted])
    first = builder.insert_element(_VECTORS[wanted](None), context.cast(builder, value, kind, wanted.dtype), _LANE(0))
    return builder.shuffle_vector(first, first, ir.VectorType(_LANE, WIDTH)(None))


def _define(function: Any, on_floats: str, on_others: str) -> None:
    """Give lanes an operator: LLVM's instructions by name, or a comparison by its sign."""
    compares = not on_floats.isalpha()

    def result(left: Any, right: Any) -> Any:
        if isinstance(left, Lanes) or isinstance(right, Lanes):
            return FLAGS if compares else _common(left, right)
        return None

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kind = _common(*signature.args)
        left, right = (_as(kind, context, builder, *each) for each in zip(signature.args, values, strict=True))
        if compares:
            return (builder.fcmp_ordered if kind == FLOATS else builder.icmp_signed)(on_floats, left, right)
        if kind == FLOATS:
            return getattr(builder, on_floats)(left, right, flags=_FAST)
        return getattr(builder, on_others)(left, right)

    type_callable(function)(lambda _: result)
    for kinds in (Lanes, Lanes), (Lanes, types.Number), (types.Number, Lanes):
        lower_builtin(function, *kinds)(emit)


for _name, _instructions in {
    "add": ("fadd", "add"),
    "iadd": ("fadd", "add"),
    "sub": ("fsub", "sub"),
    "mul": ("fmul", "mul"),
    "imul": ("fmul", "mul"),
    "truediv": ("fdiv", "none"),
    "and_": ("none", "and_"),
    "rshift": ("none", "ashr"),
    **{name: (sign, sign) for name, sign in {"lt": "<", "le": "<=", "eq": "==", "ge": ">=", "gt": ">"}.items()},
}.items():
    _define(getattr(operator, _name), *_instructions)


@type_callable(operator.getitem)
def _type_of_read(_: Any) -> Any:
    return lambda array, index: _common(array) if index in (BLOCK, INTS) and array.is_c_contig else None


@type_callable(operator.setitem)
def _type_of_write(_: Any) -> Any:
    return lambda array, index, lanes: types.none if index == BLOCK and lanes == _common(array) else None


@lower_builtin(operator.getitem, types.Array, Block)
def _read(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return _widen(builder, signature, builder.load(_address(context, builder, signature, values), align=1))


@lower_builtin(operator.getitem, types.Array, Lanes)
def _gather(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, values[0]).data
    vector = ir.VectorType(data.type.pointee, WIDTH)(None)
    for lane in map(_LANE, range(WIDTH)):
        entry = builder.load(builder.gep(data, [builder.extract_element(values[1], lane)]))
        vector = builder.insert_element(vector, entry, lane)
    return _widen(builder, signature, vector)


@lower_builtin(operator.setitem, types.Array, Block, Lanes)
def _write(context: Any, builder: Any, signature: Any, values: Any) -> None:
    address, narrow = _address(context, builder, signature, values), builder.trunc
    if signature.args[2] == FLOATS:
        narrow = builder.fptrunc
    builder.store(narrow(values[2], address.type.pointee), address, align=1)


def _address(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, values[0]).data
    return builder.bitcast(builder.gep(data, [values[1]]), ir.VectorType(data.type.pointee, WIDTH).as_pointer())


def _widen(builder: Any, signature: Any, vector: Any) -> Any:
    if signature.return_type == FLOATS:
        return builder.fpext(vector, _VECTORS[FLOATS])
    return (builder.sext if signature.args[0].dtype.signed else builder.zext)(vector, _VECTORS[INTS])
