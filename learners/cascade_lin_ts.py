"""CascadeLinTS, a linear bandit for clicks."""

from typing import Annotated, NamedTuple

import numpy as np
from pydantic import Field

from regretlab.learners.common.adagrad import clear
from regretlab.learners.common.curvature import (
    check_width,
    draw_around,
    inverse_root,
    rank_one_update,
)
from regretlab.learners.common.pages import holds
from regretlab.simulator.features import add_row, add_scaled, dot, linear_scores, rule_out
from regretlab.simulator.jit.compiling import compiled
from regretlab.simulator.protocols import Config, Description, Feedback, Floats, Ints, Request
from regretlab.simulator.ranking import select_top
from regretlab.simulator.rng import fold_in, new_key
from regretlab.simulator.search_space import LogRange
from regretlab.simulator.state import State, copy_state

# Separate random streams, derived from each request's key.
_WEIGHTS, _TIES = range(2)


class CascadeLinTs(Config):
    """Thompson sampling on a linear model of the chance that an examined item is clicked.

    The user is taken to examine the page down to her first click, or all of it if she clicks
    nothing there; a click off the page counts as standing just below it. Over the examined items,
    M = ridge·I + Σxxᵀ and θ = M⁻¹ Σ click·x. It scores θ·x, and ranks its page by weights drawn
    from N(θ, exploration²·M⁻¹). An examined item costs features² operations. Zong, Ni, Sung, Ke,
    Wen and Kveton, Cascading Bandits for Large-Scale Recommendation Problems, 2016.

    >>> from regretlab.learners.common.toy_world import WORLD, REQUEST, PREFERS_SECOND
    >>> learner = CascadeLinTs().start(WORLD, np.random.default_rng(0))
    >>> learner.learn(REQUEST, PREFERS_SECOND)
    >>> learner.score(REQUEST)
    array([0. , 0.5])
    """

    ridge: Annotated[float, LogRange(0.1, 1000)] = Field(
        1.0, ge=1e-12, description="M starts as ridge·I."
    )
    exploration: Annotated[float, LogRange(0.003, 3)] = Field(
        1.0, ge=0, le=1000, description="How far the weights that rank a page stray from θ."
    )

    def start(self, world: Description, rng: np.random.Generator) -> "CascadeLinTsState":
        check_width(world.n_features)
        weights, row, step, buffer = np.zeros((4, world.n_features))
        scores, drawn_scores = np.empty((2, world.max_candidates))
        return CascadeLinTsState(
            weights=weights,
            root=inverse_root(world.n_features, self.ridge),
            exploration=self.exploration,
            key=new_key(rng),
            row=row,
            step=step,
            buffer=buffer,
            scores=scores,
            drawn_scores=drawn_scores,
            page=np.empty(world.page_size, np.int64),
        )


@compiled
class CascadeLinTsState(NamedTuple):
    weights: Floats
    root: Floats  # a matrix square root of M⁻¹
    exploration: float
    key: int
    row: Floats
    step: Floats
    buffer: Floats
    scores: Floats
    drawn_scores: Floats
    page: Ints

    def score(self, request: Request) -> Floats:
        return linear_scores(request, self.weights, self.scores)

    def present(self, request: Request, scores: Floats) -> tuple[Ints, Floats]:
        page, key, drawn = self.page[: len(scores)], fold_in(self.key, request.id), self.step
        draw_around(
            self.weights, self.root, self.exploration, fold_in(key, _WEIGHTS), drawn, self.buffer
        )
        drawn_scores = linear_scores(request, drawn, self.drawn_scores)
        rule_out(request, drawn_scores)
        select_top(drawn_scores, fold_in(key, _TIES), page)
        return page, scores[:0]

    def learn(self, request: Request, feedback: Feedback) -> None:
        for candidate in feedback.shown[: len(self.page)]:
            is_clicked = holds(feedback.clicked, candidate)
            self.observe(request, candidate, is_clicked)
            if is_clicked:
                return
        if len(feedback.clicked):
            self.observe(request, feedback.clicked[0], True)

    def observe(self, request: Request, candidate: int, is_clicked: bool) -> None:
        """A step of recursive least squares."""
        clear(self.row)
        add_row(request, candidate, 1.0, self.row)
        rank_one_update(self.root, self.row, self.step, self.buffer)
        add_scaled(self.step, is_clicked - dot(self.weights, self.row), self.weights)

    def get_state(self) -> State:
        return {"weights": self.weights, "root": self.root}

    def set_state(self, state: State) -> None:
        copy_state(state, self.get_state())
