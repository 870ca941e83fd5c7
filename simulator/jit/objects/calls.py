"""Type-checks and emits calls to a plug-in's Python functions and methods, under `--compile`.

The caller is another such function, or the step loop.
"""

import functools
import inspect
from types import FunctionType
from typing import Any

from numba.core import errors, types
from numba.core.registry import cpu_target
from numba.core.typing.templates import AbstractTemplate, AttributeTemplate, infer_getattr
from numba.extending import lower_builtin

from regretlab.simulator.jit.caching import is_built_in
from regretlab.simulator.jit.modes import is_safe
from regretlab.simulator.jit.objects.functions import TypedFunction
from regretlab.simulator.jit.objects.operations import Operation
from regretlab.simulator.jit.objects.records import MISFITS, Record
from regretlab.simulator.jit.read_only import with_access

CONTEXTS: dict[str | None, Any] = {}  # for typing, by a plug-in's digest; None is for our own code
_TYPED: dict[Any, tuple[TypedFunction | Exception, list[Any]]] = {}


def typed(function: Any, arguments: tuple[Any, ...], code: str | None) -> TypedFunction:
    """Infer a function's types for these argument types. Results and failures are cached.

    `code` is the digest of the plug-in that it is called for, which covers its globals.
    """
    identity = function
    if is_built_in(function):  # a chooser may make the same function again and again
        cells = (cell.cell_contents for cell in function.__closure__ or ())
        code, identity = None, (function.__code__, *cells)
    key, first = (identity, arguments, code, is_safe()), len(MISFITS)
    if key in _TYPED:
        MISFITS.extend(_TYPED[key][1])
    else:
        _TYPED[key] = errors.TypingError("a function that calls itself is not compiled"), []
        try:
            found: TypedFunction | Exception = TypedFunction(CONTEXTS[code], function, arguments)
        except errors.NumbaError as error:
            found = error
        finally:
            del _TYPED[key]
        _TYPED[key] = found, list(dict.fromkeys(MISFITS[first:]))
    if isinstance(found := _TYPED[key][0], Exception):
        raise errors.TypingError(str(found)) from found
    return found


def called(function: Any, arguments: Any, keywords: Any, code: Any, like: Any = None) -> Operation:
    """The operation that calls `function`, with keywords and defaults bound to its parameters.

    If `like` is given, its signature is used instead of the function's own.
    """
    signature = inspect.signature(like or function, follow_wrapped=False)
    parameters = signature.parameters.values()
    if any(one.kind in (one.VAR_POSITIONAL, one.VAR_KEYWORD) for one in parameters):
        raise errors.TypingError(f"`{function.__name__}` has `*` among its parameters")
    # With the values of numbers left in their types, a function would be compiled for each.
    given = [*arguments, *keywords.values()]
    kinds = [one if isinstance(one, types.StringLiteral) else types.unliteral(one) for one in given]
    named = {name: at for at, name in enumerate(keywords, len(arguments))}
    places = signature.bind(*range(len(arguments)), **named).arguments
    defaults = {one.name: one.default for one in parameters if one.name not in places}
    places |= {name: at for at, name in enumerate(defaults, len(kinds))}
    constants = [constant(CONTEXTS[code].resolve_value_type(one), one) for one in defaults.values()]
    order = [places[name] for name in signature.parameters]
    filled = kinds + [one.return_type for one in constants]
    callee = typed(function, tuple(filled[at] for at in order), code)

    def emit(context: Any, builder: Any, values: Any) -> Any:
        values = [*values, *(one.emit(context, builder, ()) for one in constants)]
        return callee.emit(context, builder, [values[at] for at in order])

    return Operation(callee.result, kinds, emit)


def constant(kind: Any, value: Any, *operands: Any) -> Operation:
    kind = with_access(kind, False)

    def emit(context: Any, builder: Any, values: Any) -> Any:
        if isinstance(kind, types.Dummy | types.Opaque):
            return context.get_dummy_value()
        return context.get_constant_generic(builder, kind, value)

    return Operation(kind, operands, emit)


def method_call(owner: Record, name: str, arguments: Any, keywords: dict[str, Any]) -> Operation:
    if isinstance(member := owner.member(name), FunctionType):
        return called(member, [owner, *arguments], keywords, owner.layout.code)
    if not isinstance(member, staticmethod):
        raise errors.TypingError(f"`{name}` is neither a plain method nor a static one")
    inner = called(member.__func__, arguments, keywords, owner.layout.code)
    return Operation(
        inner.return_type,
        [owner, *inner.args],
        lambda context, builder, values: inner.emit(context, builder, values[1:]),
    )


def method(owner: Any, name: str) -> Any:
    return types.BoundFunction(_template(name), owner)


@functools.cache
def _template(name: str) -> type:
    """numba's typing template for the method `name` of a `Record`, as the step loop calls it."""

    class Call(AbstractTemplate):
        key = (Record, name)

        def generic(self, arguments: Any, keywords: Any) -> Any:
            if not isinstance(self.this, Record):
                return None
            result = _from_loop(self.this, *arguments).return_type
            return result(*arguments).replace(recvr=self.this)

    def _from_loop(owner: Record, *arguments: Any) -> Operation:
        known = len(MISFITS)
        call = method_call(owner, name, [with_access(one, False) for one in arguments], {})
        if len(MISFITS) > known:
            raise errors.TypingError(f"`{MISFITS[-1][0][-1]}` cannot take this kind of value")
        return call

    @lower_builtin(Call.key, Record, types.VarArg(types.Any))
    def _lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _from_loop(*signature.args).emit(context, builder, values)

    cpu_target.target_context.refresh()
    return Call


@infer_getattr
class _Methods(AttributeTemplate):
    key = Record

    def generic_resolve(self, owner: Record, name: str) -> Any:
        return method(owner, name) if isinstance(owner.member(name), FunctionType) else None
