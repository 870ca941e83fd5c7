"""Leaves to Python what numba lacks: much of NumPy and SciPy, and all work on a `Container`.

The type of a result is found by trying the call on small examples, and is checked at every call.
"""

import collections
import functools
import itertools
import warnings
from collections.abc import ItemsView, Iterator, KeysView, Sequence, ValuesView
from typing import Any

import numpy as np
from numba.core import errors, types
from numba.np.numpy_support import as_dtype

from regretlab.simulator.jit.failures import WRITES
from regretlab.simulator.jit.objects.boxing import PythonCall, constant_of, is_constant
from regretlab.simulator.jit.objects.kinds import (
    Container,
    is_array,
    is_number,
    kind_of,
    stored,
    unwrapped,
    widest,
)
from regretlab.simulator.jit.objects.operations import Operation, make_room
from regretlab.simulator.jit.read_only import with_access

# A trial must do no harm, so only these are called.
_PACKAGES = ("numpy", "scipy", "math", "statistics", "collections", "heapq", "bisect", "operator")
_BUILT_INS: tuple[Any, ...] = (abs, all, any, bool, dict, enumerate, len, list, max, min, reversed)
_BUILT_INS += (round, set, sorted, sum, zip)
# Makers of containers, which numba leaves alone.
NEW: dict[type, Any] = {cls: functools.partial(cls) for cls in (list, set, dict)}


def may_call(key: Any) -> bool:
    is_tuple = isinstance(key, type) and issubclass(key, tuple)
    return key in (*_BUILT_INS, *NEW.values()) or _package_of(key) in _PACKAGES or is_tuple


def python_call(key: Any, arguments: Sequence[Any], keywords: dict[str, Any]) -> Operation:
    """`key` is a function, or the name of a method of the first argument."""
    kinds, name = (*arguments, *keywords.values()), getattr(key, "__name__", key)
    is_plain = not (isinstance(key, str) or keywords)
    function = key if is_plain else functools.partial(_call, key, tuple(keywords))
    is_on_container = bool(kinds) and isinstance(unwrapped(kinds[0]), Container)
    is_kept = is_on_container or isinstance(key, type) or key in NEW.values()
    result = _result_of(function, kinds, is_kept and _package_of(key) != "numpy", name)
    changed = kinds[1:2] if key == "shuffle" else kinds[:1] * (result == types.none)
    if any(isinstance(kind, types.List | types.Set | types.DictType) for kind in changed):
        raise errors.TypingError(f"`{name}` cannot change a local list; use an array")

    def emit(context: Any, builder: Any, values: Any) -> Any:
        return PythonCall(context, builder, is_kept).emit(function, kinds, values, result)

    return Operation(result, kinds, emit)


def _package_of(function: Any) -> str:
    if isinstance(getattr(function, "__self__", function), np.ufunc):
        return "numpy"
    return str(getattr(function, "__module__", "")).lstrip("_").partition(".")[0]


def _call(key: Any, keywords: tuple[str, ...], *values: Any) -> Any:
    if isinstance(key, str):
        key, values = getattr(values[0], key), values[1:]
    split = len(values) - len(keywords)
    return key(*values[:split], **dict(zip(keywords, values[split:])))


def _result_of(function: Any, kinds: Sequence[Any], is_kept: bool, name: str) -> Any:
    """What a container gives depends on what it holds, so all examples of one are tried."""
    result, problems = None, []
    for integer, size in itertools.product((2, 1, 0), (2, 4, 0)):
        examples = _Examples(integer, size, is_kept)
        values = list(map(examples.of, kinds))
        try:
            with warnings.catch_warnings(action="ignore"):
                found = examples.kind_of_result(function(*values))
        except Exception as error:
            problems.append(error)
            continue
        result = widest(result, found)
        for kind, value in zip(map(unwrapped, kinds), values):
            if isinstance(kind, Container) and value is not None:
                make_room(kind, kind_of(value))
        if not is_kept:
            break
    if result is not None:
        return result
    if "read-only" in str(problems[0]):
        raise errors.TypingError(WRITES)
    if isinstance(problems[0], KeyError | IndexError) and is_kept:
        raise errors.TypingError("this is read, and nothing of the kind is ever put there")
    raise errors.TypingError(f"`{name}` fails on such values: {problems[0]}")


