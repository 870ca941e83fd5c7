"""Read a column of dates with pandas, in ISO 8601 or by a table of strptime patterns.

pandas could also work out the form of each cell by itself. But it would swap days and months
silently, put "12:30" on today's date, and take thirty times as long.
"""

import re
from contextlib import suppress
from itertools import product
from typing import Any, Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from regretlab.environments.readers.rows import Rows, factorize, matches
from regretlab.environments.readers.text import quoted
from regretlab.simulator.errors import InputError

DateOrder = Literal["day-first", "month-first"]
Nanoseconds = NDArray[np.int64]  # since 1970

LATEST = 9.2e18  # nanoseconds that fit 64 bits: the years 1679 to 2260
LIKE_A_DATE = (
    r"\d{4}[-/.]\d\d?[-/.]\d|\d\d?[-/.](\d\d?|[A-Za-z]{3})[-/.]\d{4}"
    r"|(\d\d? [A-Za-z]{3,9}|[A-Za-z]{3,9} \d\d?),? \d{4}\b"
)
_NO_DATE = np.iinfo(np.int64).min

# The patterns are written for dates whose punctuation has been replaced like this.
_PUNCTUATION = {
    r"^(\d+)[-/.](\w+)[-/.](\d+)[T:]?": r"\1 \2 \3 ",
    r"^(\d{8})(\d{6})$": r"\1 \2",
    r"(,? )+": " ",
    r" ?(UTC|GMT)$": "Z",
}
_DAYS = ["%Y %m %d", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y", "%d %b %y", "%a %d %b %Y"]
_DAY_AND_MONTH: dict[DateOrder, str] = {"day-first": "%d %m", "month-first": "%m %d"}
_CLOCKS = ["", "%H:%M:%S", "%H:%M", "%H:%M:%S.%f", "%H:%M:%S,%f", "%I:%M:%S %p", "%I:%M %p"]
_YEAR_LAST = ["%a %b %d %H:%M:%S %z %Y", "%a %b %d %H:%M:%S %Y"]
_ZONE = r":\d\d([.,]\d+)? ?(Z|[+-]\d\d(:?\d\d)?)$"


def read_dates(rows: Rows, role: str, order: DateOrder | None) -> tuple[Nanoseconds, str]:
    """The times, and what the column was taken to hold. A time without a zone is in UTC."""
    if (times := _strict_iso(rows.cells[role])) is not None:
        return times, "dates"
    texts, of_row = factorize(rows.cells[role])
    for marks, plain in _PUNCTUATION.items():
        texts = pc.replace_substring_regex(texts, marks, plain)
    texts, days = pc.utf8_rtrim_whitespace(texts), _DAYS
    if has_order := matches(texts, r"^\d\d? \d\d? \d").any():
        order = order or _only_possible_order(rows, role, texts, of_row)
        days = [f"{_DAY_AND_MONTH[order]} %{year}" for year in "Yy"] + days
    if 0 < matches(texts, _ZONE).sum() < len(texts):
        rows.doubt(role, "only some times have a zone.", "the others are in UTC")
    forms = product(["", "%z", " %z"], days, _CLOCKS)
    patterns = [*_YEAR_LAST, *(f"{day} {clock}".strip() + zone for zone, day, clock in forms)]
    times = np.full(len(texts), _NO_DATE)
    # Each round reads all the dates that have the form of the first unread one.
    while len(unread := np.flatnonzero(times == _NO_DATE)):
        first = texts.take(unread[:1])
        likely = [one for one in patterns if one.count(" ") == first[0].as_py().count(" ")]
        pattern = next((one for one in ("ISO8601", *likely) if fits(first, one)), None)
        if pattern is None:
            like = f"{order} date" if has_order else "number or a date like 2024-01-31 12:00:00"
            cause = f"is not a {like}, in the years 1679 to 2260"
            remedy = "--time-format takes any other form, as a strptime pattern"
            raise rows.error(role, int((of_row == unread[0]).argmax()), f"{cause}. {remedy}")
        times[unread] = _parse(texts.take(unread), pattern)
    return times[of_row], f"dates, {order}" if has_order else "dates"


def read_by_pattern(rows: Rows, role: str, pattern: str) -> Nanoseconds:
    """The times by the pattern of --time-format."""
    texts, of_row = factorize(rows.cells[role])
    try:
        if "%" not in pattern:
            raise ValueError("it has no field")
        times = _parse(with_all_digits(texts, pattern), pattern)[of_row]
    except (ValueError, re.error) as error:
        raise InputError(
            f"--time-format {quoted(pattern)} is no strptime pattern such as "
            f"'%d.%m.%Y %H:%M': {error}."
        ) from None
    rows.refuse(role, times == _NO_DATE, f"does not fit --time-format {quoted(pattern)}")
    return times


def with_all_digits(texts: Any, pattern: str) -> Any:
    """Undo what saving a date such as 050305 as a number does: it becomes 50305, or 50305.0."""
    if not re.fullmatch("(%[YymdHMS])+", pattern):
        return texts
    width = len(pattern) + 2 * pattern.count("Y")
    return pc.utf8_lpad(pc.replace_substring_regex(texts, r"\.0$", ""), width, "0")


def fits(texts: Any, pattern: str) -> bool:
    """Whether all the texts are dates of this pattern."""
    return bool((_parse(texts, pattern) != _NO_DATE).all())


def _strict_iso(cells: Any) -> Nanoseconds | None:
    """The times if all are in strict ISO 8601, which Arrow reads several times faster."""
    bounds = pc.min_max(cells).as_py()
    if bounds["min"] >= "1679" and bounds["max"] < "2261":  # Arrow 17 overflows silently
        for kind in (pa.timestamp("ns"), pa.timestamp("ns", "UTC")):
            with suppress(pa.ArrowInvalid):
                cells[:1].cast(kind)  # fails sooner
                return cells.cast(kind).cast(pa.int64()).to_numpy()
    return None


def _parse(texts: Any, pattern: str) -> Nanoseconds:
    """Each text's time, or `_NO_DATE` if it does not fit the pattern."""
    import pandas as pd

    # Whatever the pattern, pandas reads "now" and "today". As ISO 8601 it reads a mere year too.
    is_whole = matches(texts, ".{8}" if pattern == "ISO8601" else r"\d")
    whole = pc.if_else(is_whole, texts, None).to_pandas()
    dates = pd.to_datetime(whole, format=pattern, errors="coerce", utc=True, cache=False)
    dates = dates.where(dates.between(*pd.to_datetime([-int(LATEST), int(LATEST)], utc=True)))
    return dates.to_numpy("datetime64[ns]").view(np.int64)


def _only_possible_order(rows: Rows, role: str, texts: Any, of_row: Any) -> DateOrder:
    """Day-first or month-first, whichever makes more dates valid. Ambiguous dates are refused."""
    remedy = "Settle it with --dates day-first or --dates month-first"
    is_short = matches(texts, r"^\d\d? \d\d? \d\d\b")
    rows.refuse(role, is_short[of_row], f"has a year of two digits, so its order is open. {remedy}")
    without_clocks = pc.replace_substring_regex(texts, r"^(\d+ \d+ \d+).*", r"\1")
    days, of_text = factorize(pa.chunked_array([without_clocks]))
    day_first, month_first = (_parse(days, f"{one} %Y") for one in _DAY_AND_MONTH.values())
    failures = [np.count_nonzero(reading == _NO_DATE) for reading in (day_first, month_first)]
    if failures[0] == failures[1]:
        is_open = (day_first != month_first) & (np.minimum(day_first, month_first) > _NO_DATE)
        rows.refuse(
            role, is_open[of_text][of_row], f"could start with the day or the month. {remedy}"
        )
    return "day-first" if failures[0] <= failures[1] else "month-first"
