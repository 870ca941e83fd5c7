"""Turn a row that holds a list of items into a row for each item."""

import re
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from regretlab.environments.readers.rows import Rows, matches
from regretlab.environments.readers.text import LIST_MARK, counted
from regretlab.simulator.protocols import Ints

UNEVEN = "is not as long as the list of items"
_MARKED_PAGE = r"^\S+-[01]( +\S+-[01])*$"


def has_lists(cells: Any) -> bool:
    """Whether a column from JSON, Parquet or a DataFrame holds lists of several members."""
    return bool(pc.any(pc.match_substring(cells, LIST_MARK)).as_py())


def split_cells(cells: Any) -> Any:
    """Split text cells at `LIST_MARK` into an Arrow array of lists."""
    return pc.split_pattern(cells.cast(pa.large_string()), LIST_MARK).combine_chunks()


def expand_rows(rows: Rows, lists: dict[str, Any]) -> None:
    """Make a row of each member of `lists["item"]`.

    The row's other lists are split in step with the items. A list of one value is repeated.
    """
    items, members = lists["item"], {}
    owners, places = owner_rows(items), places_in_list(items)
    for role, own in lists.items():
        sizes = lengths(own)
        rows.refuse(role, (sizes > 1) & (sizes != lengths(items)), UNEVEN)
        at = own.offsets.to_numpy()[owners] + places * (sizes[owners] > 1)
        members[role] = own.values.take(pa.array(at, mask=sizes[owners] == 0)).fill_null("")
    rows.take(owners)
    rows.cells |= {role: pa.chunked_array([cells]) for role, cells in members.items()}


def holds_marked_pages(cells: list[str]) -> bool:
    """Whether each cell is a page like `n7-0 n3-1`, as in MIND: the items, with their clicks."""
    return all(re.match(_MARKED_PAGE, cell) for cell in cells) and any(" " in c for c in cells)


def expand_marked_pages(rows: Rows) -> None:
    """Split each page like `n7-0 n3-1` into a row for each item, with its click."""
    rows.skip_empty("item", "with no item")
    cause = "is not a page like 'n7-0 n3-1', as the first rows' are"
    rows.refuse("item", ~matches(rows.cells["item"], _MARKED_PAGE), cause)
    pages = pc.utf8_split_whitespace(rows.cells["item"].cast(pa.large_string())).combine_chunks()
    expand_rows(rows, {"item": pages})
    rows.cells["click"] = pc.utf8_slice_codeunits(rows.cells["item"], -1)
    rows.cells["item"] = pc.utf8_slice_codeunits(rows.cells["item"], 0, -2)
    clicks = pc.sum(pc.equal(rows.cells["click"], "1")).as_py()
    rows.note(
        f"each row holds a page, so this is an impression log: {counted(len(pages), 'request')}, "
        f"{counted(len(rows), 'item')} shown, {counted(clicks, 'click')}."
    )


def lengths(lists: Any) -> Ints:
    return pc.list_value_length(lists).to_numpy()


def owner_rows(lists: Any) -> Ints:
    """For each member, the row that its list is in."""
    return np.repeat(np.arange(len(lists)), lengths(lists))


def places_in_list(lists: Any) -> Ints:
    """For each member, its place in its list, from 0."""
    return np.arange(len(lists.flatten())) - lists.offsets.to_numpy()[owner_rows(lists)]
