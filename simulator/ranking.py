"""Sorts candidates by falling score, with ties at random, and only as deep as is asked for."""

from typing import NamedTuple

import numpy as np

from regretlab.simulator.jit.compiling import compiled, kernel, writing_kernel
from regretlab.simulator.jit.primitives import trailing_zeros
from regretlab.simulator.protocols import Floats, Ints
from regretlab.simulator.rng import fold_in

_BLOCK = 64  # scores that one vectorised look can rule out


@kernel
def precedes(scores: Floats, ties: int, first: int, second: int) -> bool:
    if scores[first] != scores[second]:
        return scores[first] > scores[second]
    return fold_in(ties, first) > fold_in(ties, second)


@kernel
def select_top(scores: Floats, ties: int, top: Ints) -> None:
    """Fill `top`, which is no longer than `scores`, with the best positions. `ties` is a key."""
    if len(top) == 0:
        return
    for candidate in range(len(top)):
        _insert(scores, ties, candidate, top[: candidate + 1])
    _improve_top(scores, ties, top, len(top), 0)


@kernel
def select_top_from(scores: Floats, ties: int, top: Ints) -> None:
    """`select_top`, made quicker by a guess of distinct positions that `top` holds already."""
    for place in range(len(top)):
        _insert(scores, ties, top[place], top[: place + 1])
    if len(top):
        _improve_top(scores, ties, top, 0, len(top))


@kernel
def _improve_top(scores: Floats, ties: int, top: Ints, start: int, guessed: int) -> None:
    for first in range(start, len(scores), _BLOCK):
        reaching = _reaching(scores[first : first + _BLOCK], scores[top[-1]])
        while reaching:
            candidate = first + trailing_zeros(reaching)
            is_new = precedes(scores, ties, candidate, top[-1])
            for place in range(guessed):
                is_new &= top[place] != candidate
            if is_new:
                _insert(scores, ties, candidate, top)
            reaching &= reaching - 1


@kernel
def _insert(scores: Floats, ties: int, candidate: int, top: Ints) -> None:
    """Put a candidate in its place, at the cost of the last entry."""
    place = len(top) - 1
    while place > 0 and precedes(scores, ties, candidate, top[place - 1]):
        top[place] = top[place - 1]
        place -= 1
    top[place] = candidate


@kernel
def _reaching(block: Floats, cutoff: float) -> int:
    """A bit for each score of the block, set if it reaches the cutoff."""
    bits = 0
    for i in range(_BLOCK if len(block) == _BLOCK else len(block)):
        bits |= (block[i] >= cutoff) << i
    return bits


# The slots of `Ranking.sizes`.
_PLACED, _WAITING = 0, 1


@compiled
class Ranking(NamedTuple):
    """The ranking of one request. The arrays other than `scores` are reused by the next."""

    scores: Floats
    ties: int
    order: Ints
    heap: Ints  # the candidates not yet placed, built when somebody first looks past the page
    sizes: Ints
    n_ruled_out: int = 0  # these have the score −∞, and no place

    def size(self) -> int:
        return len(self.scores) - self.n_ruled_out

    def start(self, page: Ints, depth: int) -> None:
        """Place the learner's own page or, if that is empty, the best `depth` by score."""
        placed = _copy_page(page, self.order, self.scores)
        if placed == 0:
            placed = min(depth, self.size())
            select_top(self.scores, self.ties, self.order[:placed])
        self.sizes[_PLACED], self.sizes[_WAITING] = placed, 0

    def top(self, depth: int) -> Ints:
        """The first `depth` positions, or all if there are fewer."""
        depth = max(0, min(depth, self.size()))
        if depth > self.sizes[_PLACED]:
            _place_more(self, depth)
        return self.order[:depth]

    def at(self, place: int) -> int:
        """The position of the candidate at a place, counting from 0."""
        if not 0 <= place < self.size():
            raise IndexError("`ranking.at` was given a place that is not in the ranking")
        if place >= self.sizes[_PLACED]:
            _place_more(self, place + 1)
        return self.order[place]

    def rank_of(self, candidate: int) -> int:
        """Where a candidate stands, counting from 1; or 0 if it was ruled out."""
        if not 0 <= candidate < len(self.scores):
            raise IndexError("`ranking.rank_of` was given a position that is no candidate's")
        if self.scores[candidate] == -np.inf:
            return 0
        rank = self.sizes[_PLACED] + 1
        for place in range(self.sizes[_PLACED]):
            if self.order[place] == candidate:
                return place + 1
            rank -= precedes(self.scores, self.ties, self.order[place], candidate)
        return rank + count_ahead(self.scores, self.ties, candidate)


@kernel
def _copy_page(page: Ints, order: Ints, scores: Floats) -> int:
    """Leave out what was ruled out, and return how many are left."""
    placed = 0
    for place in range(len(page)):
        if not 0 <= page[place] < len(scores):
            raise ValueError("the page holds a position that is no candidate's")
        for earlier in range(placed):
            if order[earlier] == page[place]:
                raise ValueError("the page holds a candidate twice")
        if scores[page[place]] > -np.inf:
            order[placed] = page[place]
            placed += 1
    return placed


@kernel
def count_ahead(scores: Floats, ties: int, candidate: int) -> int:
    """How many candidates precede this one."""
    own, ahead, level = scores[candidate], 0, 0
    for other in range(len(scores)):
        ahead += scores[other] > own
        level += scores[other] == own
    if level > 1:
        lot = fold_in(ties, candidate)
        for other in range(len(scores)):  # as `precedes` decides, but without a branch
            ahead += (scores[other] == own) & (fold_in(ties, other) > lot)
    return ahead


@writing_kernel
def _place_more(ranking: Ranking, depth: int) -> None:
    heap, sizes = ranking.heap, ranking.sizes
    if sizes[_WAITING] == 0:
        _build_heap(ranking)
    for place in range(sizes[_PLACED], depth):
        ranking.order[place] = heap[0]
        sizes[_WAITING] -= 1
        heap[0] = heap[sizes[_WAITING]]
        _sink(ranking, 0)
    sizes[_PLACED] = depth


@kernel
def _build_heap(ranking: Ranking) -> None:
    heap, waiting = ranking.heap, 0
    for candidate in range(len(ranking.scores)):
        heap[candidate] = candidate
    for place in range(ranking.sizes[_PLACED]):
        heap[ranking.order[place]] = -1
    for candidate in range(len(ranking.scores)):
        if heap[candidate] >= 0 and ranking.scores[candidate] > -np.inf:
            heap[waiting] = candidate
            waiting += 1
    ranking.sizes[_WAITING] = waiting
    for node in range(waiting // 2 - 1, -1, -1):
        _sink(ranking, node)


@kernel
def _sink(ranking: Ranking, node: int) -> None:
    scores, ties, heap, size = ranking.scores, ranking.ties, ranking.heap, ranking.sizes[_WAITING]
    sinking = heap[node]
    while 2 * node + 1 < size:
        child = 2 * node + 1
        if child + 1 < size:
            child += precedes(scores, ties, heap[child + 1], heap[child])
        if precedes(scores, ties, sinking, heap[child]):
            break
        heap[node], node = heap[child], child
    heap[node] = sinking
