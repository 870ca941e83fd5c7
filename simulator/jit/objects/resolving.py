"""Decides who does each operation of a plain method: a function of ours, numba, or Python."""

import contextlib
import functools
import inspect
import operator
import random
from types import FunctionType
from typing import Any

import numpy as np
from numba.core import errors, types
from numba.core.registry import cpu_target
from numba.core.typing.templates import AbstractTemplate, AttributeTemplate, infer_getattr
from numba.extending import lower_builtin

from regretlab.simulator.jit.caching import is_built_in
from regretlab.simulator.jit.modes import is_safe
from regretlab.simulator.jit.objects import features
from regretlab.simulator.jit.objects.boxing import constant_of
from regretlab.simulator.jit.objects.functions import TypedFunction
from regretlab.simulator.jit.objects.kinds import Container, Known, is_array, is_features, unwrapped
from regretlab.simulator.jit.objects.operations import CHOOSERS, MISFITS, Operation
from regretlab.simulator.jit.objects.python_calls import may_call, python_call
from regretlab.simulator.jit.objects.records import Record
from regretlab.simulator.jit.plug_in_pipeline import CHECKED
from regretlab.simulator.jit.plug_in_typing import PlugInContext
from regretlab.simulator.jit.read_only import with_access
from regretlab.simulator.protocols import Request

# By the digest of a plug-in's code: its own functions, which are compiled along with its methods.
FUNCTIONS: dict[str, tuple[Any, ...]] = {}
_TYPED: dict[Any, tuple[TypedFunction | Exception, list[Any]]] = {}
_METHODS_OF = {types.Array: np.ndarray, types.NumPyRandomGeneratorType: np.random.Generator}
_TAKING_NONE = (operator.is_, operator.is_not, operator.not_, bool)
# numba breaks ties, draws numbers or checks indices otherwise than NumPy does.
_UNLIKE = ("argsort", "argpartition", "partition", "take", "take_along_axis", "dot", "matmul")
_SAME_DRAWS = ("random", "normal", "standard_normal", "uniform", "exponential", "integers")


def typed(function: Any, arguments: tuple[Any, ...], code: str | None) -> TypedFunction:
    """`code` is the digest of the plug-in that it is called for, which covers its globals."""
    code = None if is_built_in(function) else code
    key, first = (function, arguments, code, is_safe()), len(MISFITS)
    if key in _TYPED:
        MISFITS.extend(_TYPED[key][1])
    else:
        _TYPED[key] = errors.TypingError("a function that calls itself needs a loop instead"), []
        try:
            found: TypedFunction | Exception = TypedFunction(_context(code), function, arguments)
        except errors.NumbaError as error:
            found = error
        finally:
            del _TYPED[key]
        _TYPED[key] = found, list(dict.fromkeys(MISFITS[first:]))
    if isinstance(found := _TYPED[key][0], Exception):
        raise errors.TypingError(str(found)) from found
    return found


@functools.cache
def _context(code: str | None) -> Any:
    context: Any = _Context.of(cpu_target.typing_context, CHECKED)
    context.code, context.numba = code, PlugInContext.of(cpu_target.typing_context, CHECKED)
    return context


