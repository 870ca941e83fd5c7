"""Online performance: the NDCG@10 of the pages that were shown, summed with a discount."""

from typing import NamedTuple

from regretlab.simulator.jit.compiling import compiled, kernel
from regretlab.simulator.protocols import Floats, Ints
from regretlab.simulator.regret import DISCOUNTS

DEPTH = 10
DISCOUNT = 0.9995
_NEGLIGIBLE = 2.0**-53  # a weight that can no longer change the sum, so long runs stop paying
TOTAL, WEIGHT = range(2)


@compiled
class OnlineNdcg(NamedTuple):
    discount: float
    first_counted: int  # the first step that counts, numbered from 0
    sums: Floats  # the total so far, and the weight of the next step
    best: Floats  # a buffer of DEPTH labels

    def counts(self, served: int) -> bool:
        return served >= self.first_counted and self.sums[WEIGHT] > _NEGLIGIBLE

    def add(self, ndcg: float) -> None:
        self.sums[TOTAL] += self.sums[WEIGHT] * ndcg
        self.sums[WEIGHT] *= self.discount


@kernel
def page_ndcg(labels: Floats, page: Ints, best: Floats) -> float:
    """With the gain 2^label − 1; 0 if nothing is relevant."""
    for place in range(DEPTH):
        best[place] = 0.0
    for candidate in range(len(labels)):
        label, place = labels[candidate], DEPTH - 1
        if label > best[place]:
            while place > 0 and label > best[place - 1]:
                best[place] = best[place - 1]
                place -= 1
            best[place] = label
    # Gains are divided by 2^(top label), which cannot overflow.
    shown, ideal, top, one = 0.0, 0.0, best[0], 2.0 ** -best[0]
    for place in range(DEPTH):
        if best[place] > 0:
            ideal += DISCOUNTS[place] * (2.0 ** (best[place] - top) - one)
        if place < len(page) and labels[page[place]] > 0:
            shown += DISCOUNTS[place] * (2.0 ** (labels[page[place]] - top) - one)
    return shown / ideal if ideal > 0 else 0.0
