"""Sixty-four numbers side by side, as one value inside a kernel.

Left to itself the compiler vectorises only an innermost loop, and keeps its running values in memory. These stay in
the processor's vector registers, however wide those are. They add, subtract and multiply like numbers.
"""

import operator
from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic, models, overload, register_model

LANES = 64
TILE = 256
"""Draws side by side in memory."""
INT = ir.IntType(32)

_instruction: Callable[[Callable[..., Any]], Callable[..., Any]] = intrinsic


class Lanes(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(f"Lanes({dtype})")


@register_model(Lanes)
class _Vector(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Lanes) -> None:
        vector = ir.VectorType(manager.lookup(kind.dtype).get_value_type(), LANES)
        super().__init__(manager, kind, vector)  # type: ignore[no-untyped-call]


@numba.njit(inline="always")
def aligned(size: int, dtype: Any) -> Any:
    """An empty array that starts on a cache line: vector loads that straddle two cost a quarter of the speed."""
    room = np.empty(size + 16, dtype)
    skip = (64 - np.intp(room.ctypes.data) % 64) % 64 // room.itemsize
    return room[skip : skip + size]


@_instruction
def load(_: Any, array: Any, index: Any) -> Any:
    """The lanes that start at `array[index]`, along its last axis."""

    def code(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, signature, values), align=1)

    return Lanes(array.dtype)(array, index), code


@_instruction
def store(_: Any, array: Any, index: Any, lanes: Any) -> Any:
    def code(context: Any, builder: Any, signature: Any, values: Any) -> None:
        converted = _converted(context, builder, values[2], lanes, Lanes(array.dtype))
        builder.store(converted, _address(context, builder, signature, values), align=1)

    return types.void(array, index, lanes), code


def _address(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    kind, places = signature.args[0], zip(cgutils.unpack_tuple(builder, values[1]), signature.args[1], strict=True)
    index = [context.cast(builder, place, own, types.intp) for place, own in places]
    array = context.make_array(kind)(context, builder, values[0])
    item = cgutils.get_item_pointer(context, builder, kind, array, index)
    return builder.bitcast(item, context.get_value_type(Lanes(kind.dtype)).as_pointer())


def _converted(context: Any, builder: Any, value: Any, kind: Any, wanted: Lanes) -> Any:
    """Lanes in the wanted precision, or a number in every lane."""
    vector = context.get_value_type(wanted)
    if kind == wanted:
        return value
    if isinstance(kind, Lanes):
        return (builder.fptrunc if wanted.dtype == types.float32 else builder.fpext)(value, vector)
    first = builder.insert_element(vector(ir.Undefined), context.cast(builder, value, kind, wanted.dtype), INT(0))
    return builder.shuffle_vector(first, first, ir.VectorType(INT, LANES)(None))


def _lanewise(emit: Callable[[Any, Any, Any], Any]) -> Any:
    """An operation on lanes and either lanes or a number, in the precision of the first."""

    def operation(_: Any, left: Any, right: Any) -> Any:
        def code(context: Any, builder: Any, _: Any, values: Any) -> Any:
            return emit(builder, values[0], _converted(context, builder, values[1], right, left))

        return left(left, right), code

    return _instruction(operation)


def _operator(symbol: Any, instruction: str) -> None:
    operation = _lanewise(lambda builder, *values: getattr(builder, instruction)(*values, flags=["contract"]))
    overload(symbol)(lambda x, y: (lambda x, y: operation(x, y)) if isinstance(x, Lanes) else None)


_operator(operator.add, "fadd")
_operator(operator.iadd, "fadd")
_operator(operator.sub, "fsub")
_operator(operator.mul, "fmul")

larger = _lanewise(lambda builder, old, new: builder.select(builder.fcmp_ordered(">", new, old), new, old))
"""The processor's own maximum, which keeps its first argument where the second is NaN."""
smaller = _lanewise(lambda builder, old, new: builder.select(builder.fcmp_ordered("<", new, old), new, old))


@_instruction
def any_at_most(_: Any, left: Any, right: Any) -> Any:
    def code(context: Any, builder: Any, _: Any, values: Any) -> Any:
        bits = builder.bitcast(builder.fcmp_ordered("<=", *values), ir.IntType(LANES))
        return builder.icmp_unsigned("!=", bits, bits.type(0))

    return types.boolean(left, right), code
