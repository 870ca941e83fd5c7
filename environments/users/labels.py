"""A simulated user whose feedback is the shown page, reordered by its relevance labels."""

from typing import ClassVar, NamedTuple

import numpy as np

from regretlab.environments.users.reordering import keep_best, reordered
from regretlab.simulator.jit.compiling import compiled
from regretlab.simulator.protocols import Config, EnvironmentSpec, Feedback, Ints, Request
from regretlab.simulator.ranking import Ranking
from regretlab.simulator.truth import Truth


class Labels(Config):
    """Looks at the page and moves the k best-labelled to the top, ties in the order shown."""

    feedback: ClassVar = "ranking"
    goes_by: ClassVar = "labels"

    def start(self, world: EnvironmentSpec, rng: np.random.Generator) -> "LabelsState":
        return LabelsState(world.page_size, *np.empty((2, world.k), np.int64))


@compiled
class LabelsState(NamedTuple):
    page_size: int
    best: Ints
    moved_up: Ints

    def answer(self, request: Request, ranking: Ranking, truth: Truth) -> Feedback:
        page = ranking.top(self.page_size)
        best = self.best[: len(page)]
        keep_best(best, page, truth.labels)
        return reordered(page, best, self.moved_up)
