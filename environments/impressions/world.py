"""A world simulated from a log of shown pages and clicks. Each step draws a logged request.
A candidate's label is its attraction: its chance of a click if examined, by a click model."""

import functools
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from regretlab.environments.impressions.candidates import Candidates
from regretlab.environments.impressions.click_model import ClickModel, predict
from regretlab.environments.impressions.fit_error import REFITS, FitError
from regretlab.environments.impressions.fitting import CLICK_MODELS
from regretlab.environments.impressions.judging import Contest
from regretlab.environments.impressions.priors import PairCounts, Prior
from regretlab.environments.impressions.ranked_pages import ranked_pages
from regretlab.environments.protocols import EnvironmentConfig
from regretlab.environments.readers.impressions.dataset import Flags, Impressions
from regretlab.simulator.episode import Episode
from regretlab.simulator.errors import InputError
from regretlab.simulator.protocols import Config, Floats, Ints
from regretlab.simulator.regret import DISCOUNTS
from regretlab.simulator.rng import generator

_BY_RANK = {"best": 0, "runner-up": 1}


class ImpressionLog(Config):
    """The requests of an impression log, each with all the items that its query was shown with."""


@dataclass(frozen=True)
class FittedQueries:
    candidates: Candidates
    contest: Contest
    choice: str  # the name of a click model, "best" or "runner-up"
    user: ClickModel  # its arrays have an entry per row of `candidates.situations`
    has_row_ids: bool = False  # whether item ids are those rows, not query-item pairs

    @classmethod
    def of(cls, candidates: Candidates, choice: str = "best") -> Self:
        contest = Contest.of(candidates.log, candidates.prior)
        name = contest.ranking[_BY_RANK[choice]] if choice in _BY_RANK else choice
        everything = np.ones(candidates.log.n_requests, bool)
        user = _fitted_user(candidates, name, everything, candidates.prior)
        return cls(candidates, contest, choice, user)

    def checked_with_fit_error(self) -> Self:
        """Check that the log can support comparisons, and cache the fit's error for all runs."""
        log = self.candidates.log
        if self.choice in _BY_RANK and log.is_deterministic:
            raise InputError(
                f"{log.source}: nearly always shows a query's items in the same order, so it "
                "cannot tell an item's appeal from that of its place. Shuffle some pages or, if "
                "you know how your users read, name their model with --click-model."
            )
        assert self.error.refits
        return self

    @property
    def model_name(self) -> str:
        choice = self.choice
        return self.contest.ranking[_BY_RANK[choice]] if choice in _BY_RANK else choice

    @property
    def notes(self) -> tuple[str, ...]:
        notes = [*self.candidates.log.notes, *self.contest.in_words(self.model_name)]
        if not self.candidates.described:
            notes.append(
                "Without --items, each query and item has a feature of its own, so what a learner "
                "learns of one item tells it nothing of another."
            )
        return tuple(notes)

    @property
    def sizes(self) -> dict[str, int]:
        log = self.candidates.log
        return {
            "requests": log.n_requests,
            "queries": len(log.query_ids),
            "candidates": log.n_pairs,
        }

    def new_episode(self, env_config: EnvironmentConfig) -> Episode:
        episode, user = self.candidates.new_episode(env_config, self.user.attraction), self.user
        world: Any = episode.world
        if self.has_row_ids:
            world = world._replace(documents=np.arange(len(user.attraction)))
        by_id = np.empty(world.documents.max() + 1)
        by_id[world.documents] = user.satisfaction
        offers = episode.spec.offers | {"utility", "click_model"}
        spec = replace(episode.spec, offers=offers, click_model=user._replace(satisfaction=by_id))
        return replace(episode, spec=spec, world=world)

    def refit(self, number: int, other_half: bool = False) -> ClickModel:
        """Fit the click model again to a random half of the users or requests.

        The runner-up model gets a share of the refits equal to its chance of being the better one.
        """
        log, name = self.candidates.log, self.model_name
        if self.choice == "best" and number + 0.5 < REFITS * self.contest.chance_of_upset:
            name = self.contest.ranking[1]
        units = log.units
        is_kept = generator(number, "half").permutation(units.max() + 1) % 2 == other_half
        prior = replace(self.candidates.prior, seed=number)
        return _fitted_user(self.candidates, name, is_kept[units], prior)

    @functools.cached_property
    def error(self) -> FitError:
        refits = [self.refit(number) for number in range(REFITS)]
        return FitError.of(self.candidates.log, self.candidates.situations, self.user, refits)

    def fit_errors(self, episode: Episode, user: Any) -> dict[str, Any]:
        """How far a finished run's measures may be off through the fit, overall and by segment."""
        if not hasattr(user, "sampled_pages"):
            return {}
        candidates, situations = self.candidates, self.candidates.situations
        is_filled, k = user.sampled_requests >= 0, episode.spec.k
        logged = candidates.logged_requests(episode.world, user.sampled_requests[is_filled])
        asked, places = situations.of_request[logged], user.sampled_pages[is_filled]
        shown = np.where(places < 0, -1, situations.starts[asked, None] + places)
        distinct, of_page = np.unique(asked, return_inverse=True)
        best = ranked_pages(situations.starts, self.user.attraction, distinct, k)[of_page]
        utility, most = (self.error.parts(one[:, :k], _discounts) for one in (shown, best))
        parts = {
            "clicks_per_request": self.error.parts(shown[:, : len(user.clicked)]),
            "utility_regret": most - utility,
            "dcg_regret": most - utility,
        }
        earned = (_discounts(self.user, shown[:, :k]) * self.user.attraction[shown[:, :k]]).sum()
        return {
            "overall": {name: one.mean(axis=1).tolist() for name, one in parts.items()},
            "relative": (utility.sum(axis=1) / earned).tolist(),
            "segments": {
                segment: {
                    labels[code] or "(empty)": {
                        name: float(np.linalg.norm(one[:, codes[logged] == code].mean(axis=1)))
                        for name, one in parts.items()
                    }
                    for code in np.unique(codes[logged])
                }
                for segment, (labels, codes) in candidates.log.segments.items()
            },
        }


