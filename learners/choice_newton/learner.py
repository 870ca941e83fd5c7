"""choice-newton, regretlab's own learner for preference feedback.

It has a class for each kind of feedback, which turns an answer into picks among options.
"""

import math
from typing import Annotated, NamedTuple

import numpy as np
from pydantic import Field

from regretlab.learners.choice_newton.changes import FULL_TRUST, Watch, start_watch
from regretlab.learners.choice_newton.choice_model import ChoiceModel, start_model
from regretlab.learners.common.curvature import check_width
from regretlab.learners.common.pages import depth_read, holds
from regretlab.simulator.features import linear_scores, n_so_far, rule_out
from regretlab.simulator.jit.compiling import compiled, kernel
from regretlab.simulator.protocols import (
    Config,
    Description,
    Feedback,
    Floats,
    Ints,
    Learner,
    Request,
)
from regretlab.simulator.ranking import select_top
from regretlab.simulator.rng import fold_in, new_key
from regretlab.simulator.search_space import LogRange, Range
from regretlab.simulator.state import State

_OUTLIERS = 0.05  # the prior share of reorderings that are random
_LEAST_TRUST = 0.1  # without it, a model that is wrong could disbelieve every answer for ever
_STEEPEST = 500.0  # the largest exponent, well short of an overflow


class ChoiceNewton(Config):
    """Reads an answer as softmax choices among what the user saw, and takes a Newton step on each.

    It scores w·x. She is taken to pick an option with probability ∝ exp(w·x + b·z), where z says
    whether the option stood first among the options, and holds −ln of its rank there. The habits b
    are learned with w but never ranked by: they soak up position bias, and ties left in the order
    shown, which would otherwise confirm whatever w already says. With g the gradient of a pick's
    log-likelihood, A += ggᵀ from A = ridge·I, and (w, b) += rate·A⁻¹g: the online Newton step of
    Hazan, Agarwal and Kale, 2007. A pick costs features² operations.

    In a reordered ranking, each of her top k is picked from what she looked at and had not yet
    picked; an answer that moves nothing is passed over, since she may not have cared. A click is
    picked from itself and the unclicked, down to one place past the last click. A search is picked
    from all candidates, without z. Among more than 128 options, g is estimated without bias.

    A reordering may be an outlier. Its gradients are weighed by the chance that it follows the
    scores and is not random, where 5% are expected to be, but by no less than 0.1.

    Clicks say nothing of what was never shown, so with them a page is ranked by weights drawn
    from N(w, exploration²·A⁻¹), as in Thompson sampling.

    Its steps grow ever shorter, so it watches for a change of taste. When answers surprise it for
    a while, a fresh model learns beside it, and takes over if that predicts the picks better.

    >>> from regretlab.learners.common.toy_world import WORLD, REQUEST, PREFERS_SECOND
    >>> learner = ChoiceNewton().start(WORLD, np.random.default_rng(0))
    >>> learner.learn(REQUEST, PREFERS_SECOND)
    >>> learner.score(REQUEST).round(2)
    array([-0.74,  0.74])
    """

    ridge: Annotated[float, LogRange(0.01, 100)] = Field(
        0.5, ge=1e-12, description="A starts as ridge·I. More makes the first steps shorter."
    )
    rate: Annotated[float, LogRange(0.2, 20)] = Field(
        2.0, gt=0, description="The length of a step, in Newton steps."
    )
    exploration: Annotated[float, Range(0, 2)] = Field(
        1.0, ge=0, description="With clicks, how far the weights that rank a page stray from w."
    )

    def start(self, world: Description, rng: np.random.Generator) -> Learner:
        check_width(world.n_features)
        model = start_model(world, self.ridge, self.rate, new_key(rng))
        watch = start_watch(start_model(world, self.ridge, self.rate, model.key))
        options, scores = np.arange(world.max_candidates), np.empty(world.max_candidates)
        if world.feedback == "ranking":
            return FromRankings(model, watch, options, scores)
        if world.feedback == "search":
            return FromSearches(model, watch, options, scores)
        page = np.empty(world.page_size, np.int64)
        return FromClicks(model, watch, options, scores, self.exploration, new_key(rng), page)


