"""PairRank's page: the ranking by score, cut into blocks that are shuffled inside.

A cut lies wherever every item above it is certain to beat every item below it.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from regretlab.learners.common.adagrad import clear
from regretlab.learners.common.curvature import inverse_root, rank_one_update, whiten
from regretlab.simulator.features import add_row, dot
from regretlab.simulator.jit.compiling import compiled, kernel
from regretlab.simulator.jit.sums import summed
from regretlab.simulator.protocols import Description, Floats, Ints, Request
from regretlab.simulator.ranking import Ranking
from regretlab.simulator.rng import below, fold_in


@compiled
class Blocks(NamedTuple):
    root: Floats  # a matrix square root of A⁻¹
    exploration: float
    is_conservative: bool
    key: int
    # Buffers:
    points: Floats  # by candidate: its whitened features, so that a distance is √(dᵀA⁻¹d)
    row: Floats
    buffer: Floats
    order: Ints
    heap: Ints
    sizes: Ints

    def add(self, difference: Floats) -> None:
        rank_one_update(self.root, difference, self.row, self.buffer)

    def draw(self, request: Request, scores: Floats, page_size: int) -> Ints:
        n_ruled_out, widest = 0, 0.0
        for candidate in range(len(scores)):
            if scores[candidate] == -np.inf:
                n_ruled_out += 1
                continue
            point = self.points[candidate]
            clear(self.row)
            add_row(request, candidate, 1.0, self.row)
            whiten(self.root, self.row, point)
            widest = max(widest, dot(point, point))
        most_doubt = 2 * self.exploration * math.sqrt(widest)
        ranking = Ranking(scores, 0, self.order, self.heap, self.sizes, n_ruled_out)
        clear(self.sizes)
        page, end = self.order[: min(page_size, ranking.size())], 0
        for place in range(len(page)):
            if place == end:
                end = _end_of_block(self, ranking, place, most_doubt)
            key = fold_in(fold_in(self.key, request.id), place)
            _draw_first(self, scores, self.order[place:end], key)
        return page


def start_blocks(
    world: Description, ridge: float, exploration: float, is_conservative: bool, key: int
) -> Blocks:
    root = inverse_root(world.n_features, ridge)
    points = np.empty((world.max_candidates, world.n_features))
    row, buffer = np.empty((2, world.n_features))
    order, heap = np.empty((2, world.max_candidates), np.int64)
    sizes = np.zeros(2, np.int64)
    return Blocks(root, exploration, is_conservative, key, points, row, buffer, order, heap, sizes)


@summed
def _squared_distance(first: Any, second: Any) -> Any:
    return (first - second) * (first - second)


@kernel
def _lead(scores: Floats, upper: int, lower: int) -> float:
    """σ(w·d) − ½, for two candidates in the order of their scores."""
    return 1 / (1 + math.exp(scores[lower] - scores[upper])) - 0.5


@kernel
def _doubt(blocks: Blocks, upper: int, lower: int) -> float:
    distance = math.sqrt(_squared_distance(blocks.points[upper], blocks.points[lower]))
    return blocks.exploration * distance


@kernel
def _end_of_block(blocks: Blocks, ranking: Ranking, start: int, most_doubt: float) -> int:
    """The first cut below a place. Pairs across a cut are tried from the nearest, to fail soon."""
    upper, end = start, start + 1
    while upper >= start:
        first = ranking.at(upper)
        upper -= 1
        for lower in range(end, ranking.size()):
            second = ranking.at(lower)
            lead = _lead(ranking.scores, first, second)
            if lead > most_doubt:
                break
            if lead <= _doubt(blocks, first, second):
                upper, end = lower, lower + 1
                break
    return end


@kernel
def _draw_first(blocks: Blocks, scores: Floats, block: Ints, key: int) -> None:
    """Move a random item to the front: if conservative, one that no other is certain to beat."""
    attempt, place, rival = 0, below(key, 0, len(block)), 0
    while blocks.is_conservative and rival < place:
        if _lead(scores, block[rival], block[place]) > _doubt(blocks, block[rival], block[place]):
            attempt += 1
            place, rival = below(key, attempt, len(block)), 0
        else:
            rival += 1
    for lower in range(place, 0, -1):  # the others stay in the order of their scores
        block[lower], block[lower - 1] = block[lower - 1], block[lower]
