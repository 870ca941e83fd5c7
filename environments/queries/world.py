"""The learning-to-rank world: each step draws a query from a fixed set, to rank its documents.
A document's hidden utility is u = w*·x by default, for its features x and true weights w*."""

import functools
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from regretlab.environments.protocols import EnvironmentConfig
from regretlab.environments.queries.preparing import centred, group_of_rows
from regretlab.environments.readers.datasets import QueryTable
from regretlab.simulator.episode import Episode, HeldOut
from regretlab.simulator.errors import InputError
from regretlab.simulator.jit.compiling import array_or_tuple, compiled
from regretlab.simulator.protocols import Arrival, EnvironmentSpec, Floats, Ints, Request
from regretlab.simulator.regret import MAX_EXPONENTIAL_LABEL, best_sums, gains_of
from regretlab.simulator.rng import below, generator, key_for, uniforms
from regretlab.simulator.truth import Truth


def _matrix_rows(features: Floats, start: int, end: int) -> Floats:
    return features[start:end]


def _tuple_rows(features: Any, start: int, end: int) -> Any:
    return features.rows(start, end)


rows_of = array_or_tuple(_matrix_rows, _tuple_rows)


@compiled
class QueryWorld(NamedTuple):
    key: int
    pool: Ints  # the queries that are drawn from, each as often as it is asked
    is_in_order: bool  # whether the pool is played in order instead of sampled
    starts: Ints  # query q has the documents starts[q]:starts[q + 1]
    # By document:
    documents: Ints
    features: Any  # a matrix, or a tuple that stands for one and has `rows(start, end)`
    utilities: Floats
    labels: Floats
    gains: Floats
    # By query:
    best_utility: Floats
    best_dcg: Floats
    targets: Ints  # the position of the document that the user came for, or −1

    def query_of(self, request_id: int) -> int:
        if self.is_in_order:
            return self.pool[request_id]
        return self.pool[below(self.key, request_id, len(self.pool))]

    def request_of(self, query: int, arrival: Arrival) -> Request:
        start, end = self.starts[query], self.starts[query + 1]
        candidates, features = self.documents[start:end], rows_of(self.features, start, end)
        return Request(arrival.id, arrival.time, arrival.user, candidates, candidates[:0], features)

    def request(self, arrival: Arrival) -> Request:
        return self.request_of(self.query_of(arrival.id), arrival)

    def truth(self, request: Request) -> Truth:
        query = self.query_of(request.id)
        start, end = self.starts[query], self.starts[query + 1]
        return Truth(
            self.utilities[start:end],
            self.labels[start:end],
            self.gains[start:end],
            self.best_utility[query],
            self.best_dcg[query],
            self.targets[query],
        )

    def on_delivery(self, request: Request) -> None:
        pass


