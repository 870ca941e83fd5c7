"""Continues a replay with a later log, starting from the saved histories and counts (`Past`)
of an earlier one. The steps are those of one unbroken replay of both logs."""

import dataclasses
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from regretlab.environments.names.catalogue import build_catalogue
from regretlab.environments.names.index import index_log
from regretlab.environments.names.past import Past
from regretlab.environments.names.replay import Replay
from regretlab.environments.names.terms import attributes_of
from regretlab.environments.names.world import NameWorld
from regretlab.environments.readers.datasets import Column, ItemTable, Log
from regretlab.environments.readers.text import normalise
from regretlab.simulator.jit.compiling import compiled
from regretlab.simulator.protocols import Arrival, Ints, Request, item_keys
from regretlab.simulator.timeline import Arrivals
from regretlab.simulator.truth import Truth


def overlap(past: Past, log: Log) -> str | None:
    """The reason why `log` cannot continue `past`, or None if it can."""
    if not log.has_times or log.times[0] > past.last_time:
        return None
    if n_earlier := int(log.times.searchsorted(past.last_time)):
        return f"{n_earlier:,} of its rows come before the last one that was learned from"
    last = slice(len(past.users) - past.n_last_rows, None)
    first = slice(log.times.searchsorted(past.last_time, "right"))
    learned = _rows(past.world.user_ids, past.world.names, past.users[last], past.items[last])
    if _rows(log.user_ids, log.names, log.users[first], log.items[first]) <= learned:
        return "its first rows repeat the last ones that were learned from"
    return None


def _rows(
    user_ids: Sequence[str], names: Sequence[str], users: np.ndarray, items: np.ndarray
) -> set[tuple[str, str]]:
    return {(user_ids[user], names[item]) for user, item in zip(users.tolist(), items.tolist())}


def with_item_table(log: Log, table: ItemTable) -> Log:
    """The log as if it had been read with this table of items."""
    folded = {normalise(id_): id_ for id_ in table.positions}
    ids = [
        id_ if id_ in table.positions or name != normalise(id_) else folded.get(name, id_)
        for id_, name in zip(log.item_ids, log.names)
    ]
    if table.titles and not log.titles:
        titles = [table.titles.get(id_, id_) for id_ in ids]
        names = [
            normalise(table.titles[id_]) if id_ in table.titles else name
            for id_, name in zip(ids, log.names)
        ]
        log = dataclasses.replace(log, names=names, titles=titles)
    log = dataclasses.replace(log, ids=ids, item_table=table)
    order = sorted(range(len(ids)), key=lambda item: (normalise(log.names[item]), ids[item]))
    return log.with_items(np.array(order))


def continued(past: Past, later: Replay) -> Replay:
    """Rebuild `later` on top of `past`. Known items and users keep their ids; new ones follow."""
    log, old, n_known = later.log, past.world, past.n_joined
    old_keys, keys = item_keys(old.item_ids, old.names), item_keys(log.item_ids, log.names)
    if len(log.names) == old.n_items == len(set(log.names) & set(old.names)):
        old_keys, keys = list(old.names), log.names  # one name list, whose ids depend on the rows
    old_items = dict(zip(old_keys, range(old.n_items)))
    in_old = np.array([old_items.get(key, -1) for key in keys])
    is_new = (in_old < 0) | (in_old >= n_known)
    n_new_before = np.append(0, np.cumsum(is_new))
    items = np.where(is_new, n_known + n_new_before[:-1], in_old)

    def by_item(first: Sequence[str], then: Sequence[str]) -> list[str]:
        return [*first[:n_known], *(then[item] for item in np.flatnonzero(is_new).tolist())]

    old_users = dict(zip(old.user_ids, range(old.n_users)))
    users = np.array([old_users.setdefault(id_, len(old_users)) for id_ in log.user_ids])
    has_titles = log.titles or old.titles != old.item_ids
    log = dataclasses.replace(
        log,
        users=users[log.users],
        items=items[log.items],
        times=log.times if log.has_times else log.times + (past.last_time + 1),
        user_ids=list(old_users),
        names=by_item(old.names, log.names),
        ids=by_item(old.item_ids, log.item_ids),
        titles=by_item(old.titles, log.titles or log.item_ids) if has_titles else [],
        noun=old.noun,
    )
    prior = np.append(past.prior[:n_known], later.catalogue.prior[is_new])
    prior[items[in_old >= 0]] = past.prior[in_old[in_old >= 0]]
    steps = Arrivals(log.times[log.is_step], log.users[log.is_step].astype(np.int64))
    log = _after_histories(past, log)
    return Replay(
        log,
        build_catalogue(log.names, np.zeros(len(prior)))._replace(prior=prior),
        index_log(log, past.groups),
        steps,
        later.rules,
        n_known + n_new_before[later.n_joined],
        later.vocabulary,
        attributes_of(log.item_table, later.vocabulary, log.item_ids),
        past.of_joined_items(),
    )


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

    def settle(self, request: Request) -> None:
        self.without_past.settle(self.same_without_past(request))
        self.world.settle(request)

    def logged(self, request: Request) -> int:
        return self.world.logged(request)

    def same_without_past(self, request: Request) -> Request:
        step = request.id - self.world.first_request
        delivered = request.features.moment - self.world.first_moment
        return self.without_past.request(Arrival(step, request.time, self.users[step], delivered))