class _Context(PlugInContext):
    code: str | None  # None in our own functions
    numba: PlugInContext

    def resolve_value_type(self, value: Any) -> Any:
        if isinstance(value, list | dict | set | np.random.Generator):
            raise errors.TypingError(f"keep this {type(value).__name__} in an attribute")
        try:
            return self.numba.resolve_value_type(value)
        except (ValueError, errors.TypingError):
            return Known(value)

    def resolve_getattr(self, owner: Any, name: str) -> Any:
        if operation := self.attribute(owner, name):
            return operation.return_type
        owner = unwrapped(owner)
        if isinstance(owner, Record) and owner.member(name) is None:
            raise errors.TypingError(f"`{name}` is read, and is never given a value")
        if isinstance(owner, Record | Container) or (is_features(owner) and name == "dot"):
            return _method(owner, name)
        cls = next((cls for kind, cls in _METHODS_OF.items() if isinstance(owner, kind)), None)
        found = super().resolve_getattr(owner, name)
        return _method(owner, name) if found is None and callable(getattr(cls, name, 0)) else found

    def attribute(self, owner: Any, name: str) -> Operation | None:
        """The reading of an attribute that is no method, unless numba does that."""
        if isinstance(owner, Record):
            if isinstance(member := owner.member(name), property):
                return _called(member.fget, [owner], {}, owner.layout.code)
            return owner.reading(name)
        if isinstance(owner, Known | types.Function | types.Module):
            source = owner.pymod if isinstance(owner, types.Module) else constant_of(owner)
            if hasattr(source, name):
                return _constant(
                    self.resolve_value_type(value := getattr(source, name)), value, owner
                )
        if name == "shape" and is_features(owner) and self.code:
            return _called(features.shape_of, [owner], {}, None)
        if name == "allowed" and getattr(owner, "instance_class", None) is Request:
            return _called(features.allowed, [owner], {}, None)
        return None

    def resolve_setattr(self, owner: Any, name: str, value: Any) -> Any:
        if not isinstance(owner, Record) or isinstance(owner.member(name), property):
            raise errors.TypingError(f"`{name}` cannot be assigned in compiled code")
        return owner.assigning(name, value)

    def resolve_static_getitem(self, value: Any, index: Any) -> Any:
        is_tuple = isinstance(owner := unwrapped(value), types.BaseTuple) and not is_features(owner)
        return self.numba.resolve_static_getitem(owner, index) if is_tuple else None

    def resolve_static_setitem(self, target: Any, index: Any, value: Any) -> None:
        return None

    def resolve_setitem(self, target: Any, index: Any, value: Any) -> Any:
        return self.resolve_function_type(operator.setitem, (target, index, value), {})

    def resolve_delitem(self, target: Any, index: Any) -> Any:
        return self.resolve_function_type(operator.delitem, (target, index), {})

    def resolve_function_type(self, function: Any, arguments: Any, keywords: Any) -> Any:
        key, keywords = _key_of(function), dict(keywords)
        is_method = isinstance(function, types.BoundFunction)
        operands = [function.this, *arguments] if is_method else list(arguments)
        if is_method and isinstance(function.this, Record):
            return _method_call(function.this, key, arguments, keywords)
        if isinstance(getattr(key, "__self__", None), np.random.RandomState | random.Random):
            raise errors.TypingError("draw from the `rng` that `start` gets")
        if operation := _supplied(key, operands, keywords):
            return operation
        if isinstance(function, Known) and self._is_own(key):
            return _called(key, operands, keywords, self.code)
        if not (may_call(key) or (is_method and isinstance(key, str))):
            if isinstance(function, Known):
                raise errors.TypingError(f"{function} cannot be called from compiled code")
            return self._by_numba(function, key, arguments, keywords)
        if not (isinstance(function, Known) or _is_for_python(key, operands, keywords)):
            with contextlib.suppress(errors.NumbaError, TypeError):
                if found := self._by_numba(function, key, arguments, keywords):
                    return found
        return python_call(key, operands, keywords)

    def _by_numba(self, function: Any, key: Any, arguments: Any, keywords: Any) -> Any:
        if not (key in _TAKING_NONE or isinstance(function, types.NamedTupleClass)):
            arguments = tuple(map(unwrapped, arguments))
        if function is operator.setitem:
            return self.numba.resolve_setitem(*arguments)
        if function is operator.delitem:
            return self.numba.resolve_delitem(*arguments)
        return self.numba.resolve_function_type(function, arguments, keywords)

    def _is_own(self, function: Any) -> bool:
        is_plain = isinstance(function, FunctionType)
        return is_plain and (
            function in FUNCTIONS[self.code] if self.code else is_built_in(function)
        )


def _key_of(function: Any) -> Any:
    """The Python function, or the name of the method."""
    if isinstance(function, types.BoundFunction):
        key = function.typing_key
        key = key[-1] if isinstance(key, tuple) else key
        return key.rpartition(".")[2] if isinstance(key, str) else key
    if isinstance(function, types.NamedTupleClass):
        return function.instance_class
    return constant_of(function) if isinstance(function, Known | types.Function) else function


def _is_for_python(key: Any, operands: list[Any], keywords: dict[str, Any]) -> bool:
    first, *others = [*map(unwrapped, operands)] or [None]
    if isinstance(first, types.BaseTuple | types.List | types.DictType) and key is not sum:
        others = []  # these can hold a container
    if any(isinstance(one, Container) for one in (first, *others)):
        return key not in (operator.is_, operator.is_not)
    if key in (operator.getitem, operator.setitem) and is_array(first):
        return any(
            map(is_array, others[0] if isinstance(others[0], types.BaseTuple) else others[:1])
        )
    if isinstance(first, types.NumPyRandomGeneratorType) and isinstance(key, str):
        return key not in _SAME_DRAWS
    return getattr(key, "__name__", key) in _UNLIKE or "out" in keywords


