"""Stores a plain object's attributes in a struct (a "record") that compiled code reads and writes.

`Handle.lend` copies the attributes into the record, and `Handle.take_back` copies them back.
"""

import functools
import hashlib
from collections.abc import Iterator
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np
from numba.core import cgutils, errors, types
from numba.extending import register_model

from regretlab.simulator.jit.compiling import Kernel
from regretlab.simulator.jit.objects.boxing import PythonCall, same
from regretlab.simulator.jit.objects.kinds import (
    OBJECT,
    Path,
    is_array,
    is_list,
    parts_of,
    stored,
    widest,
)
from regretlab.simulator.jit.objects.operations import Operation
from regretlab.simulator.jit.pinning import WORD, Pointer, bytes_of, pointer_model
from regretlab.simulator.jit.primitives import primitive

# The classes of objects, under names that change with their code. A type holds only the name.
CLASSES: dict[str, type] = {}
# Assignments whose value did not fit the attribute's type. `settling` widens it and tries again.
MISFITS: list[tuple[Path, Any]] = []


class Layout(NamedTuple):
    """The types of an object's attributes, and of nested objects' attributes, by attribute path."""

    code: str  # the digest of their classes
    classes: dict[Path, str]
    kinds: dict[Path, Any]
    refused: dict[Path, str]  # why each of these cannot be used

    @property
    def slots(self) -> Any:
        """A slot is None while its attribute does not exist, and then a tuple of its value."""
        return types.Tuple([types.Optional(types.Tuple([kind])) for kind in self.kinds.values()])


class Record(Pointer):
    """The numba type of the object at `path` in a layout. An empty path means the outermost."""

    def __init__(self, layout: Layout, path: Path = ()) -> None:
        self.layout, self.path = layout, path
        digest = hashlib.sha256(repr((layout, path)).encode()).hexdigest()[:16]
        super().__init__(f"{layout.classes[path].partition(' ')[0]}_{digest}")

    @property
    def instance_class(self) -> type:
        return CLASSES[self.layout.classes[self.path]]

    def member(self, name: str) -> Any:
        """The class attribute of that name, such as a method or a property, or None."""
        classes = self.instance_class.__mro__
        return next((vars(cls)[name] for cls in classes if name in vars(cls)), None)

    def reading(self, name: str) -> Operation | None:
        if (path := self._path_to(name)) in self.layout.classes:
            return Operation(Record(self.layout, path), [self], lambda *given: given[2][0])
        if (kind := self.layout.kinds.get(path)) is None:
            return None

        def emit(context: Any, builder: Any, values: Any) -> Any:
            slot = self._slot(context, builder, values[0], path)
            with builder.if_then(cgutils.is_false(builder, slot.valid), likely=False):
                context.call_conv.return_user_exc(
                    builder, AttributeError, (f"`{name}` is not set",)
                )
            return _owned(context, builder, kind, builder.extract_value(slot.data, 0))

        return Operation(kind, [self], emit)

    def assigning(self, name: str, given: Any) -> Operation:
        path, given = self._path_to(name), types.unliteral(given)
        if path in self.layout.classes or self.member("__setattr__") is not object.__setattr__:
            raise errors.TypingError(f"`{name}` cannot be assigned in compiled code")
        if self.path and any(map(is_list, parts_of(given))):  # an adapter's is a finished memo
            raise errors.TypingError(f"`{name}` would get only a copy of this local list")
        kind = self.layout.kinds.get(path)
        is_memo = given == OBJECT and not self.path  # it comes back as it was put away
        if not is_memo and widest(kind, stored(given)) != kind:
            MISFITS.append((path, stored(given)))

        def emit(context: Any, builder: Any, values: Any) -> Any:
            slot = self._slot(context, builder, values[0], path)
            old, new = slot._getvalue(), _converted(context, builder, values[1], given, kind)
            slot.valid = cgutils.true_bit
            slot.data = context.make_tuple(builder, types.Tuple([kind]), [new])
            context.nrt.decref(builder, types.Optional(types.Tuple([kind])), old)
            return context.get_dummy_value()

        return Operation(types.none, [self, given], emit)

    def slots_at(self, context: Any, builder: Any, memory: Any) -> Any:
        """A pointer to the slots, which follow the `Handle`'s address in the record's memory."""
        kind = context.get_value_type(self.layout.slots)
        return builder.bitcast(builder.gep(memory, [WORD(1)]), kind.as_pointer())

    def _slot(self, context: Any, builder: Any, memory: Any, path: Path) -> Any:
        at = list(self.layout.kinds).index(path)
        slot = cgutils.gep_inbounds(builder, self.slots_at(context, builder, memory), 0, at)
        return context.make_helper(builder, self.layout.slots[at], ref=slot)

    def _path_to(self, name: str) -> Path:
        if reason := self.layout.refused.get(path := (*self.path, name)):
            raise errors.TypingError(f"in `{name}`, {reason}")
        return path


