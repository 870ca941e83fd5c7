"""choice-newton, regretlab's own learner for preference feedback.

It has a class for each kind of feedback, which turns an answer into picks among options.
"""

import math
from typing import Annotated, NamedTuple

import numpy as np
from pydantic import Field

from regretlab.learners.choice_newton.changes import FULL_TRUST, Watch, start_watch
from regretlab.learners.choice_newton.choice_model import ChoiceModel, place_features, start_model
from regretlab.learners.choice_newton.clicks import N_HABITS, learn_from_clicks
from regretlab.learners.common.curvature import check_width
from regretlab.learners.common.pages import holds
from regretlab.simulator.features import add_scaled, linear_scores, n_so_far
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
_RULED_OUT = -1e300  # finite, so that such a candidate still comes before one that has a place


class ChoiceNewton(Config):
    """Reads an answer as softmax choices among what the user saw, and takes a Newton step on each.

    It scores w·x. She is taken to pick an option with probability ∝ exp(w·x + b·z), where z says
    whether the option stood first among the options, and holds −ln of its rank there. The habits b
    are learned with w but never ranked by: they soak up position bias, and ties left in the order
    shown, which would otherwise confirm whatever w already says. With g the gradient of a pick's
    log-likelihood, A += ggᵀ from A = ridge·I, and (w, b) += rate·A⁻¹g: the online Newton step of
    Hazan, Agarwal and Kale, 2007. A pick costs features² operations.

    In a reordered ranking, each of her top k is picked from what she looked at and had not yet
    picked; an answer that moves nothing is passed over, since she may not have cared. A search is
    picked from all candidates, without z. Among more than 128 options, g is estimated without bias.

    A reordering may be an outlier. Its gradients are weighed by the chance that it follows the
    scores and is not random, where 5% are expected to be, but by no less than 0.1.

    With clicks, each place of the page is a choice between clicking and not, and z also describes
    the clicks above it. A then sums the loss's curvature, from ridge·features/rate, and a page
    makes one Newton step. Clicks say nothing of what was never shown, so it draws an error e from
    N(0, exploration²·A⁻¹), as in Thompson sampling, and fills place i of n by w + e·i/n.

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
        2.0, gt=0, description="A step's length in Newton steps. With clicks it divides `ridge`."
    )
    exploration: Annotated[float, Range(0, 2)] = Field(
        0.7, ge=0, description="With clicks, how far the weights stray from w at a page's foot."
    )

    def start(self, world: Description, rng: np.random.Generator) -> Learner:
        check_width(world.n_features)
        size, ridge, key = world.max_candidates, self.ridge, new_key(rng)
        if world.feedback == "ranking":
            places = place_features(size)
        elif world.feedback == "search":
            places = np.empty((size, 0))  # a search has no position bias
        else:
            places = np.empty((size, N_HABITS))
            # More features must not make the first scores wilder.
            ridge *= max(1, world.n_features) / self.rate
        model, challenger = (
            start_model(world.n_features, places, ridge, self.rate, key) for _ in range(2)
        )
        watch, options, scores = start_watch(challenger), np.arange(size), np.empty(size)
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
    """The learner for clicks. Unlike the other two it explores, and so makes its own page."""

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
        """Fill the page from the top, by scores that stray a little further at each place."""
        page, key = self.page[: len(scores)], fold_in(self.key, request.id)
        spread, drawn = self.exploration / len(self.page), self.model.probabilities[: len(scores)]
        deviations = self.model.draw_deviations(request, spread, fold_in(key, 0))
        for candidate in range(len(scores)):
            drawn[candidate] = max(scores[candidate], _RULED_OUT)
        for place in range(len(page)):
            add_scaled(deviations, 1.0, drawn)
            select_top(drawn, fold_in(key, 1), page[place : place + 1])
            drawn[page[place]] = -np.inf
        return page, scores[:0]  # `learn` needs no memo

    def learn(self, request: Request, feedback: Feedback) -> None:
        page, clicked, watch = feedback.shown[: len(self.page)], feedback.clicked, self.watch
        for click in clicked:  # one that is off the page counts as standing just below it
            page = _options(page, clicked[:0], click, self.options)
        (loss, blind_loss), lead = learn_from_clicks(self.model, request, page, clicked), 0.0
        if watch.is_on_trial():
            lead = loss - learn_from_clicks(watch.challenger, request, page, clicked)[0]
        # The loss alone can fall after a change of taste, since a user may then click on nothing.
        watch.add_loss(loss - blind_loss)
        watch.end_answer(self.model, lead)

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
