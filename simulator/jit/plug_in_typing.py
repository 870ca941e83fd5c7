"""Type inference for compiled plug-ins, which refuses writes to read-only arrays.

It also recompiles a plug-in's `numba.njit` helpers with bounds checks.
"""

import copy
import operator
from typing import Any

import numba
import numpy as np
from numba.core import errors, types, typing, utils
from numba.core.registry import CPUDispatcher

from regretlab.simulator.jit.failures import WRITES
from regretlab.simulator.jit.modes import is_safe
from regretlab.simulator.jit.read_only import with_access

# Where numba loses track of what is read-only. First, the argument that each call writes to.
_WRITTEN = dict.fromkeys(utils.INPLACE_BINOPS_TO_OPERATORS.values(), 0)
_WRITTEN |= {np.fill_diagonal: 0, np.dot: 2}
_COPYING = ("array.flatten", "array.take")
_COPYING_UNLESS = {np.ascontiguousarray: "is_c_contig", np.asfortranarray: "is_f_contig"}


class Corrected(typing.Signature):
    """A signature whose result differs from numba's `stock` one in whether it can be written."""

    def __init__(self, stock: Any, result: types.Array) -> None:
        super().__init__(result, stock.args, stock.recvr, stock.pysig)
        self.stock = stock


class PlugInContext(typing.Context):
    """The typing context for plug-ins. It shares all that is registered with numba's own."""

    options: dict[str, Any]  # with which helpers are compiled
    helpers: dict[tuple[Any, bool], Any]  # by the user's dispatcher and the mode
    originals: dict[Any, Any]

    @classmethod
    def of(cls, context: Any, options: dict[str, Any]) -> "PlugInContext":
        own = copy.copy(context)
        own.__class__, own.options, own.helpers, own.originals = cls, options, {}, {}
        return own

    def resolve_value_type(self, value: Any) -> Any:
        if isinstance(value, CPUDispatcher):
            value = self._checked(value)
        return super().resolve_value_type(value)

    def resolve_function_type(self, function: Any, arguments: Any, keywords: Any) -> Any:
        original = self.originals.get(getattr(function, "dispatcher", None))
        if original is not None and not original._can_compile and not keywords:
            arguments = self._as_declared(original, function.dispatcher, arguments)
        key = getattr(function, "typing_key", function)
        if key in _WRITTEN and any(map(_is_read_only, arguments[_WRITTEN[key] :][:1])):
            raise errors.TypingError(WRITES)
        signature = super().resolve_function_type(function, arguments, keywords)
        if signature and isinstance(result := signature.return_type, types.Array):
            writable = _is_writable(key, arguments, result)
            return Corrected(signature, with_access(result, writable))
        return signature

    def resolve_setitem(self, target: Any, index: Any, value: Any) -> Any:
        if _is_read_only(target):
            raise errors.TypingError(WRITES)
        return super().resolve_setitem(target, index, value)

    def unify_pairs(self, first: Any, second: Any) -> Any:
        """Merge named tuples that differ only in which arrays are read-only.

        One branch may build a `Feedback` from its inputs, and another from its own arrays.
        """
        if first != second and isinstance(first, types.BaseNamedTuple):
            alike = with_access(first, False) == with_access(second, False)
            if alike:
                members = list(map(self.unify_pairs, first, second))
                return types.BaseTuple.from_types(members, first.instance_class)
        return super().unify_pairs(first, second)

    def _checked(self, helper: Any) -> Any:
        """A copy with bounds checks. It is serial, since numba loses errors in parallel loops."""
        key = helper, is_safe()
        if key not in self.helpers:
            options = helper.targetoptions | self.options | {"parallel": False}
            self.helpers[key] = numba.jit(locals=helper.locals, **options)(helper.py_func)
            self.originals[self.helpers[key]] = helper
        return self.helpers[key]

    def _as_declared(self, original: Any, helper: Any, arguments: Any) -> Any:
        """Compile the signature that the user declared, but for arrays that are read-only."""
        writable = tuple(with_access(argument, True) for argument in arguments)
        declared = types.Dispatcher(original).get_call_type(self, writable, {})
        if declared is None:
            return arguments
        arguments = tuple(
            wanted if given == unlocked else with_access(wanted, False)
            for wanted, given, unlocked in zip(declared.args, arguments, writable)
        )
        if isinstance(declared.return_type, types.Number):
            helper.compile(declared.return_type(*arguments))
        return arguments


def _is_read_only(kind: Any) -> bool:
    kind = getattr(kind, "array_type", kind)  # that of `array.flat`
    return isinstance(kind, types.Array) and not kind.mutable


def _is_writable(key: Any, arguments: Any, result: types.Array) -> bool:
    """A copy is writable, and a view of a read-only array is not. numba gets some of each wrong."""
    if key in _COPYING_UNLESS and _is_read_only(arguments[0]):
        return not getattr(arguments[0], _COPYING_UNLESS[key])
    if key is operator.getitem and isinstance(arguments[0], types.Array):
        indices = arguments[1] if isinstance(arguments[1], types.BaseTuple) else arguments[1:]
        return result.mutable or any(isinstance(index, types.Array) for index in indices)
    return result.mutable or key in _COPYING
