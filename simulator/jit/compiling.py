"""The decorators that compile with numba: `@kernel` for functions, `@compiled` for named tuples.

A kernel is a compiled function that both Python and other compiled code can call.
"""

import contextlib
import functools
import gc
import pkgutil
import sys
import uuid
from collections.abc import Callable, Hashable, Iterator
from pathlib import Path
from types import FunctionType, MethodType
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import event, types
from numba.core.compiler_lock import global_compiler_lock
from numba.core.typing.templates import AttributeTemplate, infer_getattr

from regretlab.simulator.jit.caching import KernelCache, claim, is_built_in, is_ours
from regretlab.simulator.jit.calls import Access, Callee
from regretlab.simulator.jit.modes import is_compiling, is_safe
from regretlab.simulator.state import STATE_METHODS

Function = TypeVar("Function", bound=Callable[..., Any])
Class = TypeVar("Class", bound=type)


def kernel(function: Function) -> Function:
    """Compile a function, for callers in Python and in compiled code. Arguments go by position."""
    return cast(Function, Kernel(function))


def flat_kernel(function: Function) -> Function:
    """A kernel with all that it calls inlined, for a tight loop whose calls pass large tuples."""
    return cast(Function, Kernel(function, is_flat=True))


def writing_kernel(function: Function) -> Function:
    """A kernel that may write to its arguments, even where a plug-in holds them as read-only."""
    return cast(Function, Kernel(function, access="writes"))


def python_or_compiled(function: Function) -> Function:
    """A function that compiled callers compile and that Python callers run as Python."""
    choosing(function)(lambda *arguments: function)
    return function


def choosing(function: Callable[..., Any]) -> Callable[[Function], Function]:
    """Decorates a chooser: given argument types, it returns the code to compile for `function`."""

    def register(choose: Function) -> Function:
        Callee(function, choose, is_built_in(function))
        return choose

    return register


def array_or_tuple(for_array: Function, for_tuple: Function) -> Function:
    """A `python_or_compiled` function that has two sources, and picks one by its first argument."""

    def either(*arguments: Any) -> Any:
        return choose(*arguments)(*arguments)

    @choosing(either)
    def choose(first: Any, *others: Any) -> Any:
        return for_array if isinstance(first, np.ndarray | types.Array) else for_tuple

    return cast(Function, either)


def compiled(cls: Class) -> Class:
    """Compile the methods of a `NamedTuple`, so that the step loop calls them at full speed."""
    access: Access = "as given" if is_built_in(cls) else "reads"
    if not is_built_in(cls):
        # numba tells tuples apart by name, so a class defined twice would run its first code.
        cls.__name__ = f"{cls.__name__}_{uuid.uuid4().hex[:8]}"
    for name, member in list(vars(cls).items()):
        if isinstance(member, FunctionType) and not name.startswith(("_", *STATE_METHODS)):
            setattr(cls, name, Kernel(member, access=access))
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


def while_compiling(tell: Callable[[bool], None]) -> contextlib.AbstractContextManager[Any]:
    """Within it, `tell` is told when compiling begins and when it ends. Loading does not count."""
    return event.install_listener("numba:compile", _Outermost(tell))


class _Outermost(event.Listener):
    def __init__(self, tell: Callable[[bool], None]) -> None:
        self._tell, self._depth = tell, 0

    def on_start(self, event: Any) -> None:
        self._depth += 1
        if self._depth == 1:
            self._tell(True)

    def on_end(self, event: Any) -> None:
        self._depth -= 1
        if self._depth == 0:
            self._tell(False)


