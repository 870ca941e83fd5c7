"""Read a column of times as integer nanoseconds, so that rounding cannot change their order.

Times are dates, which `dates.py` reads, or numbers, whose unit is inferred from their size.
"""

from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from regretlab.environments.readers import dates
from regretlab.environments.readers.dates import DateOrder, Nanoseconds
from regretlab.environments.readers.numbers import plain_numbers
from regretlab.environments.readers.rows import Rows, is_among, matches
from regretlab.environments.readers.text import NO_VALUE, NUMBER
from regretlab.simulator.errors import InputError

SECOND = 10**9
PERIODS = ("day", "week", "month", "year")  # into which results can be divided
RECENT = (631_152_000, 4_102_444_800)  # the years 1990 to 2100, in seconds
RECENT_SPREADSHEET_DAYS = (32_874, 73_051)  # the same years, as a spreadsheet's day numbers

_UNITS = {
    SECOND: "seconds",
    SECOND // 10: "tenths of a second",
    10**6: "milliseconds",
    10**3: "microseconds",
    1: "nanoseconds",
}
_UNIT_STARTS = [5e9, 1e11, 1e14, 1e17]  # the sizes from which each finer unit is meant
_SPREADSHEET_1970 = 25_569
_MOST_DAYS = 100_000  # larger numbers are not read as days
_WRITTEN_NUMBER = rf"^({NUMBER}|\d{{1,3}}([,.' ]\d{{3}})+([.,]\d+)?|\d+,\d+)$"
_DATE_IN_DIGITS = r"^(19|20)\d\d(0[1-9]|1[012])(0[1-9]|[12]\d|3[01])(([01]\d|2[0-3])([0-5]\d){2})?$"
# Other dates without punctuation could as well be numbers.
_DOUBTFUL_PATTERNS = ("%Y%m%d%H%M", "%y%m%d%H%M%S", "%Y%m%d%H", "%y%m%d%H%M", "%y%m%d%H", "%y%m%d")


class TimeFormat(NamedTuple):
    dates: DateOrder | None = None
    pattern: str | None = None  # as for strptime
    counts_days: bool = False  # whether small numbers are days, as under the heading "day"


def read_times(rows: Rows, form: TimeFormat, role: str = "time") -> tuple[Nanoseconds, str]:
    """The times, and what the column was taken to hold, such as "milliseconds"."""
    cells = rows.cells[role]
    if form.dates not in (None, "day-first", "month-first"):
        raise InputError(f"--dates is day-first or month-first, not {form.dates!r}.")
    if form.pattern:
        return dates.read_by_pattern(rows, role, form.pattern), f"dates like {form.pattern}"
    if _all_match(cells, _DATE_IN_DIGITS) or matches(cells[:200], _WRITTEN_NUMBER).mean() <= 0.5:
        return dates.read_dates(rows, role, form.dates)
    times, unit = _read_numbers(rows, role, form.counts_days)
    for pattern in _DOUBTFUL_PATTERNS:
        digits = rf"^{'(19|20)' * ('Y' in pattern)}\d{{{len(pattern)}}}$"
        if all(_all_match(c, digits) and dates.fits(c, pattern) for c in (cells[:200], cells)):
            cause = f"every time reads as a date, and also as {unit}."
            remedy = f"If they are dates, give --time-format {pattern}."
            rows.doubt(role, f"{cause} {remedy}", f"they are {unit}")
            break
    return times, unit


def read_filled_times(
    rows: Rows, form: TimeFormat, role: str
) -> tuple[NDArray[np.bool_], Nanoseconds]:
    """Which cells are not empty, and their times."""
    is_filled = ~is_among(rows.cells[role], NO_VALUE)
    if not is_filled.any():
        return is_filled, np.zeros(0, np.int64)
    return is_filled, read_times(rows.only(role, is_filled), form, role)[0]


def all_within(values: NDArray[Any], bounds: tuple[int, int]) -> bool:
    return bool(bounds[0] <= values.min() and values.max() < bounds[1])


def _all_match(cells: Any, pattern: str) -> bool:
    return bool(matches(cells[:200], pattern).all() and matches(cells, pattern).all())


def _read_numbers(rows: Rows, role: str, counts_days: bool) -> tuple[Nanoseconds, str]:
    whole, fraction = _whole_and_fraction(rows, role)
    if all_within(whole, RECENT_SPREADSHEET_DAYS) and (counts_days or np.any(fraction)):
        rows.note("times such as 45322.5 were read as a spreadsheet's days.")
        return _from_days(whole - _SPREADSHEET_1970 + fraction), "spreadsheet days"
    if counts_days and all_within(whole, (-_MOST_DAYS, _MOST_DAYS)):
        return _from_days(whole + fraction), "days"
    units, sizes = np.array(list(_UNITS)), np.abs(whole.astype(float))
    unit = units[np.searchsorted(_UNIT_STARTS, sizes, "right")]
    # Units may be mixed only where each gives a recent date; a counter has one unit throughout.
    if not all_within(whole * (unit / SECOND), RECENT):
        unit = units[np.searchsorted(_UNIT_STARTS, [np.median(sizes)], "right")]
    rows.refuse(role, sizes * unit > dates.LATEST, "is far larger than the other times")
    meaning = " and ".join(name for size, name in _UNITS.items() if size in unit)
    return whole * unit + np.rint(fraction * unit).astype(np.int64), meaning


def _from_days(days: NDArray[Any]) -> Nanoseconds:
    return np.rint(days * 86_400_000).astype(np.int64) * 10**6


def _whole_and_fraction(rows: Rows, role: str) -> tuple[NDArray[np.int64], Any]:
    """Each number's whole part and fraction, since one float cannot hold 10 + 9 digits."""
    cells = rows.cells[role]
    is_digits = pc.all(pc.ascii_is_decimal(cells)).as_py()
    if not is_digits and not _all_match(cells, f"^{NUMBER}$"):
        rows.refuse(role, ~matches(cells, _WRITTEN_NUMBER), "is not a number, as other times are")
        cells = plain_numbers(rows, role)
    values = np.asarray(cells.cast(pa.float64()))
    rows.refuse(role, np.abs(values) > dates.LATEST, "is too large to be a time")
    if is_digits:
        return cells.cast(pa.int64()).to_numpy(), 0.0
    if _all_match(cells, r"^\d\.\d{1,5}E\+(09|1\d)$"):
        cause = "times such as 1.29705E+09 have lost digits. Save them as whole numbers."
        rows.doubt(role, cause, "they are exact enough")
    if not _all_match(cells, r"^\d+\.?\d*$"):
        fraction, whole = np.modf(values)
        return whole.astype(np.int64), fraction
    whole = pc.list_element(pc.split_pattern(cells, "."), 0).cast(pa.int64())
    fraction = pc.utf8_replace_slice(pc.utf8_ltrim(cells, "0123456789"), 0, 0, "0")
    return whole.to_numpy(), fraction.cast(pa.float64()).to_numpy()
