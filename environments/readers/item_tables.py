"""Read the table of --items: each item's id, title, attributes and time of becoming available.

Each attribute column is typed by its cells as a category, a list, a number or free text.
"""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from regretlab.environments.readers.columns import (
    ITEMS,
    QUERIES,
    heading_key,
    holds_codes,
    known_keys,
    matching_columns,
)
from regretlab.environments.readers.datasets import Attribute, ItemTable
from regretlab.environments.readers.dates import LIKE_A_DATE, DateOrder
from regretlab.environments.readers.limits import MAX_ATTRIBUTES, MAX_DESCRIBED_ITEMS
from regretlab.environments.readers.numbers import is_number, read_numbers
from regretlab.environments.readers.rows import Rows, value_role
from regretlab.environments.readers.tables import Table, open_table
from regretlab.environments.readers.text import (
    LIST_MARK,
    NO_VALUE,
    counted,
    examples,
    mostly,
    normalise_id,
    quoted,
)
from regretlab.environments.readers.times import (
    RECENT_SPREADSHEET_DAYS,
    SECOND,
    TimeFormat,
    all_within,
    read_filled_times,
)
from regretlab.simulator.errors import InputError

QUERY_MARK = "\t"  # between the query and the item of an id, where attributes differ by query
_USUAL = ("category", "genre", "genres", "tags", "brand", "price", "unitprice", "colour", "color")
_FLAGS = {"0", "1", "true", "false", "yes", "no", "y", "n"}
_INDEX = r"Unnamed: 0(\.\d+)?|__index_level_0__"
_BRACKETED = re.compile(r"\[(.*)\]", re.DOTALL)


def read_items(
    path: Path,
    encoding: str = "utf-8",
    id_heading: str = "",
    key: Callable[[str], str] = normalise_id,
    dates: DateOrder | None = None,
    query: tuple[str, Callable[[str], str]] | None = None,
    most_attributes: int = MAX_ATTRIBUTES,
) -> ItemTable:
    """Read the file of --items.

    `id_heading` is the heading of the log's items, and `key` gives the form in which ids are
    compared. `query` holds the same two for the queries of an impression log, whose table may
    describe an item once for each query.
    """
    headings = known_keys(ITEMS) | {*_USUAL, heading_key(id_heading)}
    headings |= known_keys({"query": QUERIES}) if query else set()
    table = open_table(path, encoding, headings)
    roles = _roles(table, id_heading)
    if query and (
        found := matching_columns(table.header, [[heading_key(query[0]) or "query"], *QUERIES])
    ):
        roles["query"] = found[0]
    columns = _attribute_columns(table, roles, most_attributes)
    positions = roles | {value_role(name): at for name, at in columns.items()}
    rows = table.read(positions)
    if len(rows) > MAX_DESCRIBED_ITEMS:
        raise InputError(f"{path}: has more than {MAX_DESCRIBED_ITEMS:,} items.")
    rows.skip_empty("id", "with no id")
    rows.skip_total("id")
    ids = list(map(key, rows.cells["id"].to_pylist()))
    if query and "query" in roles:
        queries = map(query[1], rows.cells["query"].to_pylist())
        ids = [one + QUERY_MARK + id_ for one, id_ in zip(queries, ids)]
    ids = _distinct_ids(rows, ids)
    if set(_index_columns(table)) - set(roles.values()):
        rows.note("did not use the row numbers, which have no heading.")
    attributes = {name: _attribute(rows, name, dates) for name in columns}
    if empty := [name for name, one in attributes.items() if not one]:
        rows.note(f"did not use {counted(len(empty), 'empty column')} ({examples(empty)}).")
    titles = rows.cells["title"].to_pylist() if "title" in roles else []
    return ItemTable(
        positions={id_: at for at, id_ in enumerate(ids)},
        titles={id_: title for id_, title in zip(ids, titles) if title},
        attributes={name: one for name, one in attributes.items() if one},
        available=_seconds(rows, "available", dates) if "available" in roles else None,
        notes=tuple(rows.notes),
        is_by_query="query" in roles,
    )


def note_coverage(rows: Rows, path: Path, ids: list[str], known: Any, what: str) -> None:
    """Count the ids of a log that the table at `path` lacks. If it lacks them all, refuse it."""
    absent = [id_ for id_ in ids if id_ not in known]
    if len(absent) == len(ids):
        raise InputError(
            f"{path}: has none of the ids of {rows.source}: {examples(absent)}. "
            f"Its own are {examples(list(known))}."
        )
    if absent:
        count = counted(len(absent), "id")
        rows.note(f"has {count} without {what} in {path.name} ({examples(absent)}).")


def holds_attributes(table: Table) -> bool:
    """Whether a table has columns besides the id and the title."""
    return table.width > 1 + ("title" in _roles(table, ""))


def _roles(table: Table, id_heading: str) -> dict[str, int]:
    if not table.header:
        is_titled = table.width > 1 and _is_text(table.sample(1))
        return {"id": 0} | ({"title": 1} if is_titled else {})
    own = [[heading_key(id_heading)]] if id_heading else []
    roles = {"id": [*matching_columns(table.header, [*own, *ITEMS["id"]]), 0][0]}
    for role in ("title", "available"):
        found = [at for at in matching_columns(table.header, ITEMS[role]) if at != roles["id"]]
        if found:
            roles[role] = found[0]
    if "available" in roles:
        cells = {cell.lower() for cell in table.sample(roles["available"])}
        if cells - {"0"} and cells <= _FLAGS:
            del roles["available"]  # whether it is in stock, not since when
    return roles


