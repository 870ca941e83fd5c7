"""The in-memory data sets that the file readers return.

They are learning-to-rank data (`QueryTable`), a log of users' interactions with items (`Log`),
item attributes (`ItemTable`) and a catalogue of given names (`NameList`).
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class QueryTable:
    """Learning-to-rank data: documents with relevance labels, grouped by query."""

    features: NDArray[np.float64]  # a row per document, as in the file
    labels: NDArray[np.float64]
    starts: NDArray[np.int64]  # query q has the rows starts[q]:starts[q + 1]
    ids: list[str]  # by query
    notes: tuple[str, ...] = ()  # what was skipped or assumed, a sentence each
    top_label_place: str = ""  # the file and line of the largest label
    layout: tuple[tuple[str, str], ...] = ()  # how the file was understood, as (label, value)


class Column(NamedTuple):
    """A dictionary-encoded column of a log: row r holds the text `values[codes[r]]`."""

    values: list[str]
    codes: NDArray[np.int32]


class Attribute(NamedTuple):
    """One column of an `ItemTable`."""

    kind: Literal["category", "list", "number", "text"]
    values: list[Any]  # by row of its table: text, a tuple of texts, a number, or None


@dataclass(frozen=True)
class ItemTable:
    """The titles and attributes of items, from --items. It may list items that the log lacks."""

    positions: dict[str, int]  # each id's row
    titles: dict[str, str]  # by id
    attributes: dict[str, Attribute]  # by heading
    available: NDArray[np.float64] | None  # by row: release time in seconds, or NaN
    notes: tuple[str, ...] = ()
    is_by_query: bool = False  # whether each id is a query and an item, joined by a tab

    def with_ids(self, spelling: Callable[[str], str]) -> "ItemTable":
        """A copy with each id replaced by `spelling(id)`."""
        positions = {spelling(id_): row for id_, row in self.positions.items()}
        titles = {spelling(id_): title for id_, title in self.titles.items()}
        return replace(self, positions=positions, titles=titles)


@dataclass(frozen=True)
class Log:
    """An interaction log in time order. Each row says that a user chose an item at a time.

    Every row enters its user's history. A *step* is a row that learners must also predict.
    """

    users: NDArray[np.int32]  # positions in `user_ids`, numbered by first appearance
    items: NDArray[np.int32]  # positions in `names`
    times: NDArray[np.float64]  # seconds
    is_step: NDArray[np.bool_]  # by row: whether learners must predict its item
    is_favourite: NDArray[np.bool_]  # by row: whether its activity is ADD_FAVORITE
    user_ids: list[str]
    names: list[str]  # by item: its normalised name or title, else its id; titles may repeat
    notes: tuple[str, ...] = ()
    names_per_user: NDArray[np.int64] | None = None  # distinct items, in the name list or not
    layout: tuple[tuple[str, str], ...] = ()
    noun: str = "name"  # what messages call an item: "name" or "item"
    ids: list[str] = field(default_factory=list)  # by item; if empty, `names` serve as the ids
    titles: list[str] = field(default_factory=list)  # as written, if a table gives any
    item_table: ItemTable | None = None
    context: dict[str, Column] = field(default_factory=dict)  # the columns of --features
    segments: dict[str, Column] = field(default_factory=dict)  # the columns of --segment
    ties_together: bool = False  # whether rows of equal time are simultaneous
    has_times: bool = True  # False if the file has no times: rows are then a second apart, from 0
    is_folded: bool = False  # whether items that differ only in case are one
    is_listed: bool = False  # whether its items are those of a name list
    n_cut_rows: int = 0  # later rows that were cut off to limit the number of steps

    @property
    def instants(self) -> NDArray[Any]:
        """Each row's logical time. A row may use only rows with an earlier one."""
        return self.times if self.ties_together else np.arange(len(self.times))

    @property
    def item_ids(self) -> list[str]:
        return self.ids or self.names

    def take(self, rows: NDArray[Any]) -> "Log":
        """A log of only these rows. The lists of users and items stay as they are."""
        taken: dict[str, Any] = {
            name: getattr(self, name)[rows]
            for name in ("users", "items", "times", "is_step", "is_favourite")
        }
        for kind in ("context", "segments"):
            columns = getattr(self, kind).items()
            taken[kind] = {name: Column(one.values, one.codes[rows]) for name, one in columns}
        return replace(self, **taken)

    def with_items(self, kept: NDArray[np.int64]) -> "Log":
        """Shrink the catalogue to `kept`, in that order. It must include every row's item."""
        positions = np.zeros(len(self.names), np.int32)
        positions[kept] = np.arange(len(kept))
        names, ids, titles = (
            [texts[item] for item in kept.tolist()] if texts else []
            for texts in (self.names, self.ids, self.titles)
        )
        return replace(self, items=positions[self.items], names=names, ids=ids, titles=titles)


@dataclass(frozen=True)
class NameList:
    """A catalogue of distinct given names, each with its frequency and gender."""

    names: list[str]  # normalised and sorted
    counts: NDArray[np.float64]  # summed over spellings and genders; 0 where the list has none
    genders: list[str]  # "f", "m" or ""
    notes: tuple[str, ...] = ()
    layout: tuple[tuple[str, str], ...] = ()
