"""Parse and check an impression log's ids, users, times, positions and propensities.

Each row is a *slot*: one item shown at one position. A *role* is a column's meaning, like "item".
"""

from collections.abc import Callable

import numpy as np
import pyarrow as pa

from regretlab.environments.readers.cells import ANONYMOUS, merge_by_key, note_spellings
from regretlab.environments.readers.columns import heading_key, holds_ids, holds_words
from regretlab.environments.readers.impressions.dataset import Ids
from regretlab.environments.readers.log_rows import LogOptions, LogRows
from regretlab.environments.readers.log_times import read_row_times
from regretlab.environments.readers.numbers import read_numbers
from regretlab.environments.readers.rows import Rows, factorize, is_among, is_text
from regretlab.environments.readers.text import counted, normalise, normalise_id
from regretlab.environments.readers.times import RECENT
from regretlab.simulator.protocols import Floats, Ints
from regretlab.simulator.regret import MAX_K

_ROUNDING = 1e-6  # by which a propensity that was summed up may exceed 1


def id_form(read: LogRows, role: str, options: LogOptions) -> Callable[[str], str]:
    """The function that normalises a role's cells: ids keep their case, typed words do not."""
    heading = read.heading(role)
    are_words = holds_words(heading) or (role == "query" and not holds_ids(heading))
    are_words &= heading_key(heading) != "qid"
    return normalise if options.case == "fold" or (are_words and not options.case) else normalise_id


def read_ids(read: LogRows, role: str, options: LogOptions) -> tuple[Ids, Ints]:
    """The different ids, and each row's position among them. Without the column, all share one."""
    rows, key = read.rows, id_form(read, role, options)
    if role not in rows.cells:
        return Ids([""], key), np.zeros(len(rows), np.int64)
    texts, of_row = rows.distinct(role)
    ids, of_row = merge_by_key(texts, of_row, key)
    note_spellings(rows, texts, ids, role)
    return Ids(ids, key), of_row.astype(np.int64)


def read_users(rows: Rows) -> Ints | None:
    """Each row's user as a number, which is −1 for a visitor who is not known."""
    if "user" not in rows.cells:
        return None
    texts, of_row = factorize(rows.cells["user"])
    is_unknown = is_among(texts, ANONYMOUS)
    if is_unknown.any():
        count = counted(int(is_unknown[of_row].sum()), "row")
        rows.note(f"in {count} without a user, each request counts as a person of its own.")
    return np.where(is_unknown[of_row], -1, of_row.astype(np.int64))


def read_time_order(read: LogRows, options: LogOptions) -> Ints:
    """A sort key for each row's time. Its unit is not specified."""
    rows, column = read.rows, read.rows.cells["time"]
    if not (is_text(column) or pa.types.is_date(column.type) or options.time_format):
        numbers = column.to_numpy()
        numbers = numbers.view(np.int64) if numbers.dtype.kind == "M" else numbers
        # A 0 among real dates means "no time". Only the slower text parser below skips those.
        if numbers.dtype != object and (numbers.min() > 0 or numbers.max() < RECENT[0]):
            return numbers
    rows.cells["time"] = column.cast(pa.large_string())
    return read_row_times(rows, read.time_format(options))[0]


def read_positions(rows: Rows) -> Ints:
    """Positions counted from 0, whether the file counts from 0 or from 1."""
    numbers = read_numbers(rows, "position")
    is_fit = (numbers >= 0) & (numbers <= MAX_K) & (numbers == np.floor(numbers))
    rows.refuse("position", ~is_fit, f"is not a whole number from 1 to {MAX_K:,}")
    positions = numbers.astype(np.int64)
    if positions.min() > 0:
        return positions - 1
    cause = "stands among positions that count from 1. Leave such rows out with --where"
    if 2 * np.count_nonzero(positions == 0) < np.count_nonzero(positions == 1):
        rows.refuse("position", positions == 0, cause)
    rows.refuse("position", positions == MAX_K, f"is past the {MAX_K:,} that a page may have")
    rows.note("its positions count from 0, so 1 was added to each.")
    return positions


def read_propensities(rows: Rows) -> Floats | None:
    if "propensity" not in rows.cells:
        return None
    numbers = read_numbers(rows, "propensity")
    cause = "is not above 0 and at most 1. --columns propensity=none uses the log's shares instead"
    rows.refuse("propensity", ~((numbers > 0) & (numbers <= 1 + _ROUNDING)), cause)
    return numbers
