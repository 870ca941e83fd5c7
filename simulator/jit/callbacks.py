"""Lets compiled code call Python, and read an array that Python may have moved.

Both go by address, which is a plain integer, so that the compiled code can be cached. Whoever hands
out an address must keep its object alive.
"""

import ctypes
import pkgutil
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types

from regretlab.simulator.jit.pinning import PinnedType, python_object
from regretlab.simulator.jit.primitives import primitive
from regretlab.simulator.jit.shortcuts import WORD, array_of
from regretlab.simulator.protocols import Floats


class Keeper:
    """The base of the arrays that compiled code hands to Python. It keeps their memory alive.

    Compiled code also finds classes through it, since their addresses differ between processes.
    """

    def __init__(self, memory: Any) -> None:
        self.memory = memory

    def __getattr__(self, name: str) -> Any:
        if ":" not in name:
            raise AttributeError(name)
        found = pkgutil.resolve_name(name)
        return np.dtype(found) if issubclass(found, np.generic) else found


def _emit_call(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    python = context.get_python_api(builder)
    lock = python.gil_ensure()
    function, *keeper = (builder.inttoptr(address, python.pyobj) for address in arguments[:2])
    boxing = _Boxing(context, builder, python, keeper and keeper[0])
    result = boxing.call(function, signature.args[2:], arguments[2:])
    python.decref(result)
    python.gil_release(lock)
    with builder.if_then(cgutils.is_null(builder, result), likely=False):
        context.call_conv.return_exc(builder)
    return context.get_dummy_value()


@primitive(lambda *arguments: types.none, _emit_call)
def call_python(address: int, keeper: int = 0, *arguments: Any) -> None:
    """Call the object whose `id` this is. What it raises passes through the compiled callers.

    The arguments are numbers, arrays and named tuples of them. Arrays arrive as read-only views,
    and the `Keeper` of that `id` stands in as the owner of those that have none.
    """
    ctypes.cast(int(address), ctypes.py_object).value(*arguments)


class _Boxing:
    """Turns compiled values into Python objects.

    numba's own way looks each class up in a pickle, which takes longer than a whole step.
    """

    def __init__(self, context: Any, builder: Any, python: Any, keeper: Any) -> None:
        self._context, self._builder, self._python, self._keeper = context, builder, python, keeper

    def call(self, function: Any, kinds: Any, values: Any) -> Any:
        objects = [self._object(*pair) for pair in zip(kinds, values)]
        result = self._python.call_function_objargs(function, objects)
        for one in objects:
            self._python.decref(one)
        return result

    def _object(self, kind: types.Type, value: Any) -> Any:
        if isinstance(kind, types.Array):
            return self._array(kind, value)
        if isinstance(kind, PinnedType):
            return python_object(self._builder, self._python, value)
        if isinstance(kind, types.BaseNamedTuple):
            cls = self._found(
                f"{kind.instance_class.__module__}:{kind.instance_class.__qualname__}"
            )
            return self.call(cls, kind, cgutils.unpack_tuple(self._builder, value, len(kind)))
        return self._python.from_native_value(kind, value, None)

    def _array(self, kind: types.Array, value: Any) -> Any:
        context, builder, python = self._context, self._builder, self._python
        array = context.make_array(kind)(context, builder, value)
        counts = context.subtarget(enable_nrt=True).nrt
        counts.incref(builder, kind, value)
        with builder.if_then(cgutils.is_null(builder, array.meminfo)):
            data = builder.bitcast(array.data, cgutils.voidptr_t)
            array.meminfo = python.nrt_meminfo_new_from_pyobject(data, self._keeper)
        array.parent = python.get_null_object()
        arguments = [
            builder.bitcast(array._getpointer(), cgutils.voidptr_t),
            self._found("numpy:ndarray"),
            cgutils.int32_t(kind.ndim),
            cgutils.int32_t(0),  # not writable
            self._found(f"numpy:{kind.dtype}"),
        ]
        signature = ir.FunctionType(python.pyobj, [argument.type for argument in arguments])
        name = "NRT_adapt_ndarray_to_python_acqref"
        view = builder.call(
            cgutils.get_or_insert_function(builder.module, signature, name), arguments
        )
        counts.decref(builder, kind, array._getvalue())
        return view

    def _found(self, name: str) -> Any:
        return made_once(
            self._builder, lambda: self._python.object_getattr_string(self._keeper, name)
        )


def made_once(builder: Any, make: Callable[[], Any]) -> Any:
    """Emit code that makes an object on first use only, and gives a borrowed reference to it."""
    known = cgutils.add_global_variable(builder.module, cgutils.voidptr_t, "object")
    known.linkage, known.initializer = "internal", cgutils.voidptr_t(None)
    with builder.if_then(cgutils.is_null(builder, builder.load(known)), likely=False):
        builder.store(make(), known)
    return builder.load(known)


def _emit_floats_at(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    data = builder.inttoptr(arguments[0], ir.DoubleType().as_pointer())
    return array_of(context, builder, signature.return_type, data, [arguments[1]], [WORD(8)])


@primitive(lambda address, length: types.float64[::1], _emit_floats_at)
def floats_at(address: int, length: int) -> Floats:
    return np.ctypeslib.as_array((ctypes.c_double * int(length)).from_address(int(address)))
