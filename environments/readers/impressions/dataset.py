"""An impression log as arrays."""

import functools
import hashlib
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from regretlab.environments.readers.datasets import ItemTable
from regretlab.environments.readers.text import composed, counted
from regretlab.simulator.protocols import Floats, Ints

Flags = NDArray[np.bool_]


@dataclass(frozen=True)
class Ids:
    """The different ids of a column, sorted, and the form in which they are compared."""

    texts: list[str]
    key: Callable[[str], str] = composed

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
        """By slot."""
        return np.repeat(np.arange(self.n_requests), np.diff(self.starts))

    @functools.cached_property
    def click_above(self) -> Ints:
        """By slot: the position of the nearest click above it, counted from 1, or else 0."""
        offsets = self.requests * (self.page_length + 1)
        latest = np.maximum.accumulate(offsets + self.clicks * (self.positions + 1))
        return np.maximum(np.append(0, latest[:-1]) - offsets, 0)

    @property
    def has_gaps(self) -> bool:
        """Whether some page lacks a position above its last."""
        return bool((self.positions[self.starts[1:] - 1] >= np.diff(self.starts)).any())

    @property
    def size(self) -> str:
        return (
            f"{counted(self.n_requests, 'request')}, {counted(len(self.pairs), 'item')} shown, "
            f"{counted(int(self.clicks.sum()), 'click')}"
        )

    @functools.cached_property
    def digest(self) -> str:
        """Of what was shown and clicked, in whatever format it was saved."""
        arrays = (self.starts, self.queries, self.positions, self.clicks)
        return hashlib.sha256(b"".join(array.tobytes() for array in arrays)).hexdigest()[:16]

    def take(self, is_kept: Flags) -> "Impressions":
        """These requests, with all the pairs."""
        slots = is_kept[self.requests]
        return replace(
            self,
            starts=np.append(0, np.cumsum(np.diff(self.starts)[is_kept])),
            queries=self.queries[is_kept],
            users=None if self.users is None else self.users[is_kept],
            pairs=self.pairs[slots],
            positions=self.positions[slots],
            clicks=self.clicks[slots],
            propensities=None if self.propensities is None else self.propensities[slots],
        )


def numbered(codes: Ints) -> tuple[Ints, Ints]:
    """The different codes in rising order, and each code's position among them."""
    if codes.max() > 8 * len(codes):
        return np.unique(codes, return_inverse=True)
    occurs = np.zeros(codes.max() + 1, bool)
    occurs[codes] = True
    return np.flatnonzero(occurs), (np.cumsum(occurs) - 1)[codes]
