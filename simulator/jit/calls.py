"""Lets compiled code call a kernel (a function of ours or of a plug-in that numba compiles).

This replaces numba's `overload`, which fixes the compiler's options once. Here they follow safe
mode, and a call from our code into a plug-in's method makes its inputs read-only.
"""

import functools
from collections.abc import Callable
from typing import Any, Literal

import numba
from numba.core import types
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import lower_builtin

from regretlab.simulator.jit.caching import CalleeCache
from regretlab.simulator.jit.modes import is_safe
from regretlab.simulator.jit.pipeline import FAST
from regretlab.simulator.jit.plug_in_pipeline import CHECKED
from regretlab.simulator.jit.plug_in_typing import PlugInContext
from regretlab.simulator.jit.read_only import with_access

Access = Literal["as given", "reads", "writes"]

# Division by zero gives inf or NaN, which the loop reports, and costs no branch.
_OPTIONS = {"error_model": "numpy", "no_cfunc_wrapper": True, "fastmath": False}


class Callee:
    """Registers `key` as callable in compiled code. `choose` picks its source by argument types.

    With the access "reads" it is a method whose other arguments are read-only when we call it. With
    "writes" it may write even to arrays that its caller holds as read-only.
    """

    def __init__(
        self, key: Any, choose: Callable[..., Any], built_in: bool, access: Access = "as given"
    ) -> None:
        self._key, self._choose, self._built_in, self._access = (
            key,
            functools.cache(choose),
            built_in,
            access,
        )
        self.__name__ = key.__name__  # for numba's messages
        self._by_source: dict[Any, Any] = {}
        self._by_types: dict[Any, Any] = {}
        callee = self

        class Call(AbstractTemplate):
            def generic(self, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
                return callee._resolve(self.context, arguments, keywords)

        Call.key, Call.callee = self, self
        infer_global(key, types.Function(Call))
        lower_builtin(self, types.VarArg(types.Any))(self._lower)

    def jit(self, function: Callable[..., Any], **options: Any) -> Any:
        """A new numba dispatcher for the function, with the options of safe or of normal mode."""
        built_in = {"boundscheck": True} if is_safe() else FAST
        options |= _OPTIONS | (built_in if self._built_in else CHECKED)
        return numba.njit(**options)(function)

    def given(self, arguments: tuple[Any, ...], by_us: bool) -> tuple[Any, ...]:
        """The arguments, or their types, made read-only or writable. `by_us`: regretlab calls."""
        if self._access == "writes":
            return tuple(with_access(argument, True) for argument in arguments)
        if self._access == "reads" and by_us:
            return (arguments[0], *(with_access(argument, False) for argument in arguments[1:]))
        return arguments

    def result_for(self, signature: Any) -> Any:
        """numba's compile result for a call with this signature, which has been resolved before."""
        arguments = signature.as_function().args
        return self._by_types[arguments, is_safe()].overloads[arguments]

    @functools.cached_property
    def method_template(self) -> type:
        """Teaches numba that `owner.method(...)` is `method(owner, ...)`."""
        method = self._key

        class Call(AbstractTemplate):
            def generic(self, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
                function = self.context.resolve_value_type(method)
                arguments = (self.this, *arguments)
                return function.get_call_type(self.context, arguments, keywords).as_method()

        Call.key, Call.callee = self, self
        return Call

    def _resolve(self, context: Any, arguments: Any, keywords: dict[str, Any]) -> Any:
        by_us = not isinstance(context, PlugInContext)
        arguments, mode = self.given(arguments, by_us), is_safe()
        function = self._choose(*arguments)
        if function is None:
            return None
        if (function, mode) not in self._by_source:
            inner = self.jit(function, no_cpython_wrapper=True)
            # The name of a lambda or a closure does not tell which function it is.
            if FAST and self._built_in and not mode and "<" not in function.__qualname__:
                inner._cache = CalleeCache(function, "-callee")
            self._by_source[function, mode] = inner
        dispatcher = self._by_source[function, mode]
        signature = types.Dispatcher(dispatcher).get_call_type(context, arguments, keywords)
        self._by_types[signature.args, mode] = dispatcher
        if self._access == "reads" and by_us:  # it may hand parts of its inputs back
            return signature.replace(return_type=with_access(signature.return_type, True))
        return signature

    def _lower(self, context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        result = self.result_for(signature)
        if len(arguments) < len(signature.args):  # numba leaves out an owner without fields
            arguments = [context.get_constant_undef(signature.args[0]), *arguments]
        context.add_linking_libs([result.library])
        value = context.get_function(result.entry_point, result.signature)(builder, arguments)
        return context.cast(builder, value, result.signature.return_type, signature.return_type)
