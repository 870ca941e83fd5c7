"""A request's ground truth, which is hidden from the learner: utilities and relevance labels."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from regretlab.simulator.jit.compiling import compiled
from regretlab.simulator.protocols import Floats, Ints
from regretlab.simulator.regret import discounted_sum


@compiled
class Truth(NamedTuple):
    """The ground truth of one request. The arrays have an entry per candidate."""

    utilities: Floats  # empty in a world without utility
    labels: Floats
    gains: Floats  # what each label is worth in DCG
    best_utility: float
    best_dcg: float
    wanted: int  # the position of the item that the user came for, or −1

    def utility(self, page: Ints) -> float:
        """The discounted sum of the utilities on a page of at most k positions."""
        return discounted_sum(self.utilities, page)

    def dcg(self, page: Ints) -> float:
        return discounted_sum(self.gains, page)


class PageTruth(Truth):
    """Truth where a page's utility is no sum over items. `utilities` are of each item alone."""

    page_utility: Callable[[tuple[int, ...]], float]
    best_page: tuple[int, ...]

    def utility(self, page: Ints) -> float:
        return self.page_utility(tuple(map(int, page)))


def greedy_page(
    utility: Callable[[tuple[int, ...]], float], candidates: Iterable[int], k: int
) -> tuple[int, ...]:
    """Fills place after place with the candidate that adds most, ties in the order given."""
    page: tuple[int, ...] = ()
    rest = list(candidates)
    while rest and len(page) < k:
        page = max([(*page, candidate) for candidate in rest], key=utility)
        rest.remove(page[-1])
    return page
