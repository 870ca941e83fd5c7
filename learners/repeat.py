"""The baseline that ranks first the items that the user chose most recently."""

from typing import Annotated, ClassVar, NamedTuple

import numpy as np
from pydantic import Field

from regretlab.learners.common.points import ByPoints, rank_by_points
from regretlab.simulator.jit.compiling import compiled
from regretlab.simulator.protocols import Config, Description, Floats, Request
from regretlab.simulator.search_space import LogRange
from regretlab.simulator.state import State


class Repeat(Config):
    """Ranks the user's own latest items first, ties by popularity.

    An item scores Σ 1/d over its places d among the latest `history` items, where 1 is the last.
    """

    needs_ranking: ClassVar = False

    history: Annotated[int, LogRange(1, 3000)] = Field(
        50, ge=1, le=1_000_000, description="The latest items that count."
    )

    def start(self, world: Description, rng: np.random.Generator) -> ByPoints:
        world.require("items", "histories")
        return rank_by_points(world, Recency(self.history))


@compiled
class Recency(NamedTuple):
    span: int

    def add_points(self, request: Request, points: Floats) -> None:
        for place in range(1, min(self.span, len(request.history)) + 1):
            points[request.history[-place]] += 1 / place

    def add(self, request: Request, item: int) -> None:
        pass  # recency is read from the request's history

    def get_state(self) -> State:
        return {}

    def set_state(self, state: State) -> None:
        pass
