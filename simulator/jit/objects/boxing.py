"""Generates the LLVM code for a call from compiled code into Python, under `--compile`.

Arguments are boxed (made into Python objects). The result is type-checked and unboxed.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from numba.core import callconv, cgutils, errors, types
from numba.cpython import listobj
from numba.extending import box
from numba.np.numpy_support import as_dtype

from regretlab.simulator.jit.callbacks import made_once
from regretlab.simulator.jit.objects.kinds import NUMBERS, PARTS, IntOrFloat, Known, Object

_CLASSES: Any = NUMBERS | {types.none: (type(None),), types.npy_rng: (np.random.Generator,)}
_PARTS = types.Tuple(list(PARTS.values()))


class PythonCall:
    """Emits one call. If Python `keeps_arguments`, read-only arrays are copied for it."""

    def __init__(self, context: Any, builder: Any, keeps_arguments: bool = False) -> None:
        self._context, self._builder, self._keeps_arguments = context, builder, keeps_arguments
        self._python = context.get_python_api(builder)

    def emit(self, function: Any, kinds: Sequence[Any], values: Sequence[Any], result: Any) -> Any:
        """Call `function`, which must be picklable, and convert its result to the type `result`."""
        self._lock = self._python.gil_ensure()
        returned = self._call(function, list(map(self._boxed, kinds, values)))
        if not isinstance(result, Object):
            returned = self._call(_check_for(result), [returned])
        value = self._unboxed(result, returned)
        self._python.decref(returned)
        self._python.gil_release(self._lock)
        return value

    def add_const(self, value: Any) -> Any:
        """With `read_const`, this replaces numba's `Environment`, which linked code lacks."""
        return value

    def read_const(self, value: Any) -> Any:
        """A borrowed reference to the value, which is unpickled at its first use."""
        python = self._python
        return made_once(self._builder, lambda: python.unserialize(python.serialize_object(value)))

    def _call(self, function: Any, objects: list[Any]) -> Any:
        """Call `function` with the boxed `objects`, and release the references to them."""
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
        match kind:
            case _ if is_constant(kind):
                python.incref(found := self.read_const(constant_of(kind)))
                return found
            case types.SliceType():
                return self._call(slice, self._members([types.intp] * 3, value))
            case IntOrFloat():
                return self._call(_int_or_float, self._members(_PARTS, value))
            case types.BaseTuple():
                cls = getattr(kind, "instance_class", _packed)
                return self._call(cls, self._members(kind, value))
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
        found = python.from_native_value(types.unliteral(kind), value, self)
        is_copied = self._keeps_arguments and isinstance(kind, types.Array) and not kind.mutable
        return self._call(_read_only_copy, [found]) if is_copied else found

    def _members(self, kinds: Any, value: Any) -> list[Any]:
        return list(map(self._boxed, kinds, cgutils.unpack_tuple(self._builder, value, len(kinds))))

    def _unboxed(self, kind: Any, given: Any) -> Any:
        context, builder, python = self._context, self._builder, self._python
        match kind:
            case IntOrFloat():
                return self._unboxed(_PARTS, given)
            case types.BaseTuple():
                members = (python.tuple_getitem(given, at) for at in range(len(kind)))
                return context.make_tuple(builder, kind, list(map(self._unboxed, kind, members)))
            case types.List():
                size = python.list_size(given)
                items = listobj.ListInstance.allocate(context, builder, kind, size)
                items.size = size
                with cgutils.for_range(builder, size) as loop:
                    item = self._unboxed(kind.dtype, python.list_getitem(given, loop.index))
                    items.inititem(loop.index, item, incref=False)
                return items.value
            case types.Optional():
                found = cgutils.alloca_once(builder, context.get_value_type(kind))
                builder.store(context.make_optional_none(builder, kind.type), found)
                with builder.if_then(builder.icmp_unsigned("!=", given, python.borrow_none())):
                    inner = self._unboxed(kind.type, given)
                    builder.store(context.make_optional_value(builder, kind.type, inner), found)
                return builder.load(found)
            case Object():
                meminfo = python.nrt_meminfo_new_from_pyobject(given, given)
                return cgutils.make_anonymous_struct(builder, [given, meminfo])
        native = python.to_native_value(kind, given)
        self._raise_if(native.is_error)
        return native.value


def is_constant(kind: Any) -> bool:
    return isinstance(kind, Known | types.Function | types.DTypeSpec | types.StringLiteral)


def constant_of(kind: Any) -> Any:
    match kind:
        case Known():
            return kind.value
        case types.Function():
            return kind.typing_key
        case types.StringLiteral():
            return kind.literal_value
    return as_dtype(kind.dtype).type


@box(Object)
def _object_of(kind: Object, value: Any, boxing: Any) -> Any:
    found = boxing.builder.extract_value(value, 0)
    boxing.pyapi.incref(found)
    boxing.context.nrt.decref(boxing.builder, kind, value)
    return found


def _packed(*members: Any) -> tuple[Any, ...]:
    return members


def _int_or_float(is_int: bool, as_int: int, as_float: float) -> float:
    return as_int if is_int else as_float


def _read_only_copy(array: np.ndarray) -> np.ndarray:
    copy = array.copy("K")
    copy.setflags(write=False)
    return copy


def _check_for(kind: Any) -> Callable[[Any], Any]:
    """A function that raises unless a value is of this type, and readies it for `_unboxed`."""
    match kind:
        case types.Array():
            return partial(_array, as_dtype(kind.dtype), kind.ndim, kind.layout, kind.mutable)
        case types.BaseTuple():
            return partial(_tuple, list(map(_check_for, kind)))
        case types.List():
            return partial(_list, _check_for(kind.dtype))
        case types.Optional():
            return partial(_optional, _check_for(kind.type))
        case IntOrFloat():
            return _parts
        case Object():
            return same
    if kind not in _CLASSES:
        raise errors.TypingError(f"{kind} is not compiled")
    return partial(_instance, _CLASSES[kind])


def same(value: Any) -> Any:
    return value


def _instance(classes: tuple[type, ...], value: Any) -> Any:
    if type(value) not in classes:
        raise TypeError(f"{classes[0].__name__} was compiled for, and not {type(value).__name__}")
    return value


def _array(dtype: np.dtype, ndim: int, layout: Any, is_written: bool, value: Any) -> Any:
    flags = _instance((np.ndarray, np.memmap), value).flags
    fits = (layout == "A" or flags[layout]) and flags.writeable >= is_written
    if not (fits and value.ndim == ndim and value.dtype == dtype):
        raise TypeError("an array has another type or layout than was compiled for")
    return value


def _tuple(checks: list[Any], value: Any) -> tuple[Any, ...]:
    members = value if isinstance(value, tuple) else _instance((tuple,), value)
    return tuple([check(member) for check, member in zip(checks, members, strict=True)])


def _list(check: Any, value: Any) -> list[Any]:
    return list(map(check, _instance((list,), value)))


def _optional(check: Any, value: Any) -> Any:
    return None if value is None else check(value)


def _parts(value: Any) -> tuple[bool, int, float]:
    is_int = type(_instance((float, np.float64, int, np.int64), value)) in (int, np.int64)
    return is_int, value if is_int else 0, float(value)
