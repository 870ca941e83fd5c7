"""The baseline that ranks first the items that the user has chosen most often."""

from typing import ClassVar, NamedTuple

import numpy as np

from regretlab.learners.common.points import ByPoints, rank_by_points
from regretlab.simulator.jit.compiling import compiled
from regretlab.simulator.protocols import Config, Description, Floats, Request
from regretlab.simulator.state import State


class Favourites(Config):
    """Ranks items by their count in the user's whole history, ties by popularity."""

    needs_ranking: ClassVar = False

    def start(self, world: Description, rng: np.random.Generator) -> ByPoints:
        world.require("items", "histories")
        return rank_by_points(world, OwnCounts())


@compiled
class OwnCounts(NamedTuple):
    def add_points(self, request: Request, points: Floats) -> None:
        for item in request.history:
            points[item] += 1

    def add(self, request: Request, item: int) -> None:
        pass  # the counts are read from the request's history

    def get_state(self) -> State:
        return {}

    def set_state(self, state: State) -> None:
        pass
