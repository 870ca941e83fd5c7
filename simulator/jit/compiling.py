"""Decorators that let one piece of source serve compiled and interpreted callers alike."""

import contextlib
import functools
import uuid
from collections.abc import Callable, Iterator
from types import FunctionType, MethodType
from typing import Any, TypeVar, cast

import numba
from numba.core import event, types
from numba.core.typing.templates import AbstractTemplate, AttributeTemplate, infer_getattr
from numba.extending import lower_builtin, overload

from regretlab.simulator.jit.caching import KernelCache, is_built_in
from regretlab.simulator.jit.pipeline import Pipeline

Function = TypeVar("Function", bound=Callable[..., Any])
Class = TypeVar("Class", bound=type)

# Division by zero gives inf or NaN, which the loop reports, and costs no branch.
_EXACT: dict[str, Any] = {"error_model": "numpy", "no_cfunc_wrapper": True, "fastmath": False}
_SUMMING = _EXACT | {"fastmath": {"reassoc", "contract"}}
_BUILT_IN = {"pipeline_class": Pipeline}


def kernel(function: Function) -> Function:
    """Compile a function, for callers in Python and in compiled code. Arguments go by position."""
    return cast(Function, Kernel(function, _EXACT))


def summing_kernel(function: Function) -> Function:
    """A kernel whose sums the compiler may reorder to use vector instructions."""
    return cast(Function, Kernel(function, _SUMMING))


def flat_kernel(function: Function) -> Function:
    """A kernel with all that it calls inlined, for a tight loop whose calls pass large tuples."""
    return cast(Function, Kernel(function, _EXACT | {"forceinline": True}))


def shared(function: Function) -> Function:
    """A function that compiled callers compile and that Python callers run as Python."""
    choosing(function)(lambda *arguments: function)
    return function


def choosing(function: Callable[..., Any]) -> Callable[[Function], Function]:
    """Decorates what picks, from the argument types, the code that compiled callers get."""
    return overload(function, strict=False, jit_options=_EXACT | _BUILT_IN)


def compiled(cls: Class) -> Class:
    """Compile the methods of a `NamedTuple`, so that the step loop calls them at full speed."""
    if not is_built_in(cls):
        # numba tells tuples apart by name, so a class defined twice would run its first code.
        cls.__name__ = f"{cls.__name__}_{uuid.uuid4().hex[:8]}"
    for name, member in list(vars(cls).items()):
        if isinstance(member, FunctionType) and not name.startswith("_"):
            setattr(cls, name, kernel(member))
    cls._is_compiled = True  # type: ignore[attr-defined]
    return cls


def is_compiled(part: object) -> bool:
    return hasattr(part, "_is_compiled")


@contextlib.contextmanager
def compile_timer() -> Iterator[Callable[[], float]]:
    """Gives a function that tells, afterwards, the seconds spent compiling or loading code."""
    seconds: list[float] = []
    with event.install_timer("numba:compiler_lock", seconds.append):
        yield lambda: sum(seconds)


class Kernel:
    """Compiled callers get a copy of their own, without the costly code that unpacks arguments."""

    def __init__(self, function: Callable[..., Any], options: dict[str, Any]) -> None:
        functools.update_wrapper(self, function)
        self.function, self._options = function, options
        if is_built_in(function):
            self._options = options | _BUILT_IN
        overload(self, strict=False, jit_options=self._options)(lambda *arguments: function)

    def __call__(self, *arguments: Any) -> Any:
        return self.dispatcher(*arguments)

    def __get__(self, owner: object, cls: type) -> Any:
        return self if owner is None else MethodType(self, owner)

    def __reduce__(self) -> Any:
        if is_built_in(self.function):
            return self.function.__qualname__
        return Kernel, (self.function, self._options)  # a worker must register it anew

    @functools.cached_property
    def dispatcher(self) -> Any:
        dispatcher = numba.njit(nogil=True, **self._options)(self.function)
        if is_built_in(self.function):
            dispatcher._cache = KernelCache(self.function)
        return dispatcher

    @functools.cached_property
    def method_template(self) -> type:
        """Teaches numba that `owner.method(...)` is `method(owner, ...)`."""
        method = self

        class Call(AbstractTemplate):
            key, kernel = object(), method

            def generic(self, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
                function = self.context.resolve_value_type(method)
                arguments = (self.this, *arguments)
                return function.get_call_type(self.context, arguments, keywords).as_method()

        @lower_builtin(Call.key, types.VarArg(types.Any))
        def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            function = context.typing_context.resolve_value_type(method)
            call = context.get_function(function, signature)
            context.add_linking_libs(getattr(call, "libs", ()))
            if len(arguments) < len(signature.args):  # numba leaves out an owner without fields
                arguments = [context.get_constant_undef(signature.args[0]), *arguments]
            return call(builder, arguments)

        return Call


@infer_getattr
class _CompiledMethods(AttributeTemplate):
    """Unlike `overload_method`, this hides no field of the same name in other people's tuples."""

    key = types.BaseNamedTuple

    def generic_resolve(self, owner: types.BaseNamedTuple, name: str) -> Any:
        method = getattr(owner.instance_class, name, None)
        if isinstance(method, Kernel):
            return types.BoundFunction(method.method_template, owner)
        return None