@compiled
class FromRankings(NamedTuple):
    model: ChoiceModel
    watch: Watch
    options: Ints
    scores: Floats

    def score(self, request: Request) -> Floats:
        return linear_scores(request, self.model.weights(), self.scores)

    def learn(self, request: Request, feedback: Feedback) -> None:
        picks, watch, lead = feedback.improved, self.watch, 0.0
        has_moved = _moves_anything(picks, feedback.shown)
        if has_moved or watch.is_on_trial():
            own = rival = self.odds(self.model, request, feedback)
            if watch.is_on_trial():
                rival = self.odds(watch.challenger, request, feedback)
            lead, trusts = math.log((1 + rival) / (1 + own)), (_trust(own), _trust(rival))
            for turn in range(len(picks) if has_moved else 0):
                options = _options(feedback.shown, picks[:turn], picks[turn], self.options)
                watch.teach(self.model, request, options, picks[turn], trusts)
        watch.end_answer(self.model, lead)

    def odds(self, model: ChoiceModel, request: Request, feedback: Feedback) -> float:
        """The odds that the answer follows the model's scores, against its being an outlier."""
        picks, log_odds = feedback.improved, math.log(1 / _OUTLIERS - 1)
        scores = linear_scores(request, model.weights(), self.scores)
        for turn in range(len(picks)):
            options, mass = _options(feedback.shown, picks[:turn], picks[turn], self.options), 0.0
            for option in options:
                mass += math.exp(min(scores[option] - scores[picks[turn]], _STEEPEST))
            log_odds += math.log(len(options) / mass)
        return math.exp(min(log_odds, _STEEPEST))

    def get_state(self) -> State:
        return _get_state(self)

    def set_state(self, state: State) -> None:
        _set_state(self, state)


@compiled
class FromClicks(NamedTuple):
    model: ChoiceModel
    watch: Watch
    options: Ints
    scores: Floats
    exploration: float
    key: int
    page: Ints

    def score(self, request: Request) -> Floats:
        return linear_scores(request, self.model.weights(), self.scores)

    def present(self, request: Request, scores: Floats) -> tuple[Ints, Floats]:
        page, key = self.page[: len(scores)], fold_in(self.key, request.id)
        plausible = self.model.plausible_scores(request, self.exploration, fold_in(key, 0))
        rule_out(request, plausible)
        select_top(plausible, fold_in(key, 1), page)
        return page, scores[:0]

    def learn(self, request: Request, feedback: Feedback) -> None:
        seen = feedback.shown[: depth_read(feedback.shown, feedback.clicked)]
        lead = 0.0
        for click in feedback.clicked:
            options = _options(seen, feedback.clicked, click, self.options)
            lead += self.watch.teach(self.model, request, options, click, FULL_TRUST)
        if len(feedback.clicked):
            self.watch.end_answer(self.model, lead)

    def get_state(self) -> State:
        return _get_state(self)

    def set_state(self, state: State) -> None:
        _set_state(self, state)


@compiled
class FromSearches(NamedTuple):
    model: ChoiceModel
    watch: Watch
    options: Ints  # every position
    scores: Floats

    def score(self, request: Request) -> Floats:
        return linear_scores(request, self.model.weights(), self.scores)

    def learn(self, request: Request, feedback: Feedback) -> None:
        for searched in feedback.clicked:
            options = self.options[: max(n_so_far(request), searched + 1)]
            lead = self.watch.teach(self.model, request, options, searched, FULL_TRUST)
            self.watch.end_answer(self.model, lead)

    def get_state(self) -> State:
        return _get_state(self)

    def set_state(self, state: State) -> None:
        _set_state(self, state)


def _get_state(learner: FromRankings | FromClicks | FromSearches) -> State:
    model, watch = learner.model.get_state(), learner.watch
    return {"model": model, "challenger": watch.challenger.get_state(), "losses": watch.tally}


def _set_state(learner: FromRankings | FromClicks | FromSearches, state: State) -> None:
    learner.model.set_state(state["model"])
    learner.watch.challenger.set_state(state["challenger"])
    learner.watch.tally[:] = state["losses"]


@kernel
def _trust(odds: float) -> float:
    return max(_LEAST_TRUST, odds / (1 + odds))


@kernel
def _moves_anything(improved: Ints, shown: Ints) -> bool:
    moved = False
    for place in range(len(improved)):
        moved |= improved[place] != shown[place]
    return moved


@kernel
def _options(seen: Ints, taken: Ints, pick: int, buffer: Ints) -> Ints:
    """The pick and the seen candidates not `taken`, in the order shown; an unseen pick is last."""
    size = 0
    for candidate in seen:
        if candidate == pick or not holds(taken, candidate):
            buffer[size] = candidate
            size += 1
    if not holds(seen, pick):
        buffer[size] = pick
        size += 1
    return buffer[:size]
