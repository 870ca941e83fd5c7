"""A log made ready for runs: its index, its features and the rules on what may be shown."""

import functools
import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from regretlab.environments.names.attributes import Attributes
from regretlab.environments.names.catalogue import Catalogue, build_catalogue
from regretlab.environments.names.features import Records
from regretlab.environments.names.growth import joining_order
from regretlab.environments.names.index import LogIndex, index_log
from regretlab.environments.names.tally import empty_popularity, empty_tally
from regretlab.environments.names.terms import Vocabulary, attributes_of, vocabulary_of
from regretlab.environments.names.world import NameWorld, Utility, mean_variance
from regretlab.environments.readers.datasets import Log
from regretlab.simulator.clock import Process
from regretlab.simulator.episode import SEGMENT, Episode
from regretlab.simulator.jit.pinning import pin
from regretlab.simulator.name_features import NAME_FEATURES, PRIOR
from regretlab.simulator.protocols import EnvironmentSpec, Ints
from regretlab.simulator.timeline import Arrivals

_SPREAD_SAMPLE = 200  # requests from which σ is taken
_OFFERS = ("items", "catalogue", "users", "histories", "logged_choices")


class Rules(NamedTuple):
    """On what may be shown."""

    excludes_seen: bool = False
    is_growing: bool = False


