"""`Past`: the histories, counts and item data left by replaying a log. It is saved with a
learner, so that a later log can continue from it and new requests can be scored."""

import dataclasses
import functools
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from regretlab.environments.names.attributes import Attributes
from regretlab.environments.names.catalogue import Catalogue, build_catalogue
from regretlab.environments.names.features import NameFeatures, Records
from regretlab.environments.names.index import Pairs, pairs_of
from regretlab.environments.names.tally import Popularity, Tally, popularity_of, tally_of
from regretlab.environments.readers.datasets import Attribute, ItemTable
from regretlab.simulator.name_features import LAGS
from regretlab.simulator.protocols import Description, Floats, Ints, Request

_NOTHING = np.empty(0, np.int64)
_ATTRIBUTE_ARRAYS = ("items", "item_entries", "terms", "term_entries")


class Rules(NamedTuple):
    """Limits on the candidates: not items that the user has seen, or that have not yet appeared."""

    excludes_seen: bool = False
    is_growing: bool = False


@dataclass(frozen=True, eq=False, kw_only=True)
class Past:
    world: Description  # defines the user and item ids that all the arrays use
    rules: Rules
    n_joined: int  # the catalogue's size; items with higher ids had not joined it yet
    n_steps: int
    last_time: float
    n_last_rows: int  # how many rows have that time
    # Every row, in order of time:
    users: np.ndarray
    items: np.ndarray
    # What feedback has been counted:
    counts: Ints  # by item
    latest: Ints  # the items of the last `LATELY` deliveries
    transitions: Ints  # three rows: the owner as in `LogIndex`, the item that followed, how often
    groups: list[str]  # the value groups of the --features columns, in the order of their owner ids
    # What is known of the items:
    prior: Floats
    attributes: Attributes
    item_table: ItemTable | None
    is_folded: bool | None = None  # whether case was ignored in items; None if that is not known

    def history_of(self, user: int) -> Ints:
        return self.items[self.users == user].astype(np.int64)

    def of_joined_items(self) -> "Past":
        """A copy without the counters, all zero, of items that had not joined the catalogue."""
        owners, names, counts = self.transitions
        if (n_names := len(self.counts)) == self.n_joined:
            return self
        transitions = np.array([_owners(owners, n_names, self.n_joined), names, counts])
        return dataclasses.replace(
            self, counts=self.counts[: self.n_joined], transitions=transitions
        )

    def counters(
        self, name_totals: Ints, transitions: Pairs, totals: Ints
    ) -> tuple[Popularity, Pairs, Tally]:
        """Rebuild the counters, with room for the counts of a later log. That log's ids must
        start with those of this past."""
        n_names, n_before = len(name_totals), len(self.counts)
        owners, names, earlier = self.transitions
        codes = _owners(owners, n_before, n_names) * n_names + names
        n_owners = len(transitions.starts) - 1
        later = np.repeat(np.arange(n_owners), np.diff(transitions.starts)) * n_names
        later += transitions.names
        places = codes.searchsorted(later)
        is_new = np.append(codes, -1)[places] != later
        codes = np.insert(codes, places[is_new], later[is_new])
        room = np.zeros_like(codes)
        room[codes.searchsorted(later)] = totals
        return (
            popularity_of(name_totals, np.pad(self.counts, (0, n_names - n_before)), self.latest),
            pairs_of(codes, n_owners, n_names),
            tally_of(room, np.insert(earlier, places[is_new], 0)),
        )

    def next_request(self, user: int, history: Ints, excludes_seen: bool) -> Request:
        """Build a request just after the last row. `user` may be the next unused id."""
        seen, first_seen = np.unique(history, return_index=True)
        starts = np.zeros(user + 2, np.int64)
        starts[-1] = len(seen)
        records = self._records._replace(seen=Pairs(starts, seen), first_seen=first_seen)
        time, moment = float(np.nextafter(self.last_time, np.inf)), len(self.latest)
        features = NameFeatures(
            records, moment, user, history, time, _NOTHING, self.n_joined, excludes_seen
        )
        return Request(self.n_steps, time, user, np.arange(len(self.counts)), history, features)

    @functools.cached_property
    def _records(self) -> Records:
        n_names = len(self.counts)
        no_pairs = pairs_of(_NOTHING, LAGS * n_names + len(self.groups), n_names)
        counters = self.counters(np.zeros(n_names, np.int64), no_pairs, _NOTHING)
        catalogue: Catalogue = build_catalogue(self.world.names, np.zeros(n_names))
        catalogue = catalogue._replace(prior=self.prior)
        attributes = self.attributes._replace(terms=self.attributes.terms.copy())
        return Records(catalogue, *counters, no_pairs, _NOTHING, attributes)

    def stored(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        """Serialise all fields but `world`, as a JSON-ready dict and a dict of arrays."""
        facts = {field.name: getattr(self, field.name) for field in dataclasses.fields(self)}
        arrays = {name: one for name, one in facts.items() if isinstance(one, np.ndarray)}
        sizes = self.attributes._asdict()
        arrays |= {f"attributes/{name}": sizes.pop(name) for name in _ATTRIBUTE_ARRAYS}
        facts |= {"rules": self.rules._asdict(), "attributes": sizes}
        if table := self.item_table:
            facts["item_table"] = {
                "ids": sorted(table.positions, key=table.positions.__getitem__),
                "titles": table.titles,
                "columns": {name: list(one) for name, one in table.attributes.items()},
            }
            arrays |= {} if table.available is None else {"available": table.available}
        return {name: one for name, one in facts.items() if name not in ("world", *arrays)}, arrays

    @classmethod
    def from_stored(
        cls, world: Description, facts: dict[str, Any], arrays: dict[str, np.ndarray]
    ) -> Self:
        given: dict[str, Any] = facts | arrays
        tables = {name: given.pop(f"attributes/{name}") for name in _ATTRIBUTE_ARRAYS}
        given["attributes"] = Attributes(**tables, **facts["attributes"])
        given["rules"], available = Rules(**facts["rules"]), given.pop("available", None)
        if table := facts["item_table"]:
            columns = {
                name: Attribute(kind, [tuple(v) if isinstance(v, list) else v for v in values])
                for name, (kind, values) in table["columns"].items()
            }
            positions = {id_: row for row, id_ in enumerate(table["ids"])}
            given["item_table"] = ItemTable(positions, table["titles"], columns, available)
        return cls(world=world, **given)


def _owners(owners: Ints, n_names: int, n_names_now: int) -> Ints:
    """Renumber the owners of transitions (see `LogIndex`) for a catalogue of another size."""
    moved = owners.copy()
    for lag in range(LAGS):
        moved[owners.searchsorted((lag + 1) * n_names) :] += n_names_now - n_names
    return moved
