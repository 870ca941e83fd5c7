"""The baseline that ranks at random, and learns nothing."""

from typing import ClassVar

import numpy as np

from regretlab.learners.common.counting import FixedWeights
from regretlab.simulator.protocols import Config, Description


class Random(Config):
    """Ranks at random: all its scores are equal, and ties fall by the run's seed."""

    needs_ranking: ClassVar = False
    is_random: ClassVar = True  # through the simulator's tie-breaking

    def start(self, world: Description, rng: np.random.Generator) -> FixedWeights:
        return FixedWeights(np.zeros(world.n_features), np.empty(world.max_candidates))
