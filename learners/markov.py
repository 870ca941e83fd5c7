"""The first-order Markov baseline: ranks items by how often they followed the user's last one."""

from typing import ClassVar

import numpy as np

from regretlab.learners.common.counting import Counting, rank_by_counts
from regretlab.simulator.protocols import Config, Description

# Popularity's weight: too small to outweigh one more transition at counts below 50 million.
_TIE_BREAK = 1e-9


class Markov(Config):
    """Ranks names by how often they followed the user's last name, ties by popularity."""

    needs_ranking: ClassVar = False

    def start(self, world: Description, rng: np.random.Generator) -> Counting:
        return rank_by_counts(world, count=_TIE_BREAK, count_after_last=1.0)
