"""The allow-list of `--compile`: operations for which numba gives Python's and NumPy's results.

Here `key` is a function or a method's name, and `kinds` are the numba types of its operands.
"""

import functools
import math
import operator as op
from typing import Any

import numpy as np
from numba.core import errors, types

from regretlab.simulator.jit.objects.kinds import (
    NUMBERS,
    OBJECT,
    is_array,
    is_int,
    is_list,
    is_number,
    parts_of,
    unwrapped,
)
from regretlab.simulator.jit.objects.operations import IN_PLACE, Operation

COMPARISONS = (op.lt, op.le, op.eq, op.ne, op.ge, op.gt)
ARITHMETIC = (op.add, op.sub, op.mul, op.truediv)
_BITWISE = (op.and_, op.or_, op.xor)
_ON_NUMBERS: Any = (
    *COMPARISONS,
    *_BITWISE,
    op.iand,
    op.ior,
    op.ixor,
    op.not_,
    bool,
    float,
    np.float64,
    int,
)
_ON_NUMBERS += (math.isnan, math.isinf, math.isfinite)
_LOOPS = ("getiter", "iternext", enumerate, zip)

# The names of NumPy's operators, functions and methods, by the most operands that they may have.
_BY_OPERANDS = {
    1: "neg invert abs absolute sign square sqrt exp expm1 log log2 log10 log1p tanh sin cos floor "
    "ceil isnan isinf isfinite logical_not sum mean std var max min argmax argmin any all cumsum "
    "copy flatten eye zeros_like ones_like empty_like",
    2: "add sub mul truediv pow lt le eq ne ge gt and_ or_ xor maximum minimum logical_and "
    "logical_or outer zeros ones empty full astype random standard_normal",
    3: "where arange",
    4: "integers",
}
_MOST_OPERANDS = {name: most for most, names in _BY_OPERANDS.items() for name in names.split()}


class Unchecked:
    """Lets our replacements call numba's version of a function, bypassing the allow-list."""

    def __init__(self, function: Any) -> None:
        self.function = function

    def by(self, numba: Any, kinds: list[Any]) -> Operation:
        kind = numba.resolve_value_type(self.function)
        found = numba.resolve_function_type(kind, tuple(map(types.unliteral, kinds)), {})

        def emit(context: Any, builder: Any, values: Any) -> Any:
            return context.get_function(kind, getattr(found, "stock", found))(builder, values)

        return Operation(found.return_type, found.args, emit)


unchecked: Any = functools.cache(Unchecked)


def is_plain_python(key: Any, kinds: list[Any]) -> bool:
    """Whether this is one of the operations of the language itself that numba has right."""
    first, *others = kinds or [None]
    if key in _LOOPS:
        return OBJECT not in kinds
    if key in (op.is_, op.is_not):
        return types.none in kinds and OBJECT not in map(unwrapped, kinds)
    if key in (range, slice):
        return all(is_int(kind) or kind == types.none for kind in kinds)
    if kinds and all(map(is_number, kinds)):
        is_float = types.float64 in kinds
        return key in _ON_NUMBERS or (
            is_float and IN_PLACE.get(key, key) in (*ARITHMETIC, op.neg, op.pos, abs)
        )
    if is_array(first) and key in (op.getitem, op.setitem):
        indices = others[0] if isinstance(others[0], types.BaseTuple) else others[:1]
        is_basic = all(map(_is_basic_index, indices))
        return is_basic and all(_converts_exactly(value, first.dtype) for value in others[1:])
    if not isinstance(first, types.Array | types.List | types.BaseTuple):
        return False
    if key is op.contains:
        return all(map(is_number, [getattr(first, "dtype", None), *others]))
    if key is op.getitem:
        return (isinstance(first, types.List | types.UniTuple) and is_int(others[0])) or (
            is_list(first) and isinstance(others[0], types.SliceType)
        )
    if is_list(first) and key in (op.add, op.setitem):
        return types.unliteral(others[-1]) == (first if key is op.add else first.dtype)
    return key is len or (is_list(first) and key in ("append", "pop", bool, op.not_))


def refuse_if_ambiguous(key: Any, kinds: list[Any]) -> None:
    """Raise for operations such as `~flag` and `round(x, 2)`, which differ for NumPy's numbers."""
    name = getattr(key, "__name__", "")
    is_operator = key in (abs, round, getattr(op, name, None))
    if key in (op.is_, op.is_not) or (is_operator and all(map(is_number, kinds))):
        raise errors.TypingError(f"Python's numbers and NumPy's disagree on `{name}` here")


def is_plain_numpy(key: Any, kinds: list[Any], keywords: dict[str, Any], result: Any) -> bool:
    """Whether numba computes this as NumPy does, provided that it finds the same type of result."""
    if key in IN_PLACE and is_array(kinds[1]):  # the two may overlap
        return False
    key = IN_PLACE.get(key, key)
    name, given = getattr(key, "__name__", key), [*kinds, *keywords.values()]
    is_numpy = isinstance(key, str) or key in (abs, getattr(np, name, 0), getattr(op, name, 0))
    if (
        not is_numpy
        or len(kinds) > _MOST_OPERANDS.get(name, 0)
        or keywords.keys() - {"dtype", "size"}
    ):
        return False
    if any(is_list(part) for kind in given for part in parts_of(kind)):
        return False
    if name in ("arange", "integers"):
        return all(map(is_int, given))
    if name in ("astype", "full", "pow"):  # each has its own ways to go wrong with integers
        return is_array(result, of=types.float64)
    return is_array(result) or is_number(result)


def _is_basic_index(kind: Any) -> bool:
    return is_int(kind) or isinstance(kind, types.SliceType | types.NoneType | types.EllipsisType)


def _converts_exactly(value: Any, dtype: Any) -> bool:
    order, number = list(NUMBERS), types.unliteral(value.dtype if is_array(value) else value)
    return number in order and dtype in order and order.index(number) <= order.index(dtype)
