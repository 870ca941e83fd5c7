"""The readers' results: ranking data, a log, a table of items and a name list, as arrays."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class QueryTable:
    """Judged documents, with the rows of each query next to each other."""

    features: NDArray[np.float64]  # a row per document, as in the file
    labels: NDArray[np.float64]
    starts: NDArray[np.int64]  # query q has the rows starts[q]:starts[q + 1]
    ids: list[str]
    notes: tuple[str, ...] = ()  # what was skipped or assumed, a sentence each
    top_label_place: str = ""  # the file and line of the largest label
    layout: tuple[tuple[str, str], ...] = ()  # how the file was understood, as (label, value)


class Column(NamedTuple):
    """A column of a log, as its different texts and each row's position among them."""

    values: list[str]
    codes: NDArray[np.int32]


class Attribute(NamedTuple):
    kind: Literal["category", "list", "number", "text"]
    values: list[Any]  # by row of its table: text, a tuple of texts, a number, or None


@dataclass(frozen=True)
class ItemTable:
    """What is known about items, also about those that a log never names."""

    positions: dict[str, int]  # each id's row
    titles: dict[str, str]  # by id
    attributes: dict[str, Attribute]  # by heading
    available: NDArray[np.float64] | None  # seconds; NaN where a row does not say
    notes: tuple[str, ...] = ()
    is_by_query: bool = False  # whether each id is a query and an item, with a mark between them

    def with_ids(self, spelling: Callable[[str], str]) -> "ItemTable":
        positions = {spelling(id_): row for id_, row in self.positions.items()}
        titles = {spelling(id_): title for id_, title in self.titles.items()}
        return replace(self, positions=positions, titles=titles)


@dataclass(frozen=True)
class Log:
    """The rows of a log that hold a name, in time order."""

    users: NDArray[np.int32]  # positions in `user_ids`, numbered by first appearance
    items: NDArray[np.int32]  # positions in `names`
    times: NDArray[np.float64]  # seconds
    is_step: NDArray[np.bool_]
    is_favourite: NDArray[np.bool_]
    user_ids: list[str]
    names: list[str]  # normalised, or ids as written; ids that share a title each have an entry
    notes: tuple[str, ...] = ()
    names_per_user: NDArray[np.int64] | None = None  # different names, listed or not
    layout: tuple[tuple[str, str], ...] = ()
    noun: str = "name"  # or "item"
    ids: list[str] = field(default_factory=list)  # the log's own, if they are not `names`
    titles: list[str] = field(default_factory=list)  # as written, if a table gives any
    item_table: ItemTable | None = None
    context: dict[str, Column] = field(default_factory=dict)  # the columns of --features
    segments: dict[str, Column] = field(default_factory=dict)
    ties_together: bool = False  # whether rows of equal time are simultaneous
    has_times: bool = True  # or else its rows come one a second from 0
    is_folded: bool = False  # whether items that differ only in case are one
    is_listed: bool = False  # whether its items are those of a name list
    n_cut_rows: int = 0  # that came after these

    @property
    def instants(self) -> NDArray[Any]:
        """Rising values by row. A row knows of the rows with a lower one, and of no others."""
        return self.times if self.ties_together else np.arange(len(self.times))

    @property
    def item_ids(self) -> list[str]:
        return self.ids or self.names

    def take(self, rows: NDArray[Any]) -> "Log":
        """These rows, with all the users and items."""
        taken: dict[str, Any] = {
            name: getattr(self, name)[rows]
            for name in ("users", "items", "times", "is_step", "is_favourite")
        }
        for kind in ("context", "segments"):
            columns = getattr(self, kind).items()
            taken[kind] = {name: Column(one.values, one.codes[rows]) for name, one in columns}
        return replace(self, **taken)

    def with_items(self, kept: NDArray[np.int64]) -> "Log":
        """The log with only these items, in this order. They must include those of its rows."""
        positions = np.zeros(len(self.names), np.int32)
        positions[kept] = np.arange(len(kept))
        names, ids, titles = (
            [texts[item] for item in kept.tolist()] if texts else []
            for texts in (self.names, self.ids, self.titles)
        )
        return replace(self, items=positions[self.items], names=names, ids=ids, titles=titles)


@dataclass(frozen=True)
class NameList:
    """A catalogue of names, each once."""

    names: list[str]  # normalised and sorted
    counts: NDArray[np.float64]  # summed over spellings and genders; 0 where the list has none
    genders: list[str]  # "f", "m" or ""
    notes: tuple[str, ...] = ()
    layout: tuple[tuple[str, str], ...] = ()
