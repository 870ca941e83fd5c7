"""Read a column of times as whole nanoseconds, so that none loses its place in the order."""

import re
from itertools import product
from typing import Any, Literal, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from regretlab.environments.readers.log_advice import NeedsSettings
from regretlab.environments.readers.rows import Rows, matches
from regretlab.environments.readers.text import NUMBER, quoted
from regretlab.simulator.errors import InputError

DateOrder = Literal["day-first", "month-first"]

SECOND = 10**9
_UNITS = {
    SECOND: "seconds",
    SECOND // 10: "tenths of a second",
    10**6: "milliseconds",
    10**3: "microseconds",
    1: "nanoseconds",
}
_UNIT_STARTS = [5e9, 1e11, 1e14, 1e17]  # the sizes from which each finer unit is meant
_RECENT = (631_152_000, 4_102_444_800)  # the years 1990 to 2100
_RECENT_SPREADSHEET_DAYS = (32_874, 73_051)
_SPREADSHEET_1970 = 25_569
_MOST_DAYS = 100_000  # that a column of days counts
_LATEST = 9.2e18  # nanoseconds that fit 64 bits: the years 1679 to 2260

_COMPACT_DATE = r"^((?:19|20)\d\d)(0[1-9]|1[012])(0[1-9]|[12]\d|3[01])"
_DAY_AND_MONTH = r"^(?P<first>\d\d?)[./-](?P<second>\d\d?)[./-](?P<year>\d{4}|\d\d)\b"
_ZONE = r":\d\d(\.\d+)? ?(Z|[+-]\d\d(:?\d\d)?)$"
_DAYS = ["%Y-%m-%d", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y", "%d-%b-%Y", "%d-%b-%y"]
_CLOCKS = [" %H:%M:%S", "", " %H:%M", " %H:%M:%S.%f", " %I:%M:%S %p", " %I:%M %p"]
_FORMATS = ["".join(parts) for parts in product(_DAYS, _CLOCKS, ["", "%z", " %z"])]
_FORMATS += ["%a %b %d %H:%M:%S %z %Y", "%a %b %d %H:%M:%S %Y", "%d/%b/%Y:%H:%M:%S %z"]
_FORMATS += ["%a %d %b %Y %H:%M:%S %z", "%a %d %b %Y %H:%M:%S%z"]
_UNREADABLE = (
    "is not a number or a date like 2024-01-31 12:00:00, in the years 1679 to 2260. "
    "--time-format takes any other form, as a strptime pattern"
)
# Dates without marks that could also be numbers, and the digits that each field allows.
_COMPACT_FORMS = ("%Y%m%d%H%M", "%y%m%d%H%M%S", "%Y%m%d%H", "%y%m%d%H%M", "%y%m%d%H", "%y%m%d")
_FIELDS = {"Y": r"(19|20)\d\d", "y": r"\d\d", "m": "(0[1-9]|1[012])", "d": r"(0[1-9]|[12]\d|3[01])"}
_FIELDS |= {"H": r"([01]\d|2[0-3])", "M": r"[0-5]\d", "S": r"[0-5]\d"}
PERIODS = ("day", "week", "month", "year")  # into which results can be divided


class TimeFormat(NamedTuple):
    dates: DateOrder | None = None
    pattern: str | None = None  # as for strptime
    counts_days: bool = False  # whether small numbers do, as under the heading "day"


def read_times(rows: Rows, form: TimeFormat, role: str = "time") -> tuple[NDArray[np.int64], str]:
    """Nanoseconds since 1970, and what the column was taken to hold."""
    dates, cells = form.dates, rows.cells[role]
    if dates not in (None, "day-first", "month-first"):
        raise InputError(f"--dates is day-first or month-first, not {dates!r}.")
    if form.pattern:
        return _from_pattern(rows, role, form.pattern), f"dates like {form.pattern}"
    if _all_match(cells, _COMPACT_DATE + r"(([01]\d|2[0-3])[0-5]\d[0-5]\d)?$"):
        cells = pc.replace_substring_regex(cells, _COMPACT_DATE, r"\1-\2-\3")
        cells = pc.replace_substring_regex(cells, r"(\d\d)(\d\d)(\d\d)$", r" \1:\2:\3")
    elif matches(_without_marks(cells[:200]), f"^{NUMBER}$").mean() > 0.5:
        times, unit = _from_numbers(rows, role, form.counts_days)
        _doubt_compact_form(rows, role, unit)
        return times, unit
    elif matches(cells, _DAY_AND_MONTH).any():
        dates = dates or _only_possible_order(rows, role)
        return _from_dates(rows, role, _year_first(cells, dates)), f"dates, {dates}"
    return _from_dates(rows, role, cells), "dates"


def _from_pattern(rows: Rows, role: str, pattern: str) -> NDArray[np.int64]:
    texts = pc.dictionary_encode(rows.cells[role]).combine_chunks()
    try:
        if "%" not in pattern:
            raise ValueError("it has no field")
        read = _parsed(_with_all_digits(texts.dictionary, pattern).to_pandas(), pattern)
    except (ValueError, re.error) as error:
        raise InputError(
            f"--time-format {quoted(pattern)} is no strptime pattern such as "
            f"'%d.%m.%Y %H:%M': {error}."
        ) from None
    times, is_read = (
        np.zeros(len(texts.dictionary), np.int64),
        np.zeros(len(texts.dictionary), bool),
    )
    times[read.index], is_read[read.index] = read, True
    of_row = texts.indices.to_numpy()
    rows.refuse(role, ~is_read[of_row], f"does not fit --time-format {quoted(pattern)}")
    return times[of_row]


def _with_all_digits(texts: Any, pattern: str) -> Any:
    """A date without marks that was saved as a number lacks its first zeros, and may end in .0."""
    if not re.fullmatch(f"(%[{''.join(_FIELDS)}])+", pattern):
        return texts
    width = len(pattern) + 2 * pattern.count("Y")
    return pc.utf8_lpad(pc.replace_substring_regex(texts, r"\.0$", ""), width, "0")


def _parsed(texts: Any, pattern: str) -> Any:
    """The nanoseconds of those texts of a Series that fit a pattern."""
    import pandas as pd

    earliest, latest = pd.to_datetime([-int(_LATEST), int(_LATEST)], utc=True)
    texts = texts[~texts.isin(["now", "today"])]  # which pandas would take for dates
    dates = pd.to_datetime(texts, format=pattern, errors="coerce", utc=True)
    return dates[dates.between(earliest, latest)].dt.as_unit("ns").astype("int64")


def _doubt_compact_form(rows: Rows, role: str, unit: str) -> None:
    for form in _COMPACT_FORMS:
        if _all_match(rows.cells[role], f"^{''.join(_FIELDS[field] for field in form[1::2])}$"):
            rows.doubt(
                role,
                f"every time reads as a date, and also as {unit}. "
                f"If they are dates, give --time-format {form}.",
                f"they are {unit}",
            )
            return


def _all_match(cells: Any, pattern: str) -> bool:
    return bool(matches(cells[:200], pattern).all() and matches(cells, pattern).all())


def _without_marks(cells: Any) -> Any:
    """1,297,054,935 and 1297054935,5 as plain numbers."""
    is_grouped = matches(cells, r"^\d{1,3}([,.' \x{a0}\x{202f}]\d{3}){2,}$")
    cells = pc.if_else(is_grouped, pc.replace_substring_regex(cells, r"\D", ""), cells)
    return pc.replace_substring_regex(cells, r"^(\d+),(\d{1,2}|\d{4,})$|^(\d{4,}),", r"\1\3.\2")


def _from_numbers(rows: Rows, role: str, counts_days: bool) -> tuple[NDArray[np.int64], str]:
    whole, fraction = _whole_and_fraction(rows, role)
    if _within(whole, _RECENT_SPREADSHEET_DAYS) and (counts_days or np.any(fraction)):
        rows.note("times such as 45322.5 were read as a spreadsheet's days.")
        return _from_days(whole - _SPREADSHEET_1970 + fraction), "spreadsheet days"
    if counts_days and _within(whole, (-_MOST_DAYS, _MOST_DAYS)):
        return _from_days(whole + fraction), "days"
    units, sizes = np.array(list(_UNITS)), np.abs(whole.astype(float))
    unit = units[np.searchsorted(_UNIT_STARTS, sizes, "right")]
    # Units may be mixed only where each gives a recent date; a counter has one unit throughout.
    if not _within(whole * (unit / SECOND), _RECENT):
        unit = units[np.searchsorted(_UNIT_STARTS, [np.median(sizes)], "right")]
    rows.refuse(role, sizes * unit > _LATEST, "is far larger than the other times")
    meaning = " and ".join(name for size, name in _UNITS.items() if size in unit)
    return whole * unit + np.rint(fraction * unit).astype(np.int64), meaning


def _from_days(days: NDArray[Any]) -> NDArray[np.int64]:
    return np.rint(days * 86_400_000).astype(np.int64) * 10**6


def _within(values: NDArray[Any], bounds: tuple[int, int]) -> bool:
    return bool(bounds[0] <= values.min() and values.max() < bounds[1])


def _whole_and_fraction(rows: Rows, role: str) -> tuple[NDArray[np.int64], Any]:
    """In two parts, as a float cannot hold ten digits of seconds and nine of a second."""
    cells = rows.cells[role]
    is_digits = pc.all(pc.ascii_is_decimal(cells)).as_py()
    if not is_digits and not _all_match(cells, f"^{NUMBER}$"):
        cells = _without_marks(cells)
        rows.refuse(role, ~matches(cells, f"^{NUMBER}$"), "is not a number, as other times are")
    values = cells.cast(pa.float64()).to_numpy()
    rows.refuse(role, np.abs(values) > _LATEST, "is too large to be a time")
    if not is_digits and matches(cells, r"^\d\.\d{1,5}E\+(09|1\d)$").all():
        cause = "times such as 1.29705E+09 have lost digits. Save them as whole numbers."
        rows.doubt(role, cause, "they are exact enough")
    if is_digits:
        return cells.cast(pa.int64()).to_numpy(), 0.0
    if not _all_match(cells, r"^\d+\.?\d*$"):
        fraction, whole = np.modf(values)
        return whole.astype(np.int64), fraction
    whole = pc.list_element(pc.split_pattern(cells, "."), 0).cast(pa.int64())
    fraction = pc.utf8_ltrim(cells, "0123456789")
    fraction = pc.utf8_replace_slice(fraction, 0, 0, "0").cast(pa.float64())
    return whole.to_numpy(), fraction.to_numpy()


def _only_possible_order(rows: Rows, role: str) -> DateOrder:
    parts = pc.extract_regex(rows.cells[role], _DAY_AND_MONTH)
    first, second, year = (
        pc.struct_field(parts, at).cast(pa.int64()).fill_null(100).to_numpy() for at in range(3)
    )
    has_parts = np.asarray(parts.is_valid())
    is_day_first, is_month_first = ((part[has_parts] > 12).any() for part in (first, second))
    is_dotted = matches(rows.cells[role][:200], r"^\d\d?\.").any()
    order: DateOrder = "month-first"
    if is_day_first or (is_dotted and not is_month_first):
        order = "day-first"
    is_open = (first != second) & (not (is_day_first or is_month_first))
    for is_bad, cause in (
        (year < 100, "has a year of two digits, so its order is open"),
        (is_open, "could start with the day or the month"),
    ):
        if is_bad.any():
            advice = (
                f"Settle it with --dates day-first or --dates month-first. Our guess is {order}"
            )
            error = rows.error(role, int(is_bad.argmax()), f"{cause}. {advice}")
            raise NeedsSettings(str(error), dates=order)
    return order


def _year_first(cells: Any, dates: DateOrder) -> Any:
    order = r"\3-\2-\1" if dates == "day-first" else r"\3-\1-\2"
    rewrites = [
        (_DAY_AND_MONTH, order),
        (r"^([7-9]\d-\d\d?-)", r"19\1"),
        (r"^(\d\d-\d\d?-)", r"20\1"),
    ]
    return _rewrite(cells, rewrites)


def _from_dates(rows: Rows, role: str, cells: Any) -> NDArray[np.int64]:
    has_zone = matches(cells, _ZONE)
    if has_zone.any() and not has_zone.all():
        rows.doubt(role, "only some times have a zone.", "the others are in UTC")
    kind = pa.timestamp("ns", "UTC" if has_zone.all() else None)
    try:
        return cells.cast(kind).cast(pa.int64()).to_numpy()
    except pa.ArrowInvalid:
        return _from_other_dates(rows, role, cells)


def _from_other_dates(rows: Rows, role: str, cells: Any) -> NDArray[np.int64]:
    """Read all that share the format of the first unread date, until none is left."""
    rewrites = [
        (r"^(\d{4})[/.](\d\d?)[/.]", r"\1-\2-"),
        (r"(\d)T(\d)|,?[ \x{a0}\x{202f}]+", r"\1 \2"),
        (r" ?(UTC|GMT)$", "Z"),
        (r"(:\d\d),(\d)", r"\1.\2"),
        (r"(:[\d.]+ ?[+-]\d\d)$", r"\1:00"),
    ]
    times = np.zeros(len(rows), np.int64)
    unread = _rewrite(cells, rewrites).to_pandas()
    while len(unread):
        form = next((form for form in _FORMATS if len(_parsed(unread.iloc[:1], form))), None)
        if form is None:
            raise rows.error(role, unread.index[0], _UNREADABLE)
        read = _parsed(unread, form)
        times[read.index] = read
        unread = unread.drop(read.index)
    return times


def _rewrite(cells: Any, rewrites: list[tuple[str, str]]) -> Any:
    for pattern, replacement in rewrites:
        cells = pc.replace_substring_regex(cells, pattern, replacement)
    return cells
