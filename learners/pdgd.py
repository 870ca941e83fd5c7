"""Pairwise differentiable gradient descent (PDGD): online learning to rank from clicks."""

import math
from typing import Annotated, NamedTuple

import numpy as np
from pydantic import Field

from regretlab.learners.common.layers import Layers, untrained_layers
from regretlab.learners.common.pages import depth_read, holds
from regretlab.simulator.features import add_row, linear_scores, rule_out
from regretlab.simulator.jit.compiling import compiled, kernel
from regretlab.simulator.protocols import Config, Description, Feedback, Floats, Ints, Request
from regretlab.simulator.ranking import select_top
from regretlab.simulator.rng import fold_in, new_key, uniform
from regretlab.simulator.search_space import LogRange
from regretlab.simulator.state import State, copy_state

# A pair whose scores lie further apart has a gradient below 10⁻²¹.
_SETTLED_GAP = 50.0


class Pdgd(Config):
    """Pairwise differentiable gradient descent: samples its page, and learns from pairs on it.

    The page is drawn from the Plackett–Luce distribution on s = w·x. A clicked i beats each
    unclicked j down to one place past the last click, and
    w += rate·Σ ρ·σ(s_i − s_j)·σ(s_j − s_i)·(x_i − x_j), where ρ = P(swapped)/(P(shown) +
    P(swapped)) cancels the bias of position. Late feedback is weighed with the scores that drew
    its page, and a click off the page counts as standing just below it. With `hidden`, s is the
    output of a network with a layer of so many sigmoid units, and its gradient takes the place of
    x. Oosterhuis and de Rijke, Differentiable Unbiased Online Learning to Rank, 2018, use 64.

    >>> from regretlab.learners.common.toy_world import WORLD, REQUEST, PREFERS_SECOND
    >>> learner = Pdgd().start(WORLD, np.random.default_rng(0))
    >>> _, memo = learner.present(REQUEST, learner.score(REQUEST))
    >>> learner.learn(REQUEST, PREFERS_SECOND._replace(memo=memo))
    >>> learner.score(REQUEST)
    array([-0.0125,  0.0125])
    """

    rate: Annotated[float, LogRange(0.001, 100)] = Field(
        0.1, gt=0, description="The size of a gradient step."
    )
    hidden: int = Field(0, ge=0, le=1024, description="Hidden units; 0 for a linear model.")

    def start(self, world: Description, rng: np.random.Generator) -> "PdgdState | NeuralPdgd":
        scores, buffer = np.empty((2, world.max_candidates))
        page, places = np.empty(world.page_size, np.int64), np.empty(world.max_candidates, _PLACE)
        sampler = Sampler(new_key(rng), buffer, page, places)
        if not self.hidden:
            return PdgdState(np.zeros(world.n_features), self.rate, sampler, scores)
        return NeuralPdgd(untrained_layers(world, self.hidden, rng), self.rate, sampler, scores)


# One place of a ranking that is being learned from.
_PLACE = np.dtype(
    [
        ("candidate", np.int64),
        ("score", np.float64),
        ("probability", np.float64),  # of being drawn here, given the places above
        ("coefficient", np.float64),  # the objective's derivative by its score
        ("clicked", np.bool_),
    ],
    align=True,
)


@compiled
class Sampler(NamedTuple):
    key: int
    buffer: Floats
    page: Ints
    places: np.ndarray

    def draw(self, request: Request, scores: Floats) -> Ints:
        # Sorting by score plus Gumbel noise draws from Plackett–Luce, however far apart they lie.
        noisy, page = self.buffer[: len(scores)], self.page[: len(scores)]
        key = fold_in(self.key, request.id)
        for candidate in range(len(scores)):
            noisy[candidate] = -math.log(uniform(key, candidate))
        for candidate in range(len(scores)):
            noisy[candidate] = scores[candidate] - math.log(noisy[candidate])
        select_top(noisy, key, page)
        return page

    def gradient(self, request: Request, feedback: Feedback, scores: Floats) -> np.ndarray:
        """The places the user considered, with the gradient by each score. Overwrites `scores`."""
        places = _considered(feedback.shown[: len(self.page)], feedback.clicked, self.places)
        _fill_probabilities(request, places, scores)
        _fill_coefficients(places)
        return places


