"""The strictly α-informative user (Shivaswamy and Joachims 2011), with or without noise.
She returns a ranking that closes at least a share α of the utility gap to the best ranking."""

from typing import ClassVar, NamedTuple

import numpy as np
from pydantic import Field

from regretlab.environments.users.reordering import admit, keep_best, reordered
from regretlab.simulator.errors import InputError
from regretlab.simulator.features import rule_out
from regretlab.simulator.jit.compiling import compiled, kernel
from regretlab.simulator.protocols import (
    Config,
    EnvironmentSpec,
    Feedback,
    Floats,
    Ints,
    Request,
)
from regretlab.simulator.ranking import Ranking
from regretlab.simulator.regret import best_sum, discounted_sum
from regretlab.simulator.rng import fold_in, new_key, normal, uniform
from regretlab.simulator.truth import PageTruth, Truth, greedy_page

_ROUNDING = 1e-12


@kernel
def share_of_the_way(alpha: float, given: float, ideal: float) -> float:
    """The utility that lies a share α of the way from `given` to `ideal`, less some rounding."""
    return given + alpha * (ideal - given) - _ROUNDING * (abs(ideal) + abs(given))


class Alpha(Config):
    """Reads down the ranking until the best k so far close a share α of the gap to the best.

    With noise she does the same on felt utilities, u + noise·σ·ε. With a spread, each person has
    an α or a noise of her own, uniform around the nominal one and narrowed to fit its range.
    """

    feedback: ClassVar = "ranking"
    is_exact: ClassVar[bool] = False

    alpha: float = Field(0.5, gt=0, le=1)
    noise: float = Field(0.0, ge=0)
    depth: int | None = Field(None, ge=1)
    alpha_spread: float = Field(0.0, ge=0)
    noise_spread: float = Field(0.0, ge=0)

    def start(
        self, world: EnvironmentSpec, rng: np.random.Generator
    ) -> "AlphaState | AlphaOnPages":
        world.require("utility")
        if self.depth is not None and self.depth < world.k:
            raise InputError(f"depth {self.depth} is less than k = {world.k}")
        state = AlphaState(
            alpha=Trait(
                self.alpha, min(self.alpha_spread, self.alpha, 1 - self.alpha), new_key(rng)
            ),
            noise=Trait(self.noise, min(self.noise_spread, self.noise), new_key(rng)),
            utility_spread=world.utility_spread,
            depth=min(self.depth or world.max_candidates, world.max_candidates),
            key=new_key(rng),
            is_exact=self.is_exact,
            felt=np.empty(world.max_candidates),
            best=np.empty(world.k, np.int64),
            moved_up=np.empty(world.k, np.int64),
        )
        return AlphaOnPages(state) if "page_utility" in world.offers else state


class ExactAlpha(Alpha):
    """Closes a share α of the gap to the best ranking on average, and no more.

    The `alpha` user overshoots, since the last document that she reads often closes far more than
    was missing. This one gives that answer, or the one from a place earlier, with the chances
    that make her expected gain α times the regret.
    """

    is_exact: ClassVar[bool] = True


@compiled
class Trait(NamedTuple):
    """A per-person value, drawn uniformly from `centre` ± `spread`."""

    centre: float
    spread: float
    key: int

    def of(self, person: int) -> float:
        return self.centre + self.spread * (2 * uniform(self.key, person) - 1)


@compiled
class AlphaState(NamedTuple):
    alpha: Trait
    noise: Trait
    utility_spread: float
    depth: int
    key: int
    is_exact: bool
    felt: Floats
    best: Ints
    moved_up: Ints

    def answer(self, request: Request, ranking: Ranking, truth: Truth) -> Feedback:
        felt, ideal = truth.utilities, truth.best_utility
        best = self.best[: ranking.size()]
        if self.noise.centre > 0:
            felt = self.feel(request.id, request.user, truth.utilities)
            rule_out(request, felt)
            ideal = best_sum(felt, best)
        shown = ranking.top(len(best))
        before = discounted_sum(felt, shown)
        enough = self.enough(request.user, before, ideal)

        keep_best(best, shown, felt)
        reached, seen = discounted_sum(felt, best), len(best)
        while reached < enough and seen < min(self.depth, ranking.size()):
            if admit(best, seen, ranking.at(seen), felt):
                before, reached = reached, discounted_sum(felt, best)
            seen += 1
        if self.stops_early(request.id, before, enough, reached):
            if seen == len(best):
                return Feedback(shown, shown, best[:0], None)
            seen -= 1
            keep_best(best, ranking.top(seen), felt)
        return reordered(ranking.top(seen), best, self.moved_up)

    def stops_early(self, request_id: int, before: float, enough: float, reached: float) -> bool:
        """Whether she gives the answer worth `before`, so that her mean is worth `enough`."""
        if not (self.is_exact and before < enough <= reached):
            return False
        draw = uniform(fold_in(self.key, request_id), -1)  # the other indices are the noise's
        return before + draw * (reached - before) > enough

    def enough(self, user: int, given: float, ideal: float) -> float:
        """The utility at which she stops reading."""
        return share_of_the_way(self.alpha.of(user), given, ideal)

    def feel(self, request_id: int, user: int, utilities: Floats) -> Floats:
        felt, key = self.felt[: len(utilities)], fold_in(self.key, request_id)
        scale = self.noise.of(user) * self.utility_spread
        for candidate in range(len(felt)):
            felt[candidate] = utilities[candidate] + scale * normal(key, candidate)
        return felt


class AlphaOnPages:
    """The α user for a utility that is no sum over items. She picks her best k so far greedily."""

    def __init__(self, state: AlphaState) -> None:
        self._state = state

    def answer(self, request: Request, ranking: Ints, truth: PageTruth) -> Feedback:
        state, order = self._state, ranking.tolist()
        k, felt, ideal = min(len(state.best), len(order)), truth.page_utility, truth.best_page
        if state.noise.centre > 0:
            noise = state.feel(request.id, request.user, np.zeros(len(order)))

            def felt(page: tuple[int, ...]) -> float:
                return truth.page_utility(page) + discounted_sum(noise, np.array(page))

            ideal = greedy_page(felt, order, k)
        best = before = tuple(order[:k])
        enough = state.enough(request.user, felt(best), felt(ideal))
        for seen in range(k, min(max(k, state.depth), len(order)) + 1):
            before, pages = best, [best, greedy_page(felt, order[:seen], k)]
            best = max(pages + [ideal] * set(ideal).issubset(order[:seen]), key=felt)
            if felt(best) >= enough:
                break
        if state.stops_early(request.id, felt(before), enough, felt(best)):
            best, seen = before, max(k, seen - 1)
        return reordered(np.array(order[:seen]), np.array(best), state.moved_up)
