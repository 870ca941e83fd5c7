"""Emits a call from compiled code to Python, with its arguments and its result converted."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numba.core import callconv, cgutils, types
from numba.cpython import listobj
from numba.extending import box
from numba.np.numpy_support import as_dtype

from regretlab.simulator.jit.objects.kinds import Container, Known


class PythonCall:
    """With `is_kept`, Python may keep the arguments, and so gets copies of read-only arrays."""

    def __init__(self, context: Any, builder: Any, is_kept: bool = False) -> None:
        self._context, self._builder, self._is_kept = context, builder, is_kept
        self._python = context.get_python_api(builder)

    def emit(self, function: Any, kinds: Sequence[Any], values: Sequence[Any], result: Any) -> Any:
        """`function` must be one that can be pickled."""
        self._lock = self._python.gil_ensure()
        returned = self._call(function, list(map(self._boxed, kinds, values)))
        value = self._unboxed(result, returned)
        self._python.decref(returned)
        self._python.gil_release(self._lock)
        return value

    def add_const(self, value: Any) -> Any:
        """With `read_const`, this stands in for the environment, which linked code lacks."""
        return value

    def read_const(self, value: Any) -> Any:
        """A borrowed reference to the value, which is unpickled at its first use."""
        builder, python = self._builder, self._python
        known = cgutils.add_global_variable(builder.module, python.pyobj, "constant")
        known.linkage, known.initializer = "internal", python.get_null_object()
        with builder.if_then(cgutils.is_null(builder, builder.load(known)), likely=False):
            builder.store(python.unserialize(python.serialize_object(value)), known)
        return builder.load(known)

    def _call(self, function: Any, objects: list[Any]) -> Any:
        """It uses up the references to the objects."""
        returned = self._python.call_function_objargs(self.read_const(function), objects)
        for one in objects:
            self._python.decref(one)
        self._raise_if(cgutils.is_null(self._builder, returned))
        return returned

    def _raise_if(self, has_failed: Any) -> None:
        builder, calls = self._builder, self._context.call_conv
        with builder.if_then(has_failed, likely=False):
            self._python.gil_release(self._lock)
            no_details = callconv.excinfo_ptr_t(None)
            status = calls._get_return_status(builder, callconv.RETCODE_EXC, no_details)
            calls.return_status_propagate(builder, status)

    def _boxed(self, kind: Any, value: Any) -> Any:
        context, builder, python = self._context, self._builder, self._python
        if is_constant(kind):
            return self._new(self.read_const(constant_of(kind)))
        match kind:
            case types.SliceType():
                parts = cgutils.unpack_tuple(builder, value, 3)
                return self._call(slice, [self._boxed(types.intp, part) for part in parts])
            case types.BaseTuple():
                members = map(self._boxed, kind, cgutils.unpack_tuple(builder, value, len(kind)))
                return self._call(getattr(kind, "instance_class", _packed), list(members))
            case types.Optional():
                given = context.make_helper(builder, kind, value)
                found = cgutils.alloca_once(builder, python.pyobj)
                with builder.if_else(cgutils.as_bool_bit(builder, given.valid)) as (some, none):
                    with some:
                        builder.store(self._boxed(kind.type, given.data), found)
                    with none:
                        builder.store(python.make_none(), found)
                return builder.load(found)
            case types.List():
                items = listobj.ListInstance(context, builder, kind, value)
                found = python.list_new(items.size)
                with cgutils.for_range(builder, items.size) as loop:
                    item = self._boxed(kind.dtype, items.getitem(loop.index))
                    python.list_setitem(found, loop.index, item)
                return found
        context.nrt.incref(builder, kind, value)
        found = python.from_native_value(kind, value, self)
        if self._is_kept and isinstance(kind, types.Array) and not kind.mutable:
            return self._call(np.ndarray.copy, [found])
        return self._call(dict, [found]) if isinstance(kind, types.DictType) else found

    def _unboxed(self, kind: Any, given: Any) -> Any:
        context, builder, python = self._context, self._builder, self._python
        match kind:
            case types.Integer() | types.Float():  # numba's own would cut a float down to an int
                is_float = isinstance(kind, types.Float)
                number = (python.float_as_double if is_float else python.long_as_longlong)(given)
                self._raise_if(python.c_api_error())
                return context.cast(
                    builder, number, types.float64 if is_float else types.int64, kind
                )
            case types.Array():
                form = functools.partial(
                    _in_form, as_dtype(kind.dtype), kind.ndim, kind.layout, kind.mutable
                )
                return self._through(
                    form, given, lambda one: python.to_native_value(kind, one).value
                )
            case types.BaseTuple():
                sized = functools.partial(_of_length, len(kind))
                return self._through(sized, given, functools.partial(self._members, kind))
            case types.List():
                return self._through(list, given, functools.partial(self._items, kind))
            case types.Optional():
                found = cgutils.alloca_once_value(
                    builder, context.make_optional_none(builder, kind.type)
                )
                builder.store(context.make_optional_none(builder, kind.type), found)
                with builder.if_then(builder.icmp_unsigned("!=", given, python.borrow_none())):
                    inner = self._unboxed(kind.type, given)
                    builder.store(context.make_optional_value(builder, kind.type, inner), found)
                return builder.load(found)
            case types.NoneType():
                with builder.if_then(builder.icmp_unsigned("!=", given, python.borrow_none())):
                    python.err_set_string("PyExc_TypeError", "compiled code expects None here")
                    self._raise_if(cgutils.true_bit)
            case Container():
                meminfo = python.nrt_meminfo_new_from_pyobject(given, given)
                return cgutils.make_anonymous_struct(builder, [given, meminfo])
        native = python.to_native_value(kind, given)
        self._raise_if(native.is_error)
        return native.value

    def _through(self, form: Any, given: Any, read: Callable[[Any], Any]) -> Any:
        """Have Python put an object into the form that `read` relies on."""
        formed = self._call(form, [self._new(given)])
        value = read(formed)
        self._python.decref(formed)
        return value

    def _members(self, kind: Any, given: Any) -> Any:
        members = [
            self._unboxed(member, self._python.tuple_getitem(given, at))
            for at, member in enumerate(kind)
        ]
        return self._context.make_tuple(self._builder, kind, members)

    def _items(self, kind: Any, given: Any) -> Any:
        size = self._python.list_size(given)
        items = listobj.ListInstance.allocate(self._context, self._builder, kind, size)
        items.size = size
        with cgutils.for_range(self._builder, size) as loop:
            item = self._unboxed(kind.dtype, self._python.list_getitem(given, loop.index))
            items.inititem(loop.index, item, incref=False)
        return items.value

    def _new(self, borrowed: Any) -> Any:
        self._python.incref(borrowed)
        return borrowed


def is_constant(kind: Any) -> bool:
    return isinstance(
        kind, Known | types.Function | types.NumberClass | types.DType | types.StringLiteral
    )


def constant_of(kind: Any) -> Any:
    match kind:
        case Known():
            return kind.value
        case types.Function():
            return kind.typing_key
        case types.StringLiteral():
            return kind.literal_value
    return as_dtype(kind.dtype).type


@box(Container)
def _object_of(kind: Container, value: Any, boxing: Any) -> Any:
    found = boxing.builder.extract_value(value, 0)
    boxing.pyapi.incref(found)
    boxing.context.nrt.decref(boxing.builder, kind, value)
    return found


def _packed(*members: Any) -> tuple[Any, ...]:
    return members


def _of_length(length: int, value: Any) -> tuple[Any, ...]:
    if len(value) != length:
        raise TypeError(f"compiled code expects {length} values here, not {len(value)}")
    return tuple(value)


def _in_form(dtype: np.dtype, ndim: int, layout: Any, is_written: bool, value: Any) -> np.ndarray:
    """The array itself if it will do, and otherwise a copy."""
    array = np.asarray(value, order=None if layout == "A" else layout)
    if array.ndim != ndim:
        raise TypeError(f"compiled code expects {ndim} dimensions here, not {array.ndim}")
    if array.dtype == dtype and (array.flags.writeable or not is_written):
        return array
    return array.astype(dtype, casting="same_kind" if array.size else "unsafe")
