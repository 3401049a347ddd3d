"""Eight floats as one numba value.

A package has a few dozen entries, too few for LLVM's loop vectoriser to pay off. These
operations are plain LLVM vectors, which it lowers to whatever registers the processor has.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, cast

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

LANES = 8
_VECTOR = ir.VectorType(ir.DoubleType(), LANES)


class _LanesType(types.Type):
    def __init__(self) -> None:
        super().__init__(name="Lanes")


_lanes = _LanesType()
register_model(_LanesType)(partial(models.PrimitiveModel, be_type=_VECTOR))


def _operation(returns: Any) -> Callable[[Callable[..., Any]], Any]:
    """Make a kernel function from one that emits LLVM for its arguments."""

    def wrap(emit: Callable[..., Any]) -> Any:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            arguments = [
                context.make_array(kind)(context, builder, value).data
                if isinstance(kind, types.Array)
                else context.cast(builder, value, kind, types.intp)
                if isinstance(kind, types.Integer)
                else value
                for kind, value in zip(signature.args, values, strict=True)
            ]
            return emit(builder, *arguments) or context.get_dummy_value()

        typers = (
            lambda _, a: (returns(a), generate),
            lambda _, a, b: (returns(a, b), generate),
            lambda _, a, b, c: (returns(a, b, c), generate),
        )
        return intrinsic(typers[emit.__code__.co_argcount - 2])

    return wrap


def _address(builder: Any, data: Any, offset: Any) -> Any:
    return builder.bitcast(builder.gep(data, [offset]), _VECTOR.as_pointer())


def _call(builder: Any, name: str, returns: Any, *values: Any, **options: Any) -> Any:
    signature = ir.FunctionType(returns, [value.type for value in values])
    function = cast(Any, cgutils).get_or_insert_function(builder.module, signature, f"llvm.{name}")
    return builder.call(function, values, **options)


@_operation(_lanes)
def load(builder: Any, array: Any, offset: Any) -> Any:
    """The numbers from a flat offset of a contiguous array of floats or of bytes."""
    if array.type.pointee == ir.IntType(8):
        pointer = ir.VectorType(ir.IntType(8), LANES).as_pointer()
        small = builder.load(builder.bitcast(builder.gep(array, [offset]), pointer), align=1)
        return builder.sitofp(builder.sext(small, ir.VectorType(ir.IntType(64), LANES)), _VECTOR)
    return builder.load(_address(builder, array, offset), align=8)


@_operation(types.none)
def store(builder: Any, array: Any, offset: Any, values: Any) -> None:
    builder.store(values, _address(builder, array, offset), align=8)


@_operation(_lanes)
def repeat(builder: Any, number: Any) -> Any:
    first = builder.insert_element(_VECTOR(ir.Undefined), number, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), LANES)(None))


@_operation(_lanes)
def multiply_add(builder: Any, left: Any, right: Any, addend: Any) -> Any:
    return _call(builder, f"fmuladd.v{LANES}f64", _VECTOR, left, right, addend)


@_operation(_lanes)
def plus(builder: Any, left: Any, right: Any) -> Any:
    return builder.fadd(left, right)


@_operation(_lanes)
def minus(builder: Any, left: Any, right: Any) -> Any:
    return builder.fsub(left, right)


@_operation(_lanes)
def smaller(builder: Any, left: Any, right: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", left, right), left, right)


@_operation(_lanes)
def larger(builder: Any, left: Any, right: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", left, right), left, right)


@_operation(types.boolean)
def any_above(builder: Any, left: Any, right: Any) -> Any:
    above = builder.bitcast(builder.fcmp_ordered(">", left, right), ir.IntType(LANES))
    return builder.icmp_unsigned("!=", above, above.type(0))


@_operation(_lanes)
def fold(builder: Any, left: Any, right: Any) -> Any:
    """The sums of neighbouring lanes: four from the left, then four from the right."""
    evens, odds = (
        builder.shuffle_vector(
            left, right, ir.VectorType(ir.IntType(32), LANES)([*range(first, 2 * LANES, 2)])
        )
        for first in (0, 1)
    )
    return builder.fadd(evens, odds)


@_operation(_lanes)
def times(builder: Any, left: Any, right: Any) -> Any:
    return builder.fmul(left, right)


@_operation(types.float64)
def total(builder: Any, values: Any) -> Any:
    """The sum of the lanes, in any order."""
    start = ir.DoubleType()(-0.0)
    name = f"vector.reduce.fadd.v{LANES}f64"
    return _call(builder, name, start.type, start, values, fastmath=("reassoc",))
