"""Arranges a log so that each step finds its history, and its counters, without searching."""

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
        """−1 for a pair that never occurs."""
        start, end = self.starts[owner], self.starts[owner + 1]
        slot = start + count_below(self.names, start, end, name)
        return slot if slot < end and self.names[slot] == name else -1


class Histories(NamedTuple):
    """Every named row, sorted by user and then by time."""

    names: Ints
    user_starts: Ints
    step_rows: Ints  # each step's own row, where its history ends
    seen: Pairs  # of user and name
    first_seen: Ints  # by slot: the length of the user's history before she first met the name


class LogIndex(NamedTuple):
    histories: Histories
    # The owner of a transition is lag × n_names + the name that came lag + 1 rows earlier.
    # The groups of --features own the counts after those.
    transitions: Pairs
    transition_totals: Ints  # by slot, over the whole log: the room that its counter needs
    name_totals: Ints
    past_steps: Ints  # by step: how many earlier ones have its name
    contexts: Ints  # the owner of each step's counts, for each column of --features


def index_log(log: Log) -> LogIndex:
    n_names, n_users = len(log.names), len(log.user_ids)
    by_user = np.argsort(log.users, kind="stable")
    names, users = log.items[by_user].astype(np.int64), log.users[by_user].astype(np.int64)
    user_starts = np.searchsorted(users, np.arange(n_users + 1))
    rows = np.empty_like(by_user)
    rows[by_user] = np.arange(len(rows))
    step_rows = rows[log.is_step]

    met, first_rows = np.unique(users * n_names + names, return_index=True)
    first_seen = first_rows - user_starts[met // n_names]
    histories = Histories(names, user_starts, step_rows, _pairs(met, n_users, n_names), first_seen)

    lengths, codes = step_rows - user_starts[users[step_rows]], []
    for lag in range(LAGS):
        followers = step_rows[lengths > lag]
        codes.append((lag * n_names + names[followers - lag - 1]) * n_names + names[followers])
    groups, n_groups = step_groups(log)
    contexts = LAGS * n_names + groups
    codes.append((contexts * n_names + names[step_rows, None]).ravel())
    transitions, totals = np.unique(np.concatenate(codes), return_counts=True)
    name_totals = np.bincount(names[step_rows], minlength=n_names)
    past_steps = np.empty_like(step_rows)
    firsts = np.repeat(np.cumsum(name_totals) - name_totals, name_totals)
    past_steps[np.argsort(names[step_rows], kind="stable")] = np.arange(len(step_rows)) - firsts
    pairs = _pairs(transitions, LAGS * n_names + n_groups, n_names)
    return LogIndex(histories, pairs, totals, name_totals, past_steps, contexts)


def _pairs(codes: Ints, n_owners: int, n_names: int) -> Pairs:
    return Pairs(np.searchsorted(codes, np.arange(n_owners + 1) * n_names), codes % n_names)
