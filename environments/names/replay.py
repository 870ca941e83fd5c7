"""Prepares a log of users' choices for replay: indexes it once, and builds each run's world.
A *step* is a row whose item ("name") the learner must predict; other rows only add history."""

import functools
import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from regretlab.environments.names.attributes import Attributes
from regretlab.environments.names.catalogue import Catalogue, build_catalogue
from regretlab.environments.names.features import Records
from regretlab.environments.names.growth import joining_order, n_joined_after
from regretlab.environments.names.index import LogIndex, index_log
from regretlab.environments.names.past import Past, Rules
from regretlab.environments.names.tally import LATELY, popularity_of, tally_of
from regretlab.environments.names.terms import Vocabulary, attributes_of, vocabulary_of
from regretlab.environments.names.world import NameWorld, Utility, mean_variance
from regretlab.environments.readers.datasets import Log
from regretlab.simulator.clock import Process
from regretlab.simulator.episode import SEGMENT, Episode
from regretlab.simulator.jit.pinning import pin
from regretlab.simulator.name_features import NAME_FEATURES, PRIOR
from regretlab.simulator.protocols import Description, EnvironmentSpec, Ints
from regretlab.simulator.timeline import Arrivals

_SPREAD_SAMPLE = 200  # requests sampled for the utility's standard deviation
_OFFERS = ("items", "catalogue", "users", "histories", "logged_choices")


@dataclass(frozen=True)
class Replay:
    """A log and its index, from which any number of worlds can be opened."""

    log: Log
    catalogue: Catalogue
    index: LogIndex
    steps: Arrivals
    rules: Rules
    n_joined: Ints  # the catalogue's size before each step; empty unless it grows
    vocabulary: Vocabulary
    attributes: Attributes
    past: Past | None = None  # the state after an earlier log, if this log continues one

    @classmethod
    def of(
        cls,
        log: Log,
        catalogue: Catalogue,
        rules: Rules = Rules(),  # noqa: B008
        vocabulary: Vocabulary | None = None,
    ) -> "Replay":
        """Index the log. If the catalogue grows, items are renumbered in the order they join."""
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

    @property
    def _first_request(self) -> int:
        return self.past.n_steps if self.past else 0

    def unshowable_steps(self) -> int:
        """How many steps have a logged item that the rules do not allow to be shown."""
        histories, users = self.index.histories, self.steps.user
        chosen, n_names = histories.names[histories.step_rows], len(self.log.names)
        is_unshowable = np.zeros(len(users), bool)
        if self.rules.is_growing:
            is_unshowable |= chosen >= self.n_joined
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
        """Build a fresh world, as it stands before the first step."""
        index, histories, n_names = self.index, self.index.histories, len(self.log.names)
        if self.past:
            counters = self.past.counters(
                index.name_totals, index.transitions, index.transition_totals
            )
        else:
            no_counts, totals = np.zeros(n_names, np.int64), index.transition_totals
            popularity = popularity_of(index.name_totals, no_counts, no_counts[:0])
            counters = popularity, index.transitions, tally_of(totals, np.zeros_like(totals))
        records = Records(
            self.catalogue,
            *counters,
            histories.seen,
            histories.first_seen,
            self.attributes._replace(terms=self.attributes.terms.copy()),
        )
        weights = utility.weights
        popular = weights[PRIOR] * self.catalogue.prior if len(weights) else np.empty(0)
        return NameWorld(
            pin(records),
            self._first_request,
            int(records.popularity.clock[0]),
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
        """The indices of at most `size` evenly spaced steps."""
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
        """Wrap `world` for a run of `steps` steps. `offers` adds to the capabilities of any log."""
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
                name: (
                    column.values,
                    np.pad(column.codes[self.log.is_step], (self._first_request, 0)),
                )
                for name, column in self.log.context.items()
            },
            first_request=self._first_request,
            horizon=0 if "fixed_requests" in offers else len(played.time),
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
            is_linear=len(weights) > 0
            and not (world.is_earned or world.utility.tastes.strength or drift),
            past=functools.partial(self._past_after, world.records, len(played.time)),
        )

    def _past_after(self, records: Records, n_steps: int, world: Description) -> Past:
        """Snapshot the histories and counts after `n_steps` steps, so a later log can continue."""
        log, n_rows = self.log, rows_for(self.log, n_steps)
        # Rows at time −∞ were copied from `self.past`, which already holds them.
        own = slice(log.times.searchsorted(-np.inf, "right"), n_rows)
        users, items = log.users[own], log.items[own]
        if self.past:
            users, items = np.append(self.past.users, users), np.append(self.past.items, items)
        n_joined = n_joined_after(log, n_rows) if self.rules.is_growing else len(log.names)
        pairs, counts = records.transitions, records.transition_tally.counts
        owners = np.repeat(np.arange(len(pairs.starts) - 1), np.diff(pairs.starts))
        transitions, now = np.array([owners, pairs.names, counts]), records.popularity.clock[0]
        return Past(
            world=world,
            rules=self.rules,
            n_joined=max(n_joined, self.past.n_joined if self.past else 0),
            n_steps=self._first_request + n_steps,
            last_time=float(last_time := log.times[n_rows - 1]),
            n_last_rows=int(n_rows - log.times.searchsorted(last_time)),
            users=users,
            items=items,
            counts=records.popularity.overall.counts,
            latest=records.popularity.latest[max(0, now - LATELY) : now],
            transitions=transitions if counts.all() else transitions[:, counts > 0],
            groups=self.index.groups,
            prior=self.catalogue.prior,
            attributes=self.attributes,
            item_table=log.item_table,
            is_folded=log.is_folded,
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


def rows_for(log: Log, steps: int) -> int:
    """How many leading rows of the log hold `steps` steps; all, if no further step follows."""
    step_rows = np.flatnonzero(log.is_step)
    return int(step_rows[steps - 1]) + 1 if steps < len(step_rows) else len(log.times)


def _texts(codes: np.ndarray, values: list[str]) -> pa.DictionaryArray:
    return pa.DictionaryArray.from_arrays(codes.astype(np.int32), pa.array(values, pa.string()))
