"""A simulated user who improves each ranking as little as she may, to test a regret bound.

She must close a share α of the utility gap between the shown ranking and the best one.
"""

from typing import ClassVar, NamedTuple

import numpy as np
from pydantic import Field

from regretlab.environments.users.alpha import share_of_the_way
from regretlab.environments.users.reordering import keep_best, reordered
from regretlab.simulator.errors import InputError
from regretlab.simulator.jit.compiling import compiled, kernel
from regretlab.simulator.protocols import Config, EnvironmentSpec, Feedback, Ints, Request
from regretlab.simulator.ranking import Ranking
from regretlab.simulator.regret import discounted_sum
from regretlab.simulator.truth import Truth


class Stingy(Config):
    """Closes a share α of the gap to the best ranking in every answer, and hardly more.

    She looks at all candidates, and fills each place in turn with the worst one that still lets
    her reach α with the places below it.
    """

    feedback: ClassVar = "ranking"

    alpha: float = Field(0.5, gt=0, le=1)

    def start(self, world: EnvironmentSpec, rng: np.random.Generator) -> "StingyState":
        world.require("utility")
        if "page_utility" in world.offers:
            raise InputError("she needs a utility that is a sum over the items of a page")
        return StingyState(self.alpha, *np.empty((3, world.k), np.int64))


@compiled
class StingyState(NamedTuple):
    alpha: float
    improved: Ints
    trial: Ints
    moved_up: Ints

    def answer(self, request: Request, ranking: Ranking, truth: Truth) -> Feedback:
        seen, utilities = ranking.top(ranking.size()), truth.utilities
        improved, trial = self.improved[: len(seen)], self.trial[: len(seen)]
        given = discounted_sum(utilities, seen[: len(improved)])
        enough = share_of_the_way(self.alpha, given, truth.best_utility)
        keep_best(improved, seen, utilities)  # below the places that are filled, the best follow
        for place in range(len(improved)):
            worst = improved[place]
            for candidate in seen:
                if utilities[candidate] < utilities[worst] and _put(
                    improved, place, candidate, trial
                ):
                    worst = candidate if discounted_sum(utilities, trial) >= enough else worst
            _put(improved, place, worst, trial)
            for later in range(place, len(improved)):
                improved[later] = trial[later]
        return reordered(seen, improved, self.moved_up)


@kernel
def _put(page: Ints, place: int, candidate: int, out: Ints) -> bool:
    """Copy `page` to `out` with the candidate moved up to `place`. False if it stands above it."""
    filled = 0
    for entry in page:
        if filled == place:
            out[place], filled = candidate, filled + 1
        elif filled < place and entry == candidate:
            return False
        if entry != candidate and filled < len(out):
            out[filled], filled = entry, filled + 1
    return True
