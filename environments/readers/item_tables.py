"""Read a table of what is known about items: categories, lists, numbers, text and a time."""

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
    holds_ids,
    known_keys,
    meetings,
)
from regretlab.environments.readers.datasets import Attribute, ItemTable
from regretlab.environments.readers.limits import MAX_ATTRIBUTES, MAX_DESCRIBED_ITEMS
from regretlab.environments.readers.numbers import is_number, read_numbers
from regretlab.environments.readers.rows import Rows, value_role
from regretlab.environments.readers.table_sources import TableSource, open_table
from regretlab.environments.readers.text import (
    NO_VALUE,
    composed,
    counted,
    first_few,
    mostly,
    quoted,
)
from regretlab.environments.readers.times import SECOND, DateOrder, TimeFormat, read_times
from regretlab.simulator.errors import InputError

QUERY_MARK = "\t"
_USUAL = ("category", "genre", "genres", "tags", "brand", "price", "unitprice", "colour", "color")
_FLAGS = {"0", "1", "true", "false", "yes", "no", "y", "n"}
_INDEX = r"Unnamed: 0(\.\d+)?|__index_level_0__"
_DATE = r"\d{4}-\d\d-\d\d"
_BRACKETED = re.compile(r"\[(.*)\]", re.DOTALL)


def read_items(
    path: Path,
    encoding: str = "utf-8",
    id_heading: str = "",
    key: Callable[[str], str] = composed,
    dates: DateOrder | None = None,
    query: tuple[str, Callable[[str], str]] | None = None,
    most_attributes: int = MAX_ATTRIBUTES,
) -> ItemTable:
    """`id_heading` is that of the log's items, and `key` the form in which ids are compared.

    `query` is the same for the log's queries, with which a table may describe an item for each.
    """
    headings = known_keys(ITEMS) | {*_USUAL, heading_key(id_heading)}
    headings |= known_keys({"query": QUERIES}) if query else set()
    table_source = open_table(path, encoding, headings - {""})
    roles = _roles(table_source, id_heading)
    if query and (
        found := meetings(table_source.header, [[heading_key(query[0]) or "query"], *QUERIES])
    ):
        roles["query"] = found[0]
    columns = _attribute_columns(table_source, roles, most_attributes)
    positions = roles | {value_role(name): at for name, at in columns.items()}
    rows = table_source.read(positions, least_cells=1)
    if len(rows) > MAX_DESCRIBED_ITEMS:
        raise InputError(f"{path}: has more than {MAX_DESCRIBED_ITEMS:,} items.")
    rows.skip_empty("id", "with no id")
    ids = list(map(key, rows.cells["id"].to_pylist()))
    if query and "query" in roles:
        queries = map(query[1], rows.cells["query"].to_pylist())
        ids = [one + QUERY_MARK + id_ for one, id_ in zip(queries, ids)]
    ids = _distinct_ids(rows, ids)
    if set(_index_columns(table_source)) - set(roles.values()):
        rows.note("did not use the row numbers, which have no heading.")
    attributes = {name: _attribute(rows, name, dates) for name in columns}
    if empty := [quoted(name) for name, one in attributes.items() if not one]:
        rows.note(f"did not use {counted(len(empty), 'empty column')} ({first_few(empty)}).")
    titles = rows.cells["title"].to_pylist() if "title" in roles else []
    return ItemTable(
        positions={id_: at for at, id_ in enumerate(ids)},
        titles={id_: title for id_, title in zip(ids, titles) if title},
        attributes={name: one for name, one in attributes.items() if one},
        available=_seconds(rows, "available", dates) if "available" in roles else None,
        notes=tuple(rows.notes),
        is_by_query="query" in roles,
    )


def holds_attributes(table_source: TableSource) -> bool:
    """Whether it says more of its items than their titles."""
    return table_source.width > 1 + ("title" in _roles(table_source, ""))


def _roles(table_source: TableSource, id_heading: str) -> dict[str, int]:
    if not table_source.header:
        is_titled = table_source.width > 1 and _is_text(table_source.sample(1))
        return {"id": 0} | ({"title": 1} if is_titled else {})
    own = [[heading_key(id_heading)]] if id_heading else []
    roles = {"id": [*meetings(table_source.header, [*own, *ITEMS["id"]]), 0][0]}
    for role in ("title", "available"):
        found = [at for at in meetings(table_source.header, ITEMS[role]) if at != roles["id"]]
        if found:
            roles[role] = found[0]
    cells = (
        {c.lower() for c in table_source.sample(roles["available"])}
        if "available" in roles
        else set()
    )
    if cells - {"0"} and cells <= _FLAGS:
        del roles["available"]  # whether it is in stock, not since when
    return roles


def _index_columns(table_source: TableSource) -> list[int]:
    """The row numbers that pandas and R write without a heading, and pandas reads back with one."""
    return [
        at
        for at, heading in enumerate(table_source.header)
        if re.fullmatch(_INDEX if at else f"|{_INDEX}", heading)
        and all(map(str.isdecimal, table_source.sample(at)))
    ]


def _attribute_columns(
    table_source: TableSource, roles: dict[str, int], limit: int
) -> dict[str, int]:
    columns: dict[str, int] = {}
    taken = [at for role, at in roles.items() if role != "title"] + _index_columns(table_source)
    for at in range(table_source.width):
        name = (table_source.header[at] if table_source.header else "") or f"column {at + 1}"
        if at not in taken and columns.setdefault(name, at) != at:
            raise InputError(f"{table_source.source}: two columns are headed {quoted(name)}.")
    if len(columns) > limit:
        raise InputError(
            f"{table_source.source}: has {len(columns):,} attributes; the limit is "
            f"{limit}. Save it with those that matter."
        )
    if not columns and not roles.keys() & {"available", "query"}:
        raise InputError(
            f"{table_source.source}: has only one column. --items takes a table of ids and their "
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
    """Its kind goes by its cells. None if they are all empty."""
    role = value_role(name)
    cells = ["" if c.lower() in NO_VALUE else composed(c) for c in rows.cells[role].to_pylist()]
    filled = list(filter(None, cells))
    if not filled:
        return None
    if mostly(filled, _DATE):
        return Attribute("number", _with_none(_seconds(rows, role, dates)))
    others = filled if holds_ids(name) else [cell for cell in filled if not is_number(cell)]
    # A few other cells are slips, which are refused. More of them make sizes such as 38 and XL.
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
    """NaN where a cell is empty."""
    is_filled = np.array([cell.lower() not in NO_VALUE for cell in rows.cells[role].to_pylist()])
    seconds = np.full(len(rows), np.nan)
    if is_filled.any():
        times, _ = read_times(rows.only(role, is_filled), TimeFormat(dates), role)
        if rows.doubts:
            cause = "can be read in more than one way. Write them like 2024-01-31 12:00:00"
            raise InputError(f"{rows.source}: the times under `available` {cause}.")
        seconds[is_filled] = times // SECOND + times % SECOND / SECOND
    return seconds


def _list_separator(cells: list[str]) -> str | None:
    """A mark parts members if they come back in other cells, as a sentence's clauses do not."""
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
    """Text has several words, and seldom comes twice."""
    distinct = set(cells)
    return 2 * len(distinct) > len(cells) and 2 * sum(" " in c for c in distinct) > len(distinct)
