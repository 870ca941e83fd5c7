"""Discounted sums over the top of a ranking: the stuff of utility, DCG and their regrets."""

from typing import Literal

import numpy as np

from regretlab.simulator.jit.compiling import kernel
from regretlab.simulator.protocols import Floats, Ints
from regretlab.simulator.ranking import select_top

MAX_K = 1000
MAX_EXPONENTIAL_LABEL = 30
DISCOUNTS = 1 / np.log2(np.arange(2, MAX_K + 2))

Gain = Literal["linear", "exponential"]


def gains_of(labels: Floats, gain: Gain) -> Floats:
    return labels if gain == "linear" else np.exp2(labels) - 1


@kernel
def discounted_sum(values: Floats, top: Ints) -> float:
    """Σ g_i · values[top_i]; NaN where there are no values, as in a world without utility."""
    if len(values) == 0:
        return np.nan
    total = 0.0
    for place in range(len(top)):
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
