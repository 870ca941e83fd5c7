"""Each step draws a request of an impression log. A candidate's label is its fitted attraction."""

import functools
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from regretlab.environments.impressions.click_model import ClickModel
from regretlab.environments.impressions.features import Indicators, ItemFeatures, item_features
from regretlab.environments.impressions.fitting import CLICK_MODELS
from regretlab.environments.impressions.judging import (
    best_first,
    doubts_about,
    fit_in_words,
    judge,
    split,
)
from regretlab.environments.protocols import EnvironmentConfig
from regretlab.environments.queries.world import Queries
from regretlab.environments.readers.datasets import QueryTable
from regretlab.environments.readers.impressions.dataset import Impressions
from regretlab.simulator.episode import Episode
from regretlab.simulator.protocols import Config, Floats

_BY_RANK = {"best": 0, "runner-up": 1}


class ImpressionLog(Config):
    """The requests of an impression log, each with all the items that its query was shown with."""


@dataclass(frozen=True)
class Candidates:
    """A log's pairs as learners see them. Each is an item of its own, as a query's document is."""

    log: Impressions
    described: ItemFeatures | None

    @classmethod
    def of(cls, log: Impressions, scale: bool = True) -> Self:
        return cls(log, item_features(log, scale))

    @property
    def matrix(self) -> Floats | None:
        return self.described.matrix if self.described else None

    @property
    def features(self) -> Any:
        size = self.log.n_pairs
        return self.described.matrix if self.described else Indicators(0, size, size)

    def new_episode(self, env_config: EnvironmentConfig, attraction: Floats) -> Episode:
        log = self.log
        table = QueryTable(
            np.empty((log.n_pairs, 0)), attraction, log.pair_starts, log.query_ids.texts
        )
        queries = Queries(table, np.empty(0), utilities=attraction, pool=log.queries)
        episode = queries.new_episode(env_config)
        offers = frozenset({"items"} | env_config.offers)
        spec = replace(episode.spec, offers=offers, **self._description)
        world: Any = episode.world
        world = world._replace(features=self.features)
        return replace(episode, spec=spec, world=world, bound_scale=None)

    @functools.cached_property
    def _description(self) -> dict[str, Any]:
        log = self.log
        items = tuple(log.item_ids.texts[item] for item in log.pair_items.tolist())
        queries = tuple(log.query_ids.texts[query] for query in log.pair_queries.tolist())
        are_shared = len(log.query_ids) > 1
        return {
            "n_features": self.described.matrix.shape[1] if self.described else log.n_pairs,
            "feature_names": self.described.names if self.described else (),
            "item_ids": tuple(map(" / ".join, zip(queries, items))) if are_shared else items,
            "attributes": {"query": queries, "item": items},
            "log_digest": log.digest,
        }


@dataclass(frozen=True)
class FittedQueries:
    candidates: Candidates
    model_name: str
    model: ClickModel
    notes: tuple[str, ...]

    @classmethod
    def of(cls, candidates: Candidates, choice: str = "best") -> Self:
        """`choice` is the name of a click model, "best" or "runner-up"."""
        log, features = candidates.log, candidates.matrix
        training, held_out = split(log)
        ranked = best_first(judge(training, held_out, features))
        name = ranked[_BY_RANK[choice]].model if choice in _BY_RANK else choice
        notes = [*log.notes, *fit_in_words(name, ranked, held_out), *doubts_about(log)]
        if features is None:
            notes.append(
                "Without --items, each query and item has a feature of its own, so what a learner "
                "learns of one item tells it nothing of another."
            )
        return cls(candidates, name, CLICK_MODELS[name](log, features), tuple(notes))

    @property
    def sizes(self) -> dict[str, int]:
        log = self.candidates.log
        return {
            "requests": log.n_requests,
            "queries": len(log.query_ids),
            "candidates": log.n_pairs,
        }

    def new_episode(self, env_config: EnvironmentConfig) -> Episode:
        episode = self.candidates.new_episode(env_config, self.model.attraction)
        offers = episode.spec.offers | {"utility", "click_model"}
        return replace(episode, spec=replace(episode.spec, offers=offers, click_model=self.model))
