"""Type inference for `--compile`, which compiles a plug-in's ordinary Python methods with numba.

numba's results sometimes differ from Python's. So each call, operator and attribute access is
resolved to a replacement of ours, to numba's version where that agrees, or to a call into Python.
"""

import contextlib
import inspect
import operator
from types import FunctionType
from typing import Any

import numpy as np
from numba.core import errors, types
from numba.core.registry import cpu_target

from regretlab.simulator.features import allowed
from regretlab.simulator.jit.caching import is_built_in
from regretlab.simulator.jit.objects import features, kinds, native, numbers
from regretlab.simulator.jit.objects.boxing import constant_of
from regretlab.simulator.jit.objects.calls import CONTEXTS, called, constant, method, method_call
from regretlab.simulator.jit.objects.kinds import Known, is_features, is_number, unwrapped
from regretlab.simulator.jit.objects.operations import CHOOSERS, IN_PLACE, Operation
from regretlab.simulator.jit.objects.python_calls import python_call
from regretlab.simulator.jit.objects.records import Record
from regretlab.simulator.jit.plug_in_pipeline import CHECKED
from regretlab.simulator.jit.plug_in_typing import PlugInContext
from regretlab.simulator.protocols import Request

_METHODS_OF = {types.Array: np.ndarray, types.NumPyRandomGeneratorType: np.random.Generator}
_TAKING_NONE = (operator.is_, operator.is_not, operator.not_, bool)


def prepare(code: str, definitions: tuple[Any, ...]) -> None:
    """Set up the typing contexts for a plug-in and for regretlab's own functions.

    `code` is the plug-in's digest. `definitions` are its classes and functions, compiled with it.
    """
    for key, own in ((None, ()), (code, definitions)):
        context: Any = CONTEXTS.setdefault(key, _Context.of(cpu_target.typing_context, CHECKED))
        context.code, context.own = key, own
        vars(context).setdefault("numba", PlugInContext.of(cpu_target.typing_context, CHECKED))


class _Context(PlugInContext):
    """numba asks this for the type of each operation. An `Operation` in reply brings its code."""

    code: str | None  # the plug-in's digest; None in regretlab's own functions
    own: tuple[Any, ...]  # the plug-in's classes and functions
    numba: PlugInContext  # resolves the operations that are left to numba

    def unify_pairs(self, first: Any, second: Any) -> Any:
        """The common type of two branches. numba would turn ints into floats, bools into ints."""
        if first != second and is_number(first) and is_number(second):
            return kinds.either_number(types.unliteral(first), types.unliteral(second))
        return super().unify_pairs(first, second)

    def resolve_value_type(self, value: Any) -> Any:
        if isinstance(value, list | dict | set | np.random.Generator):
            raise errors.TypingError(f"a global {type(value).__name__} is not compiled")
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
        if isinstance(owner, Record | kinds.Object) or (is_features(owner) and name == "dot"):
            return method(owner, name)
        cls = next((cls for kind, cls in _METHODS_OF.items() if isinstance(owner, kind)), None)
        found = super().resolve_getattr(owner, name)
        return method(owner, name) if found is None and callable(getattr(cls, name, 0)) else found

    def attribute(self, owner: Any, name: str) -> Operation | None:
        """The operation that reads `owner.name`, or None for a method or what numba reads."""
        if isinstance(owner, Record):
            if isinstance(member := owner.member(name), property):
                return called(member.fget, [owner], {}, owner.layout.code)
            return owner.reading(name)
        if isinstance(owner, Known | types.Function | types.Module):
            source = owner.pymod if isinstance(owner, types.Module) else constant_of(owner)
            if (value := getattr(source, name, self)) is not self:
                return constant(self.resolve_value_type(value), value, owner)
        if name == "shape" and is_features(owner) and self.code:
            return called(features.shape_of, [owner], {}, None)
        if name == "allowed" and getattr(owner, "instance_class", None) is Request:
            return called(allowed, [owner], {}, None)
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
        """Pick the implementation of a call or an operator, and return its signature.

        In order: a registered replacement, a Python function compiled along with the caller, our
        checked arithmetic, numba where it is known to be right, and a call into Python. A NumPy
        call that `native` lists goes to numba if both find the same type of result.
        """
        key, keywords = _key_of(function), dict(keywords)
        owner = [function.this] if isinstance(function, types.BoundFunction) else []
        if owner and isinstance(function.this, Record):
            return method_call(function.this, key, arguments, keywords)
        operands = [*owner, *arguments]
        given = operands if key in _TAKING_NONE else list(map(unwrapped, operands))
        if operation := _supplied(key, operands, keywords) or _supplied(key, given, keywords):
            return operation
        is_own = isinstance(key, FunctionType) and (key in self.own or is_built_in(key))
        if is_own and isinstance(function, Known):
            return called(key, operands, keywords, self.code)
        if isinstance(key, native.Unchecked):
            return key.by(self.numba, given)
        if key == "append" and kinds.is_list(given[0]):  # numba would convert the item
            given[1] = self.unify_pairs(given[0].dtype, types.unliteral(given[1])) or types.void
        if not keywords and (chosen := numbers.for_numbers(key, given)):
            return chosen if isinstance(chosen, Operation) else called(chosen, given, {}, None)
        if is_own or _is_compiled_anyway(function) or native.is_plain_python(key, given):
            return self._by_numba(function, given[len(owner) :], keywords)
        native.refuse_if_ambiguous(IN_PLACE.get(key, key), given)
        call = python_call(key, operands, keywords)
        if native.is_plain_numpy(key, given, keywords, call.return_type):
            with contextlib.suppress(errors.NumbaError, TypeError, KeyError):
                found = self._by_numba(function, given[len(owner) :], keywords)
                if found and _entries_of(found.return_type) == _entries_of(call.return_type):
                    return found
        return call

    def _by_numba(self, function: Any, arguments: list[Any], keywords: Any) -> Any:
        if function is operator.setitem:
            return self.numba.resolve_setitem(*arguments)
        return self.numba.resolve_function_type(function, tuple(arguments), keywords)


def _key_of(function: Any) -> Any:
    """What a numba function type stands for: a Python function, or the name of a method."""
    if isinstance(function, types.BoundFunction):
        key = function.typing_key
        key = key[-1] if isinstance(key, tuple) else key
        return key.rpartition(".")[2] if isinstance(key, str) else key
    if isinstance(function, types.NamedTupleClass):
        return function.instance_class
    is_constant = isinstance(function, Known | types.Function | types.NumberClass)
    return constant_of(function) if is_constant else function


def _is_compiled_anyway(function: Any) -> bool:
    """Whether Python would call the same machine code, or the call only makes an exception."""
    template = getattr(function, "template", None) or getattr(function, "templates", [None])[0]
    is_numbas = isinstance(function, types.Dispatcher | types.ExceptionClass)
    return is_numbas or hasattr(template, "callee")


def _entries_of(kind: Any) -> Any:
    """An array type's axis count and dtype, ignoring its layout. Other types are unchanged."""
    return (kind.ndim, kind.dtype) if kinds.is_array(kind) else kind


def _supplied(key: Any, operands: list[Any], keywords: dict[str, Any]) -> Operation | None:
    """The first replacement registered by `@supplies` for `key` that accepts these types."""
    for choose in CHOOSERS.get(key, ()):
        try:
            bound = inspect.signature(choose).bind(*operands, **keywords)
        except TypeError:
            continue
        if chosen := choose(*bound.args, **bound.kwargs):
            is_ready = isinstance(chosen, Operation)
            return chosen if is_ready else called(chosen, operands, keywords, None, like=choose)
    return None
