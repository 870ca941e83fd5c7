"""Arranges a log so that each step finds its history, and its counters, without searching."""

from typing import NamedTuple

import numpy as np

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
    transitions: Pairs
    transition_totals: Ints  # by slot, over the whole log: the room that its counter needs
    name_totals: Ints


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
    transitions, totals = np.unique(np.concatenate(codes), return_counts=True)
    name_totals = np.bincount(names[step_rows], minlength=n_names)
    return LogIndex(histories, _pairs(transitions, LAGS * n_names, n_names), totals, name_totals)


def _pairs(codes: Ints, n_owners: int, n_names: int) -> Pairs:
    return Pairs(np.searchsorted(codes, np.arange(n_owners + 1) * n_names), codes % n_names)
