"""The train/test split and the average precision of the 2013 Discovery Challenge (given names)."""

import dataclasses
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from regretlab.environments.readers.datasets import Log
from regretlab.simulator.protocols import Floats, Ints
from regretlab.simulator.rng import uniforms

DEPTH = 1000  # names in a ranking
FEWEST_NAMES = 5  # distinct names that a test user needs in the whole log


class Case(NamedTuple):
    """A test user."""

    user: int
    history: Ints  # the names of her training rows, the latest last
    known: Ints  # those that she entered or made a favourite, which no ranking may hold
    held_out: Ints  # her two last new names, in the order in which she entered them


@dataclass(frozen=True)
class Split:
    training: Log  # with all the users and names of the whole log
    cases: list[Case]


def split_log(log: Log) -> Split:
    """Hold out each test user's last two new names, and drop her rows from the first of them on."""
    rows = _held_out_rows(log)
    test_users = log.users[rows[:, 0]]
    ends = np.full(len(log.user_ids), len(log.users))
    ends[test_users] = rows[:, 0]
    kept = np.arange(len(log.users)) < ends[log.users]
    # The whole log's `names_per_user` knows the future, which a further split must not.
    training = dataclasses.replace(log.take(kept), names_per_user=None)
    return Split(training, list(_cases(training, test_users, log.items[rows].astype(np.int64))))


def best_names(scores: NDArray[np.floating], known: Ints, ties: int, depth: int = DEPTH) -> Ints:
    """The best names by falling score, without those `known`. `ties` is a random key."""
    is_open = np.ones(len(scores), bool)
    is_open[known] = False
    reach = depth + len(known)
    if reach < len(scores):
        is_open &= scores >= np.partition(scores, -reach)[-reach]
    names = np.flatnonzero(is_open)
    names = names[np.argsort(uniforms(ties, names))]
    return names[np.argsort(-scores[names], kind="stable")[:depth]]


def held_out_ranks(ranking: Ints, held_out: Ints) -> list[int]:
    """Where each held-out name stands, counting from 1; past `DEPTH` if it is missing."""
    places = (np.flatnonzero(ranking == name) for name in held_out)
    return [int(place[0]) + 1 if len(place) else DEPTH + 1 for place in places]


def average_precisions(ranks: Ints) -> Floats:
    """Each user's average precision from her two ranks. Missing names rank 1001, then 1002."""
    first = np.minimum(ranks.min(axis=1), DEPTH + 1)
    second = np.maximum(np.minimum(ranks.max(axis=1), DEPTH + 1), first + 1)
    return (1 / first + 2 / second) / 2


def _held_out_rows(log: Log) -> Ints:
    """The log rows of each test user's last two new names, as an array of shape (users, 2)."""
    pairs = log.users.astype(np.int64) * len(log.names) + log.items
    names_per_user = log.names_per_user
    if names_per_user is None:
        owners = np.unique(pairs) // len(log.names)
        names_per_user = np.bincount(owners, minlength=len(log.user_ids))
    # A name is new if the first row in which she entered it or made it a favourite is an entry.
    telling = np.flatnonzero(log.is_step | log.is_favourite)
    new = telling[np.unique(pairs[telling], return_index=True)[1]]
    new = new[log.is_step[new]]
    new = new[np.lexsort((new, log.users[new]))]
    counts = np.bincount(log.users[new], minlength=len(log.user_ids))
    ends = np.cumsum(counts)[(counts >= 2) & (names_per_user >= FEWEST_NAMES)]
    return np.column_stack([new[ends - 2], new[ends - 1]])


def _cases(training: Log, users: NDArray[np.int32], held_out: Ints) -> Iterator[Case]:
    by_user = np.argsort(training.users, kind="stable")
    names = training.items[by_user].astype(np.int64)
    is_known = (training.is_step | training.is_favourite)[by_user]
    starts = np.searchsorted(training.users[by_user], np.arange(len(training.user_ids) + 1))
    for user, pair in zip(users.tolist(), held_out):
        rows = slice(starts[user], starts[user + 1])
        yield Case(user, names[rows], names[rows][is_known[rows]], pair)
