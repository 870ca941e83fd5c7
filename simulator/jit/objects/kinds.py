"""The numba types of what an object holds. They are plain data, and so can be cached on disk."""

import collections
import copy
import numbers
from collections.abc import Iterable, Mapping
from types import CellType, FunctionType
from typing import Any

import numba
import numpy as np
from numba.core import errors, types
from numba.extending import lower_cast, models, register_model

Path = tuple[str, ...]  # of attributes, from the outermost object
Place = tuple[Any, ...]  # a path, and then the names of items that lead into its container

_COLLECTIONS = (list, tuple, set, frozenset, collections.deque, dict)
_FEW = 16  # entries, up to which a tuple's or a dict's may each have a type of their own


class Container(types.Type):
    """A list, set, deque or dict that stays a Python object, and so behaves exactly as one.

    `items` has the type for each key that is a known string, and under "" that of all others.
    """

    def __init__(
        self, cls: type, keys: Any = None, items: Any = (), place: Place | None = None
    ) -> None:
        self.cls, self.keys, self.items, self.place = cls, keys, dict(items), place
        super().__init__(f"{cls.__name__}[{keys}, {sorted(self.items.items())}, {place}]")

    def unify(self, context: Any, other: Any) -> Any:
        return widest(self, other) if isinstance(other, Container) else None


@register_model(Container)
class _Reference(models.StructModel):
    def __init__(self, manager: Any, kind: Container) -> None:
        members = [("object", types.voidptr), ("meminfo", types.MemInfoPointer(types.voidptr))]
        super().__init__(manager, kind, members)


lower_cast(Container, Container)(lambda context, builder, source, target, value: value)


class Known(types.Dummy):
    """A global that numba has no type for, such as a helper function."""

    def __init__(self, value: Any) -> None:
        self.value = value
        super().__init__(f"`{getattr(value, '__name__', type(value).__name__)}`")

    @property
    def key(self) -> int:
        return id(self.value)


register_model(Known)(models.OpaqueModel)


def kind_of(value: Any, examples: Mapping[int, Container] = {}) -> Any:
    """The type of a Python value. That of one of the `examples` is looked up by its `id`."""
    match value:
        case _ if id(value) in examples:
            return examples[id(value)]
        case np.ndarray(ndim=0):
            return kind_of(value[()])
        case np.ndarray() if type(value) in (np.ndarray, np.memmap) and value.dtype.kind in "biuf":
            return numba.typeof(np.asarray(value))
        case None | bool() | np.bool_() | np.random.Generator():
            return numba.typeof(value)
        case str():
            return types.unicode_type
        case numbers.Real():
            return types.int64 if isinstance(value, numbers.Integral) else types.float64
        case tuple() if hasattr(value, "__dict__"):  # it holds more than its members
            return Container(object)
        case tuple() if len(value) <= _FEW:
            members = [kind_of(member, examples) for member in value]
            return types.BaseTuple.from_types(members, type(value))
        case dict() if type(value).__module__ in ("builtins", "collections"):
            return _kind_of_dict(value)
        case _ if type(value) in _COLLECTIONS:
            return Container(type(value), None, _by_name(("", item) for item in value))
    raise errors.TypingError(f"a {type(value).__name__} cannot be used in compiled code")


def _kind_of_dict(value: dict[Any, Any]) -> Container:
    is_named = len(value) <= _FEW
    names = [key if is_named and isinstance(key, str) else "" for key in value]
    entries = list(zip(names, value.values()))
    if factory := getattr(value, "default_factory", None):
        entries.append(("", _with_own_variables(factory)()))
    keys = _by_name(("", key) for key, name in zip(value, names) if not name)
    return Container(type(value), keys.get(""), _by_name(entries))


