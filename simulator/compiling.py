"""Decorators that let one piece of source serve compiled and interpreted callers alike."""

import functools
import uuid
from collections.abc import Callable
from types import FunctionType
from typing import Any, TypeVar

import numba
from numba.core import types
from numba.extending import overload, overload_method

from simulator.caching import KernelCache, is_built_in

Function = TypeVar("Function", bound=Callable[..., Any])
Class = TypeVar("Class", bound=type)

# Division by zero gives inf or NaN, which the loop reports, and costs no branch.
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "no_cfunc_wrapper": True}
_METHODS: dict[type, dict[str, Any]] = {}
_ARITY: dict[str, int] = {}


def kernel(function: Function) -> Function:
    """Compile a function, for callers in Python and in compiled code."""
    return _dispatcher(function)


def summing_kernel(function: Function) -> Function:
    """A kernel whose sums the compiler may reorder to use vector instructions."""
    return _dispatcher(function, fastmath={"reassoc", "contract"})


def shared(function: Function) -> Function:
    """A function that compiled callers compile and that Python callers run as Python."""
    overload(function, strict=False, jit_options=_OPTIONS)(lambda *arguments: function)
    return function


def compiled(cls: Class) -> Class:
    """Compile the methods of a `NamedTuple`, so that the step loop calls them at full speed."""
    methods = {
        name: member
        for name, member in vars(cls).items()
        if isinstance(member, FunctionType) and not name.startswith("_")
    }
    if not is_built_in(cls):
        # numba tells tuples apart by name, so a class defined twice would run its first code.
        cls.__name__ = f"{cls.__name__}_{uuid.uuid4().hex[:8]}"
    _METHODS[cls] = methods
    for name, method in methods.items():
        setattr(cls, name, kernel(method))
        _forward(name, method)
    return cls


def is_compiled(part: object) -> bool:
    return type(part) in _METHODS


def _dispatcher(function: Function, **options: Any) -> Function:
    dispatcher: Any = numba.njit(**_OPTIONS, **options)(function)
    if is_built_in(function):
        dispatcher._cache = KernelCache(function)
    return dispatcher


def _forward(name: str, method: FunctionType) -> None:
    """Let compiled code call the method `name` of whichever compiled class it is handed."""
    arity = method.__code__.co_argcount
    if name in _ARITY:
        # numba knows one signature for each method name.
        if arity != _ARITY[name]:
            raise TypeError(f"a compiled method `{name}` takes {_ARITY[name]} arguments with self")
        return
    _ARITY[name] = arity

    @functools.wraps(method)
    def find_method(self: types.BaseNamedTuple, *arguments: types.Type) -> Any:
        return _METHODS.get(self.instance_class, {}).get(name)

    overload_method(types.BaseNamedTuple, name, strict=False, jit_options=_OPTIONS)(find_method)
