"""Continues a replay with a later log, starting from the saved histories and counts (`Past`)
of an earlier one. The steps are those of one unbroken replay of both logs."""

import dataclasses
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from regretlab.environments.names.catalogue import build_catalogue
from regretlab.environments.names.index import index_log
from regretlab.environments.names.matching import match_items, match_users
from regretlab.environments.names.past import Past
from regretlab.environments.names.replay import Replay
from regretlab.environments.names.terms import attributes_of, vocabulary_of
from regretlab.environments.names.world import NameWorld
from regretlab.environments.readers.datasets import Column, ItemTable, Log
from regretlab.environments.readers.text import normalise
from regretlab.simulator.jit.compiling import compiled
from regretlab.simulator.protocols import Arrival, Ints, Request
from regretlab.simulator.state import ABSENT
from regretlab.simulator.timeline import Arrivals
from regretlab.simulator.truth import Truth


def why_cannot_continue(past: Past, log: Log) -> str | None:
    """The reason why `log` cannot continue `past`, or None if it can."""
    if not log.has_times or log.times[0] > past.last_time:
        return None
    if n_earlier := int(log.times.searchsorted(past.last_time)):
        return f"{n_earlier:,} of its rows come before the last one that was learned from"
    last = slice(len(past.users) - past.n_last_rows, None)
    first = slice(log.times.searchsorted(past.last_time, "right"))
    users = match_users(past.world, log)[log.users[first]]
    items = match_items(past.world, log, past.is_folded)[log.items[first]]
    if {*zip(users, items)} & {*zip(past.users[last], past.items[last])}:
        return "its first rows repeat the last ones that were learned from"
    return None


def continued(past: Past, later: Replay) -> Replay:
    """Rebuild `later` on top of `past`. Known items and users keep their ids; new ones follow."""
    log, old, n_known = later.log, past.world, past.n_joined
    in_old = match_items(old, log, past.is_folded)
    is_new = (in_old == ABSENT) | (in_old >= n_known)
    n_new_before = np.append(0, np.cumsum(is_new))
    items = np.where(is_new, n_known + n_new_before[:-1], in_old)

    def by_item(first: Sequence[str], then: Sequence[str]) -> list[str]:
        return [*first[:n_known], *(then[item] for item in np.flatnonzero(is_new).tolist())]

    users = match_users(old, log)
    newcomers = np.flatnonzero(users == ABSENT)
    users[newcomers] = old.n_users + np.arange(len(newcomers))
    user_ids = [*old.user_ids, *(log.user_ids[user] for user in newcomers.tolist())]
    ids, titles = (
        by_item(old.item_ids, log.item_ids),
        by_item(old.titles, log.titles or log.item_ids),
    )
    if log.is_listed and log.titles:  # a listed name gets its id with its first row
        for item in np.unique(log.items).tolist():
            ids[items[item]], titles[items[item]] = log.item_ids[item], log.titles[item]
    is_folded = log.is_folded if past.is_folded is None else past.is_folded
    has_titles = log.titles or old.titles != old.item_ids
    log = dataclasses.replace(
        log,
        users=users[log.users].astype(np.int32),
        items=items[log.items],
        times=log.times if log.has_times else log.times + (past.last_time + 1),
        user_ids=user_ids,
        names=by_item(old.names, log.names),
        ids=ids,
        titles=titles if has_titles else [],
        noun=old.noun,
        is_folded=is_folded,
        item_table=log.item_table and _by_these_ids(log.item_table, ids, is_folded),
    )
    prior = np.append(past.prior[:n_known], later.catalogue.prior[is_new])
    prior[items[in_old != ABSENT]] = past.prior[in_old[in_old != ABSENT]]
    steps = Arrivals(log.times[log.is_step], log.users[log.is_step].astype(np.int64))
    log, vocabulary = _after_histories(past, log), later.vocabulary
    known = old.feature_names[old.n_features - past.attributes.n_features :]
    if vocabulary.feature_names != known:  # the table of items has changed
        vocabulary = vocabulary_of(log.item_table, known[: past.attributes.n_direct])
    return Replay(
        log,
        build_catalogue(log.names, np.zeros(len(prior)))._replace(prior=prior),
        index_log(log, past.groups),
        steps,
        later.rules,
        n_known + n_new_before[later.n_joined],
        vocabulary,
        attributes_of(log.item_table, vocabulary, log.item_ids),
        past.of_joined_items(),
    )


def _by_these_ids(table: ItemTable, ids: list[str], is_folded: bool) -> ItemTable:
    """Where case is ignored, a table has each id as the log that it was read with spells it."""
    if not is_folded:
        return table
    spellings = {normalise(id_): id_ for id_ in ids}
    return table.with_ids(lambda id_: spellings.get(normalise(id_), id_))


def _after_histories(past: Past, log: Log) -> Log:
    """Prepend the past rows of the log's users, as history only: no steps, and at time −∞."""
    is_active = np.zeros(len(log.user_ids), bool)
    is_active[log.users] = True
    rows = np.flatnonzero(is_active[past.users])
    front = len(rows), 0
    return dataclasses.replace(
        log,
        users=np.append(past.users[rows], log.users).astype(np.int32),
        items=np.append(past.items[rows], log.items).astype(np.int32),
        times=np.pad(log.times, front, constant_values=-np.inf),
        is_step=np.pad(log.is_step, front),
        is_favourite=np.pad(log.is_favourite, front),
        context={n: Column(one.values, np.pad(one.codes, front)) for n, one in log.context.items()},
        segments={},
    )


@compiled
class ContinuedWorld(NamedTuple):
    """A continued world whose baseline ranker, for regret, sees only the later log.

    The baseline so earns the same as in runs without a past, and all regrets are comparable.
    """

    world: NameWorld
    without_past: NameWorld
    users: Ints  # by step, under the ids that they have without the past

    def request(self, arrival: Arrival) -> Request:
        return self.world.request(arrival)

    def truth(self, request: Request) -> Truth:
        own = self.world.truth(request)
        earned = self.without_past.truth(self.same_without_past(request)).best_utility
        return Truth(own.labels, own.labels, own.labels, earned, 1.0, own.wanted)

    def on_delivery(self, request: Request) -> None:
        self.without_past.on_delivery(self.same_without_past(request))
        self.world.on_delivery(request)

    def logged(self, request: Request) -> int:
        return self.world.logged(request)

    def same_without_past(self, request: Request) -> Request:
        step = request.id - self.world.first_request
        delivered = request.features.moment - self.world.first_moment
        return self.without_past.request(Arrival(step, request.time, self.users[step], delivered))
