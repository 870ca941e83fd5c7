"""An impression log in memory: which items were shown at which positions, and which were clicked.

A *request* is one page shown for a query, and a *slot* is one item on that page. A *pair* is a
query with one of its candidate items. Each array has an entry per request, per slot or per pair.
"""

import functools
import hashlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from regretlab.environments.readers.datasets import Column, ItemTable
from regretlab.environments.readers.impressions.cell_counts import CellCounts, numbered
from regretlab.environments.readers.text import counted, normalise_id
from regretlab.simulator.protocols import Floats, Ints

Flags = NDArray[np.bool_]
# A log is deterministic if the share of propensities above `_CERTAIN` exceeds `_MOST_CERTAIN`.
_CERTAIN, _MOST_CERTAIN = 0.99, 0.8


@dataclass(frozen=True)
class Ids:
    """A column's distinct ids, sorted. `key` normalises a text before it is looked up."""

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
    """Requests in time order, each with its slots from the top down."""

    # By request:
    starts: Ints  # request r has the slots starts[r]:starts[r + 1]
    queries: Ints  # indexes into `query_ids`
    users: Ints | None  # None if the log has no user column
    context: dict[str, Column] = field(default_factory=dict)  # the columns of --features
    segments: dict[str, Column] = field(default_factory=dict)  # the columns of --segment
    # By slot:
    pairs: Ints  # indexes into `pair_queries` and `pair_items`
    positions: Ints  # from 0
    clicks: Flags
    propensities: Floats | None  # the logged probability of showing this item at this position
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
    def cell_counts(self) -> CellCounts:
        """How often each (query, item, position) triple, called a cell, was shown."""
        return CellCounts(self)

    @functools.cached_property
    def request_counts(self) -> Ints:
        """How many requests each query has."""
        return np.bincount(self.queries, minlength=len(self.query_ids))

    @property
    def is_deterministic(self) -> bool:
        """Whether the logging policy hardly varied its pages: most propensities are nearly 1.

        If none were logged, each item's observed share of its query and position stands in.
        """
        cells, given = self.cell_counts, self.propensities
        if given is None and self.page_length == 1:
            return False
        chances = cells.shares[cells.of_slot] if given is None else given
        return bool(np.mean(chances > _CERTAIN) > _MOST_CERTAIN)

    @property
    def units(self) -> Ints:
        """Each request's independent sampling unit: its user, or itself if no two users differ."""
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
        """A hash of the page sizes, query numbers, positions and clicks, whatever the file format.

        The items are not hashed, so logs that differ only in their items have the same digest.
        """
        arrays = (self.starts, self.queries, self.positions, self.clicks)
        return hashlib.sha256(b"".join(array.tobytes() for array in arrays)).hexdigest()[:16]

    def each_segment(self) -> Iterator[tuple[str, str, Flags]]:
        """For each value of each --segment column: the column, the value and its requests' mask."""
        for name, (values, codes) in self.segments.items():
            yield from ((name, one or "(empty)", codes == at) for at, one in enumerate(values))

    def take(self, is_kept: Flags) -> "Impressions":
        """A log of only the kept requests. The pairs stay as they are."""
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
