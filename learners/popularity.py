"""The popularity baseline."""

import numpy as np

from regretlab.learners.common.counting import FixedWeights, rank_by_counts
from regretlab.simulator.name_features import COUNT
from regretlab.simulator.protocols import Config, Description


class Popularity(Config):
    """Ranks names by how often they have been searched so far."""

    def start(self, world: Description, rng: np.random.Generator) -> FixedWeights:
        return rank_by_counts(world, {COUNT: 1.0})
