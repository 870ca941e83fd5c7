"""Lets compiled code call Python, and read an array that Python may have moved.

Both go by address, which is a plain integer, so that the compiled code can be cached. Whoever hands
out an address must keep its object alive.
"""

import ctypes
from typing import Any

import numpy as np
from numba.core import cgutils, types
from numba.extending import intrinsic

from regretlab.simulator.jit.compiling import choosing
from regretlab.simulator.protocols import Floats


def call_python(address: int) -> None:
    """Call the object whose `id` this is. What it raises passes through the compiled callers."""
    ctypes.cast(int(address), ctypes.py_object).value()


def floats_at(address: int, length: int) -> Floats:
    return np.ctypeslib.as_array((ctypes.c_double * int(length)).from_address(int(address)))


choosing(call_python)(lambda address: lambda address: _call(address))
choosing(floats_at)(lambda address, length: lambda address, length: _view(address, length))


@intrinsic
def _call(typing_context: Any, address: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        python = context.get_python_api(builder)
        lock = python.gil_ensure()
        result = python.call_function_objargs(builder.inttoptr(arguments[0], python.pyobj), [])
        python.decref(result)
        python.gil_release(lock)
        with builder.if_then(cgutils.is_null(builder, result), likely=False):
            context.call_conv.return_exc(builder)
        return context.get_dummy_value()

    return types.none(types.int64), generate


@intrinsic
def _view(typing_context: Any, address: Any, length: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        array = context.make_array(signature.return_type)(context, builder)
        data, size = builder.inttoptr(arguments[0], array.data.type), cgutils.intp_t(8)
        context.populate_array(
            array, data=data, shape=[arguments[1]], strides=[size], itemsize=size, meminfo=None
        )
        return array._getvalue()

    return types.float64[::1](types.int64, types.int64), generate