@compiled
class PdgdState(NamedTuple):
    weights: Floats  # also sent to `learn` as `feedback.memo`, copied if the feedback is late
    rate: float
    sampler: Sampler
    scores: Floats

    def score(self, request: Request) -> Floats:
        return linear_scores(request, self.weights, self.scores)

    def present(self, request: Request, scores: Floats) -> tuple[Ints, Floats]:
        return self.sampler.draw(request, scores), self.weights

    def learn(self, request: Request, feedback: Feedback) -> None:
        if len(feedback.clicked) == 0:
            return
        scores = linear_scores(request, feedback.memo, self.sampler.buffer)
        for place in self.sampler.gradient(request, feedback, scores):
            add_row(request, place["candidate"], self.rate * place["coefficient"], self.weights)

    def get_state(self) -> State:
        return {"weights": self.weights}

    def set_state(self, state: State) -> None:
        copy_state(state, self.get_state())


@compiled
class NeuralPdgd(NamedTuple):
    layers: Layers
    rate: float
    sampler: Sampler
    scores: Floats

    def score(self, request: Request) -> Floats:
        return self.layers.outputs(request, self.scores, self.sampler.buffer)

    def present(self, request: Request, scores: Floats) -> tuple[Ints, Floats]:
        """Sample a page. The scores come back to `learn` as `feedback.memo`."""
        return self.sampler.draw(request, scores), scores

    def learn(self, request: Request, feedback: Feedback) -> None:
        if len(feedback.clicked) == 0:
            return
        scores = self.sampler.buffer[: len(feedback.memo)]
        for candidate in range(len(scores)):
            scores[candidate] = feedback.memo[candidate]
        for place in self.sampler.gradient(request, feedback, scores):
            self.layers.add_gradient(request, place["candidate"], place["coefficient"])
        self.layers.step(self.rate)

    def get_state(self) -> State:
        return {"hidden_units": self.layers.weights}

    def set_state(self, state: State) -> None:
        copy_state(state, self.get_state())


@kernel
def _considered(page: Ints, clicked: Ints, places: np.ndarray) -> np.ndarray:
    """The page down to one place past the last click, then the clicks that were off it."""
    size = depth_read(page, clicked)
    for place in range(size):
        places[place]["candidate"] = page[place]
        places[place]["clicked"] = holds(clicked, page[place])
    for candidate in clicked:
        if not holds(page, candidate):
            places[size]["candidate"], places[size]["clicked"] = candidate, True
            size += 1
    return places[:size]


@kernel
def _fill_probabilities(request: Request, places: np.ndarray, scores: Floats) -> None:
    """Set each place's score and Plackett–Luce probability. Overwrites `scores`.

    It works bottom-up, holding Σe^s of the candidates not yet placed as mass·e^peak.
    """
    for place in places:
        place["score"], place["coefficient"] = scores[place["candidate"]], 0.0
        scores[place["candidate"]] = -np.inf
    rule_out(request, scores)
    peak, mass = places[-1]["score"], 0.0
    for score in scores:
        peak = max(peak, score)
    for score in scores:
        if score > -np.inf:
            mass += math.exp(score - peak)
    for place in places[::-1]:
        if place["score"] > peak:
            own, mass, peak = 1.0, mass * math.exp(peak - place["score"]), place["score"]
        else:
            own = math.exp(place["score"] - peak)
        mass += own
        place["probability"] = own / mass


@kernel
def _fill_coefficients(places: np.ndarray) -> None:
    for lower in range(len(places)):
        for upper in range(lower):
            if places[upper]["clicked"] != places[lower]["clicked"]:
                weight = _pair_weight(places, upper, lower)
                coefficient = weight if places[upper]["clicked"] else -weight
                places[upper]["coefficient"] += coefficient
                places[lower]["coefficient"] -= coefficient


@kernel
def _pair_weight(places: np.ndarray, upper: int, lower: int) -> float:
    """ρ·σ(gap)·σ(−gap). A swap changes only the denominators of the places in (upper, lower]."""
    gap = places[upper]["score"] - places[lower]["score"]
    if abs(gap) > _SETTLED_GAP:
        return 0.0
    odds = math.exp(gap)
    growth = (odds - 1) * places[lower]["probability"]  # of a denominator, relative to its size
    shown_over_swapped = 1 + growth
    for place in range(lower - 1, upper, -1):
        growth *= 1 - places[place]["probability"]
        shown_over_swapped *= 1 + growth
    return odds / ((1 + odds) * (1 + odds) * (1 + shown_over_swapped))
