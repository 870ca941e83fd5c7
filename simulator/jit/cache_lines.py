"""Lays arrays out for the processor's cache, and loads them early. No result depends on it."""

import math
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types

from regretlab.simulator.jit.compiling import kernel
from regretlab.simulator.jit.primitives import primitive

_CACHE_LINE = 64  # bytes


def aligned_zeros(shape: tuple[int, ...], dtype: type) -> np.ndarray:
    """Zeros that begin where a cache line does, so that vector loads do not straddle two."""
    size = math.prod(shape)
    buffer: np.ndarray = np.zeros(size + _CACHE_LINE, dtype)
    return buffer[-buffer.ctypes.data % _CACHE_LINE // buffer.itemsize :][:size].reshape(shape)


@kernel
def prefetch_row(array: np.ndarray, row: int) -> None:
    """Start to load one row of a contiguous array, or one entry if it has a single axis."""
    start, size = row * array.strides[0], array.strides[0]
    for offset in range(0, size, _CACHE_LINE):
        _prefetch(array, start + offset)
    _prefetch(array, start + size - 1)  # a row need not begin where a line does


def _emit_prefetch(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    address = cgutils.pointer_add(builder, data, arguments[1], cgutils.voidptr_t)
    kind = ir.FunctionType(ir.VoidType(), [address.type, *[cgutils.int32_t] * 3])
    function = builder.module.declare_intrinsic("llvm.prefetch", [address.type], kind)
    for_reading, every_cache, of_data = map(cgutils.int32_t, (0, 3, 1))
    builder.call(function, [address, for_reading, every_cache, of_data])
    return context.get_dummy_value()


@primitive(lambda array, offset: types.void, _emit_prefetch)
def _prefetch(array: np.ndarray, offset: int) -> None:
    """Start to load the byte at this offset. Python has no way to."""
