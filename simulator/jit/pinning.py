"""Pinning: lets compiled code take a named tuple by pointer instead of by value.

numba copies a tuple, with all that it holds, into every call. For the state of a learner or a world
that is hundreds of words, and two thirds of the time of compiling. A pinned tuple is laid out once,
in a table from which compiled code reads the fields that it uses. Their arrays have no reference
counts, so the tuple must outlive whatever compiled code returns of them.
"""

import functools
import hashlib
import weakref
from collections.abc import Iterator
from typing import Any

import numba
import numpy as np
from numba.core import imputils, types
from numba.core.registry import cpu_target
from numba.core.typing.templates import AttributeTemplate, infer_getattr
from numba.extending import (
    NativeValue,
    box,
    lower_cast,
    lower_getattr_generic,
    models,
    register_model,
    typeof_impl,
    unbox,
)
from numba.np.numpy_support import as_dtype

from regretlab.simulator.jit.caching import is_built_in
from regretlab.simulator.jit.compiling import kernel, method_of
from regretlab.simulator.jit.modes import is_compiling
from regretlab.simulator.jit.primitives import primitive
from regretlab.simulator.jit.read_only import with_access
from regretlab.simulator.jit.shortcuts import WORD, array_of


class Pinned:
    """Mixin of pinned tuples, which Python uses as before. No field name can begin with `_`."""

    _address: int
    _numba_type: "PinnedType"
    _unpinned: Any

    @classmethod
    def _make(cls, members: Any) -> Any:
        return cls._unpinned._make(members)

    def __reduce__(self) -> Any:
        return pin, (self._make(self),)


def pin(value: Any) -> Any:
    """Pins one of our own named tuples, and those in it. Anything else is returned as it is."""
    if type(value) is tuple:
        return tuple(map(pin, value))
    is_ours = hasattr(value, "_fields") and is_built_in(type(value))
    if isinstance(value, Pinned) or not is_compiling() or not is_ours:
        return value
    pinned = _pinned_class(value.__class__)(*map(pin, value))
    kinds = [numba.typeof(member) for member in pinned]
    pinned._numba_type = PinnedType(types.NamedTuple(kinds, type(value)))
    pinned._type_name, pinned._held = pinned._numba_type.name, []
    words = [word for pair in zip(pinned, kinds) for word in _words_of(*pair, pinned._held)]
    pinned._table = np.array([id(pinned), *words], np.int64)
    pinned._address = pinned._table.ctypes.data
    return pinned


@functools.cache
def _pinned_class(cls: type) -> Any:
    members = {"__module__": cls.__module__, "_unpinned": cls}
    return type(f"Pinned{cls.__name__}", (Pinned, cls), members)


def kind_of(value: Any) -> tuple[Any, ...]:
    """A cheap type key for `Kernel.call_as`. The tuple's arrays must always have the same types."""
    return value.__class__, *[getattr(one, "_type_name", one.__class__) for one in value]


class Pointer(types.Type):
    """A Python object that compiled code takes as the memory at the object's `_address`.

    The first word of that memory is the object's `id`.
    """


class PinnedType(Pointer):
    def __init__(self, pointee: types.NamedTuple, writable: bool = True) -> None:
        self.pointee, self.writable, self.instance_class = pointee, writable, pointee.instance_class
        # A short name keeps the symbols short, and with them the text that LLVM has to parse.
        digest = hashlib.sha256(repr((pointee, writable)).encode()).hexdigest()[:12]
        super().__init__(f"{self.instance_class.__name__}_{digest}")

    @property
    def key(self) -> Any:
        return self.pointee, self.writable

    def __hash__(self) -> int:
        return hash(self.name)

    def with_access(self, writable: bool) -> "PinnedType":
        return PinnedType(self.pointee, writable)

    def place_of(self, field: str) -> tuple[types.Type, int]:
        """The field's type, and its first word in the table."""
        index = self.pointee.fields.index(field)
        return self.pointee[index], 1 + sum(map(_size_of, self.pointee.types[:index]))


class InTable(types.Type):
    """The type of a field that has `words` of its own, and that only its `method` reads."""

    size: int

    def method(self, owner: PinnedType, place: int) -> types.Type:
        raise NotImplementedError


def _size_of(kind: types.Type) -> int:
    if isinstance(kind, types.Array):
        return 1 + 2 * kind.ndim
    if _is_plain_tuple(kind):
        return sum(map(_size_of, kind))
    return kind.size if isinstance(kind, InTable) else 1


def _words_of(value: Any, kind: types.Type, held: list[Any]) -> Iterator[int]:
    if isinstance(kind, types.Array):
        yield from (value.ctypes.data, *value.shape, *value.strides)
    elif _is_plain_tuple(kind):
        yield from (word for pair in zip(value, kind) for word in _words_of(*pair, held))
    elif isinstance(kind, InTable):
        yield from value.words
    elif isinstance(kind, PinnedType):
        yield value._address
    elif _is_number(kind):
        yield int.from_bytes(np.array(value, as_dtype(kind)).tobytes(), "little", signed=True)
    elif kind == types.none:
        yield 0
    else:
        held.append(_held(value, kind))
        yield held[-1].ctypes.data


