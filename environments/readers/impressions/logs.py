"""Read an impression log, with a row for each slot or for each page."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path, PurePath
from typing import Any

import pyarrow as pa

from regretlab.environments.readers.columns import (
    heading_key,
    holds_ids,
    holds_words,
    known_keys,
    parse_columns,
)
from regretlab.environments.readers.impressions import cells, pages
from regretlab.environments.readers.impressions.dataset import Impressions, numbered
from regretlab.environments.readers.impressions.listed_items import with_items
from regretlab.environments.readers.impressions.page_cells import split_lists
from regretlab.environments.readers.impressions.roles import (
    IMPRESSIONS,
    holds_lists,
    impression_columns,
    lacking,
)
from regretlab.environments.readers.item_tables import read_items
from regretlab.environments.readers.limits import MAX_COLUMNS
from regretlab.environments.readers.log_rows import (
    LogOptions,
    LogRows,
    holds_pages,
    named_columns,
    read_rows,
    split_pages,
)
from regretlab.environments.readers.rows import Rows
from regretlab.environments.readers.table_sources import TableSource, open_table
from regretlab.environments.readers.text import composed, normalise
from regretlab.environments.readers.times import read_times
from regretlab.simulator.protocols import Ints

# The settings of `LogOptions` that an impression log takes.
SETTINGS = ("columns", "where", "items", "dates", "time_format", "case", "encoding")


def read_impressions(source: Any, **settings: Any) -> Impressions:
    """From a file, a folder, a list of them, or a pandas DataFrame, with any of `SETTINGS`."""
    options = LogOptions(**settings)
    table = read_rows(source, options, _read_slots)
    rows = table.rows
    for role in ("item", "request", "position", "time"):
        if role in rows.cells and cells.is_text(rows.cells[role]):
            rows.skip_empty(role, f"with no {role}")
    log = _log_of(table, options)
    if options.items:
        described = read_items(
            Path(options.items),
            options.encoding,
            table.heading("item"),
            log.item_ids.key,
            options.dates,
            query=(table.heading("query"), log.query_ids.key) if "query" in rows.cells else None,
            most_attributes=MAX_COLUMNS,
        )
        log = with_items(log, described, Path(options.items), rows)
    return replace(log, notes=tuple(rows.notes))


def _log_of(table: LogRows, options: LogOptions) -> Impressions:
    rows = table.rows
    item_ids, items = cells.read_ids(rows, "item", _key(table, "item", options))
    query_ids, queries = cells.read_ids(rows, "query", _key(table, "query", options))
    users = pages.read_users(rows)
    requests = pages.read_requests(rows, queries, users)
    if "time" in rows.cells:
        requests = pages.in_time_order(requests, _times(rows, options))
    has_positions = "position" in rows.cells
    positions = (
        cells.read_positions(rows) if has_positions else pages.places_in_file(rows, requests)
    )
    propensities = cells.read_propensities(rows)
    order, starts, clicks = pages.gather(rows, requests, positions, items, cells.read_clicks(rows))
    codes, pairs = numbered((queries * len(item_ids) + items)[order])
    return Impressions(
        starts=starts,
        queries=queries[order][starts[:-1]],
        users=None if users is None else pages.own_users(users[order][starts[:-1]]),
        pairs=pairs,
        positions=positions[order],
        clicks=clicks,
        propensities=None if propensities is None else propensities[order],
        pair_queries=codes // len(item_ids),
        pair_items=codes % len(item_ids),
        page_length=int(positions.max()) + 1,
        query_ids=query_ids,
        item_ids=item_ids,
        source=rows.source if rows.files else PurePath(rows.source).name,
        layout=table.layout,
    )


def _key(table: LogRows, role: str, options: LogOptions) -> Callable[[str], str]:
    """Ids keep their case, and words that people type do not."""
    heading = table.heading(role) if role in table.positions else ""
    are_words = holds_words(heading) or (role == "query" and not holds_ids(heading))
    are_words &= heading_key(heading) != "qid"
    return normalise if options.case == "fold" or (are_words and not options.case) else composed


def _times(rows: Rows, options: LogOptions) -> Ints:
    """Only their order matters."""
    column = rows.cells["time"]
    if pa.types.is_timestamp(column.type):
        return column.cast(pa.int64()).to_numpy()
    if cells.is_text(column) or options.time_format:
        rows.cells["time"] = column.cast(pa.large_string())
        return read_times(rows, options.times)[0]
    return column.to_numpy()


def _read_slots(
    source: Any, options: LogOptions, named: dict[str, str]
) -> tuple[Rows, TableSource, dict[str, int]]:
    chosen = parse_columns(options.columns, IMPRESSIONS)
    headings = known_keys(IMPRESSIONS) | set(map(heading_key, (*chosen.values(), *named)))
    table_source = open_table(source, options.encoding, headings - {"", "none"}, IMPRESSIONS)
    roles = impression_columns(table_source, chosen)
    are_marked = "click" not in roles and holds_pages(table_source.sample(roles["item"]))
    are_pages = are_marked or holds_lists(table_source, roles)
    if not (are_marked or "click" in roles):
        raise lacking(table_source, "click")
    if not (are_pages or "position" in {*roles, *chosen}):
        raise lacking(table_source, "position")
    positions = roles | dict(named_columns(table_source, roles, named))
    needed = [at for role, at in roles.items() if role in ("item", "position", "request")]
    rows = table_source.read(positions, least_cells=max(needed) + 1)
    if are_pages:
        # A row is a request, even if its id is a session's and so comes again.
        first = f"{rows.source} "
        rows.cells["request"] = pa.chunked_array([[first + str(n) for n in rows.numbers.tolist()]])
    if are_marked:
        split_pages(rows)
    elif are_pages:
        header = table_source.header
        split_lists(rows, heading_key(header[roles["click"]]) if header else "")
    return rows, table_source, positions