def _by_name(entries: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    kinds: dict[str, Any] = {}
    for name, value in entries:
        kinds[name] = widest(kinds.get(name), kind_of(value))
    return kinds


def _with_own_variables(factory: Any) -> Any:
    """A copy to try out, since the factory of a `defaultdict` may draw from the run's generator."""
    if not (isinstance(factory, FunctionType) and factory.__closure__):
        return copy.deepcopy(factory)
    cells = tuple(CellType(copy.deepcopy(cell.cell_contents)) for cell in factory.__closure__)
    return FunctionType(factory.__code__, factory.__globals__, None, factory.__defaults__, cells)


def stored(kind: Any) -> Any:
    """The type that a compiled value has once it is stored. A read-only array is then copied."""
    match kind := types.unliteral(kind):
        case types.Integer() | types.Float():
            return types.int64 if isinstance(kind, types.Integer) else types.float64
        case types.Array() if not kind.mutable:
            return kind.copy(readonly=False, layout="C")
        case types.Optional():
            return types.Optional(stored(kind.type))
        case types.BaseTuple():
            return _tuple_like(kind, map(stored, kind))
        case types.List() | types.Set():
            cls = set if isinstance(kind, types.Set) else list
            return Container(cls, None, {"": stored(kind.dtype)})
        case types.DictType():
            return Container(dict, stored(kind.key_type), {"": stored(kind.value_type)})
        case types.Dummy() | types.Callable() | types.IteratorType() if kind != types.none:
            raise errors.TypingError(f"{kind} cannot be stored")
    return kind


def widest(old: Any, new: Any) -> Any:
    """A type that holds the values of both. None stands for no value yet."""
    if old is None or new is None or old == new:
        return new if old is None else old
    match old, new:
        case (types.Optional() | types.NoneType(), _) | (_, types.Optional() | types.NoneType()):
            inner = (None if one == types.none else unwrapped(one) for one in (old, new))
            return types.Optional(widest(*inner))
        case types.Number() | types.Boolean(), types.Number() | types.Boolean():
            has_float = isinstance(old, types.Float) or isinstance(new, types.Float)
            return types.float64 if has_float else types.int64
        case types.Array(), types.Array() if old.ndim == new.ndim:
            layout = old.layout if old.layout == new.layout else "A"
            return types.Array(widest(old.dtype, new.dtype), old.ndim, layout)
        case types.BaseTuple(), types.BaseTuple() if len(old) == len(new):
            return _tuple_like(old, map(widest, old, new))
        case types.List(), types.List():
            return types.List(widest(old.dtype, new.dtype))
        case Container(), Container():
            items = {n: widest(old.items.get(n), new.items.get(n)) for n in old.items | new.items}
            return Container(old.cls, widest(old.keys, new.keys), items, old.place or new.place)
    raise errors.TypingError(
        f"{_in_words(new)} takes the place of {_in_words(old)}; keep one kind of value there"
    )


def at_place(kind: Any, place: Place) -> Any:
    """The type with its containers told where they are, so that they can ask to be widened."""
    if isinstance(kind, types.Optional):
        return types.Optional(at_place(kind.type, place))
    if not isinstance(kind, Container):
        return kind
    items = {name: at_place(item, (*place, name)) for name, item in kind.items.items()}
    return Container(kind.cls, kind.keys, items, place)


def with_numbers(kind: Any) -> Any:
    """Takes what is always None or empty for numbers, so that code which reads it has a type."""
    if isinstance(kind, Container):
        keys = kind.keys or (types.int64 if issubclass(kind.cls, dict) else None)
        items = {name: with_numbers(item) for name, item in kind.items.items()}
        return Container(kind.cls, keys, items or {"": types.float64}, kind.place)
    return types.Optional(types.float64) if kind == types.none else kind


def unwrapped(kind: Any) -> Any:
    return kind.type if isinstance(kind, types.Optional) else kind


def is_array(kind: Any, ndim: int | None = None, of: Any = types.Type) -> bool:
    return (
        isinstance(kind, types.Array) and ndim in (None, kind.ndim) and isinstance(kind.dtype, of)
    )


def is_number(kind: Any) -> bool:
    return isinstance(kind, types.Integer | types.Float | types.Boolean)


def is_features(kind: Any) -> bool:
    """Whether these are a request's features that are no matrix."""
    return isinstance(kind, types.BaseNamedTuple) and hasattr(kind.instance_class, "project")


def _tuple_like(kind: Any, members: Iterable[Any]) -> Any:
    return types.BaseTuple.from_types(list(members), getattr(kind, "instance_class", None))


def _in_words(kind: Any) -> str:
    match kind:
        case types.Array():
            return f"a {kind.ndim}-dimensional array"
        case types.BaseTuple():
            return f"a tuple of {len(kind)}"
        case Container():
            return f"a {kind.cls.__name__}"
    return "a number" if is_number(kind) else str(kind)