def _index_columns(table: Table) -> list[int]:
    """The row numbers that pandas and R write without a heading, and pandas reads back with one."""
    return [
        at
        for at, heading in enumerate(table.header)
        if re.fullmatch(_INDEX if at else f"|{_INDEX}", heading)
        and all(map(str.isdecimal, table.sample(at)))
    ]


def _attribute_columns(table: Table, roles: dict[str, int], limit: int) -> dict[str, int]:
    columns: dict[str, int] = {}
    taken = [at for role, at in roles.items() if role != "title"] + _index_columns(table)
    for at in range(table.width):
        name = table.heading(at) or f"column {at + 1}"
        if at not in taken and columns.setdefault(name, at) != at:
            raise InputError(f"{table.source}: two columns are headed {quoted(name)}.")
    if len(columns) > limit:
        raise InputError(
            f"{table.source}: has {len(columns):,} attributes; the limit is "
            f"{limit}. Save it with those that matter."
        )
    if not columns and not roles.keys() & {"available", "query"}:
        raise InputError(
            f"{table.source}: has only one column. --items takes a table of ids and their "
            "attributes, and --names a plain list."
        )
    return columns


def _distinct_ids(rows: Rows, ids: list[str]) -> list[str]:
    first: dict[str, int] = {}
    earlier = np.array([first.setdefault(id_, row) for row, id_ in enumerate(ids)])
    for role in rows.cells.keys() - {"id", "query"} if len(first) < len(ids) else ():
        _, codes = rows.distinct(role)
        rows.refuse("id", codes != codes[earlier], "has an earlier row that says something else")
    rows.skip(earlier != np.arange(len(ids)), "repeating an earlier one")
    return list(first)


def _attribute(rows: Rows, name: str, dates: DateOrder | None) -> Attribute | None:
    """A column as numbers, lists, text or categories, as its cells show. None if it is empty."""
    role = value_role(name)
    cells = ["" if c.lower() in NO_VALUE else normalise_id(c) for c in rows.cells[role].to_pylist()]
    filled = list(filter(None, cells))
    if not filled:
        return None
    if any(LIST_MARK in cell for cell in filled):
        return Attribute("list", [_members(cell, LIST_MARK) for cell in cells])
    if mostly(filled, LIKE_A_DATE):
        return Attribute("number", _with_none(_seconds(rows, role, dates)))
    others = filled if holds_codes(name) else [cell for cell in filled if not is_number(cell)]
    # Up to a tenth of non-numbers are typos, and are refused. More suggest sizes like 38 and XL.
    if 10 * len(others) <= len(filled):
        return Attribute("number", _with_none(read_numbers(rows, role)))
    if 2 * len(others) < len(filled):
        rows.note(f"{quoted(name)} was not read as numbers, since it holds {quoted(others[0])}.")
    if separator := _list_separator(filled):
        return Attribute("list", [_members(cell, separator) for cell in cells])
    return Attribute("text" if _is_text(filled) else "category", [cell or None for cell in cells])


def _with_none(numbers: NDArray[np.float64]) -> list[Any]:
    return [None if number != number else number for number in numbers.tolist()]


def _seconds(rows: Rows, role: str, dates: DateOrder | None) -> NDArray[np.float64]:
    """A column of times, with NaN where a cell is empty."""
    is_filled, times = read_filled_times(rows, TimeFormat(dates), role)
    seconds = np.full(len(rows), np.nan)
    seconds[is_filled] = times // SECOND + times % SECOND / SECOND
    if rows.doubts or (len(times) and all_within(seconds[is_filled], RECENT_SPREADSHEET_DAYS)):
        cause = "can be read in more than one way. Write it like 2024-01-31 12:00:00"
        raise rows.error(role, int(is_filled.argmax()), cause)
    return seconds


def _list_separator(cells: list[str]) -> str | None:
    """The separator if the cells are lists. List members recur across cells, unlike prose."""
    distinct = set(cells)
    for mark in "|;,":
        if marked := [cell for cell in distinct if mark in cell]:
            members = [member for cell in distinct for member in _members(cell, mark)]
            is_usual = mark == "|" and 20 * len(marked) >= len(distinct)
            if is_usual or 3 * len(set(members)) <= 2 * len(members):
                return mark
    return "," if all(map(_BRACKETED.fullmatch, distinct)) else None


def _members(cell: str, separator: str) -> tuple[str, ...]:
    inner = _BRACKETED.fullmatch(cell)
    pieces = (inner[1] if inner else cell).split(separator)
    members = (piece.strip(" '\"" if inner else None) for piece in pieces)
    return tuple(dict.fromkeys(filter(None, members)))


def _is_text(cells: list[str]) -> bool:
    """Whether the cells are free text: mostly distinct, and mostly of several words."""
    distinct = set(cells)
    return 2 * len(distinct) > len(cells) and 2 * sum(" " in c for c in distinct) > len(distinct)
