"""Indexes a log so that each step (a row to predict) finds its user's history and its counters.
A *transition* counts how often an item ("name") came with an *owner*: see `LogIndex`."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from regretlab.environments.names.contexts import step_groups
from regretlab.environments.names.tally import count_below
from regretlab.environments.readers.datasets import Log
from regretlab.simulator.jit.compiling import compiled
from regretlab.simulator.name_features import LAGS
from regretlab.simulator.protocols import Ints


@compiled
class Pairs(NamedTuple):
    """The distinct (owner, name) pairs of a log in sorted order. A pair's position is its slot."""

    starts: Ints  # by owner
    names: Ints

    def slot_of(self, owner: int, name: int) -> int:
        """The pair's position, or −1 if it never occurs."""
        start, end = self.starts[owner], self.starts[owner + 1]
        slot = start + count_below(self.names, start, end, name)
        return slot if slot < end and self.names[slot] == name else -1


class Histories(NamedTuple):
    """Every named row, sorted by user and then by time."""

    names: Ints
    user_starts: Ints
    step_rows: Ints  # each step's own row
    ends: Ints  # by step: the row before which its history ends
    seen: Pairs  # of user and name
    first_seen: Ints  # by slot: the length of the user's history before she first met the name


class LogIndex(NamedTuple):
    histories: Histories
    # The owner of a transition is lag × n_names + the name that came lag + 1 rows earlier.
    # Higher owner ids stand for the value groups of the --features columns.
    transitions: Pairs
    transition_totals: Ints  # by slot, over the whole log: the room that its counter needs
    name_totals: Ints
    earlier_steps: Ints  # by step: how many came strictly before it
    past_steps: Ints  # by step: how many earlier steps chose the same name
    baskets: Ints  # by step, as in `Episode`
    contexts: Ints  # the owner of each step's counts, for each column of --features
    groups: list[str]


def index_log(log: Log, known_groups: Sequence[str] = ()) -> LogIndex:
    """Build the log's index. `known_groups` come from an earlier log, and keep their numbers."""
    n_names, n_users = len(log.names), len(log.user_ids)
    by_user = np.argsort(log.users, kind="stable")
    names, users = log.items[by_user].astype(np.int64), log.users[by_user].astype(np.int64)
    user_starts = np.searchsorted(users, np.arange(n_users + 1))
    rows = np.empty_like(by_user)
    rows[by_user] = np.arange(len(rows))
    step_rows, instants = rows[log.is_step], log.instants
    ends = _firsts(users, instants[by_user])[step_rows]

    met, first_rows = np.unique(users * n_names + names, return_index=True)
    seen, first_seen = pairs_of(met, n_users, n_names), first_rows - user_starts[met // n_names]
    histories = Histories(names, user_starts, step_rows, ends, seen, first_seen)

    chosen, choosers, instants = names[step_rows], users[step_rows], instants[log.is_step]
    codes = []
    for lag in range(LAGS):
        follows = ends - user_starts[choosers] > lag
        codes.append((lag * n_names + names[ends[follows] - lag - 1]) * n_names + chosen[follows])
    groups, group_names = step_groups(log, known_groups)
    contexts = LAGS * n_names + groups
    codes.append((contexts * n_names + chosen[:, None]).ravel())
    transitions, totals = np.unique(np.concatenate(codes), return_counts=True)
    by_name, past_steps = np.argsort(chosen, kind="stable"), np.empty_like(step_rows)
    past_steps[by_name] = _firsts(chosen[by_name], instants[by_name]) - _firsts(chosen[by_name])
    return LogIndex(
        histories,
        pairs_of(transitions, LAGS * n_names + len(group_names), n_names),
        totals,
        np.bincount(chosen, minlength=n_names),
        _firsts(instants),
        past_steps,
        _firsts(instants, choosers, *groups.T),
        contexts,
        group_names,
    )


def _firsts(*keys: np.ndarray) -> Ints:
    """For each row, the first of the consecutive rows that agree with it in all the keys."""
    firsts = np.arange(len(keys[0]))
    firsts[1:][np.logical_and.reduce([key[1:] == key[:-1] for key in keys])] = 0
    return np.maximum.accumulate(firsts)


def pairs_of(codes: Ints, n_owners: int, n_names: int) -> Pairs:
    return Pairs(np.searchsorted(codes, np.arange(n_owners + 1) * n_names), codes % n_names)
