# mypy: disable-error-code="misc, untyped-decorator"
"""Teaches numba blocks and lanes: their types, their operators, and how arrays are read and written with them."""

import operator
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.imputils import RefType, iternext_impl
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

BYTES = 64  # of the widest registers, and of a line of the cache
_INDEX, _LANE = ir.IntType(64), ir.IntType(32)
_FAST = ("reassoc", "contract", "nsz")


class Lanes(types.Type):
    """Held as one of LLVM's vectors."""

    def __init__(self, dtype: Any, width: int) -> None:
        self.dtype, self.width = dtype, width
        super().__init__(f"Lanes({dtype}, {width})")

    @property
    def floating(self) -> bool:
        return isinstance(self.dtype, types.Float)

    @property
    def vector(self) -> Any:
        if self.floating:
            return ir.VectorType(ir.DoubleType() if self.dtype.bitwidth == 64 else ir.FloatType(), self.width)
        return ir.VectorType(ir.IntType(_size(self.dtype)), self.width)


class Block(types.Type):
    """Held as its first index."""

    def __init__(self, lane: Any) -> None:
        self.width = 8 * BYTES // _size(lane)
        super().__init__(f"Block({self.width})")


class Blocks(types.SimpleIteratorType):
    """Held as a pointer to the next block's first index, and the end."""


_CURSOR = ir.LiteralStructType([_INDEX.as_pointer(), _INDEX])
register_model(Lanes)(lambda manager, kind: models.PrimitiveModel(manager, kind, kind.vector))
register_model(Block)(lambda manager, kind: models.PrimitiveModel(manager, kind, _INDEX))
register_model(Blocks)(lambda manager, kind: models.PrimitiveModel(manager, kind, _CURSOR))


@intrinsic
def block_at(_: Any, start: Any, lane: Any) -> Any:
    """The block of lanes of this type that begins at `start`."""
    return Block(lane.dtype)(types.int64, lane), lambda _, __, ___, values: values[0]


@intrinsic
def blocks(_: Any, size: Any, lane: Any = None) -> Any:
    """Each block of an array of `size`, for lanes of float64 unless another type is given."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return cgutils.make_anonymous_struct(builder, [cgutils.alloca_once_value(builder, _INDEX(0)), values[0]])

    block = Block(lane.dtype if lane else types.float64)
    return Blocks(f"Blocks({block.width})", block)(types.int64, lane or types.none), emit


@lower_builtin("iternext", Blocks)
@iternext_impl(RefType.UNTRACKED)
def _next_block(context: Any, builder: Any, signature: Any, values: Any, result: Any) -> None:
    cursor, end = cgutils.unpack_tuple(builder, values[0], 2)
    start = builder.load(cursor)
    builder.store(builder.add(start, _INDEX(signature.args[0].yield_type.width)), cursor)
    result.set_valid(builder.icmp_signed("<", start, end))
    result.yield_(start)


def common(width: int, *kinds: Any) -> Lanes:
    """The lanes in which numbers, lanes or arrays of these types are worked on together."""
    numbers = [getattr(kind, "dtype", kind) for kind in kinds]
    if all(isinstance(number, types.Boolean) for number in numbers):
        return Lanes(types.boolean, width)
    size = max([8 * BYTES // width, *(_size(kind.dtype) for kind in kinds if hasattr(kind, "dtype"))])
    floating = any(isinstance(number, types.Float) for number in numbers)
    return Lanes(getattr(types, f"float{size}" if floating else f"int{size}"), width)


def as_lanes(wanted: Lanes, context: Any, builder: Any, kind: Any, value: Any) -> Any:
    """A number, or lanes, as the `wanted` lanes."""
    if isinstance(kind, Lanes):
        return _convert(builder, value, kind, wanted)
    first = builder.insert_element(wanted.vector(None), context.cast(builder, value, kind, wanted.dtype), _LANE(0))
    return builder.shuffle_vector(first, first, ir.VectorType(_LANE, wanted.width)(None))


def _size(number: Any) -> int:
    """In bits."""
    return 1 if isinstance(number, types.Boolean) else int(number.bitwidth)


def _convert(builder: Any, vector: Any, old: Lanes, new: Lanes) -> Any:
    if old.floating != new.floating:
        return (builder.fptosi if old.floating else builder.sitofp)(vector, new.vector)
    if _size(new.dtype) <= _size(old.dtype):
        return (builder.fptrunc if old.floating else builder.trunc)(vector, new.vector)
    return (builder.fpext if old.floating else builder.sext if old.dtype.signed else builder.zext)(vector, new.vector)


def _teach(function: Any, on_floats: str, on_others: str) -> None:
    """Give lanes an operator: LLVM's instructions by name, or a comparison by its sign."""
    compares = not on_floats.isalpha()

    def result(left: Any, right: Any) -> Any:
        widths = {kind.width for kind in (left, right) if isinstance(kind, Lanes)}
        if len(widths) != 1:
            return None
        kind = common(widths.pop(), left, right)
        if (on_floats if kind.floating else on_others) == "none":
            return None
        return Lanes(types.boolean, kind.width) if compares else kind

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kind = common(signature.return_type.width, *signature.args)
        left, right = (as_lanes(kind, context, builder, *each) for each in zip(signature.args, values, strict=True))
        if compares:
            return (builder.fcmp_ordered if kind.floating else builder.icmp_signed)(on_floats, left, right)
        if kind.floating:
            return getattr(builder, on_floats)(left, right, flags=_FAST)
        return getattr(builder, on_others)(left, right)

    type_callable(function)(lambda _: result)
    for kinds in (Lanes, Lanes), (Lanes, types.Number), (types.Number, Lanes):
        lower_builtin(function, *kinds)(emit)


