"""The baseline that ranks items by how often anybody has chosen them so far."""

from typing import ClassVar

import numpy as np

from regretlab.learners.common.counting import Counting, rank_by_counts
from regretlab.simulator.protocols import Config, Description


class Popularity(Config):
    """Ranks names by how often they have been searched so far."""

    needs_ranking: ClassVar = False

    def start(self, world: Description, rng: np.random.Generator) -> Counting:
        return rank_by_counts(world, count=1.0)