@dataclass(frozen=True)
class Replay:
    """A log and its index, from which any number of worlds can be opened."""

    log: Log
    catalogue: Catalogue
    index: LogIndex
    steps: Arrivals
    rules: Rules
    n_joined: Ints  # before each step and at the end; empty if the catalogue is whole
    vocabulary: Vocabulary
    attributes: Attributes

    @classmethod
    def of(
        cls,
        log: Log,
        catalogue: Catalogue,
        rules: Rules = Rules(),  # noqa: B008
        vocabulary: Vocabulary | None = None,
    ) -> "Replay":
        """A growing catalogue gives the items other numbers."""
        n_joined = np.empty(0, np.int64)
        if rules.is_growing:
            order, n_joined = joining_order(log)
            log, prior = log.with_items(order), catalogue.prior[order]
            catalogue = build_catalogue(log.names, prior)._replace(prior=prior)
        vocabulary = vocabulary or vocabulary_of(log.item_table)
        attributes = attributes_of(log.item_table, vocabulary, log.item_ids)
        steps = Arrivals(log.times[log.is_step], log.users[log.is_step].astype(np.int64))
        return cls(log, catalogue, index_log(log), steps, rules, n_joined, vocabulary, attributes)

    @property
    def feature_names(self) -> tuple[str, ...]:
        contexts = (f"count_with_{name}" for name in self.log.context)
        return (*NAME_FEATURES, *contexts, *self.vocabulary.feature_names)

    def unshowable_steps(self) -> int:
        """How many steps come for an item that the rules do not allow."""
        histories, users = self.index.histories, self.steps.user
        chosen, n_names = histories.names[histories.step_rows], len(self.log.names)
        is_unshowable = np.zeros(len(users), bool)
        if self.rules.is_growing:
            is_unshowable |= chosen >= self.n_joined[:-1]
        if self.rules.excludes_seen:
            owners = np.repeat(np.arange(len(self.log.user_ids)), np.diff(histories.seen.starts))
            slots = np.searchsorted(
                owners * n_names + histories.seen.names, users * n_names + chosen
            )
            is_unshowable |= (
                histories.first_seen[slots] < histories.ends - histories.user_starts[users]
            )
        return int(is_unshowable.sum())

    def open(self, utility: Utility, k: int, is_earned: bool = False) -> NameWorld:
        """The world before its first step."""
        index, histories, n_names = self.index, self.index.histories, len(self.log.names)
        records = Records(
            self.catalogue,
            empty_popularity(index.name_totals),
            index.transitions,
            empty_tally(index.transition_totals),
            histories.seen,
            histories.first_seen,
            self.attributes._replace(terms=self.attributes.terms.copy()),
        )
        weights = utility.weights
        popular = weights[PRIOR] * self.catalogue.prior if len(weights) else np.empty(0)
        return NameWorld(
            pin(records),
            histories.names,
            histories.user_starts,
            histories.step_rows,
            histories.ends,
            index.earlier_steps,
            index.baskets,
            index.contexts,
            self.n_joined,
            self.rules.excludes_seen,
            utility,
            is_earned,
            everything=np.arange(n_names),
            popular=popular,
            utilities=np.empty_like(popular),
            open_utilities=np.empty_like(popular),
            labels=np.zeros(n_names),
            labelled=np.zeros(1, np.int64),
            best=np.empty(k, np.int64),
            scored=np.full(1, -1),
        )

    def evenly_spaced(self, size: int) -> Ints:
        """At most `size` of the steps."""
        n_steps = len(self.steps.time)
        return np.linspace(0, n_steps - 1, min(size, n_steps)).round().astype(np.int64)

    def utility_spread(self, utility: Utility) -> float:
        if len(utility.weights) == 0:
            return math.nan
        world, sample = self.open(utility, 1), self.evenly_spaced(_SPREAD_SAMPLE)
        return math.sqrt(mean_variance(pin(world), self.steps, sample))

    def episode(
        self,
        world: NameWorld,
        spread: float,
        steps: int,
        offers: Iterable[str],
        drift: Process | None = None,
    ) -> Episode:
        """`offers` come on top of those of any log."""
        weights = world.utility.weights
        offers = {*_OFFERS, *offers, *(["utility"] if len(weights) else [])}
        offers |= {"growing_catalogue"} if self.rules.is_growing else set()
        has_ties = (self.index.earlier_steps != np.arange(len(self.steps.time))).any()
        played = Arrivals(self.steps.time[:steps], self.steps.user[:steps])
        spec = EnvironmentSpec(
            k=len(world.best),
            n_features=len(self.feature_names),
            n_users=len(self.log.user_ids),
            n_items=len(self.log.names),
            max_candidates=len(self.log.names),
            names=tuple(self.log.names),
            feature_names=self.feature_names,
            noun=self.log.noun,
            item_ids=tuple(self.log.item_ids),
            titles=tuple(self.log.titles or self.log.item_ids),
            user_ids=tuple(self.log.user_ids),
            attributes=self._raw_attributes(),
            contexts={
                name: (column.values, column.codes[self.log.is_step])
                for name, column in self.log.context.items()
            },
            utility_spread=spread,
            grades=(0.0, 1.0),
            true_weights=weights,
            offers=frozenset(offers),
        )
        return Episode(
            spec=spec,
            world=world,
            arrivals=[played],
            baskets=self.index.baskets if has_ties else None,
            n_requests=len(played.time),
            columns=self._columns,
            start_time=float(played.time[0])
            if len(played.time) and "fixed_requests" in offers
            else 0.0,
            drift=drift,
        )

    def _raw_attributes(self) -> dict[str, tuple[Any, ...]]:
        if not (table := self.log.item_table):
            return {}
        columns = {name: attribute.values for name, attribute in table.attributes.items()}
        if table.available is not None:
            columns["available"] = [None if math.isnan(t) else t for t in table.available.tolist()]
        rows = [table.positions.get(id_) for id_ in self.log.item_ids]
        return {
            name: tuple(None if row is None else values[row] for row in rows)
            for name, values in columns.items()
        }

    def _columns(self, request_ids: Ints) -> dict[str, Any]:
        log, histories, users = self.log, self.index.histories, self.steps.user[request_ids]
        items = histories.names[histories.step_rows[request_ids]]
        present, codes = np.unique(users, return_inverse=True)
        columns = {
            "query": _texts(codes, [log.user_ids[user] for user in present.tolist()]),
            "history_length": histories.ends[request_ids] - histories.user_starts[users],
            "name_count": self.index.name_totals[items],
            "past_steps": self.index.past_steps[request_ids],
            "item": self._item_ids.take(items),
        }
        if log.titles:
            columns["title"] = self._titles.take(items)
        for name, column in log.segments.items():
            columns[SEGMENT + name] = _texts(column.codes[log.is_step][request_ids], column.values)
        return columns

    @functools.cached_property
    def _item_ids(self) -> pa.DictionaryArray:
        return pa.array(self.log.item_ids, pa.string()).dictionary_encode()

    @functools.cached_property
    def _titles(self) -> pa.DictionaryArray:
        return pa.array(self.log.titles, pa.string()).dictionary_encode()


def _texts(codes: np.ndarray, values: list[str]) -> pa.DictionaryArray:
    return pa.DictionaryArray.from_arrays(codes.astype(np.int32), pa.array(values, pa.string()))
