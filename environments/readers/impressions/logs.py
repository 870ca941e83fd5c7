"""Read an impression log, and gather its rows into requests."""

import functools
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path, PurePath
from typing import Any

import numpy as np
import pyarrow as pa

from regretlab.environments.readers.columns import (
    heading_key,
    holds_ids,
    holds_words,
    parse_columns,
    position_of,
)
from regretlab.environments.readers.conditions import parse_conditions
from regretlab.environments.readers.impressions import cells, pages
from regretlab.environments.readers.impressions.cell_counts import numbered
from regretlab.environments.readers.impressions.dataset import Impressions
from regretlab.environments.readers.impressions.events import join_clicks
from regretlab.environments.readers.impressions.listed_items import with_items
from regretlab.environments.readers.impressions.request_columns import request_columns
from regretlab.environments.readers.impressions.roles import IMPRESSIONS, lacking
from regretlab.environments.readers.impressions.slot_rows import read_slots
from regretlab.environments.readers.item_tables import read_items
from regretlab.environments.readers.limits import MAX_COLUMNS
from regretlab.environments.readers.log_rows import LogOptions, LogRows, read_rows
from regretlab.environments.readers.rows import Rows
from regretlab.environments.readers.text import composed, normalise
from regretlab.environments.readers.times import read_times
from regretlab.simulator.errors import InputError
from regretlab.simulator.protocols import Ints

# The settings of `LogOptions` that an impression log takes.
_FORMAT = ("columns", "dates", "time_format", "case", "encoding")
SETTINGS = (*_FORMAT, "where", "clicks_where", "vouch_for", "items", "features", "segment")


def read_impressions(source: Any, **settings: Any) -> Impressions:
    """From a file, a folder, a list of them, or a pandas DataFrame, with any of `SETTINGS`."""
    options = LogOptions(**settings)
    if options.clicks_where:
        table = _read_events(source, options)
    else:
        table = read_rows(source, options, functools.partial(read_slots, []))
    rows = table.rows
    for role in ("item", "request", "position", "time"):
        if role in rows.cells and cells.is_text(rows.cells[role]):
            rows.skip_empty(role, f"with no {role}")
    log = _log_of(table, options)
    table.refuse_doubts(options)
    _check(log)
    if options.items:
        described = read_items(
            Path(options.items),
            options.encoding,
            table.heading("item"),
            log.item_ids.key,
            options.dates,
            query=(_heading(table, "query"), log.query_ids.key) if "query" in rows.cells else None,
            most_attributes=MAX_COLUMNS,
        )
        log = with_items(log, described, Path(options.items), rows)
    return replace(log, notes=tuple(rows.notes))


def _read_events(source: Any, options: LogOptions) -> LogRows:
    """--where waits until the clicks are joined, since they seldom repeat their page's columns."""
    clicks = parse_conditions("--clicks-where", options.clicks_where)
    where = parse_conditions("--where", options.where)
    read = functools.partial(read_slots, [*clicks, *where])
    table = read_rows(source, replace(options, where=()), read)
    rows, folds = table.rows, _key(table, "item", options) is normalise
    for one in (*clicks, *where):
        if not any(rows.distinct(one.role)[0]):
            position_of(table.table_source, one.column, one.flag)  # refuses a misspelt column
    are_in_order = join_clicks(rows, clicks, where, options.times, folds)
    chosen = parse_columns(options.columns, IMPRESSIONS)
    if not (are_in_order or "position" in {*rows.cells, *chosen}):
        raise lacking(table.table_source, "position")
    return table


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
    context, segments = request_columns(table, options, np.arange(len(rows))[order], starts)
    return Impressions(
        starts=starts,
        queries=queries[order][starts[:-1]],
        users=None if users is None else pages.own_users(users[order][starts[:-1]]),
        context=context,
        segments=segments,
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


def _check(log: Impressions) -> None:
    if log.clicks.all():
        raise InputError(
            f"{log.source}: every slot is clicked, so the rows of what was shown and not clicked "
            "are missing. Export those too, or use `replay`, which needs only the clicks."
        )
    if log.propensities is not None and (excess := log.cells.excess_weight()) > 1:
        raise InputError(
            f"{log.source}: the weights 1/propensity have a mean of {excess:.3g} times what it "
            "should be. A propensity is the chance of this item at this position, not that of "
            "the whole page or of being looked at. --columns propensity=none uses the log's shares."
        )


def _key(table: LogRows, role: str, options: LogOptions) -> Callable[[str], str]:
    """Ids keep their case, and words that people type do not."""
    heading = _heading(table, role)
    are_words = holds_words(heading) or (role == "query" and not holds_ids(heading))
    are_words &= heading_key(heading) != "qid"
    return normalise if options.case == "fold" or (are_words and not options.case) else composed


def _heading(table: LogRows, role: str) -> str:
    return table.heading(role) if role in table.positions else ""


def _times(rows: Rows, options: LogOptions) -> Ints:
    """Only their order matters."""
    column = rows.cells["time"]
    if pa.types.is_timestamp(column.type):
        return column.cast(pa.int64()).to_numpy()
    if cells.is_text(column) or options.time_format:
        rows.cells["time"] = column.cast(pa.large_string())
        return read_times(rows, options.times)[0]
    return column.to_numpy()
