"""How rates are taken and compared."""

import time
from collections.abc import Callable
from typing import NamedTuple


class Comparison(NamedTuple):
    work: str
    unit: str  # of both rates, such as "steps/s"
    ours: float
    peer: str
    theirs: float
    target: float  # for the ratio

    @property
    def ratio(self) -> float:
        return self.ours / self.theirs


def rate(work: Callable[[], object], amount: float, repeats: int = 3) -> float:
    """`amount` per second in the fastest of some calls, so that compiling does not count."""
    seconds = []
    for _ in range(repeats):
        began = time.perf_counter()
        work()
        seconds.append(time.perf_counter() - began)
    return amount / min(seconds)
