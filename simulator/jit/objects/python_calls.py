"""Lets a plug-in that is compiled by `--compile` call Python for what numba lacks or gets wrong.

That is much of NumPy and SciPy. Compiled code must know a result's type beforehand, so the function
is first tried on small made-up arguments, and every real result is checked against that type.
Functions that might have side effects are refused, and the plug-in then runs uncompiled.

A *kind* is a numba type. `OBJECT` is the type of a Python list, set or dict that compiled code
holds only a reference to.
"""

import itertools
import operator as op
import re
import warnings
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from numba.core import errors, types
from numba.np.numpy_support import as_dtype

from regretlab.simulator.jit.caching import is_built_in
from regretlab.simulator.jit.objects import kinds
from regretlab.simulator.jit.objects.boxing import PythonCall, constant_of, is_constant
from regretlab.simulator.jit.objects.kinds import OBJECT, is_array, is_list, parts_of
from regretlab.simulator.jit.objects.operations import IN_PLACE, Operation

# A trial must do no harm, so only these are called.
_PACKAGES = ("numpy", "scipy", "math", "operator")
_BUILT_INS: tuple[Any, ...] = (abs, all, any, bool, float, int, len, list, max, min, sorted, sum)
_HAS_EFFECTS = re.compile(r"save|load|file|dump|memmap|^set_|seterr|default_rng")
_NO_ITEMS = "compiled code can fill a list, a set or a dict, but not compute with its items"
# All that can be done with an `Object`, and the type of the result.
_ON_OBJECTS = dict.fromkeys((op.contains, op.eq, op.ne, op.not_, bool), types.boolean)
_ON_OBJECTS |= dict.fromkeys((op.setitem, "append", "add", "clear"), types.none)
_ON_OBJECTS |= {len: types.int64, "pop": OBJECT}


def python_call(callee: Any, arguments: Sequence[Any], keywords: dict[str, Any]) -> Operation:
    """Type a call, and give its code generator. `callee` is a function, or a method's name."""
    operands, name = (*arguments, *keywords.values()), getattr(callee, "__name__", callee)
    parts = [part for kind in operands for part in parts_of(kind)]
    is_on_object = OBJECT in operands[: 2 if callee is op.contains else 1] and callee in _ON_OBJECTS
    makes_tuple = isinstance(callee, type) and issubclass(callee, tuple) and is_built_in(callee)
    if OBJECT in operands and not (is_on_object or makes_tuple):
        raise errors.TypingError(_NO_ITEMS)
    if not (is_on_object or makes_tuple or _has_no_side_effects(callee)):
        raise errors.TypingError(f"`{name}` is not compiled")
    is_change = isinstance(callee, str) or callee in (*IN_PLACE, op.setitem, op.delitem)
    only_reads = not is_change or is_array(operands[0]) or operands[0] == types.npy_rng
    if any(map(is_list, parts)) and (callee == "shuffle" or not only_reads):
        raise errors.TypingError(f"`{name}` would get only a copy of this local list")
    function = (
        partial(_call, callee, tuple(keywords)) if isinstance(callee, str) or keywords else callee
    )
    keeps_arguments = is_on_object or makes_tuple
    result = (
        _ON_OBJECTS.get(callee, OBJECT)
        if keeps_arguments
        else _kind_by_trial(function, operands, name)
    )

    def emit(context: Any, builder: Any, values: Any) -> Any:
        return PythonCall(context, builder, keeps_arguments).emit(
            function, operands, values, result
        )

    return Operation(result, operands, emit)


def _has_no_side_effects(callee: Any) -> bool:
    owner = getattr(callee, "__self__", op)  # that of `np.random.rand` is a global generator
    package = str(getattr(callee, "__module__", "")).lstrip("_").partition(".")[0]
    is_function = package in _PACKAGES and isinstance(owner, type(op) | None)
    is_ufunc = isinstance(callee, np.ufunc) or isinstance(owner, np.ufunc)
    is_known = is_function or is_ufunc or isinstance(callee, str) or callee in _BUILT_INS
    return is_known and not _HAS_EFFECTS.search(getattr(callee, "__name__", callee))


def _call(callee: Any, keywords: tuple[str, ...], *values: Any) -> Any:
    if isinstance(callee, str):
        callee, values = getattr(values[0], callee), values[1:]
    split = len(values) - len(keywords)
    return callee(*values[:split], **dict(zip(keywords, values[split:])))


def _kind_by_trial(function: Any, operands: Sequence[Any], name: str) -> Any:
    problems = []
    for integer, size in itertools.product((2, 1, 0), (2, 4, 1)):
        examples = [_example(kind, integer, size) for kind in operands]
        try:
            with warnings.catch_warnings(action="ignore"):
                value = function(*examples)
        except Exception as error:
            problems.append(error)
        else:
            return _kind_of_result(value)
    raise errors.TypingError(f"`{name}` fails on a trial with such values: {problems[0]}")


def _kind_of_result(value: Any) -> Any:
    if isinstance(value, tuple):
        return types.BaseTuple.from_types(list(map(_kind_of_result, value)))
    if isinstance(value, list) and value:
        return types.List(kinds.kind_of(value[0]))
    kind = kinds.kind_of(value)
    # A view may be laid out otherwise when the array is longer.
    return kind.copy(layout="A") if is_array(kind) and value.base is not None else kind


def _example(kind: Any, integer: int, size: int) -> Any:
    """A trial value of a type. Vectors are probabilities or positions; matrices are invertible."""
    match kind := kinds.unwrapped(kind):
        case kinds.Known() if not _has_no_side_effects(kind.value):
            pass
        case _ if is_constant(kind):
            return constant_of(kind)
        case types.IntegerLiteral() | types.BooleanLiteral() if kind.literal_value <= 2:  # an axis?
            return kind.literal_value
        case _ if kinds.is_number(kind):
            return integer if kinds.is_int(kind) else True if kind == types.boolean else 0.5
        case types.Array():
            array = np.full((size,) * kind.ndim, 1 / size if kind.dtype == types.float64 else 1)
            array += np.eye(size, dtype=int) if kind.ndim == 2 else 0
            array = array.astype(as_dtype(kind.dtype), "F" if kind.layout == "F" else "C")
            array = array.repeat(2, -1)[..., ::2] if kind.layout == "A" else array
            array.setflags(write=kind.mutable)
            return array
        case types.BaseAnonymousTuple():
            return tuple(_example(member, integer, size) for member in kind)
        case types.List():
            return [_example(kind.dtype, integer, size) for _ in range(size)]
        case types.NoneType() | types.SliceType():
            return None if kind == types.none else slice(None)
        case types.NumPyRandomGeneratorType() | types.RangeType():
            return np.random.default_rng(0) if kind == types.npy_rng else range(size)
    raise errors.TypingError(f"compiled code cannot hand {kind} to Python")
