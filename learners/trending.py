"""The baseline that ranks items by their recent popularity."""

from typing import Annotated, ClassVar, NamedTuple

import numpy as np
from pydantic import Field

from regretlab.learners.common.chains import NONE
from regretlab.learners.common.points import ByPoints, rank_by_points
from regretlab.simulator.features import add_scaled
from regretlab.simulator.jit.compiling import compiled
from regretlab.simulator.protocols import Config, Description, Floats, Ints, Request
from regretlab.simulator.search_space import LogRange
from regretlab.simulator.state import State, item_ids


class Trending(Config):
    """Ranks items by their count among the latest `window` searches, ties by popularity."""

    needs_ranking: ClassVar = False

    window: Annotated[int, LogRange(10, 300_000)] = Field(
        1000, ge=1, le=10_000_000, description="The latest searches that count."
    )

    def start(self, world: Description, rng: np.random.Generator) -> ByPoints:
        world.require("items")
        window = Window(np.full(self.window, NONE), np.zeros(1, np.int64), np.zeros(world.n_items))
        return rank_by_points(world, window)


@compiled
class Window(NamedTuple):
    items: Ints  # ring buffer of the latest searched items
    oldest: Ints  # one entry: the slot that the next item takes
    counts: Floats  # by item

    def add_points(self, request: Request, points: Floats) -> None:
        add_scaled(self.counts, 1.0, points)

    def add(self, request: Request, item: int) -> None:
        slot = self.oldest[0]
        if self.items[slot] != NONE:
            self.counts[self.items[slot]] -= 1
        self.counts[item] += 1
        self.items[slot], self.oldest[0] = item, (slot + 1) % len(self.items)

    def get_state(self) -> State:
        return {"window": item_ids(np.roll(self.items, -self.oldest[0]))}

    def set_state(self, state: State) -> None:
        self.items[:], self.oldest[0] = state["window"], 0
        self.counts[:] = np.bincount(self.items[self.items != NONE], minlength=len(self.counts))
