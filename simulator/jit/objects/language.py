"""Parts of Python itself that numba lacks, or that it would quietly compute otherwise."""

import operator
from typing import Any

import numpy as np
from numba.core import errors, types

from regretlab.simulator.jit.compiling import shared
from regretlab.simulator.jit.objects.kinds import Container, is_array, is_number
from regretlab.simulator.jit.objects.operations import supplies
from regretlab.simulator.jit.objects.records import Record
from regretlab.simulator.protocols import Feedback


@supplies(hasattr)
def _has(owner: Any, name: Any) -> Any:
    is_spelled_out = isinstance(name, types.StringLiteral)
    return isinstance(owner, Record) and is_spelled_out and owner.having(name.literal_value)


@supplies(super)
def _above(cls: Any, owner: Any) -> Any:
    skipped = owner.instance_class.__mro__.index(cls.value) + 1
    return owner.retyped(owner.path, skipped, operands=[cls, owner])


@supplies("getiter")
def _loop_over(items: Any) -> Any:
    if isinstance(items, types.Set):
        raise errors.TypingError("a compiled set has another order; loop over `sorted(…)` of it")
    return (lambda items: iter(list(items))) if isinstance(items, Container) else None


@supplies(operator.pow)
def _power(base: Any, exponent: Any) -> Any:
    """To numba, `2 ** -i` is an integer."""
    is_natural = getattr(exponent, "literal_value", -1) >= 0
    if isinstance(base, types.Integer) and isinstance(exponent, types.Integer) and not is_natural:
        return lambda base, exponent: float(base) ** exponent
    return None


@supplies(operator.setitem)
def _set_item(owner: Any, key: Any, item: Any) -> None:
    if isinstance(owner, types.List | types.DictType) and isinstance(item, types.Float):
        items = owner.dtype if isinstance(owner, types.List) else owner.value_type
        if isinstance(items, types.Integer):
            raise errors.TypingError("a float goes where integers were; write those as 0.0")


@supplies("integers", "choice")
def _below(rng: Any, limit: Any) -> Any:
    if isinstance(rng, types.NumPyRandomGeneratorType) and isinstance(limit, types.Integer):
        return lambda rng, limit: rng.integers(0, limit)
    return None


@supplies(Feedback)
def _feedback(shown: Any, improved: Any, clicked: Any, memo: Any = None) -> Any:
    """It takes lists too, and has the same type in every branch."""
    return lambda shown, improved, clicked, memo: _tuple(
        as_positions(shown), as_positions(improved), as_positions(clicked), memo
    )


@shared
def _tuple(shown: Any, improved: Any, clicked: Any, memo: Any) -> Feedback:
    return Feedback(shown, improved, clicked, memo)


@supplies()
def as_positions(given: Any) -> Any:
    if isinstance(given, Container) and not given.items:
        return lambda given: np.empty(0, np.int64)
    if not _holds(given, types.Integer):
        raise errors.TypingError("a page or an answer must hold integer positions")
    if is_array(given):
        is_ready = given.layout == "C" and given.dtype == types.int64
        return (lambda given: given) if is_ready else lambda given: given.astype(np.int64)
    return lambda given: np.array(given, np.int64)


@supplies()
def as_scores(given: Any) -> Any:
    if not _holds(given, types.Integer | types.Float | types.Boolean):
        raise errors.TypingError("`score` must return one score per candidate")
    return (lambda given: given) if is_array(given) else lambda given: np.array(given, np.float64)


@supplies()
def as_number(given: Any) -> Any:
    if not is_number(given):
        raise errors.TypingError("`measure` must return one number")
    return lambda given: np.float64(given)


def _holds(kind: Any, numbers: Any) -> bool:
    """Whether it is a vector, a list or a tuple of such numbers."""
    items = kind.items.get("") if isinstance(kind, Container) else getattr(kind, "dtype", None)
    return getattr(kind, "ndim", 1) == 1 and isinstance(items, numbers)
