"""The numba types ("kinds") that `--compile` gives to attributes, and how two of them are merged.

They are plain data, and so can be cached on disk.
"""

import collections
from types import BuiltinMethodType
from typing import Any

import numba
import numpy as np
from numba.core import errors, types
from numba.extending import lower_cast, make_attribute_wrapper, models, register_model

Path = tuple[str, ...]  # attribute names from the outermost object: ("a", "b") is `obj.a.b`

# numba computes with narrower numbers otherwise than NumPy does, so only these are compiled.
NUMBERS = {
    types.boolean: (bool, np.bool_),
    types.int64: (int, np.int64),
    types.float64: (float, np.float64),
}
_OBJECTS = (str, list, tuple, set, frozenset, dict, collections.deque)
_LONGEST_TUPLE = 16


class Object(types.Type):
    """A Python object that compiled code only refers to, such as a list that it appends to."""


class IntOrFloat(types.Type):
    """A number that is an int on some paths and a float on others, such as `max(0, loss)`."""

    def unify(self, context: Any, other: Any) -> Any:
        return self if types.unliteral(other) in (types.int64, types.float64) else None


class Known(types.Dummy):
    """A global that numba has no type for, such as a helper function."""

    def __init__(self, value: Any) -> None:
        self.value = value
        super().__init__(f"`{getattr(value, '__name__', type(value).__name__)}`")

    @property
    def key(self) -> Any:
        is_method = isinstance(self.value, BuiltinMethodType)  # `np.add.at` is new each time
        return self.value if is_method else id(self.value)


OBJECT, INT_OR_FLOAT = Object("object"), IntOrFloat("int or float")
PARTS = {"is_int": types.boolean, "as_int": types.int64, "as_float": types.float64}
_REFERENCE = [("object", types.voidptr), ("meminfo", types.MemInfoPointer(types.voidptr))]

register_model(Known)(models.OpaqueModel)
register_model(Object)(lambda manager, kind: models.StructModel(manager, kind, _REFERENCE))
register_model(IntOrFloat)(lambda manager, kind: models.StructModel(manager, kind, PARTS.items()))
for _part in PARTS:
    make_attribute_wrapper(IntOrFloat, _part, _part)


@lower_cast(types.Number, IntOrFloat)
def _tagged(context: Any, builder: Any, source: Any, target: Any, value: Any) -> Any:
    number = context.make_helper(builder, target)
    number.is_int = context.get_constant(types.boolean, is_int(source))
    number.as_float = context.cast(builder, value, source, types.float64)
    if is_int(source):
        number.as_int = context.cast(builder, value, source, types.int64)
    return number._getvalue()


def kind_of(value: Any) -> Any:
    """The numba type of a Python value. Raises `TypingError` if it cannot be compiled."""
    if type(value) in (np.ndarray, np.memmap) and value.ndim and value.dtype.kind in "biuf":
        return checked_width(numba.typeof(np.asarray(value)))
    if value is None or type(value) is np.random.Generator:
        return numba.typeof(value)
    if type(value) is tuple and len(value) <= _LONGEST_TUPLE:
        return types.BaseTuple.from_types(list(map(kind_of, value)))
    if type(value) in _OBJECTS:
        return OBJECT
    for kind, classes in NUMBERS.items():
        if type(value) in classes:
            return kind
    raise errors.TypingError(f"the type {type(value).__name__} is not compiled")


def checked_width(kind: Any) -> Any:
    number = types.unliteral(kind.dtype if isinstance(kind, types.Array | types.List) else kind)
    if isinstance(number, types.Number) and number not in NUMBERS:
        raise errors.TypingError(f"{number} is not compiled, only float64, int64 and bool are")
    if isinstance(number, types.List):
        raise errors.TypingError("a list of lists is not compiled")
    return kind


def stored(kind: Any) -> Any:
    """The type that a compiled value has in an attribute."""
    match kind := types.unliteral(kind):
        case types.Optional():
            return types.Optional(stored(kind.type))
        case types.BaseAnonymousTuple():
            return types.BaseTuple.from_types(list(map(stored, kind)))
    if not (is_number(kind) or is_array(kind) or is_list(kind) or kind in (types.none, OBJECT)):
        raise errors.TypingError("compiled code stores only numbers, arrays and tuples of them")
    return kind


def widest(old: Any, new: Any) -> Any:
    """A type that holds the values of both, unchanged. None stands for no value yet."""
    if old is None or old == new:
        return new
    match old, new:
        case (types.Optional() | types.NoneType(), _) | (_, types.Optional() | types.NoneType()):
            inner = [unwrapped(one) for one in (old, new) if one != types.none]
            return types.Optional(widest(inner[0], inner[-1]))
        case types.Array(), types.Array() if (old.ndim, old.dtype) == (new.ndim, new.dtype):
            layout = old.layout if old.layout == new.layout else "A"
            return old.copy(layout=layout, readonly=not (old.mutable and new.mutable))
        case types.BaseTuple(), types.BaseTuple() if len(old) == len(new):
            return types.BaseTuple.from_types(list(map(widest, old, new)))
    if either := either_number(old, new):
        return either
    raise errors.TypingError("an attribute holds different kinds of value")


def either_number(one: Any, other: Any) -> Any:
    if {one, other} <= {types.int64, types.float64, INT_OR_FLOAT} and one != other:
        return INT_OR_FLOAT
    return one if one == other else None


def parts_of(kind: Any) -> list[Any]:
    """The type, and those of all that a value of it holds."""
    kind = unwrapped(kind)
    inner = [kind.dtype] if isinstance(kind, types.List) else []
    members = kind if isinstance(kind, types.BaseTuple) and not is_features(kind) else inner
    return [kind, *(part for member in members for part in parts_of(member))]


def unwrapped(kind: Any) -> Any:
    return kind.type if isinstance(kind, types.Optional) else kind


def is_array(kind: Any, ndim: int | None = None, of: Any = None) -> bool:
    return isinstance(kind, types.Array) and ndim in (None, kind.ndim) and of in (None, kind.dtype)


def is_number(kind: Any) -> bool:
    return isinstance(kind, types.Integer | types.Float | types.Boolean | IntOrFloat)


def is_int(kind: Any) -> bool:
    return isinstance(kind, types.Integer)


def is_list(kind: Any) -> bool:
    return isinstance(kind, types.List)


def is_features(kind: Any) -> bool:
    """Whether this is the type of features that are computed on demand, not stored as a matrix."""
    return isinstance(kind, types.BaseNamedTuple) and hasattr(kind.instance_class, "project")