for _name in "add", "sub", "mul":
    _teach(getattr(operator, _name), f"f{_name}", _name)
    _teach(getattr(operator, f"i{_name}"), f"f{_name}", _name)
_teach(operator.truediv, "fdiv", "none")
_teach(operator.and_, "none", "and_")
_teach(operator.rshift, "none", "ashr")
for _name, _sign in {"lt": "<", "le": "<=", "eq": "==", "ge": ">=", "gt": ">"}.items():
    _teach(getattr(operator, _name), _sign, _sign)


def _is_row(array: Any) -> bool:
    return isinstance(array, types.Array) and array.ndim == 1 and array.is_c_contig


@type_callable(operator.getitem)
def _type_of_read(_: Any) -> Any:
    return lambda row, index: common(index.width, row) if isinstance(index, Block | Lanes) and _is_row(row) else None


@type_callable(operator.setitem)
def _type_of_write(_: Any) -> Any:
    def result(row: Any, block: Any, lanes: Any) -> Any:
        fits = isinstance(block, Block) and isinstance(lanes, Lanes) and block.width == lanes.width
        return types.none if fits and _is_row(row) else None

    return result


@lower_builtin(operator.getitem, types.Array, Block)
def _read(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    stored, data = _memory(context, builder, signature, values)
    address = builder.bitcast(builder.gep(data, [values[1]]), stored.vector.as_pointer())
    return _convert(builder, builder.load(address, align=1), stored, signature.return_type)


@lower_builtin(operator.getitem, types.Array, Lanes)
def _gather(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    stored, data = _memory(context, builder, signature, values)
    vector = stored.vector(None)
    for lane in map(_LANE, range(stored.width)):
        entry = builder.load(builder.gep(data, [builder.extract_element(values[1], lane)]))
        vector = builder.insert_element(vector, entry, lane)
    return _convert(builder, vector, stored, signature.return_type)


@lower_builtin(operator.setitem, types.Array, Block, Lanes)
def _write(context: Any, builder: Any, signature: Any, values: Any) -> None:
    stored, data = _memory(context, builder, signature, values)
    address = builder.bitcast(builder.gep(data, [values[1]]), stored.vector.as_pointer())
    builder.store(_convert(builder, values[2], signature.args[2], stored), address, align=1)


def _memory(context: Any, builder: Any, signature: Any, values: Any) -> tuple[Lanes, Any]:
    """The lanes as the indexed array stores them, and a pointer to its first number."""
    row, index = signature.args[:2]
    return Lanes(row.dtype, index.width), context.make_array(row)(context, builder, values[0]).data
