"""Read one file of an impression log, whether its rows are slots, pages or events."""

from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from regretlab.environments.readers.columns import (
    heading_key,
    known_keys,
    parse_columns,
)
from regretlab.environments.readers.conditions import Condition
from regretlab.environments.readers.impressions.events import OPTIONAL
from regretlab.environments.readers.impressions.page_cells import split_lists
from regretlab.environments.readers.impressions.roles import (
    IMPRESSIONS,
    OTHERWISE,
    holds_lists,
    impression_columns,
    lacking,
)
from regretlab.environments.readers.json_lines import JsonLinesSource
from regretlab.environments.readers.log_rows import (
    LogOptions,
    holds_pages,
    named_columns,
    split_pages,
)
from regretlab.environments.readers.rows import Rows, value_role
from regretlab.environments.readers.table_sources import TableSource, open_table
from regretlab.environments.readers.times import PERIODS


def read_slots(
    conditions: list[Condition], source: Any, options: LogOptions, named: dict[str, str]
) -> tuple[Rows, TableSource, dict[str, int]]:
    chosen = parse_columns(options.columns, IMPRESSIONS)
    named = named | {one.column: one.flag for one in conditions}
    names = [name for one in chosen.values() for name in one.split(OTHERWISE)]
    headings = known_keys(IMPRESSIONS) | set(map(heading_key, (*names, *named)))
    typed = () if options.clicks_where or len(names) > len(chosen) else IMPRESSIONS
    table_source = open_table(source, options.encoding, headings - {"", "none"}, typed)
    read = _read_events if options.clicks_where else _read_pages
    rows, positions = read(table_source, chosen, named)
    return rows, table_source, positions


def _read_pages(
    table_source: TableSource, chosen: dict[str, str], named: dict[str, str]
) -> tuple[Rows, dict[str, int]]:
    """Where a row says what was shown, and whether that was clicked."""
    columns = impression_columns(table_source, chosen)
    roles = {role: positions[0] for role, positions in columns.items()}
    are_marked = "click" not in roles and holds_pages(table_source.sample(roles["item"]))
    are_pages = are_marked or holds_lists(table_source, roles)
    if not (are_marked or "click" in roles):
        raise lacking(table_source, "click")
    if not (are_pages or "position" in {*roles, *chosen}):
        raise lacking(table_source, "position")
    rows, positions = _read_columns(table_source, columns, named, ("item", "position", "request"))
    if are_pages:
        # A row is a request, even if its id is a session's and so comes again.
        first = f"{rows.source} "
        rows.cells["request"] = pa.chunked_array([[first + str(n) for n in rows.numbers.tolist()]])
    if are_marked:
        split_pages(rows)
    elif are_pages:
        header = table_source.header
        split_lists(rows, heading_key(header[roles["click"]]) if header else "")
    return rows, positions


def _read_events(
    table_source: TableSource, chosen: dict[str, str], named: dict[str, str]
) -> tuple[Rows, dict[str, int]]:
    """Kinds of event differ in their columns, so what one file lacks counts as empty."""
    if isinstance(table_source, JsonLinesSource):
        table_source.find_late_keys()
    columns = impression_columns(table_source, chosen | {"click": "none"})
    if "request" not in columns:
        raise lacking(table_source, "request")
    known = {*map(heading_key, table_source.header), *columns, *PERIODS}
    present = {n: flag for n, flag in named.items() if n.isdecimal() or heading_key(n) in known}
    rows, positions = _read_columns(table_source, columns, present, ("item", "request"))
    empty = pa.chunked_array([pa.repeat(pa.scalar("", pa.large_string()), len(rows))])
    absent = [*OPTIONAL, *map(value_role, named.keys() - present.keys())]
    rows.cells = dict.fromkeys(absent, empty) | rows.cells
    return rows, positions


def _read_columns(
    table_source: TableSource,
    columns: dict[str, list[int]],
    named: dict[str, str],
    needed: tuple[str, ...],
) -> tuple[Rows, dict[str, int]]:
    roles = {role: positions[0] for role, positions in columns.items()}
    others = {f"{role} {at}": at for role, own in columns.items() for at in own[1:]}
    positions = roles | others | dict(named_columns(table_source, roles, named))
    least_cells = max(min(columns[role]) for role in needed if role in columns) + 1
    rows = table_source.read(positions, least_cells)
    for other in others:
        role, filling = other.split()[0], rows.cells.pop(other)
        rows.cells[role] = pc.if_else(pc.equal(rows.cells[role], ""), filling, rows.cells[role])
    return rows, positions