class _Examples:
    """Values for one trial. Every whole number is `integer`, and every length is `size`."""

    def __init__(self, integer: int, size: int, is_kept: bool) -> None:
        self._integer, self._size, self._is_kept = integer, size, is_kept
        self._containers: dict[int, Container] = {}
        self._alive: list[Any] = []  # so that no `id` is used again

    def of(self, kind: Any) -> Any:
        if is_constant(kind):
            return constant_of(kind)
        match kind:
            case types.IntegerLiteral() | types.BooleanLiteral():  # a small one may be an axis
                return kind.literal_value if kind.literal_value <= 2 else self._integer
            case _ if is_number(kind):
                return (
                    as_dtype(kind)
                    .type(0.5 if isinstance(kind, types.Float) else self._integer)
                    .item()
                )
            case types.Array():
                return self._array(stored(kind) if self._is_kept else kind)
            case types.BaseTuple():
                return getattr(getattr(kind, "instance_class", 0), "_make", tuple)(
                    map(self.of, kind)
                )
            case types.List() | types.Set() | types.DictType():
                return self._filled(stored(kind))
            case Container():
                self._alive.append(self._filled(kind))
                self._containers[id(self._alive[-1])] = kind
                return self._alive[-1]
            case types.Optional():
                return self.of(kind.type) if self._integer else None
            case types.NoneType():
                return None
            case types.UnicodeType():
                return ""
            case types.SliceType():
                return slice(None)
            case types.NumPyRandomGeneratorType():
                return np.random.default_rng(0)
            case types.RangeType():
                return range(self._size)
        raise errors.TypingError(f"{kind} cannot be used here")

    def kind_of_result(self, value: Any) -> Any:
        """A new list becomes a compiled one, and so does whatever can only be looped over."""
        if id(value) in self._containers:
            return self._containers[id(value)]
        if isinstance(value, list | Iterator | KeysView | ValuesView | ItemsView):
            if items := [kind_of(item, self._containers) for item in value]:
                return types.List(functools.reduce(widest, items))
            if self._containers:
                raise IndexError("there is no item to tell the type")
        kind = kind_of(value, self._containers)
        if is_array(kind):  # a view may be laid out otherwise when the array is longer
            layout = "C" if value.flags.owndata and kind.layout == "C" else "A"
            return kind.copy(layout=layout, readonly=False)
        if isinstance(value, collections.defaultdict | collections.Counter):
            # A local one cannot be widened, and is most often by item or by position.
            return Container(kind.cls, kind.keys or types.int64, kind.items or {"": types.int64})
        return kind

    def _array(self, kind: Any) -> np.ndarray:
        """Vectors are probabilities or positions, and matrices can be inverted."""
        size = self._size or 2
        array = np.full((size,) * kind.ndim, 1 / size if isinstance(kind.dtype, types.Float) else 1)
        if kind.ndim == 2:
            array += np.eye(size, dtype=int)
        return with_access(array.astype(as_dtype(kind.dtype)), kind.mutable)

    def _filled(self, kind: Container) -> Any:
        items, others = kind.items, kind.items.get("")
        make: Any = kind.cls
        if not issubclass(kind.cls, dict):
            return make(self.of(others) for _ in range(self._size if others else 0))
        filled = make()
        filled |= {name: self.of(item) for name, item in items.items() if name and self._size}
        if kind.keys and others and self._size:
            filled[self.of(kind.keys)] = self.of(others)
        if others and kind.cls is collections.defaultdict:
            filled.default_factory = functools.partial(self.of, others)
        return filled
