"""Sums that use vector instructions, and yet round alike on every processor.

Term i goes to lane i mod 16. Each lane adds its terms in order, and then the upper half of the
lanes is added to the lower until one is left. No product is fused with an addition.
"""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types

from regretlab.simulator.jit.primitives import primitive

_LANES = 16
_INDEX, _LANE = cgutils.intp_t, cgutils.int32_t


def summed(term: Callable[..., Any]) -> Callable[..., Any]:
    """Turns a formula of +, − and × on entries into its sum over vectors.

    The first argument is a vector, and gives the length. The others are vectors or numbers.
    The sum is taken in float32 if all are float32, and otherwise in float64.
    """

    @primitive(_result_type, functools.partial(_emit, term))
    @functools.wraps(term)
    def total(*arguments: Any) -> Any:
        size, arrays = len(arguments[0]), list(map(np.asarray, arguments))
        kind = np.float32 if all(array.dtype == np.float32 for array in arrays) else np.float64
        terms = np.zeros((size // _LANES + 2, _LANES), kind)
        entries = (array[:size] if array.ndim else array for array in arrays)
        terms[1:].flat[:size] = term(*(entry.astype(kind) for entry in entries))
        lanes = terms.cumsum(axis=0)[-1]
        while len(lanes) > 1:
            lanes = lanes[: len(lanes) // 2] + lanes[len(lanes) // 2 :]
        return lanes[0]

    return total


def _result_type(*arguments: Any) -> Any:
    if any(getattr(argument, "ndim", 1) != 1 for argument in arguments):
        return None
    kinds = {getattr(argument, "dtype", argument) for argument in arguments}
    return types.float32 if kinds == {types.float32} else types.float64


class _Lanes(NamedTuple):
    builder: Any
    value: ir.Value

    def __add__(self, other: Any) -> "_Lanes":
        return _Lanes(self.builder, self.builder.fadd(self.value, other.value))

    def __sub__(self, other: Any) -> "_Lanes":
        return _Lanes(self.builder, self.builder.fsub(self.value, other.value))

    def __mul__(self, other: Any) -> "_Lanes":
        return _Lanes(self.builder, self.builder.fmul(self.value, other.value))


def _emit(term: Any, context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    size = context.make_array(signature.args[0])(context, builder, arguments[0]).nitems
    vector = ir.VectorType(context.get_value_type(signature.return_type), _LANES)
    total = cgutils.alloca_once_value(builder, vector(None))

    def add(start: ir.Value, count: ir.Value) -> None:
        places = ir.VectorType(_LANE, _LANES)(list(range(_LANES)))
        mask = builder.icmp_signed("<", places, _repeated(builder, builder.trunc(count, _LANE)))
        values = [
            _load(context, builder, kind, argument, signature.return_type, start, count, mask)
            for kind, argument in zip(signature.args, arguments)
        ]
        terms = term(*(_Lanes(builder, value) for value in values)).value
        terms = builder.select(mask, terms, vector(None))
        builder.store(builder.fadd(builder.load(total), terms), total)

    rest = builder.urem(size, _INDEX(_LANES))
    whole = builder.sub(size, rest)
    with cgutils.for_range_slice(builder, _INDEX(0), whole, _INDEX(_LANES)) as (start, _):
        add(start, _INDEX(_LANES))
    with builder.if_then(cgutils.is_true(builder, rest)):
        add(whole, rest)
    lanes = builder.load(total)
    while (half := lanes.type.count // 2) > 0:
        picks = (ir.VectorType(_LANE, half)(list(range(at, at + half))) for at in (0, half))
        lanes = builder.fadd(*(builder.shuffle_vector(lanes, lanes, pick) for pick in picks))
    return builder.extract_element(lanes, _LANE(0))


def _load(
    context: Any,
    builder: Any,
    kind: Any,
    argument: ir.Value,
    target: Any,
    start: ir.Value,
    count: ir.Value,
    mask: ir.Value,
) -> ir.Value:
    """`count` entries from `start` on, which `mask` marks. The other lanes hold anything."""
    if not isinstance(kind, types.Array):
        return _repeated(builder, context.cast(builder, argument, kind, target))
    array = context.make_array(kind)(context, builder, argument)
    last = builder.add(start, builder.sub(count, _INDEX(1)))
    if context.enable_boundscheck:
        cgutils.do_boundscheck(context, builder, last, array.nitems)
    lanes = ir.VectorType(context.get_value_type(target), _LANES)(None)
    if kind.is_contig and kind.dtype == target:
        address = builder.bitcast(builder.gep(array.data, [start]), lanes.type.as_pointer())
        operands = [address, _LANE(1), mask, lanes]
        name = f"llvm.masked.load.v{_LANES}f{target.bitwidth}.p0"
        function_type = ir.FunctionType(lanes.type, [operand.type for operand in operands])
        load = cgutils.get_or_insert_function(builder.module, function_type, name)
        return builder.call(load, operands)
    for lane in range(_LANES):
        index = builder.add(start, _INDEX(lane))
        index = builder.select(builder.icmp_signed("<", index, last), index, last)
        address = cgutils.get_item_pointer(context, builder, kind, array, [index])
        entry = context.unpack_value(builder, kind.dtype, address, align=1)
        entry = context.cast(builder, entry, kind.dtype, target)
        lanes = builder.insert_element(lanes, entry, _LANE(lane))
    return lanes


def _repeated(builder: Any, value: ir.Value) -> ir.Value:
    first = builder.insert_element(ir.VectorType(value.type, _LANES)(None), value, _LANE(0))
    return builder.shuffle_vector(first, first, ir.VectorType(_LANE, _LANES)(None))
