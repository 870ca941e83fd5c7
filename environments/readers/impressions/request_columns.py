"""Read an impression log's columns that have one value for each request, that is, each page shown.

They are the context for learners (--features) and the groups to split results by (--segment).
"""

import numpy as np
import pandas as pd
import pyarrow as pa

from regretlab.environments.readers.cells import checked_segments, merge_by_key
from regretlab.environments.readers.columns import heading_key
from regretlab.environments.readers.datasets import Column
from regretlab.environments.readers.log_rows import LogOptions, LogRows
from regretlab.environments.readers.rows import value_role
from regretlab.environments.readers.text import normalise_id, quoted
from regretlab.environments.readers.times import read_times
from regretlab.simulator.errors import InputError
from regretlab.simulator.protocols import Ints

_PERIODS = {"day": ("D", 10), "week": ("W", 10), "month": ("M", 7), "year": ("Y", 4)}


def request_columns(
    read: LogRows, options: LogOptions, slots: Ints, starts: Ints
) -> tuple[dict[str, Column], dict[str, Column]]:
    """The columns of --features and those of --segment, by name.

    `slots` lists the rows page by page: request r has `slots[starts[r]:starts[r + 1]]`.
    """
    context = {name: _column(read, name, "--features", slots, starts) for name in options.features}
    segments = {
        name: _column(read, name, "--segment", slots, starts)
        if value_role(name) in read.rows.cells
        else _period(read, name, options, slots[starts[:-1]])
        for name in options.segment
    }
    return context, checked_segments(segments)


def _column(read: LogRows, name: str, flag: str, slots: Ints, starts: Ints) -> Column:
    rows, role = read.rows, value_role(name)
    for other in ("item", "position", "click", "propensity"):
        if read.positions.get(role, -1) == read.positions.get(other):
            raise InputError(
                f"{flag}: {quoted(name)} holds the {other}, which a request does not tell."
            )
    if role not in rows.cells or not any(rows.distinct(role)[0]):
        raise InputError(
            f"{rows.source}: {flag} names {quoted(name)}, which no slot has a value for."
        )
    texts, of_row = merge_by_key(*rows.distinct(role), normalise_id)
    own = of_row[slots[starts[:-1]]]
    for slot in np.flatnonzero(of_row[slots] != np.repeat(own, np.diff(starts)))[:1]:
        cause = f"differs within its request. {flag} takes what is known of a request, and --items"
        raise rows.error(role, slots[slot], f"{cause} what describes an item")
    present, codes = np.unique(own, return_inverse=True)
    return Column([texts[at] for at in present], codes.astype(np.int32))


def _period(read: LogRows, name: str, options: LogOptions, firsts: Ints) -> Column:
    """Each request's day, week, month or year, labelled by its start in UTC."""
    rows = read.rows
    if "time" not in rows.cells:
        raise InputError(f"{rows.source}: --segment {name} needs a column of times.")
    rows.cells["time"] = rows.cells["time"].cast(pa.large_string())
    frequency, letters = _PERIODS[heading_key(name)]
    times = pd.to_datetime(read_times(rows, read.time_format(options))[0][firsts])
    codes, periods = pd.factorize(times.to_period(frequency), sort=True)
    return Column([str(one.start_time)[:letters] for one in periods], codes.astype(np.int32))
