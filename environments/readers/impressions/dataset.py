"""An impression log as arrays by request, by slot and by pair of a query and an item."""

import functools
import hashlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from regretlab.environments.readers.datasets import Column, ItemTable
from regretlab.environments.readers.impressions.cell_counts import Cells, numbered
from regretlab.environments.readers.text import counted, normalise_id
from regretlab.simulator.protocols import Floats, Ints

Flags = NDArray[np.bool_]
_CERTAIN, _MOST_CERTAIN = 0.99, 0.8


@dataclass(frozen=True)
class Ids:
    """The different ids of a column, sorted, and the form in which they are compared."""

    texts: list[str]
    key: Callable[[str], str] = normalise_id

    def __len__(self) -> int:
        return len(self.texts)

    def find(self, texts: list[str]) -> Ints:
        """The position of each text, or −1."""
        positions = {text: at for at, text in enumerate(self.texts)}
        return np.array([positions.get(self.key(text), -1) for text in texts], np.int64)


@dataclass(frozen=True, kw_only=True)
class Impressions:
    """Requests in time order, each with its slots from the top down.

    A slot is one item shown. A pair is a query with one of its candidates.
    """

    # By request:
    starts: Ints  # request r has the slots starts[r]:starts[r + 1]
    queries: Ints
    users: Ints | None
    context: dict[str, Column] = field(default_factory=dict)  # the columns of --features
    segments: dict[str, Column] = field(default_factory=dict)
    # By slot:
    pairs: Ints
    positions: Ints  # from 0
    clicks: Flags
    propensities: Floats | None
    # By pair, sorted by query and then by item:
    pair_queries: Ints
    pair_items: Ints

    page_length: int  # the largest position, counted from 1
    query_ids: Ids
    item_ids: Ids
    item_table: ItemTable | None = None
    source: str = "the log"
    layout: tuple[tuple[str, str], ...] = ()
    notes: tuple[str, ...] = ()

    @property
    def n_requests(self) -> int:
        return len(self.queries)

    @property
    def n_pairs(self) -> int:
        return len(self.pair_items)

    @functools.cached_property
    def pair_starts(self) -> Ints:
        """Query q has the pairs pair_starts[q]:pair_starts[q + 1]."""
        return np.searchsorted(self.pair_queries, np.arange(len(self.query_ids) + 1))

    @functools.cached_property
    def requests(self) -> Ints:
        """Each slot's request."""
        return np.repeat(np.arange(self.n_requests), np.diff(self.starts))

    @functools.cached_property
    def click_above(self) -> Ints:
        """By slot: the position of the nearest click above it, counted from 1, or else 0."""
        offsets = self.requests * (self.page_length + 1)
        latest = np.maximum.accumulate(offsets + self.clicks * (self.positions + 1))
        return np.maximum(np.append(0, latest[:-1]) - offsets, 0)

    @functools.cached_property
    def cells(self) -> Cells:
        return Cells(self)

    @functools.cached_property
    def asked(self) -> Ints:
        """How many requests each query has."""
        return np.bincount(self.queries, minlength=len(self.query_ids))

    @property
    def is_deterministic(self) -> bool:
        """Whether most slots were sure to hold their item."""
        cells, given = self.cells, self.propensities
        if given is None and self.page_length == 1:
            return False
        chances = cells.shares[cells.of_slot] if given is None else given
        return bool(np.mean(chances > _CERTAIN) > _MOST_CERTAIN)

    @property
    def units(self) -> Ints:
        """For each request, the independent unit that it belongs to: its user, or else itself."""
        users = self.users
        return np.arange(self.n_requests) if users is None or not np.ptp(users) else users

    @property
    def size(self) -> str:
        return (
            f"{counted(self.n_requests, 'request')}, {counted(len(self.pairs), 'item')} shown, "
            f"{counted(int(self.clicks.sum()), 'click')}"
        )

    @functools.cached_property
    def digest(self) -> str:
        """A digest of what was shown and clicked, in whatever format it was saved."""
        arrays = (self.starts, self.queries, self.positions, self.clicks)
        return hashlib.sha256(b"".join(array.tobytes() for array in arrays)).hexdigest()[:16]

    def each_segment(self) -> Iterator[tuple[str, str, Flags]]:
        """For each segment: its column, its value, and which requests have that value."""
        for name, (values, codes) in self.segments.items():
            yield from ((name, one or "(empty)", codes == at) for at, one in enumerate(values))

    def take(self, is_kept: Flags) -> "Impressions":
        """These requests, with all the pairs."""
        slots = is_kept[self.requests]
        context, segments = (
            {name: Column(one.values, one.codes[is_kept]) for name, one in columns.items()}
            for columns in (self.context, self.segments)
        )
        return replace(
            self,
            starts=np.append(0, np.cumsum(np.diff(self.starts)[is_kept])),
            queries=self.queries[is_kept],
            users=None if self.users is None else numbered(self.users[is_kept])[1],
            context=context,
            segments=segments,
            pairs=self.pairs[slots],
            positions=self.positions[slots],
            clicks=self.clicks[slots],
            propensities=None if self.propensities is None else self.propensities[slots],
        )
