"""Make a row of each slot, where a row holds a page with lists in its cells."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from regretlab.environments.readers.impressions.roles import CLICKED_ITEMS, CLICKED_POSITIONS
from regretlab.environments.readers.rows import Rows, matches
from regretlab.environments.readers.text import counted
from regretlab.simulator.protocols import Ints

_FLAG = r"(?i)^([01](\.0*)?|true|false)$"
_WRAPPING = r"(?s)^[\[({](.*)[\])}]$"
_UNEVEN = "is not as long as the list of items"
_NUMPY_SCALAR = r"np\.\w+\(([^()]*)\)"


def split_lists(rows: Rows, click_heading: str) -> None:
    """Clicks are a 0 or 1 for each item, the clicked items or, if so headed, their positions."""
    lists = {
        role: _lists(rows.cells[role])
        for role in ("item", "click", "position", "propensity")
        if role in rows.cells
    }
    is_empty = _lengths(lists["item"]) == 0
    rows.skip(is_empty, "with an empty page")
    lists = {role: one.filter(~is_empty) for role, one in lists.items()}
    pages = lists["item"]
    for role in lists.keys() - {"click"}:
        rows.refuse(role, _lengths(lists[role]) != _lengths(pages), _UNEVEN)
    slots = {role: one.flatten() for role, one in lists.items()}
    slots["click"] = _clicks(rows, pages, lists["click"], click_heading)
    rows.take(_owners(pages))
    rows.cells |= {role: pa.chunked_array([cells]) for role, cells in slots.items()}


def split_items(rows: Rows) -> bool:
    """Among events, one that holds `a|b|c` becomes a row for each. Returns whether any did."""
    if not pc.any(pc.match_substring_regex(rows.cells["item"], r"^\[|\|")).as_py():
        return False
    pages = _lists(rows.cells["item"])
    slots = {"item": pages.flatten()}
    for role in rows.cells.keys() & {"position", "propensity"}:
        own, is_page = _lists(rows.cells[role]), ~np.asarray(rows.cells["click"])
        if _lengths(own)[is_page].any():
            rows.refuse(role, is_page & (_lengths(own) != _lengths(pages)), _UNEVEN)
        is_given = (_lengths(own) == _lengths(pages))[_owners(pages)]
        places = own.offsets.to_numpy()[_owners(pages)] + _places(pages)
        slots[role] = own.flatten().take(pa.array(places, mask=~is_given)).fill_null("")
    rows.take(_owners(pages))
    rows.cells |= {role: pa.chunked_array([cells]) for role, cells in slots.items()}
    return True


def note_stray_clicks(rows: Rows, role: str, strays: Ints, n_clicks: int, cause: str) -> None:
    """`strays` are the rows of clicks on no slot. If they are the rule, a column is wrong."""
    if 2 * len(strays) > n_clicks:
        raise rows.error(role, int(strays[0]), cause)
    if len(strays):
        first = "" if rows.files else f" (first in {rows.unit} {rows.numbers[strays[0]]})"
        rows.note(f"skipped {counted(len(strays), 'click')} on what its page did not show{first}.")


def _lists(cells: Any) -> Any:
    """`a|b`, `a, b`, `a b` and `["a", "b"]` are one list. One mark parts all cells of a column."""
    texts = pc.replace_substring_regex(cells.cast(pa.string()), _WRAPPING, r"\1")
    texts = pc.replace_substring_regex(texts, _NUMPY_SCALAR, r"\1").combine_chunks()
    mark = next((one for one in "|;," if pc.any(pc.match_substring(texts, one)).as_py()), None)
    lists = pc.split_pattern(texts, mark) if mark else pc.utf8_split_whitespace(texts)
    members = pc.utf8_trim(lists.flatten(), " \n'\"")
    is_filled = np.asarray(pc.not_equal(members, ""))
    lengths = np.bincount(_owners(lists)[is_filled], minlength=len(lists))
    return pa.LargeListArray.from_arrays(np.append(0, lengths.cumsum()), members.filter(is_filled))


def _clicks(rows: Rows, pages: Any, clicks: Any, heading: str) -> Any:
    """A cell for each slot."""
    members, owners = clicks.flatten(), _owners(clicks)
    is_other = _lengths(clicks) != _lengths(pages)
    is_other[owners[~matches(members, _FLAG)]] = True
    if heading not in (*CLICKED_ITEMS, *CLICKED_POSITIONS) and 2 * is_other.sum() < len(rows):
        rows.refuse("click", is_other, "does not hold a 0 or 1 for each item, as most rows do")
        return members
    if heading in CLICKED_POSITIONS:
        first = 0 if "0" in pc.unique(members).to_pylist() else 1
        rows.note(f"the clicked positions were taken to count from {first}.")
        shown, cause = pa.array(_places(pages) + first), "names a position that is not on the page"
    else:
        shown, cause = pages.flatten(), "is neither a 0 or 1 for each item, nor items of the page"
    slots, clicked = _keys(_owners(pages), shown), _keys(owners, members)
    strays = owners[~np.asarray(pc.is_in(clicked, slots))]
    note_stray_clicks(rows, "click", strays, len(owners), cause)
    return pc.is_in(slots, clicked)


def _keys(owners: Ints, members: Any) -> Any:
    parts = (pa.array(owners).cast(pa.string()), members.cast(pa.string()))
    return pc.binary_join_element_wise(*parts, " ")


def _owners(lists: Any) -> Ints:
    return np.repeat(np.arange(len(lists)), _lengths(lists))


def _places(lists: Any) -> Ints:
    """Of each member in its list, from 0."""
    return np.arange(len(lists.flatten())) - lists.offsets.to_numpy()[_owners(lists)]


def _lengths(lists: Any) -> Ints:
    return pc.list_value_length(lists).to_numpy()
