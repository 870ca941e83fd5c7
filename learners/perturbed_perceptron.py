"""The perturbed preference perceptron for ranking (3PR).

φ of a ranking is the sum of its top k's features, discounted by position as in DCG.
"""

from typing import Annotated, NamedTuple

import numpy as np
from pydantic import Field

from regretlab.learners.common.difference import add_difference
from regretlab.learners.common.pages import holds
from regretlab.simulator.features import linear_scores
from regretlab.simulator.jit.compiling import compiled
from regretlab.simulator.protocols import Config, Description, Feedback, Floats, Ints, Request
from regretlab.simulator.ranking import select_top
from regretlab.simulator.rng import below, fold_in, new_key, uniform
from regretlab.simulator.search_space import Range
from regretlab.simulator.state import State, copy_state

# Separate random streams, derived from each request's key.
_TIES, _OFFSET, _SWAPS = range(3)


class PerturbedPerceptron(Config):
    """3PR: a preference perceptron that swaps neighbours at random, so that clicks are fair votes.

    It pairs the neighbours on its page, from the first or the second place at random, and swaps
    each pair with probability `swap`. Its ȳ is the page as shown, with those pairs swapped in which
    only the lower was clicked, and w += φ(ȳ) − φ(shown). Clicks off the page teach it nothing.
    Raman, Joachims, Shivaswamy and Schnabel, Stable Coactive Learning via Perturbation, 2013.

    >>> from regretlab.learners.common.toy_world import WORLD, REQUEST, PREFERS_SECOND
    >>> learner = PerturbedPerceptron().start(WORLD, np.random.default_rng(0))
    >>> paired_from_the_top = np.zeros(1)
    >>> learner.learn(REQUEST, PREFERS_SECOND._replace(memo=paired_from_the_top))
    >>> learner.score(REQUEST)
    array([-1.,  1.])
    """

    swap: Annotated[float, Range(0, 1)] = Field(
        0.5, ge=0, le=1, description="The probability that a pair is shown swapped."
    )

    def start(self, world: Description, rng: np.random.Generator) -> "PerturbedPerceptronState":
        return PerturbedPerceptronState(
            weights=np.zeros(world.n_features),
            swap=self.swap,
            key=new_key(rng),
            scores=np.empty(world.max_candidates),
            page=np.empty(world.page_size, np.int64),
            offset=np.empty(1),
            improved=np.empty(world.page_size, np.int64),
        )


@compiled
class PerturbedPerceptronState(NamedTuple):
    weights: Floats
    swap: float
    key: int
    scores: Floats
    page: Ints
    offset: Floats  # where the first pair starts; comes back to `learn` as `feedback.memo`
    improved: Ints

    def score(self, request: Request) -> Floats:
        return linear_scores(request, self.weights, self.scores)

    def present(self, request: Request, scores: Floats) -> tuple[Ints, Floats]:
        page, key = self.page[: len(scores)], fold_in(self.key, request.id)
        select_top(scores, fold_in(key, _TIES), page)
        offset, swaps = below(key, _OFFSET, 2), fold_in(key, _SWAPS)
        for upper in range(offset, len(page) - 1, 2):
            if uniform(swaps, upper) < self.swap:
                page[upper], page[upper + 1] = page[upper + 1], page[upper]
        self.offset[0] = offset
        return page, self.offset

    def learn(self, request: Request, feedback: Feedback) -> None:
        shown, clicked = feedback.shown, feedback.clicked
        improved = self.improved[: len(shown)]
        for place in range(len(improved)):
            improved[place] = shown[place]
        for upper in range(int(feedback.memo[0]), len(improved) - 1, 2):
            if holds(clicked, shown[upper + 1]) and not holds(clicked, shown[upper]):
                improved[upper], improved[upper + 1] = shown[upper + 1], shown[upper]
        add_difference(request, improved[: len(feedback.improved)], shown, self.weights)

    def get_state(self) -> State:
        return {"weights": self.weights}

    def set_state(self, state: State) -> None:
        copy_state(state, self.get_state())
