"""Short LLVM code for indexing and for `range`, which make up much of every built-in kernel.

numba's own code copies each array and iterator to the stack, and allows for every kind of index.
The optimiser removes that again, but it is a quarter of all the code that numba writes.
Nothing here checks bounds, so plug-ins and safe mode keep numba's code.
"""

import functools
from typing import Any

from llvmlite import ir
from numba.core import cgutils, types

WORD = cgutils.intp_t


def indices_in(index: types.Type) -> list[types.Type]:
    return list(index) if isinstance(index, types.BaseTuple) else [index]


def is_entry(array: types.Type, index: types.Type) -> bool:
    """Whether `array[index]` is one number."""
    indices = indices_in(index)
    is_whole = isinstance(array, types.Array) and array.aligned and array.ndim == len(indices)
    return is_whole and all(map(_is_signed, indices))


def is_rows(array: types.Type, index: types.Type) -> bool:
    """Whether `array[index]` is a row of a contiguous array, or a slice of its rows or entries."""
    if not (isinstance(array, types.Array) and array.layout == "C"):
        return False
    is_slice = isinstance(index, types.SliceType) and not index.has_step
    return is_slice or (_is_signed(index) and array.ndim > 1)


def _is_signed(kind: types.Type) -> bool:
    return isinstance(kind, types.Integer) and kind.signed


def entry_address(context: Any, builder: Any, kind: Any, array: Any, indices: list[Any]) -> Any:
    """A negative index counts from the end."""
    field = functools.partial(context.data_model_manager[kind].get, builder, array)
    shape = cgutils.unpack_tuple(builder, field("shape"))
    strides = cgutils.unpack_tuple(builder, field("strides")) if kind.layout == "A" else None
    return cgutils.get_item_pointer2(
        context, builder, field("data"), shape, strides, kind.layout, indices, wraparound=True
    )


def rows(context: Any, builder: Any, kind: Any, array: Any, index: Any, result: Any) -> Any:
    """The view `array[index]`, as a borrowed reference. The index is a word or a slice."""
    field = functools.partial(context.data_model_manager[kind].get, builder, array)
    length, *shape = cgutils.unpack_tuple(builder, field("shape"))
    strides = cgutils.unpack_tuple(builder, field("strides"))
    row_size = functools.reduce(builder.mul, shape, WORD(1))

    def from_start(place: Any) -> Any:
        is_negative = builder.icmp_signed("<", place, WORD(0))
        return builder.select(is_negative, builder.add(place, length), place)

    def clamped(place: Any, least: Any) -> Any:
        place = builder.select(builder.icmp_signed("<", place, least), least, place)
        return builder.select(builder.icmp_signed(">", place, length), length, place)

    if result.ndim < kind.ndim:
        start, strides = from_start(index), strides[1:]
    else:
        start = clamped(from_start(builder.extract_value(index, 0)), WORD(0))
        stop = clamped(from_start(builder.extract_value(index, 1)), start)
        shape = [builder.sub(stop, start), *shape]
    data = builder.gep(field("data"), [builder.mul(start, row_size)])
    return array_of(context, builder, result, data, shape, strides, field("meminfo"))


def array_of(
    context: Any, builder: Any, kind: Any, data: Any, shape: Any, strides: Any, meminfo: Any = None
) -> Any:
    """numba's form of an array. Without a `meminfo` it does not keep its memory alive."""
    model = context.data_model_manager[kind]
    fields = {
        "nitems": functools.reduce(builder.mul, shape) if shape else WORD(1),
        "itemsize": WORD(context.get_abi_sizeof(context.get_data_type(kind.dtype))),
        "data": data,
        "shape": cgutils.pack_array(builder, shape, WORD),
        "strides": cgutils.pack_array(builder, strides, WORD),
    } | ({"meminfo": meminfo} if meminfo else {})
    array = model.get_value_type()(None)
    for name, value in fields.items():
        array = model.set(builder, array, value, name)
    return array


def range_iterator(builder: Any, span: Any) -> Any:
    """It is laid out as numba's, but leaves out the count of the remaining steps."""
    start, stop, step = (builder.extract_value(span, field) for field in range(3))
    place = cgutils.alloca_once_value(builder, start)
    return cgutils.make_anonymous_struct(builder, [place, stop, step, place.type(None)])


def next_in_range(builder: Any, iterator: Any) -> Any:
    """The next number, and whether there was one."""
    place, stop, step = (builder.extract_value(iterator, field) for field in range(3))
    number = builder.load(place)
    below, above, rises = (
        builder.icmp_signed(*test)
        for test in (("<", number, stop), (">", number, stop), (">", step, WORD(0)))
    )
    builder.store(builder.add(number, step, flags=["nsw"]), place)
    return cgutils.make_anonymous_struct(builder, [number, builder.select(rises, below, above)])


def keep_loops_rolled(function: ir.Function) -> None:
    """Copies of a loop's body make half of the machine code, and our loops gain nothing by them.

    LLVM still vectorises loops, and still unrolls those whose length is a constant.
    """
    module = function.module
    loop = module.add_metadata([function.name])
    loop.operands = loop, module.add_metadata(["llvm.loop.unroll.runtime.disable"])
    for block in function.blocks:
        if block.terminator and block.terminator.opname == "br":
            block.terminator.set_metadata("llvm.loop", loop)
