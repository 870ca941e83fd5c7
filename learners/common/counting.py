"""What the counting baselines share: they rank by the counts that a name world keeps."""

from typing import NamedTuple

import numpy as np

from regretlab.simulator.errors import InputError
from regretlab.simulator.features import linear_scores
from regretlab.simulator.jit.compiling import compiled
from regretlab.simulator.name_features import NAME_FEATURES
from regretlab.simulator.protocols import Description, Feedback, Floats, Request


@compiled
class FixedWeights(NamedTuple):
    weights: Floats
    scores: Floats

    def score(self, request: Request) -> Floats:
        return linear_scores(request, self.weights, self.scores)

    def learn(self, request: Request, feedback: Feedback) -> None:
        pass  # the world counts a search when its feedback is delivered


def rank_by_counts(world: Description, weight_by_feature: dict[int, float]) -> FixedWeights:
    if world.feature_names != NAME_FEATURES:
        raise InputError("it counts searches for names, so it needs a log or --world names")
    weights = np.zeros(world.n_features)
    weights[list(weight_by_feature)] = list(weight_by_feature.values())
    return FixedWeights(weights, np.empty(world.max_candidates))