def _supplied(key: Any, operands: list[Any], keywords: dict[str, Any]) -> Operation | None:
    for choose in CHOOSERS.get(key, ()):
        for given in (operands, list(map(unwrapped, operands))):
            try:
                bound = inspect.signature(choose).bind(*given, **keywords)
            except TypeError:
                break
            if chosen := choose(*bound.args, **bound.kwargs):
                if isinstance(chosen, Operation):
                    return chosen
                return _called(chosen, given, keywords, None, like=choose)
    return None


def _method_call(owner: Record, name: str, arguments: Any, keywords: dict[str, Any]) -> Operation:
    member, own = owner.member(name), Record(owner.layout, owner.path)
    if isinstance(member, FunctionType):
        inner = _called(member, [own, *arguments], keywords, owner.layout.code)
        return Operation(inner.return_type, [owner, *inner.args[1:]], inner.emit)
    if not isinstance(member, staticmethod):
        raise errors.TypingError(f"`{name}` must be a plain method or a static one")
    inner = _called(member.__func__, arguments, keywords, owner.layout.code)
    return Operation(
        inner.return_type,
        [owner, *inner.args],
        lambda context, builder, values: inner.emit(context, builder, values[1:]),
    )


def _called(function: Any, arguments: Any, keywords: Any, code: Any, like: Any = None) -> Operation:
    """The call of a function whose parameters are `like` those of another, or else its own."""
    kinds, signature = [*arguments, *keywords.values()], inspect.signature(like or function)
    if any(
        one.kind in (one.VAR_POSITIONAL, one.VAR_KEYWORD) for one in signature.parameters.values()
    ):
        raise errors.TypingError(f"spell out the parameters of `{function.__name__}`, without `*`")
    try:
        named = {name: at for at, name in enumerate(keywords, len(arguments))}
        places = signature.bind(*range(len(arguments)), **named).arguments
    except TypeError as error:
        raise errors.TypingError(f"`{function.__name__}`: {error}") from error
    defaults = [one for one in signature.parameters.values() if one.name not in places]
    places |= {one.name: at for at, one in enumerate(defaults, len(kinds))}
    constants = [
        _constant(_context(code).resolve_value_type(one.default), one.default) for one in defaults
    ]
    # With the values of numbers left in their types, a function would be compiled for each.
    kinds = [one if isinstance(one, types.StringLiteral) else types.unliteral(one) for one in kinds]
    order, filled = (
        [places[name] for name in signature.parameters],
        kinds + [one.return_type for one in constants],
    )
    callee = typed(function, tuple(filled[at] for at in order), code)

    def emit(context: Any, builder: Any, values: Any) -> Any:
        values = [*values, *(one.emit(context, builder, ()) for one in constants)]
        return callee.emit(context, builder, [values[at] for at in order])

    return Operation(callee.result, kinds, emit)


def _constant(kind: Any, value: Any, *operands: Any) -> Operation:
    kind = with_access(kind, False)

    def emit(context: Any, builder: Any, values: Any) -> Any:
        if isinstance(kind, types.Dummy | types.Opaque):
            return context.get_dummy_value()
        return context.get_constant_generic(builder, kind, value)

    return Operation(kind, operands, emit)


def _method(owner: Any, name: str) -> Any:
    return types.BoundFunction(_template(name), owner)


@functools.cache
def _template(name: str) -> type:
    """It also serves numba's own typing, by which the step loop calls a method of a `Record`."""

    class Call(AbstractTemplate):
        key = (Record, name)

        def generic(self, arguments: Any, keywords: Any) -> Any:
            if not isinstance(self.this, Record):
                return None
            result = _from_loop(self.this, *arguments).return_type
            return result(*arguments).replace(recvr=self.this)

    def _from_loop(owner: Record, *arguments: Any) -> Operation:
        known = len(MISFITS)
        call = _method_call(owner, name, [with_access(one, False) for one in arguments], {})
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
        return _method(owner, name) if isinstance(owner.member(name), FunctionType) else None