def _converted(context: Any, builder: Any, value: Any, given: Any, wanted: Any) -> Any:
    """Convert a value for storing. Read-only arrays are copied, since the loop reuses them."""
    parts = parts_of(given) + parts_of(wanted)
    if OBJECT in parts or not all(part.mutable for part in parts if is_array(part)):
        return PythonCall(context, builder, keeps_arguments=True).emit(
            same, [given], [value], wanted
        )
    return _owned(context, builder, wanted, context.cast(builder, value, given, wanted))


def _owned(context: Any, builder: Any, kind: Any, value: Any) -> Any:
    context.nrt.incref(builder, kind, value)
    return value


class Handle:
    """Owns an object's record. Compiled methods work on it between `lend` and `take_back`."""

    def __init__(self, owner: Any, layout: Layout) -> None:
        self.owner, self._numba_type_ = owner, Record(layout)
        self.kind = self._numba_type_.name  # for `Kernel.call_as`
        self._classes = [type(functools.reduce(getattr, path, owner)) for path in layout.classes]
        self._memory = np.zeros(2 + bytes_of(layout.slots) // 8, np.int64)
        self._memory[0], self._address = id(self), self._memory.ctypes.data

    def __reduce__(self) -> Any:
        return Handle, (self.owner, self._numba_type_.layout)

    def inner(self, name: str) -> Any:
        """A value that compiled code takes as the nested object in the attribute `name`."""
        kind = Record(self._numba_type_.layout, (name,))
        return SimpleNamespace(_numba_type_=kind, _address=self._address)

    def lend(self) -> None:
        _exchange.call_as(self.kind, self, True)

    def take_back(self) -> None:
        _exchange.call_as(self.kind, self, False)

    def _attributes(self) -> Iterator[tuple[Any, str]]:
        layout = self._numba_type_.layout
        objects = {path: functools.reduce(getattr, path, self.owner) for path in layout.classes}
        if list(map(type, objects.values())) != self._classes:
            raise TypeError("an attribute holds an object of another class than was compiled for")
        return ((objects[path[:-1]], path[-1]) for path in layout.kinds)

    def _read(self) -> tuple[Any, ...]:
        return tuple((getattr(*one),) if hasattr(*one) else None for one in self._attributes())

    def _write(self, slots: tuple[Any, ...]) -> None:
        """Write the changed slots back to the objects. An unchanged NumPy number so stays one."""
        for (owner, name), slot in zip(self._attributes(), slots):
            for new in slot or ():
                old = getattr(owner, name, self)
                old = old.item() if isinstance(old, np.generic) else old
                if not (old is new or (type(old) in (int, float) and repr(old) == repr(new))):
                    object.__setattr__(owner, name, new)


def _emit_exchange(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    (record, _), (memory, lends) = signature.args, values
    context = context.subtarget(enable_nrt=True)
    kind, slots = record.layout.slots, record.slots_at(context, builder, memory)
    with builder.if_else(lends) as (lending, taking_back):
        with lending:
            read = PythonCall(context, builder).emit(Handle._read, [record], [memory], kind)
            builder.store(read, slots)
        with taking_back:
            written = [memory, builder.load(slots)]
            PythonCall(context, builder).emit(Handle._write, [record, kind], written, types.none)
            context.nrt.decref(builder, kind, written[1])
    return context.get_dummy_value()


@primitive(lambda *arguments: types.none, _emit_exchange)
def _fill_or_empty(handle: Handle, lends: bool) -> None:
    """Copy the attributes into the slots if `lends`, or else back. Does nothing in Python."""


@Kernel
def _exchange(handle: Handle, lends: bool) -> None:
    _fill_or_empty(handle, lends)


register_model(Record)(pointer_model)