class Kernel:
    """A function that is compiled on first use, once for each combination of argument types.

    Compiled callers get a copy of their own, without the costly code that unpacks arguments.
    """

    def __init__(
        self, function: Callable[..., Any], access: Access = "as given", is_flat: bool = False
    ) -> None:
        functools.update_wrapper(self, function)
        self.function, self._access, self._is_flat = function, access, is_flat
        self.callee = Callee(self, lambda *arguments: function, is_built_in(function), access)
        self._dispatchers: dict[tuple[bool, bool], Any] = {}
        self._by_kind: dict[Hashable, Any] = {}

    def __call__(self, *arguments: Any) -> Any:
        # The request of a run that is stepped by hand is a plain one, around the loop's own.
        arguments = tuple(getattr(one, "_request", one) for one in arguments)
        if self._access != "as given":
            by_us = is_ours(sys._getframe(1).f_code.co_filename)
            arguments = self.callee.given(arguments, by_us)
        return self.dispatcher(*arguments)

    def __get__(self, owner: object, cls: type) -> Any:
        return self if owner is None else MethodType(self, owner)

    def __reduce__(self) -> Any:
        module, name = self.function.__module__, self.function.__qualname__
        if is_built_in(self.function) and pkgutil.resolve_name(f"{module}:{name}") is self:
            return name
        return Kernel, (self.function, self._access, self._is_flat)  # a worker registers it anew

    @property
    def dispatcher(self) -> Any:
        """What Python callers run in the present mode."""
        return self._dispatcher(for_python=True)

    def call_as(self, kind: Hashable, *arguments: Any) -> Any:
        """Call without numba's type lookup. Calls with equal `kind` must have the same types."""
        key = kind, is_safe()
        if key not in self._by_kind:
            function, kinds = self.dispatcher, tuple(map(numba.typeof, arguments))
            self._by_kind[key] = function.compile(kinds) if is_compiling() else function
        return self._by_kind[key](*arguments)

    def compiled(self, arguments: tuple[Any, ...], for_python: bool, waits: bool = True) -> Any:
        """Its machine code for these types. That for compiled callers is called by address.

        Unless it `waits`, it raises `TimeoutError` if another process is compiling the same.
        """
        dispatcher = self._dispatcher(for_python)
        dispatcher.compile(arguments, waits)
        return dispatcher.overloads[arguments]

    def is_missing(self, arguments: tuple[Any, ...], for_python: bool) -> bool:
        """Whether the disk cache could hold its code for these types, and has still to get it."""
        return _missing_entry(self._dispatcher(for_python), arguments) is not None

    def _dispatcher(self, for_python: bool) -> Any:
        key = is_safe(), for_python
        if key not in self._dispatchers:
            self._dispatchers[key] = self._new_dispatcher(*key)
        return self._dispatchers[key]

    def _new_dispatcher(self, safe: bool, for_python: bool) -> Any:
        if not is_compiling():  # compiled code overflows and divides without a warning
            return np.errstate(all="ignore")(self.function)
        dispatcher = self.callee.jit(
            self.function, nogil=True, no_cpython_wrapper=not for_python, forceinline=self._is_flat
        )
        dispatcher.compile = functools.partial(_compile, dispatcher)
        if is_built_in(self.function):
            dispatcher._cache = KernelCache(
                self.function, f"{'-safe' * safe}{'-entry' * (not for_python)}"
            )
        return dispatcher


def _compile(dispatcher: Any, arguments: tuple[Any, ...], waits: bool = True) -> Any:
    # The file lock is taken after the compiler lock, or two threads could deadlock.
    with (
        global_compiler_lock,
        claim(_missing_entry(dispatcher, arguments), waits),
        without_collecting(),
    ):
        return type(dispatcher).compile(dispatcher, arguments)


def _missing_entry(dispatcher: Any, arguments: tuple[Any, ...]) -> Path | None:
    if arguments in dispatcher.overloads or not isinstance(dispatcher._cache, KernelCache):
        return None
    file = dispatcher._cache.entry(arguments, dispatcher.targetctx.codegen())
    return None if file is None or file.exists() else file


@contextlib.contextmanager
def without_collecting() -> Iterator[None]:
    """Pause the garbage collector, which would keep scanning the compiler's millions of objects."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@infer_getattr
class _CompiledMethods(AttributeTemplate):
    """Finds compiled methods. `overload_method` would hide same-named fields of other tuples."""

    key = types.BaseNamedTuple

    def generic_resolve(self, owner: types.BaseNamedTuple, name: str) -> Any:
        return method_of(owner, name)


def method_of(owner: Any, name: str) -> Any:
    """The type of a compiled method of a tuple, or None."""
    method = getattr(owner.instance_class, name, None)
    if isinstance(method, Kernel):
        return types.BoundFunction(method.callee.method_template, owner)
    return None
