"""PairRank's settings, and the pairs that it takes from an answer."""

from typing import Annotated, NamedTuple

import numpy as np
from pydantic import Field

from regretlab.learners.common.adagrad import clear
from regretlab.learners.common.curvature import check_width
from regretlab.learners.common.pages import depth_read, holds
from regretlab.learners.pairrank.blocks import Blocks, start_blocks
from regretlab.learners.pairrank.regression import Regression, start_regression
from regretlab.simulator.features import add_row, linear_scores
from regretlab.simulator.jit.compiling import compiled
from regretlab.simulator.protocols import Config, Description, Feedback, Floats, Ints, Request
from regretlab.simulator.rng import new_key
from regretlab.simulator.search_space import Choice, LogRange
from regretlab.simulator.state import State


class PairRank(Config):
    """Learns from pairs of clicked and unclicked items, and shuffles those it cannot yet order.

    A clicked i beats each unclicked j down to one place past the last click, as for `pdgd`. With
    d = x_i − x_j, w minimises ridge·‖w‖²/2 − Σ ln σ(w·d), and A = ridge·I + Σddᵀ. That i belongs
    above j is certain if σ(w·d) − exploration·√(dᵀA⁻¹d) > ½. Uncertain pairs join the items into
    blocks, which keep their order and are shuffled inside. Jia, Wang, Guo and Wang, PairRank:
    Online Pairwise Learning to Rank by Divide-and-Conquer, 2021.

    The paper fits w anew to all pairs after each answer. Here w follows that fit at a bounded cost:
    each new pair brings `revisits` of the latest `memory` pairs up to date, and early on up to ten
    times as many, for features² operations each. Older pairs count by a quadratic approximation.

    >>> from regretlab.learners.common.toy_world import WORLD, REQUEST, PREFERS_SECOND
    >>> learner = PairRank().start(WORLD, np.random.default_rng(0))
    >>> learner.learn(REQUEST, PREFERS_SECOND)
    >>> learner.score(REQUEST).round(3)
    array([-1.064,  1.064])
    """

    ridge: Annotated[float, LogRange(0.01, 10_000)] = Field(
        0.1, ge=1e-6, description="λ, the penalty on w and the start of A."
    )
    exploration: Annotated[float, LogRange(0.001, 1)] = Field(
        0.1, ge=0, le=1000, description="The larger it is, the longer a pair stays uncertain."
    )
    conservative: Annotated[bool, Choice(False, True)] = Field(
        False, description="Keep the certain pairs in order inside a block too."
    )
    revisits: int = Field(4, ge=0, le=10_000, description="Pairs refitted with each new one.")
    memory: int = Field(10_000, ge=1, le=1_000_000, description="The pairs that it can revisit.")

    def start(self, world: Description, rng: np.random.Generator) -> "PairRankState":
        check_width(world.n_features)
        return PairRankState(
            start_regression(world.n_features, self.ridge, self.revisits, self.memory),
            start_blocks(world, self.ridge, self.exploration, self.conservative, new_key(rng)),
            world.page_size,
            np.empty(world.n_features),
            np.empty(world.max_candidates),
        )


@compiled
class PairRankState(NamedTuple):
    regression: Regression
    blocks: Blocks
    page_size: int
    difference: Floats
    scores: Floats

    def score(self, request: Request) -> Floats:
        return linear_scores(request, self.regression.weights, self.scores)

    def present(self, request: Request, scores: Floats) -> tuple[Ints, Floats]:
        return self.blocks.draw(request, scores, self.page_size), scores[:0]

    def learn(self, request: Request, feedback: Feedback) -> None:
        page, clicked = feedback.shown[: self.page_size], feedback.clicked
        for loser in page[: depth_read(page, clicked)]:
            if holds(clicked, loser):
                continue
            for winner in clicked:
                clear(self.difference)
                add_row(request, winner, 1.0, self.difference)
                add_row(request, loser, -1.0, self.difference)
                self.regression.add(self.difference)
                self.blocks.add(self.difference)

    def get_state(self) -> State:
        return {"regression": self.regression.get_state(), "root": self.blocks.root}

    def set_state(self, state: State) -> None:
        self.regression.set_state(state["regression"])
        self.blocks.root[:] = state["root"]
