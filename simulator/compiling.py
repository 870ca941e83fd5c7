"""Decorators that let one piece of source serve compiled and interpreted callers alike."""

import contextlib
import functools
import uuid
from collections.abc import Callable, Iterator
from types import FunctionType
from typing import Any, TypeVar, cast

import numba
from numba.core import event, types
from numba.core.typing.templates import AbstractTemplate, AttributeTemplate, infer_getattr
from numba.extending import lower_builtin, overload

from simulator.caching import KernelCache, is_built_in

Function = TypeVar("Function", bound=Callable[..., Any])
Class = TypeVar("Class", bound=type)

# Division by zero gives inf or NaN, which the loop reports, and costs no branch.
_EXACT: dict[str, Any] = {"error_model": "numpy", "no_cfunc_wrapper": True, "fastmath": False}
_METHODS: dict[type, dict[str, Any]] = {}


def kernel(function: Function) -> Function:
    """Compile a function, for callers in Python and in compiled code. Arguments go by position."""
    return _compile(function, _EXACT)


def summing_kernel(function: Function) -> Function:
    """A kernel whose sums the compiler may reorder to use vector instructions."""
    return _compile(function, _EXACT | {"fastmath": {"reassoc", "contract"}})


def shared(function: Function) -> Function:
    """A function that compiled callers compile and that Python callers run as Python."""
    overload(function, strict=False, jit_options=_EXACT)(lambda *arguments: function)
    return function


def compiled(cls: Class) -> Class:
    """Compile the methods of a `NamedTuple`, so that the step loop calls them at full speed."""
    if not is_built_in(cls):
        # numba tells tuples apart by name, so a class defined twice would run its first code.
        cls.__name__ = f"{cls.__name__}_{uuid.uuid4().hex[:8]}"
    _METHODS[cls] = {}
    for name, member in list(vars(cls).items()):
        if isinstance(member, FunctionType) and not name.startswith("_"):
            method = kernel(member)
            setattr(cls, name, method)
            _METHODS[cls][name] = _method_template(method)
    return cls


def is_compiled(part: object) -> bool:
    return type(part) in _METHODS


@contextlib.contextmanager
def compile_timer() -> Iterator[Callable[[], float]]:
    """Gives a function that tells, afterwards, the seconds spent compiling or loading code."""
    seconds: list[float] = []
    with event.install_timer("numba:compiler_lock", seconds.append):
        yield lambda: sum(seconds)


def _compile(function: Function, options: dict[str, Any]) -> Function:
    # Compiled callers get their own copy, without the costly code that unpacks Python arguments.
    dispatcher: Any = numba.njit(**options)(function)
    if is_built_in(function):
        dispatcher._cache = KernelCache(function)

    @functools.wraps(function)
    def call(*arguments: Any) -> Any:
        return dispatcher(*arguments)

    call.dispatcher = dispatcher  # type: ignore[attr-defined]
    overload(call, strict=False, jit_options=options)(lambda *arguments: function)
    return cast(Function, call)


def _method_template(method: Callable[..., Any]) -> type:
    """Teach numba that `owner.method(...)` is `method(owner, ...)`."""

    class Call(AbstractTemplate):
        key = object()

        def generic(self, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
            function = self.context.resolve_value_type(method)
            signature = function.get_call_type(self.context, (self.this, *arguments), keywords)
            return signature.as_method()

    @lower_builtin(Call.key, types.VarArg(types.Any))
    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        call = context.get_function(context.typing_context.resolve_value_type(method), signature)
        context.add_linking_libs(getattr(call, "libs", ()))
        return call(builder, arguments)

    return Call


@infer_getattr
class _CompiledMethods(AttributeTemplate):
    """Unlike `overload_method`, this hides no field of the same name in other people's tuples."""

    key = types.BaseNamedTuple

    def generic_resolve(self, owner: types.BaseNamedTuple, name: str) -> Any:
        template = _METHODS.get(owner.instance_class, {}).get(name)
        return template and types.BoundFunction(template, owner)