@dataclass(frozen=True)
class Queries:
    """Queries with their features as learners see them, and the weights w* of their utility."""

    table: QueryTable
    true_weights: Floats
    test: QueryTable | None = None
    is_fitted: bool = False  # whether w* was fitted to the labels, and not drawn
    utilities: Floats | None = None  # by document; given only to replace w*·x
    pool: Ints | None = None  # the queries to draw from; by default each query once

    @property
    def notes(self) -> tuple[str, ...]:
        if self.test is None:
            return self.table.notes
        left_out = len(self.test.ids) - len(self._held_out.gains)
        note = f"Held-out NDCG@10 leaves out {left_out} of {len(self.test.ids)} test queries"
        return (*self.table.notes, *self.test.notes, f"{note}, which have no relevant document.")

    @property
    def sizes(self) -> dict[str, int]:
        documents, features = self.table.features.shape
        sizes = {"queries": len(self.table.ids), "documents": documents, "features": features}
        return sizes | ({"held-out queries": len(self.test.ids)} if self.test else {})

    def new_episode(self, env_config: EnvironmentConfig) -> Episode:
        table, drift = self.table, env_config.drift
        if env_config.gain == "exponential":
            _check_exponential(table)
        world = QueryWorld(
            key_for(env_config.seed, "queries"),
            self._pool,
            False,
            table.starts,
            np.arange(len(table.labels)),
            table.features,
            *self._hidden(self._utilities, table.labels, env_config),
        )
        weights, offers = self.true_weights.copy(), {"utility", "drift"} | env_config.offers
        return Episode(
            spec=EnvironmentSpec(
                k=env_config.k,
                n_features=len(self.true_weights),
                n_users=env_config.n_users,
                horizon=env_config.steps,
                n_items=len(table.labels),
                max_candidates=max(_largest_query(part) for part in (table, self.test or table)),
                utility_spread=float(centred(self._utilities, table.starts).std()),
                grades=tuple(np.unique(table.labels).tolist()),
                true_weights=weights,
                offers=frozenset(offers | ({"fitted_utility"} if self.is_fitted else set())),
            ),
            world=world,
            arrivals=env_config.arrivals(),
            n_requests=env_config.steps,
            columns=functools.partial(self._columns, world.key),
            drift=drift.process(self._turner(world, weights, env_config)) if drift else None,
            held_out=self._held_out if self.test else None,
            is_linear=self.utilities is None and not drift,
            radius=lambda: float(best_sums(self._norms, table.starts, env_config.k).max()),
        )

    @functools.cached_property
    def _pool(self) -> Ints:
        return np.arange(len(self.table.ids)) if self.pool is None else self.pool

    @functools.cached_property
    def _utilities(self) -> Floats:
        if self.utilities is not None:
            return self.utilities
        # Unlike BLAS, einsum gives equal documents equal utilities, on any number of threads.
        return np.einsum("ij,j->i", self.table.features, self.true_weights)

    @functools.cached_property
    def _norms(self) -> Floats:
        return np.sqrt(np.einsum("ij,ij->i", self.table.features, self.table.features))

    def _hidden(
        self, utilities: Floats, labels: Floats, env_config: EnvironmentConfig
    ) -> tuple[Any, ...]:
        """Build the ground truth: new arrays for the fields of `QueryWorld` from `utilities` on."""
        starts, gains = self.table.starts, gains_of(labels, env_config.gain)
        best_utility, best_dcg = (
            best_sums(part, starts, env_config.k) for part in (utilities, gains)
        )
        targets = _pick_targets(labels, starts, key_for(env_config.seed, "wanted"))
        return utilities.copy(), labels.copy(), gains.copy(), best_utility, best_dcg, targets

    def _turner(self, world: QueryWorld, weights: Floats, env_config: EnvironmentConfig) -> Any:
        """Build the drift callback, which rotates the utility in place towards an unrelated one."""
        table, old = self.table, self._utilities
        direction = generator(env_config.seed, "drift").standard_normal(len(self.true_weights))
        drawn = np.einsum("ij,j->i", table.features, direction)
        overlap, scale = _unrelated(drawn, old, table.starts)
        new = (drawn - overlap * old) * scale
        new_weights = (direction - overlap * self.true_weights) * scale
        queries = group_of_rows(table.starts)
        labels_by_rank = table.labels[np.lexsort((old, queries))]

        def turn_to(angle: float) -> None:
            # A label stays with its rank by utility, so labels fit the taste as well as before.
            utilities, labels = np.cos(angle) * old + np.sin(angle) * new, np.empty_like(old)
            labels[np.lexsort((utilities, queries))] = labels_by_rank
            weights[:] = np.cos(angle) * self.true_weights + np.sin(angle) * new_weights
            hidden = self._hidden(utilities, labels, env_config)
            for field, values in zip(world[-len(hidden) :], hidden):
                field[:] = values  # type: ignore[index]

        return turn_to

    def _columns(self, key: int, request_ids: Ints) -> dict[str, Any]:
        drawn = self._pool[(uniforms(key, request_ids) * len(self._pool)).astype(np.int64)]
        drawn = drawn.astype(np.int32)
        return {"query": pa.DictionaryArray.from_arrays(drawn, self.table.ids)}

    @functools.cached_property
    def _held_out(self) -> HeldOut:
        assert self.test is not None
        _check_exponential(self.test)
        test, held_out = self.test, HeldOut([], [])
        for query, (start, end) in enumerate(zip(test.starts, test.starts[1:])):
            if test.labels[start:end].max() > 0:
                # These documents have no id among the world's items.
                unknown = np.zeros(end - start, np.int64)
                request = Request(query, 0.0, 0, unknown, unknown[:0], test.features[start:end])
                held_out.requests.append(request)
                held_out.gains.append(gains_of(test.labels[start:end], "exponential"))
        if not held_out.gains:
            raise InputError("no query of the --test file has a relevant document")
        return held_out


def _largest_query(table: QueryTable) -> int:
    return int(np.diff(table.starts).max())


def _check_exponential(table: QueryTable) -> None:
    if table.labels.max() > MAX_EXPONENTIAL_LABEL:
        raise InputError(
            f"{table.top_label_place}: label {table.labels.max():g} is too large for the gain "
            f"2^label − 1; the limit is {MAX_EXPONENTIAL_LABEL}"
        )


def _unrelated(new: Floats, old: Floats, starts: Ints) -> tuple[float, float]:
    """Find a and b so that, within queries, (new − a·old)·b is uncorrelated with `old` and has
    the same standard deviation."""
    old_part = centred(old, starts)
    if not old_part.any():
        raise InputError("tastes cannot drift: all documents of a query have the same utility")
    overlap = (centred(new, starts) * old_part).sum() / (old_part**2).sum()
    spread = centred(new - overlap * old, starts).std()
    if spread < 1e-9 * old_part.std():
        raise InputError("tastes cannot drift: that needs two features that vary independently")
    return overlap, old_part.std() / spread


def _pick_targets(labels: Floats, starts: Ints, key: int) -> Ints:
    """For each query, one of its best-labelled documents at random; −1 if none is relevant."""
    queries = group_of_rows(starts)
    best = np.maximum.reduceat(labels, starts[:-1])
    rows = np.flatnonzero((labels == best[queries]) & (labels > 0))
    # The nth of a query's best replaces those before it with a probability of 1/n.
    nth = np.arange(1, len(rows) + 1) - np.searchsorted(queries[rows], queries[rows])
    rows = rows[uniforms(key, rows) * nth < 1]
    targets = np.full(len(best), -1)
    np.maximum.at(targets, queries[rows], rows - starts[queries[rows]])
    return targets
