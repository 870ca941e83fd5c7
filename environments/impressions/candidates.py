"""Turns a log of shown pages and clicks into ranking requests. A request's candidates are its
query's items, with features from --items (or one-hot), crossed with the --features columns."""

import functools
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pyarrow as pa

from regretlab.environments.impressions.features import ItemFeatures, SparseRows, item_features
from regretlab.environments.impressions.priors import Prior
from regretlab.environments.impressions.situations import (
    MOST_ROWS,
    Situations,
    grouped_context,
    with_shares_by_context,
)
from regretlab.environments.protocols import EnvironmentConfig
from regretlab.environments.queries.world import Queries
from regretlab.environments.readers.datasets import Column, QueryTable
from regretlab.environments.readers.impressions.dataset import Impressions
from regretlab.simulator.episode import SEGMENT, Episode
from regretlab.simulator.errors import InputError
from regretlab.simulator.protocols import Floats, Ints
from regretlab.simulator.rng import uniforms


@dataclass(frozen=True)
class Candidates:
    """A log with its candidates' features. Each query-item pair counts as a separate item."""

    log: Impressions
    described: ItemFeatures | None  # None if no table of items gives features
    prior: Prior

    @classmethod
    def of(cls, log: Impressions, scale: bool = True, prior: tuple[float, ...] = ()) -> Self:
        log, described = with_shares_by_context(log), item_features(log, scale)
        return cls(log, described, Prior.of(log, described.matrix if described else None, prior))

    @functools.cached_property
    def context(self) -> dict[str, Column]:
        return grouped_context(self.log)

    @property
    def columns(self) -> list[Column]:
        """The context (--features) and --segment columns. Learners see only the context."""
        return [*self.context.values(), *self.log.segments.values()]

    @functools.cached_property
    def situations(self) -> Situations:
        return Situations.of(self.log, self.columns)

    @functools.cached_property
    def features(self) -> Any:
        """Each candidate's features, with a copy in the block of each current context value."""
        if self.described and not self.columns:
            return self.described.matrix
        situations, pairs = self.situations, self.situations.pairs
        blocks, n_blocks = [np.zeros(len(pairs), np.int64)], 1
        for column in self.context.values():
            blocks.append(n_blocks + situations.codes(column)[situations.of_row])
            n_blocks += len(column.values)
        if self.described:
            size = self.described.matrix.shape[1]
            offsets = np.column_stack(blocks) * size
            return SparseRows(self.described.matrix, pairs, offsets, n_blocks * size)
        size = self.log.n_pairs  # an indicator for each pair
        offsets = np.column_stack(blocks) * size + pairs[:, None]
        return SparseRows(np.ones((1, 1)), blocks[0], offsets, n_blocks * size)

    def new_episode(
        self, env_config: EnvironmentConfig, attraction: Floats, is_in_order: bool = False
    ) -> Episode:
        """Build a run's world, which samples the log's requests or plays them in order."""
        log, situations = self.log, self.situations
        names = [log.query_ids.texts[query] for query in situations.queries.tolist()]
        table = QueryTable(np.empty((len(attraction), 0)), attraction, situations.starts, names)
        queries = Queries(table, np.empty(0), utilities=attraction, pool=situations.of_request)
        episode = queries.new_episode(env_config)
        world: Any = episode.world
        world = world._replace(
            features=self.features, documents=situations.pairs, is_in_order=is_in_order
        )
        spec = replace(
            episode.spec,
            offers=frozenset({"items"} | env_config.offers),
            contexts=self._contexts(world, env_config.steps),
            **self._description,
        )
        columns = functools.partial(self._step_columns, world)
        return replace(episode, spec=spec, world=world, columns=columns)

    def logged_requests(self, world: Any, request_ids: Ints) -> Ints:
        """Map an episode's request ids to the log's requests that they replay."""
        if world.is_in_order:
            return request_ids
        return (uniforms(world.key, request_ids) * self.log.n_requests).astype(np.int64)

    def _contexts(self, world: Any, steps: int) -> dict[str, Any]:
        """The context values of each request of the episode, followed by those of one extra
        request per situation, with which a learner can be asked for its scores."""
        if not self.context:
            return {}
        asked = np.append(self.logged_requests(world, np.arange(steps)), self.situations.requests)
        return {name: (tuple(texts), at[asked]) for name, (texts, at) in self.log.context.items()}

    def _step_columns(self, world: Any, request_ids: Ints) -> dict[str, Any]:
        log, logged = self.log, self.logged_requests(world, request_ids)
        columns: dict[str, Any] = {"query": (log.query_ids.texts, log.queries)}
        columns |= {SEGMENT + name: one for name, one in log.segments.items()}
        return {
            name: pa.DictionaryArray.from_arrays(codes[logged].astype(np.int32), texts)
            for name, (texts, codes) in columns.items()
        }

    @functools.cached_property
    def _description(self) -> dict[str, Any]:
        log, described = self.log, self.described
        items = tuple(log.item_ids.texts[item] for item in log.pair_items.tolist())
        queries = tuple(log.query_ids.texts[query] for query in log.pair_queries.tolist())
        ids = tuple(map(" / ".join, zip(queries, items))) if len(log.query_ids) > 1 else items
        width = described.matrix.shape[1] if described else log.n_pairs
        names = described.names if described else ()
        values = [f"{name}={one}" for name, (texts, _) in self.context.items() for one in texts]
        if values:
            if width * len(values) > MOST_ROWS:
                raise InputError(f"features × values of --features may be at most {MOST_ROWS:,}")
            own = (names or [f"f{at + 1}" for at in range(width)]) if described else ids
            names = (*own, *(f"{name} if {value}" for value in values for name in own))
        return {
            "n_items": log.n_pairs,
            "n_features": width * (1 + len(values)),
            "feature_names": names,
            "item_ids": ids,
            "attributes": {"query": queries, "item": items},
            "log_digest": log.digest,
        }