def _discounts(user: ClickModel, pages: Ints) -> Floats:
    return DISCOUNTS[: pages.shape[1]] * (pages >= 0)


def _fitted_user(candidates: Candidates, name: str, is_kept: Flags, prior: Prior) -> ClickModel:
    """Fit the named click model to the kept requests. Then, for each context or segment column in
    turn, rescale the attractions to match the clicks under each of the column's values."""
    situations, whole = candidates.situations, candidates.log
    log: Impressions = whole if is_kept.all() else whole.take(is_kept)
    model, pairs = CLICK_MODELS[name](log, prior), situations.pairs
    user = model._replace(
        attraction=model.attraction[pairs], satisfaction=model.satisfaction[pairs]
    )
    rows = situations.rows_of_slots(whole)[is_kept[whole.requests]] if candidates.columns else pairs
    for column in candidates.columns:
        chances = predict(user, log, rows).click_given_above / model.attraction[log.pairs]
        codes = situations.codes(column)[situations.of_row]
        factors, of_slot = np.ones(len(pairs)), codes[rows]
        order = np.argsort(of_slot, kind="stable")
        for slots in np.split(order, np.flatnonzero(np.diff(of_slot[order])) + 1):
            own = log.clicks[slots], chances[slots], log.cell_counts.weights[slots]
            pair_counts = PairCounts.of(log.pairs[slots], log.n_pairs, *own)
            attraction = prior.beta(pair_counts, model.attraction).posterior(*pair_counts[:2])
            is_own = codes == of_slot[slots[0]]
            factors[is_own] = (attraction / model.attraction)[pairs[is_own]]
        user = user._replace(attraction=np.minimum(user.attraction * factors, 0.999))
    return user
