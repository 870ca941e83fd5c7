"""Sums over the top of a ranking, discounted by 1 / log2(rank + 1), as in DCG and page utility."""

import math
from typing import Literal

import numpy as np

from regretlab.simulator.jit.compiling import kernel
from regretlab.simulator.protocols import Floats, Ints
from regretlab.simulator.ranking import select_top

MAX_K = 1000
MAX_EXPONENTIAL_LABEL = 30
DISCOUNTS = np.array([1 / math.log2(place + 2) for place in range(MAX_K)])

Gain = Literal["linear", "exponential"]


def gains_of(labels: Floats, gain: Gain) -> Floats:
    return labels if gain == "linear" else np.exp2(labels) - 1


@kernel
def discounted_sum(values: Floats, top: Ints) -> float:
    """Σ DISCOUNTS[i] · values[top[i]]; NaN without values, as in a world without utility."""
    if len(values) == 0:
        return np.nan
    if len(top) > MAX_K:
        raise ValueError("the page is longer than any k")
    total = 0.0
    for place in range(len(top)):
        if not 0 <= top[place] < len(values):  # plug-ins reach this through `Truth`
            raise IndexError("the page holds a position that is no candidate's")
        total += DISCOUNTS[place] * values[top[place]]
    return total


@kernel
def best_sum(values: Floats, out: Ints) -> float:
    """The largest discounted sum of `len(out)` of the values."""
    top = out[: len(values)]
    select_top(values, 0, top)
    return discounted_sum(values, top)


@kernel
def best_sums(values: Floats, starts: Ints, k: int) -> Floats:
    """`best_sum` for each group values[starts[g]:starts[g + 1]]."""
    out, sums = np.empty(k, np.int64), np.empty(len(starts) - 1)
    for group in range(len(sums)):
        sums[group] = best_sum(values[starts[group] : starts[group + 1]], out)
    return sums