def _is_plain_tuple(kind: types.Type) -> bool:
    return isinstance(kind, types.BaseAnonymousTuple)


def _is_number(kind: types.Type) -> bool:
    return isinstance(kind, types.Integer | types.Float | types.Boolean)


def word_at(builder: Any, table: Any, place: int, kind: Any = WORD) -> Any:
    """Emit a load of one table entry, marked as constant so that LLVM may move it out of loops."""
    word = builder.load(builder.bitcast(builder.gep(table, [WORD(place)]), kind.as_pointer()))
    word.set_metadata("invariant.load", builder.module.add_metadata([]))
    return word


def _load(context: Any, builder: Any, kind: types.Type, table: Any, place: int) -> Any:
    own = context.get_value_type(kind)
    if isinstance(kind, types.Array):
        data = word_at(builder, table, place, context.get_data_type(kind.dtype).as_pointer())
        sizes = [word_at(builder, table, place + 1 + i) for i in range(2 * kind.ndim)]
        return array_of(context, builder, kind, data, sizes[: kind.ndim], sizes[kind.ndim :])
    if _is_plain_tuple(kind):
        places = np.cumsum([place, *map(_size_of, kind)]).tolist()
        members = [_load(context, builder, one, table, at) for one, at in zip(kind, places)]
        return context.make_tuple(builder, kind, members)
    if isinstance(kind, PinnedType) or _is_number(kind):
        model = context.data_model_manager[kind]
        return model.from_data(builder, word_at(builder, table, place, model.get_data_type()))
    if kind == types.none:
        return context.get_dummy_value()
    value = builder.load(word_at(builder, table, place, own.as_pointer()))
    return imputils.impl_ret_borrowed(context, builder, kind, value)


def bytes_of(kind: types.Type) -> int:
    """The size of numba's own form of a value."""
    context = cpu_target.target_context
    try:
        form = context.get_value_type(kind)
    except KeyError:  # numba learns of some types, such as generators, only when it first compiles
        context.refresh()
        form = context.get_value_type(kind)
    return context.get_abi_sizeof(form)


def _held(value: Any, kind: types.Type) -> np.ndarray:
    """Memory with numba's own form of any value, such as a plug-in's state."""
    memory = np.zeros(bytes_of(kind) + 1, np.uint8)
    address, hold = memory.ctypes.data, _hold.dispatcher
    hold(address, value, True)
    # An array's weak references are called before its data is freed.
    weakref.finalize(memory, hold, address, value, False).atexit = False
    return memory


def _emit_hold(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    (address, value, keeps), kind = arguments, signature.args[1]
    place = builder.inttoptr(address, value.type.as_pointer())
    counts = context.subtarget(enable_nrt=True).nrt
    with builder.if_else(keeps) as (keeping, releasing):
        with keeping:
            counts.incref(builder, kind, value)
            builder.store(value, place)
        with releasing:
            counts.decref(builder, kind, builder.load(place))
    return context.get_dummy_value()


@primitive(lambda *arguments: types.none, _emit_hold)
def _keep_or_release(address: int, value: Any, keeps: bool) -> None:
    """Store a reference to `value` at `address`, or release it. Does nothing in Python."""


def _hold_value(address: int, value: Any, keeps: bool) -> None:
    _keep_or_release(address, value, keeps)


_hold: Any = kernel(_hold_value)


def pointer_model(manager: Any, kind: Pointer) -> Any:
    return models.PrimitiveModel(manager, kind, WORD.as_pointer())


register_model(PinnedType)(pointer_model)
typeof_impl.register(Pinned)(lambda value, context: value._numba_type)
lower_cast(PinnedType, PinnedType)(lambda context, builder, source, target, value: value)


@infer_getattr
class _Members(AttributeTemplate):
    key = PinnedType

    def generic_resolve(self, owner: PinnedType, name: str) -> Any:
        if name not in owner.pointee.fields:
            return method_of(owner, name)
        kind, place = owner.place_of(name)
        if isinstance(kind, InTable):
            return kind.method(owner, place)
        return kind if owner.writable else with_access(kind, False)


@lower_getattr_generic(PinnedType)
def _field(context: Any, builder: Any, owner: PinnedType, table: Any, name: str) -> Any:
    kind, place = owner.place_of(name)
    return _load(
        context, builder, kind if owner.writable else with_access(kind, False), table, place
    )


@unbox(Pointer)
def _from_python(kind: Pointer, value: Any, unboxing: Any) -> Any:
    python = unboxing.pyapi
    address = python.object_getattr_string(value, "_address")
    table = unboxing.builder.bitcast(python.long_as_voidptr(address), WORD.as_pointer())
    python.decref(address)
    return NativeValue(table, is_error=python.c_api_error())


def python_object(builder: Any, python: Any, table: Any) -> Any:
    """A new reference to the object of a `Pointer`."""
    value = word_at(builder, table, 0, python.pyobj)
    python.incref(value)
    return value


box(Pointer)(lambda kind, table, boxing: python_object(boxing.builder, boxing.pyapi, table))
