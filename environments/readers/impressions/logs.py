"""Read an impression log (what was shown, where, and what was clicked) into `Impressions`.

Rows are grouped into *requests*, each one page for one query. A *slot* is one item on a page.
"""

from dataclasses import replace
from pathlib import Path, PurePath
from typing import Any

import numpy as np

from regretlab.environments.readers.cells import read_clicks
from regretlab.environments.readers.impressions import pages, slot_cells
from regretlab.environments.readers.impressions.cell_counts import numbered
from regretlab.environments.readers.impressions.dataset import Impressions
from regretlab.environments.readers.impressions.events import read_events
from regretlab.environments.readers.impressions.listed_items import with_items
from regretlab.environments.readers.impressions.request_columns import request_columns
from regretlab.environments.readers.impressions.slot_rows import read_slot_file
from regretlab.environments.readers.item_tables import read_items
from regretlab.environments.readers.limits import MAX_COLUMNS
from regretlab.environments.readers.log_rows import LogOptions, LogRows, read_rows
from regretlab.environments.readers.rows import is_text
from regretlab.simulator.errors import InputError

# The settings of `LogOptions` that an impression log takes.
_FORMAT = ("columns", "dates", "time_format", "case", "encoding")
SETTINGS = (*_FORMAT, "where", "clicks_where", "vouch_for", "items", "features", "segment")


def read_impressions(source: Any, **settings: Any) -> Impressions:
    """Read a file, a folder, a list of them, or a pandas DataFrame, with any of `SETTINGS`."""
    options = LogOptions(**settings)
    if options.clicks_where:
        read = read_events(source, options)
    else:
        read = read_rows(source, options, read_slot_file)
    rows = read.rows
    for role in ("item", "request", "position", "time"):
        if role in rows.cells and is_text(rows.cells[role]):
            rows.skip_empty(role, f"with no {role}")
    log = _log_of(read, options)
    read.refuse_doubts(options)
    _refuse_implausible(log)
    if options.items:
        described = read_items(
            Path(str(options.items)),
            options.encoding,
            read.heading("item"),
            log.item_ids.key,
            options.dates,
            query=(read.heading("query"), log.query_ids.key) if "query" in rows.cells else None,
            most_attributes=MAX_COLUMNS,
        )
        log = with_items(log, described, Path(str(options.items)), rows)
    return replace(log, notes=tuple(rows.notes))


def _log_of(read: LogRows, options: LogOptions) -> Impressions:
    """Parse the columns, and sort the rows into pages."""
    rows = read.rows
    times = slot_cells.read_time_order(read, options) if "time" in rows.cells else None
    item_ids, items = slot_cells.read_ids(read, "item", options)
    query_ids, queries = slot_cells.read_ids(read, "query", options)
    users = slot_cells.read_users(rows)
    requests = pages.read_requests(rows, queries, users)
    if times is not None:
        requests = pages.in_time_order(requests, times)
    has_positions = "position" in rows.cells
    positions = (
        slot_cells.read_positions(rows) if has_positions else pages.places_in_file(rows, requests)
    )
    propensities = slot_cells.read_propensities(rows)
    order, starts, clicks = pages.gather(rows, requests, positions, items, read_clicks(rows))
    codes, pairs = numbered((queries * len(item_ids) + items)[order])
    context, segments = request_columns(read, options, np.arange(len(rows))[order], starts)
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
        layout=read.layout,
    )


def _refuse_implausible(log: Impressions) -> None:
    if log.clicks.all():
        raise InputError(
            f"{log.source}: every slot is clicked, so the rows of what was shown and not clicked "
            "are missing. Export those too, or use `replay`, which needs only the clicks."
        )
    if log.propensities is not None and (excess := log.cell_counts.excess_weight()) > 1:
        raise InputError(
            f"{log.source}: the weights 1/propensity have a mean of {excess:.3g} times what it "
            "should be. A propensity is the chance of this item at this position, not that of "
            "the whole page or of being looked at. --columns propensity=none uses the log's shares."
        )
