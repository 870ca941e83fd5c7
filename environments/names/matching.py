"""Finds the users and items of a later log among those of an earlier one.

Two exports of the same data may write an id differently: in another case, or as 7.0 for 7, since
programs add the point to a column of whole numbers that has a gap.
"""

from collections.abc import Sequence

import numpy as np

from regretlab.environments.readers.datasets import Log
from regretlab.environments.readers.text import normalise
from regretlab.simulator.protocols import Description, Ints
from regretlab.simulator.state import ABSENT


def other_form(id_: str) -> str:
    """7.0 for 7, and 7 for 7.0. Any other id has only its own form."""
    if id_.isdecimal():
        return f"{id_}.0"
    return id_[:-2] if id_.endswith(".0") and id_[:-2].isdecimal() else id_


def match_users(earlier: Description, log: Log) -> Ints:
    """For each of the log's users, her position in the earlier world, or `ABSENT`."""
    return _match(earlier.user_ids, log.user_ids)


def match_items(earlier: Description, log: Log, is_folded: bool | None) -> Ints:
    """Likewise for its items. `is_folded` is whether the earlier log's case was ignored."""
    if log.is_listed:  # a listed name gets its id only with its first row
        return _match(earlier.names, log.names)
    places = _match(earlier.item_ids, log.item_ids)
    if (is_folded or log.is_folded) and (places == ABSENT).any():
        folded = _match(*([*map(normalise, ids)] for ids in (earlier.item_ids, log.item_ids)))
        return np.where(places == ABSENT, folded, places)
    return places


def _match(earlier: Sequence[str], later: Sequence[str]) -> Ints:
    places = dict(zip(earlier, range(len(earlier))))
    found = [places[id_] if id_ in places else places.get(other_form(id_), ABSENT) for id_ in later]
    return np.array(found, np.int64)
