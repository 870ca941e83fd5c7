"""The exact chance of each item at each position of a page that is drawn from Plackett–Luce."""

import math

import numpy as np

from regretlab.simulator.jit.compiling import kernel
from regretlab.simulator.protocols import Floats

# Gumbel noise leaves these bounds with a chance of 10⁻¹². The integration step is as accurate.
_LOWEST, _HIGHEST, _STEP = -3.5, 28.0, 0.25


@kernel
def position_chances(scores: Floats, length: int) -> Floats:
    """The chance of each item (row) at each of the first `length` positions (columns).

    The page is the ranking by score plus Gumbel noise. An item whose noisy score is x stands at
    position k if exactly k others are above x, and that chance is integrated over x.
    """
    size = len(scores)
    chances = np.zeros((size, length))
    # For each item, the distribution of how many items before it, and after it, score above x.
    before, after = np.zeros((size + 1, length)), np.zeros((size + 1, length))
    before[0, 0] = after[size, 0] = 1.0
    rates, above = np.empty(size), np.empty(size)
    x, last = scores.min() + _LOWEST, scores.max() + _HIGHEST
    while x < last:
        next_start = last
        for item in range(size):
            rates[item] = math.exp(min(scores[item] - x, 50.0))
            above[item] = -math.expm1(-rates[item])
            _count(before[item], above[item], before[item + 1])
            if x < scores[item] + _HIGHEST:
                next_start = min(next_start, scores[item] + _LOWEST)
        for item in range(size - 1, -1, -1):
            _count(after[item + 1], above[item], after[item])
            density = _STEP * rates[item] * (1 - above[item])
            for first in range(length):
                for second in range(length - first):
                    both = before[item, first] * after[item + 1, second]
                    chances[item, first + second] += density * both
        x = max(x + _STEP, next_start)  # skip a gap in which no noisy score falls
    return chances


@kernel
def _count(counts: Floats, chance: float, with_one_more: Floats) -> None:
    with_one_more[0] = counts[0] * (1 - chance)
    for count in range(1, len(counts)):
        with_one_more[count] = counts[count] * (1 - chance) + counts[count - 1] * chance
