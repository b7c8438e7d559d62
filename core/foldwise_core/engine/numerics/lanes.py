"""Sixty-four numbers side by side, as one value inside a compiled loop.

Left to itself the compiler keeps a loop's running values in memory. These stay in the processor's vector registers,
however wide those are, which is nearly three times as fast. They subtract and multiply like numbers.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic, models, overload, register_model

from foldwise_core.engine.numerics.loops import LANES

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


@_instruction
def load(_: Any, array: Any, index: Any) -> Any:
    """The lanes that start at `array[index]`, along its last axis."""
    return Lanes(array.dtype)(array, index), lambda *call: call[1].load(_address(*call), align=1)


@_instruction
def store(_: Any, array: Any, index: Any, lanes: Any) -> Any:
    def code(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[2], _address(context, builder, signature, values), align=1)

    return types.void(array, index, lanes), code


def _address(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    kind, places = signature.args[0], zip(cgutils.unpack_tuple(builder, values[1]), signature.args[1], strict=True)
    index = [context.cast(builder, place, own, types.intp) for place, own in places]
    item = cgutils.get_item_pointer(
        context, builder, kind, context.make_array(kind)(context, builder, values[0]), index
    )
    return builder.bitcast(item, context.get_value_type(Lanes(kind.dtype)).as_pointer())


def _lanewise(emit: Callable[[Any, Any, Any], Any], gives: Any = None) -> Any:
    """An operation on lanes and either lanes or a number of the same precision, which stands in every lane."""

    def code(_: Any, builder: Any, signature: Any, values: Any) -> Any:
        left, right = values
        if not isinstance(signature.args[1], Lanes):
            first = builder.insert_element(left, right, ir.IntType(32)(0))
            right = builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), LANES)(None))
        return emit(builder, left, right)

    return _instruction(lambda _, left, right: ((gives or left)(left, right), code))


def _overload(symbol: Any, operation: Any) -> None:
    overload(symbol)(lambda x, y: (lambda x, y: operation(x, y)) if isinstance(x, Lanes) else None)


def _any(builder: Any, mask: Any) -> Any:
    return builder.icmp_unsigned("!=", builder.bitcast(mask, ir.IntType(LANES)), ir.IntType(LANES)(0))


_overload(operator.sub, _lanewise(ir.IRBuilder.fsub))
_overload(operator.mul, _lanewise(ir.IRBuilder.fmul))
larger = _lanewise(lambda builder, old, new: builder.select(builder.fcmp_ordered(">", new, old), new, old))
"""The processor's own maximum, which keeps its first argument where the second is NaN."""
smaller = _lanewise(lambda builder, old, new: builder.select(builder.fcmp_ordered("<", new, old), new, old))
any_at_most = _lanewise(lambda builder, x, y: _any(builder, builder.fcmp_ordered("<=", x, y)), types.boolean)
