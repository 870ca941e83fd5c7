"""Finds the users and items of a later log among those of an earlier one.

Two exports of the same data may write an id differently: in another case, or as 7.0 for 7, since
programs add the point to a column of whole numbers that has a gap.
"""

from collections.abc import Callable, Sequence

import numpy as np

from regretlab.environments.readers.datasets import Log
from regretlab.environments.readers.text import normalise
from regretlab.simulator.protocols import Description, Ints
from regretlab.simulator.state import ABSENT


def without_point(id_: str) -> str:
    return id_[:-2] if id_.endswith(".0") and id_[:-2].isdecimal() else id_


def match_users(earlier: Description, log: Log) -> Ints:
    """For each of the log's users, her position in the earlier world, or `ABSENT`."""
    return _match(earlier.user_ids, log.user_ids, without_point)


def match_items(earlier: Description, log: Log, is_folded: bool | None) -> Ints:
    """Likewise for its items. `is_folded` is whether the earlier log's case was ignored."""
    if log.is_listed:  # a listed name gets its id only with its first row
        return _match(earlier.names, log.names, str)
    if is_folded or log.is_folded:
        return _match(earlier.item_ids, log.item_ids, lambda id_: normalise(without_point(id_)))
    return _match(earlier.item_ids, log.item_ids, without_point)


def _match(earlier: Sequence[str], later: Sequence[str], loosely: Callable[[str], str]) -> Ints:
    """An id that is written alike comes first. Only then do those count that are loosely alike."""
    exact = dict(zip(earlier, range(len(earlier))))
    places = np.array([exact.get(id_, ABSENT) for id_ in later], np.int64)
    if len(unmatched := np.flatnonzero(places == ABSENT)):
        loose = dict(zip(map(loosely, earlier), range(len(earlier))))
        places[unmatched] = [loose.get(loosely(later[at]), ABSENT) for at in unmatched.tolist()]
    return places
