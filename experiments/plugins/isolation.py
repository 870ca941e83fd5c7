"""Keeps a plug-in (a user's class) from carrying global state from one run into the next.

For the length of a run, all that its code can reach outside its own object is replaced by a copy:
class attributes, module variables, the variables of closures, and default arguments.
"""

import collections
import contextlib
import copy
import dis
import itertools
import sys
import threading
import types
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from regretlab.experiments.plugins.fingerprint import is_installed_or_ours, members_of, nested_codes

_UNSET = object()
_Variable = tuple[Any, str]  # a namespace or an object, and a name in it
# The threads of a Dask worker share their classes, and so must take turns with one that has state.
_TURNS = threading.RLock()


class SharedState:
    """The class attributes, globals, closure variables and defaults that a plug-in's code uses."""

    def __init__(self, definitions: Sequence[Any]) -> None:
        self._classes = [one for one in definitions if isinstance(one, type)]
        self._functions = functions = [
            one for one in definitions if isinstance(one, types.FunctionType)
        ]
        variables: list[_Variable] = [
            (cls, name) for cls in self._classes for name in members_of(cls)
        ]
        variables += [variable for function in functions for variable in _variables_of(function)]
        logs = _only_appended_to(functions)
        self._variables = [
            (owner, name) for owner, name in variables if id(_get(owner, name)) not in logs
        ]
        self._left: list[tuple[_Variable, Any]] | None = None

    @property
    def values(self) -> dict[int, Any]:
        """The values that are data rather than code, by their variable's index."""
        numbered = enumerate(_get(*variable) for variable in self._variables)
        return {number: value for number, value in numbered if _is_data(value)}

    @values.setter
    def values(self, values: dict[int, Any]) -> None:
        for number, value in values.items():
            _set(*self._variables[number], value)

    @contextlib.contextmanager
    def isolated(self) -> Iterator[None]:
        """Replace the values by deep copies inside this block, and restore them on exit.

        A later block goes on with the copies as the one before left them.
        """
        with contextlib.ExitStack() as held:
            if self._variables:
                held.enter_context(_TURNS)
            originals = [_get(*variable) for variable in self._variables]
            attributes = [members_of(cls).keys() for cls in self._classes]
            try:
                if self._left is None:
                    self._start_afresh(originals)
                for variable, value in self._left or ():
                    _set(*variable, value)
                yield
            finally:
                self._left = [(variable, _get(*variable)) for variable in self._variables]
                for variable, value in zip(self._variables, originals):
                    _set(*variable, value)
                for cls, before in zip(self._classes, attributes):
                    for name in members_of(cls).keys() - before:
                        self._left.append(((cls, name), _get(cls, name)))
                        delattr(cls, name)

    def _start_afresh(self, originals: list[Any]) -> None:
        self.values = copy.deepcopy(self.values, {id(m): m for m in sys.modules.values()})
        for cached in originals:
            if hasattr(cached, "cache_clear") and cached.__wrapped__ in self._functions:
                cached.cache_clear()

    def hand_to(self, instance: Any) -> None:
        """Copy class attributes onto the instance, so that they outlast `isolated`."""
        for owner, name in self._variables:
            is_own = isinstance(owner, type) and isinstance(instance, owner)
            if (
                is_own
                and hasattr(instance, "__dict__")
                and _is_data(value := getattr(instance, name))
            ):
                vars(instance).setdefault(name, value)


def _variables_of(function: types.FunctionType) -> Iterator[_Variable]:
    codes = nested_codes(function.__code__)
    steps = (step for code in codes for step in dis.get_instructions(code))
    names = sorted({step.argval for step in steps if step.opname.endswith("_GLOBAL")})
    yield from ((function.__globals__, name) for name in names)
    used = (function.__globals__.get(name) for name in names)
    modules = [vars(one) for one in used if isinstance(one, types.ModuleType) and _is_beside(one)]
    yield from itertools.product(
        modules, sorted({name for code in codes for name in code.co_names})
    )
    yield from ((cell, "cell_contents") for cell in function.__closure__ or ())
    yield from ((function, name) for name in ("__defaults__", "__kwdefaults__"))


def _is_beside(module: types.ModuleType) -> bool:
    file = getattr(module, "__file__", None)
    return bool(file) and not is_installed_or_ours(Path(str(file)))


def _only_appended_to(functions: Sequence[types.FunctionType]) -> set[int]:
    """The ids of lists that the code only appends to. Such logs cannot change a result."""
    uses = collections.defaultdict[str, set[str]](set)
    for code in (code for function in functions for code in nested_codes(function.__code__)):
        for load, following in itertools.pairwise(dis.get_instructions(code)):
            if load.opname in ("LOAD_GLOBAL", "LOAD_DEREF", "LOAD_ATTR", "STORE_GLOBAL"):
                uses[load.argval].add(str(following.argval))
    is_log = collections.defaultdict[int, bool](lambda: True)
    for function in functions:
        cells = zip(function.__code__.co_freevars, function.__closure__ or ())
        named = function.__globals__ | {name: cell.cell_contents for name, cell in cells}
        for name in uses.keys() & named.keys():
            if isinstance(named[name], list):
                is_log[id(named[name])] &= uses[name] <= {"append", "extend"}
    return {key for key, is_so in is_log.items() if is_so}


def _is_data(value: Any) -> bool:
    is_code = isinstance(value, type | types.ModuleType | types.FunctionType | types.MethodType)
    is_fixed = isinstance(value, np.ndarray) and not value.flags.writeable
    return not (value is _UNSET or is_code or is_fixed or hasattr(type(value), "__get__"))


def _get(owner: Any, name: str) -> Any:
    namespace = vars(owner) if isinstance(owner, type) else owner
    return namespace.get(name, _UNSET) if hasattr(namespace, "get") else getattr(owner, name)


def _set(owner: Any, name: str, value: Any) -> None:
    if _get(owner, name) is value:
        return
    if not isinstance(owner, dict):
        setattr(owner, name, value)
    elif value is _UNSET:
        del owner[name]
    else:
        owner[name] = value
