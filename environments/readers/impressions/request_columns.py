"""Read the columns of --features and --segment, which have one value for each request."""

import numpy as np
import pandas as pd
import pyarrow as pa

from regretlab.environments.readers.columns import heading_key
from regretlab.environments.readers.datasets import Column
from regretlab.environments.readers.limits import MAX_NAMED_COLUMNS, MAX_SEGMENTS
from regretlab.environments.readers.log_items import merged
from regretlab.environments.readers.log_rows import LogOptions, LogRows
from regretlab.environments.readers.rows import Rows, value_role
from regretlab.environments.readers.text import composed, quoted
from regretlab.environments.readers.times import read_times
from regretlab.simulator.errors import InputError
from regretlab.simulator.protocols import Ints

_PERIODS = {"day": ("D", 10), "week": ("W", 10), "month": ("M", 7), "year": ("Y", 4)}


def request_columns(
    table: LogRows, options: LogOptions, slots: Ints, starts: Ints
) -> tuple[dict[str, Column], dict[str, Column]]:
    """`slots` are the rows that count, and request r has those from `starts[r]` on."""
    if max(len(options.features), len(options.segment)) > MAX_NAMED_COLUMNS:
        raise InputError(f"--features and --segment take at most {MAX_NAMED_COLUMNS} columns each.")
    context = {name: _column(table, name, "--features", slots, starts) for name in options.features}
    segments = {
        name: _column(table, name, "--segment", slots, starts)
        if value_role(name) in table.rows.cells
        else _period(table.rows, name, options, slots[starts[:-1]])
        for name in options.segment
    }
    for name, column in segments.items():
        if len(column.values) > MAX_SEGMENTS:
            raise InputError(
                f"--segment: {quoted(name)} has {len(column.values):,} different values; "
                f"the limit is {MAX_SEGMENTS:,}."
            )
    return context, segments


def _column(table: LogRows, name: str, flag: str, slots: Ints, starts: Ints) -> Column:
    rows, role = table.rows, value_role(name)
    for other in ("item", "position", "click", "propensity"):
        if table.positions.get(role, -1) == table.positions.get(other):
            raise InputError(
                f"{flag}: {quoted(name)} holds the {other}, which a request does not tell."
            )
    if role not in rows.cells or not any(rows.distinct(role)[0]):
        raise InputError(
            f"{rows.source}: {flag} names {quoted(name)}, which no slot has a value for."
        )
    texts, of_row = merged(*rows.distinct(role), composed)
    own = of_row[slots[starts[:-1]]]
    for slot in np.flatnonzero(of_row[slots] != np.repeat(own, np.diff(starts)))[:1]:
        cause = f"differs within its request. {flag} takes what is known of a request, and --items"
        raise rows.error(role, slots[slot], f"{cause} what describes an item")
    present, codes = np.unique(own, return_inverse=True)
    return Column([texts[at] for at in present], codes.astype(np.int32))


def _period(rows: Rows, name: str, options: LogOptions, firsts: Ints) -> Column:
    """Each is called by its start, in UTC."""
    if "time" not in rows.cells:
        raise InputError(f"{rows.source}: --segment {name} needs a column of times.")
    rows.cells["time"] = rows.cells["time"].cast(pa.large_string())
    frequency, letters = _PERIODS[heading_key(name)]
    times = pd.to_datetime(read_times(rows, options.times)[0][firsts])
    codes, periods = pd.factorize(times.to_period(frequency), sort=True)
    return Column([str(one.start_time)[:letters] for one in periods], codes.astype(np.int32))
