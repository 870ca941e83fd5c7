"""Read one file of an impression log, and give each slot a row of its own.

A slot is one item that was shown. A row of the file holds a slot, or a whole page as lists.
"""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from regretlab.environments.readers.columns import heading_key
from regretlab.environments.readers.impressions.dataset import Flags
from regretlab.environments.readers.impressions.roles import (
    CLICKED_ITEMS,
    CLICKED_POSITIONS,
    IMPRESSIONS,
    holds_lists,
    impression_roles,
    lacking,
)
from regretlab.environments.readers.lists import (
    UNEVEN,
    expand_marked_pages,
    expand_rows,
    holds_marked_pages,
    lengths,
    owner_rows,
    places_in_list,
)
from regretlab.environments.readers.log_rows import (
    LogOptions,
    LogRows,
    named_positions,
    open_log,
    read_columns,
)
from regretlab.environments.readers.log_times import join_time_parts
from regretlab.environments.readers.roles import OR
from regretlab.environments.readers.rows import Rows, matches
from regretlab.environments.readers.text import LIST_MARK, counted
from regretlab.simulator.protocols import Ints

_FLAG = r"(?i)^([01](\.0*)?|true|false|)$"
_BRACKETS = r"(?s)^[\[({](.*)[\])}]$"
_NUMPY_SCALAR = r"np\.\w+\(([^()]*)\)"


def read_slot_file(source: Any, options: LogOptions) -> LogRows:
    """Read a file whose rows say what was shown, and whether that was clicked."""
    typed = () if OR in (options.columns or "") else IMPRESSIONS
    table, chosen = open_log(source, options, IMPRESSIONS, typed)
    roles = impression_roles(table, chosen, options.time_format)
    are_marked = "click" not in roles and holds_marked_pages(table.sample(roles["item"]))
    are_pages = are_marked or holds_lists(table, roles)
    if not (are_marked or "click" in roles):
        raise lacking(table, "click")
    if not (are_pages or "position" in {*roles, *chosen}):
        raise lacking(table, "position")
    positions = roles | named_positions(table, roles, options.named_columns())
    rows = read_columns(table, positions, needed=("item", "position", "request"))
    join_time_parts(rows, options.time_format)
    if are_pages:
        # A row is a request, even if its id is a session's and so comes again.
        requests = [f"{rows.source} {number}" for number in rows.line_numbers.tolist()]
        rows.cells["request"] = pa.chunked_array([requests], pa.string())
    if are_marked:
        expand_marked_pages(rows)
    elif are_pages:
        _expand_pages(rows, heading_key(table.heading(roles["click"])))
    return LogRows(rows, table, positions)


def _expand_pages(rows: Rows, click_heading: str) -> None:
    """Turn each row that lists a page into a row for each item, with its click.

    A page's clicks are a 0 or 1 for each item, the clicked items or, if so headed, their positions.
    """
    pages = _parse_lists(rows.cells["item"])
    rows.skip(is_empty := lengths(pages) == 0, "with an empty page")
    pages = pages.filter(~is_empty)
    clicks = _slot_clicks(rows, pages, _parse_lists(rows.cells["click"]), click_heading)
    _expand(rows, pages, np.ones(len(rows), bool))
    rows.cells["click"] = pa.chunked_array([clicks])


def expand_events(rows: Rows) -> bool:
    """Split each event that lists items, as `a|b|c`, into a row each. Returns whether any did."""
    if has_lists := bool(matches(rows.cells["item"], rf"^\[|\||{LIST_MARK}").any()):
        _expand(rows, _parse_lists(rows.cells["item"]), ~np.asarray(rows.cells["click"]))
    return has_lists


def note_stray_clicks(rows: Rows, role: str, strays: Ints, n_clicks: int, cause: str) -> None:
    """Note the clicks on items that were not shown. Refuse the log if most clicks are such."""
    if 2 * len(strays) > n_clicks:
        raise rows.error(role, int(strays[0]), cause)
    if len(strays):
        first = "" if rows.files else f" (first in {rows.unit} {rows.line_numbers[strays[0]]})"
        rows.note(f"skipped {counted(len(strays), 'click')} on what its page did not show{first}.")


def _expand(rows: Rows, pages: Any, is_page: Flags) -> None:
    roles = [role for role in ("position", "propensity") if role in rows.cells]
    beside = {role: _parse_lists(rows.cells[role]) for role in roles}
    for role, own in beside.items():
        if lengths(own)[is_page].any():
            rows.refuse(role, is_page & (lengths(own) != lengths(pages)), UNEVEN)
    expand_rows(rows, {"item": pages} | beside)


def _parse_lists(cells: Any) -> Any:
    """Parse cells like `a|b`, `a, b`, `a b` or `["a", "b"]`. A column has just one separator."""
    texts = pc.replace_substring_regex(cells.cast(pa.string()), _BRACKETS, r"\1")
    texts = pc.replace_substring_regex(texts, _NUMPY_SCALAR, r"\1").combine_chunks()
    marks = (one for one in (LIST_MARK, *"|;,") if pc.any(pc.match_substring(texts, one)).as_py())
    mark = next(marks, None)
    split = pc.split_pattern(texts, mark) if mark else pc.utf8_split_whitespace(texts)
    members, owners = pc.utf8_trim(split.flatten(), " \n'\""), owner_rows(split)
    is_kept = np.asarray(pc.not_equal(members, ""))
    if mark == LIST_MARK:  # a null keeps its place, so that the lists of a row stay in step
        is_kept = is_kept | (lengths(split) > 1)[owners]
    ends = np.bincount(owners[is_kept], minlength=len(split)).cumsum()
    return pa.LargeListArray.from_arrays(np.append(0, ends), members.filter(is_kept))


def _slot_clicks(rows: Rows, pages: Any, clicks: Any, heading: str) -> Any:
    """A cell for each slot, which says whether it was clicked."""
    members, owners = clicks.flatten(), owner_rows(clicks)
    is_other = lengths(clicks) != lengths(pages)
    is_other[owners[~matches(members, _FLAG)]] = True
    if heading not in (*CLICKED_ITEMS, *CLICKED_POSITIONS) and 2 * is_other.sum() < len(rows):
        rows.refuse("click", is_other, "does not hold a 0 or 1 for each item, as most rows do")
        return members
    if heading in CLICKED_POSITIONS:
        first = 0 if "0" in pc.unique(members).to_pylist() else 1
        rows.note(f"the clicked positions were taken to count from {first}.")
        shown = pa.array(places_in_list(pages) + first)
        cause = "names a position that is not on the page"
    else:
        shown, cause = pages.flatten(), "is neither a 0 or 1 for each item, nor items of the page"
    slots, clicked = _keys(owner_rows(pages), shown), _keys(owners, members)
    is_stray = ~np.asarray(pc.is_in(clicked, slots)) & matches(members, ".")
    note_stray_clicks(rows, "click", owners[is_stray], len(owners), cause)
    return pc.is_in(slots, clicked)


def _keys(owners: Ints, members: Any) -> Any:
    """A join key for each list member: its row number and its text."""
    parts = (pa.array(owners).cast(pa.string()), members.cast(pa.string()))
    return pc.binary_join_element_wise(*parts, " ")
