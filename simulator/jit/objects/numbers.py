"""Scalar arithmetic for `--compile`, which raises wherever Python's result could differ.

Compiled code cannot tell Python's numbers from NumPy's, so it also raises where those two differ:
on overflow, on division by zero and on a negative power of an integer.
"""

import math
import operator as op
from typing import Any

import numpy as np
from numba.core import types

from regretlab.simulator.jit.objects.kinds import INT_OR_FLOAT, is_int, is_list, is_number
from regretlab.simulator.jit.objects.native import COMPARISONS, unchecked
from regretlab.simulator.jit.objects.operations import IN_PLACE, Operation, supplies

OVERFLOW = "an integer needs more than 64 bits"
_EXACT_FLOATS = 2.0**53  # up to here, every integer is a float
_CHECKED = {op.add: "sadd", op.sub: "ssub", op.mul: "smul"}
_DIVISIONS = (op.truediv, op.floordiv, op.mod)
_ROUNDINGS = (int, np.int64, round, math.floor, math.ceil)
_REAL_FUNCTIONS = (math.exp, math.log, math.log2, math.log1p, math.sqrt, math.tanh)


def for_numbers(key: Any, kinds: list[Any]) -> Any:
    """Our replacement for the operator or function `key` on operands of these types, or None."""
    are_numbers = all(map(is_number, kinds))
    key = IN_PLACE.get(key, key) if are_numbers else key
    if INT_OR_FLOAT in kinds or not are_numbers:
        return _by_cases(key, kinds) if callable(key) and not is_list(kinds[0]) else None
    has_int, has_float = any(map(is_int, kinds)), types.float64 in kinds
    if len(kinds) == 1:
        if key in _ROUNDINGS and has_float:
            return _rounding(unchecked(key))
        if key in _REAL_FUNCTIONS:
            return _real_function(unchecked(key))
        return _ON_AN_INT.get(key) if has_int else None
    if len(kinds) != 2 or not (has_int or has_float):  # True + True is 2, and in NumPy it is True
        return None
    if key in COMPARISONS:
        is_small = any(abs(getattr(one, "literal_value", np.inf)) < _EXACT_FLOATS for one in kinds)
        return _comparison(unchecked(key)) if has_int and has_float and not is_small else None
    if key in _DIVISIONS:
        return (_float_division if has_float else _int_division)(unchecked(key))
    if has_float:
        return _float_power if key is op.pow else None
    return _checked(_CHECKED[key]) if key in _CHECKED else _ON_INTS.get(key)


def _by_cases(key: Any, kinds: list[Any]) -> Any:
    """Code that branches at run time on whether an `IntOrFloat` operand is an int or a float."""
    match [kind == INT_OR_FLOAT for kind in kinds]:
        case [True]:
            return lambda a: key(a.as_int) if a.is_int else key(a.as_float)
        case [True, _]:
            return lambda a, b: key(a.as_int, b) if a.is_int else key(a.as_float, b)
        case [_, True]:
            return lambda a, b: key(a, b.as_int) if b.is_int else key(a, b.as_float)
        case [False, False, True]:
            return lambda a, b, c: key(a, b, c.as_int) if c.is_int else key(a, b, c.as_float)
    return None


def _checked(instruction: str) -> Operation:
    def emit(context: Any, builder: Any, values: Any) -> Any:
        outcome = getattr(builder, f"{instruction}_with_overflow")(*values)
        with builder.if_then(builder.extract_value(outcome, 1), likely=False):
            context.call_conv.return_user_exc(builder, OverflowError, (OVERFLOW,))
        return builder.extract_value(outcome, 0)

    return Operation(types.int64, [types.int64] * 2, emit)


def _rounding(to_int: Any) -> Any:
    def rounded(a: Any) -> Any:
        if not abs(a) < 2.0**63:
            raise OverflowError(OVERFLOW)
        return to_int(a)

    return rounded


def _real_function(function: Any) -> Any:
    return lambda a: _finite(function(float(a)))


def _comparison(compare: Any) -> Any:
    def compared(a: Any, b: Any) -> Any:
        if float(a) == float(b) and abs(float(a)) >= _EXACT_FLOATS:
            raise OverflowError("a float is compared with an integer that no float holds")
        return compare(float(a), float(b))

    return compared


def _float_division(divide: Any) -> Any:
    return lambda a, b: divide(float(a), _divisor(float(b)))


def _int_division(divide: Any) -> Any:
    is_true = divide.function is op.truediv

    def divided(a: Any, b: Any) -> Any:
        size = max(abs(int(a)), abs(int(b)))  # this raises for the one quotient that overflows
        if is_true and float(size) >= _EXACT_FLOATS:
            raise OverflowError("an integer that no float holds is divided")
        return divide(int(a), _divisor(int(b)))

    return divided


def _divisor(number: Any) -> Any:
    if number == 0:
        raise ZeroDivisionError("division by zero")
    return number


def _finite(number: Any) -> Any:
    if not math.isfinite(number):
        raise ArithmeticError("a result is not finite")
    return number


_POWER = unchecked(op.pow)


def _float_power(a: Any, b: Any) -> Any:
    return _finite(_POWER(float(a), float(b)))


def _int_power(a: Any, b: Any) -> Any:
    if b < 0:
        raise ArithmeticError("an integer is raised to a negative power")
    power, factor, rest = 1, int(a), int(b)
    while rest:
        power, rest = power * factor if rest & 1 else power, rest // 2
        factor = factor * factor if rest else factor
    return power


_ON_AN_INT: dict[Any, Any] = {
    op.neg: lambda a: 0 - a,
    op.invert: lambda a: -1 - a,
    abs: lambda a: -a if a < 0 else a,
}
_ON_AN_INT |= dict.fromkeys((*_ROUNDINGS, op.pos), lambda a: a)
_ON_INTS = {
    op.pow: _int_power,
    op.lshift: lambda a, b: a * 2**b,
    op.rshift: lambda a, b: a // 2**b,
}


@supplies(max)
def _larger(a: Any, b: Any) -> Any:
    return (lambda a, b: b if b > a else a) if is_number(a) and is_number(b) else None


@supplies(min)
def _smaller(a: Any, b: Any) -> Any:
    return (lambda a, b: b if b < a else a) if is_number(a) and is_number(b) else None
