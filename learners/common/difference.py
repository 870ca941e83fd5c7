"""The preference perceptron's update, Δ = φ(ȳ) − φ(y).

y is the shown ranking and ȳ the user's. φ sums the top k's features, discounted as in DCG.
"""

from regretlab.simulator.features import add_row
from regretlab.simulator.jit.compiling import kernel
from regretlab.simulator.protocols import Floats, Ints, Request
from regretlab.simulator.regret import DISCOUNTS


@kernel
def add_difference(request: Request, improved: Ints, shown: Ints, total: Floats) -> None:
    for place in range(len(improved)):
        if improved[place] != shown[place]:
            add_row(request, improved[place], DISCOUNTS[place], total)
            add_row(request, shown[place], -DISCOUNTS[place], total)
