"""Replacements under `--compile` for `sum`, some random draws and `Feedback(...)`.

numba lacks these or computes them differently. Returned lists are also turned into arrays here.
"""

from typing import Any

import numpy as np
from numba.core import errors, types

from regretlab.simulator.jit.compiling import python_or_compiled
from regretlab.simulator.jit.objects.arrays import is_positions
from regretlab.simulator.jit.objects.kinds import is_array, is_int, is_list, is_number
from regretlab.simulator.jit.objects.operations import supplies
from regretlab.simulator.protocols import Feedback


@supplies(sum)
def _sum(items: Any) -> Any:
    """`sum` of numbers. As in Python it starts from the integer 0, which an empty list gives."""

    def total(items: Any) -> Any:
        result = 0
        for item in items:
            result += item
        return result

    return total if (is_list(items) or is_array(items, 1)) and is_number(items.dtype) else None


@supplies("integers", "choice")
def _below(rng: Any, limit: Any) -> Any:
    is_ours = rng == types.npy_rng and is_int(limit)
    return (lambda rng, limit: rng.integers(0, limit)) if is_ours else None


@supplies("normal")
def _normal(rng: Any, loc: Any = 0.0, scale: Any = 1.0, size: Any = None) -> Any:
    """`rng.normal`, which raises on a negative scale. numba's version accepts one."""

    def normal(rng: Any, loc: Any, scale: Any, size: Any) -> Any:
        if scale < 0:
            raise ValueError("scale < 0")
        return float(loc) + float(scale) * rng.standard_normal(size)

    is_ours = rng == types.npy_rng and all(
        is_number(one) or type(one) is float for one in (loc, scale)
    )
    return normal if is_ours else None


@supplies(Feedback)
def _feedback(shown: Any, improved: Any, clicked: Any, memo: Any = None) -> Any:
    """`Feedback(...)` from lists or arrays, with the same type in every branch."""
    return lambda shown, improved, clicked, memo: _tuple(
        as_positions(shown), as_positions(improved), as_positions(clicked), memo
    )


@python_or_compiled
def _tuple(shown: Any, improved: Any, clicked: Any, memo: Any) -> Feedback:
    return Feedback(shown, improved, clicked, memo)


@supplies()
def as_positions(given: Any) -> Any:
    if not is_positions(given):
        raise errors.TypingError("a page or an answer must be an array or a list of integers")
    if is_list(given):
        return lambda given: np.array(given) if given else np.empty(0, np.int64)
    return (lambda given: given) if given.layout == "C" else lambda given: given.copy()


@supplies()
def as_scores(given: Any) -> Any:
    if not (is_list(given) or is_array(given, 1)):
        raise errors.TypingError("`score` must return one score per candidate")
    return (lambda given: np.array(given)) if is_list(given) else lambda given: given
