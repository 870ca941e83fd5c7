"""Read an impression log in which clicks are rows of their own, apart from the rows of views.

Each click is joined, by request id and item, to its *slot*: the item as shown on that page.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from regretlab.environments.readers.cells import merge_by_key
from regretlab.environments.readers.columns import heading_key
from regretlab.environments.readers.conditions import all_hold
from regretlab.environments.readers.impressions.roles import IMPRESSIONS, impression_roles, lacking
from regretlab.environments.readers.impressions.slot_cells import id_form
from regretlab.environments.readers.impressions.slot_rows import expand_events, note_stray_clicks
from regretlab.environments.readers.log_rows import (
    LogOptions,
    LogRows,
    named_positions,
    open_log,
    read_columns,
    read_rows,
)
from regretlab.environments.readers.log_times import join_time_parts
from regretlab.environments.readers.roles import parse_columns
from regretlab.environments.readers.rows import Rows, factorize, value_role
from regretlab.environments.readers.text import counted
from regretlab.environments.readers.times import PERIODS
from regretlab.simulator.errors import InputError

# A click event may leave these out, and so may a whole file of them.
_OPTIONAL_ROLES = ("query", "user", "time", "position", "propensity")


def read_events(source: Any, options: LogOptions) -> LogRows:
    """A row for each slot, with its click. --clicks-where says which events are clicks."""
    read = read_rows(source, options, _read_file)
    rows = read.rows
    for one in (*options.conditions("clicks_where"), *options.conditions("where")):
        if not any(rows.distinct(one.role)[0]):
            read.table.position(one.column, one.flag)  # refuses a misspelt column
    are_in_order = _join_clicks(rows, options, id_form(read, "item", options))
    chosen = parse_columns(options.columns, IMPRESSIONS)
    if not (are_in_order or "position" in {*rows.cells, *chosen}):
        raise lacking(read.table, "position")
    return read


def _read_file(source: Any, options: LogOptions) -> LogRows:
    """Read one file. A column that it lacks may count as empty, since kinds of event differ."""
    table, chosen = open_log(source, options, IMPRESSIONS)
    roles = impression_roles(table, chosen | {"click": "none"}, options.time_format)
    if "request" not in roles:
        raise lacking(table, "request")
    named, known = options.named_columns(), {*map(heading_key, table.header), *roles, *PERIODS}
    present = {n: flag for n, flag in named.items() if n.isdecimal() or heading_key(n) in known}
    positions = roles | named_positions(table, roles, present)
    rows = read_columns(table, positions, needed=("item", "request"))
    join_time_parts(rows, options.time_format)
    empty = pa.chunked_array([pa.repeat(pa.scalar("", pa.large_string()), len(rows))])
    absent = [*_OPTIONAL_ROLES, *map(value_role, named.keys() - present.keys())]
    rows.cells = dict.fromkeys(absent, empty) | rows.cells
    return LogRows(rows, table, positions)


def _join_clicks(rows: Rows, options: LogOptions, item_key: Callable[[str], str]) -> bool:
    """Leave a row for each slot, with its click, and return whether pages came as lists.

    --where is applied here, so that it keeps a click that has no value in its column.
    """
    conditions, where = options.conditions("clicks_where"), options.conditions("where")
    times = options.times
    asked = " and ".join(one.text for one in conditions)
    is_click, is_wanted = all_hold(conditions, rows, times), np.ones(len(rows), bool)
    for one in where:
        is_wanted &= one.holds(rows, times) | (
            is_click & np.asarray(pc.equal(rows.cells[one.role], ""))
        )
    rows.cells |= {"click": pa.chunked_array([is_click]), "wanted": pa.chunked_array([is_wanted])}
    for role in ("item", "request"):
        rows.skip_empty(role, f"with no {role}")
    holds_lists = expand_events(rows)
    is_click = np.asarray(rows.cells["click"])
    if is_click.all() or not is_click.any():
        raise InputError(
            f"{rows.source}: {'every' if is_click.any() else 'no'} row meets --clicks-where "
            f"{asked}, but the log needs both what was shown and what was clicked. It holds "
            f"{rows.commonest(conditions[0].role)}."
        )
    ids, items = merge_by_key(*rows.distinct("item"), item_key)
    slots = factorize(rows.cells["request"])[1].astype(np.int64) * len(ids) + items
    is_wanted = np.asarray(rows.cells.pop("wanted"))
    counts = is_click & is_wanted
    is_stray = counts & ~np.isin(slots, slots[~is_click])
    cause = "was clicked, but no row shows it in that request, as with most clicks"
    note_stray_clicks(rows, "item", np.flatnonzero(is_stray), int(counts.sum()), cause)
    clicked = np.unique(slots[counts & ~is_stray])
    if repeats := int((counts & ~is_stray).sum()) - len(clicked):
        rows.note(f"a slot counts as clicked once, which leaves out {counted(repeats, 'click')}.")
    rows.note_skipped(rows.line_numbers[~is_wanted], "for which --where does not hold")
    rows.cells["click"] = pa.chunked_array([np.isin(slots, clicked)])
    rows.take(np.flatnonzero(~is_click & is_wanted))
    rows.refuse_if_empty()
    for role in _OPTIONAL_ROLES:
        if role in rows.cells and pc.all(pc.equal(rows.cells[role], "")).as_py():
            del rows.cells[role]
    return holds_lists
