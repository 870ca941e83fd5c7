"""Give each row of a log its time, which may be spread over columns such as a date and a clock."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from regretlab.environments.readers import dates
from regretlab.environments.readers.rows import Rows, matches
from regretlab.environments.readers.tables import Table
from regretlab.environments.readers.text import mostly, quoted
from regretlab.environments.readers.times import RECENT, SECOND, TimeFormat, all_within, read_times

_CLOCK = r"\d\d?:"
_SMALL_NUMBER = r"\d{1,6}(\.\d+)?$"
_DAY_OF_MONTH = r"\d\d?(\.\d+)?([eE]\+?0*[01])?$"
# What programs write for a time that they do not know.
_PLACEHOLDER = r"^(0+(\.0*)?|-1|(0000-00-00|0001-01-01|1970-01-01)[ T0:.+Z]*(UTC)?)$"


def settle_time_roles(
    table: Table, roles: dict[str, int], chosen: dict[str, str], pattern: str | None
) -> None:
    """Drop from `roles` the date, month and year columns that the timestamp does not need.

    A date is the time if there is no other, and otherwise counts only beside a time of day. A day
    of the month needs its month and its year. `pattern` is that of --time-format.
    """
    has_time = "time" in roles or "time" in chosen
    if "date" in roles and has_time and not _is_time_of_day(table, roles, chosen, pattern):
        del roles["date"]
    if not (
        {"date", "month"} <= roles.keys() and mostly(table.sample(roles["date"]), _DAY_OF_MONTH)
    ):
        roles.pop("month", None)
        roles.pop("year", None)
    elif "year" not in roles:
        remedy = "Give --columns year=COLUMN, or time=none if the rows are in order."
        raise table.refusal("has a day and a month, but no year", remedy)
    if "date" in roles and not has_time:
        roles["time"] = roles.pop("date")


def _is_time_of_day(
    table: Table, roles: dict[str, int], chosen: dict[str, str], pattern: str | None
) -> bool:
    """Whether the time column beside a date is a time of day. An unclear case is refused."""
    times = table.sample(roles["time"]) if "time" in roles else []
    if mostly(times, _CLOCK):
        return True
    is_small = mostly(times, _SMALL_NUMBER) and mostly(table.sample(roles["date"]), r".*\d")
    if is_small and pattern:
        return " " in pattern
    clocks = dates.with_all_digits(pa.array(times, pa.string()), "%H%M%S")
    has_six_digits = any(len(time.removesuffix(".0")) == 6 for time in times)
    if is_small and has_six_digits and dates.fits(clocks, "%H%M%S"):
        return True
    if "date" not in chosen and ("time" in chosen or not is_small):
        return False
    date = table.flag_name(roles["date"])
    time = table.flag_name(roles["time"]) if "time" in roles else "none"
    raise table.refusal(
        f"{quoted(time)} stands beside {quoted(date)}, but is no time of day like 14:30 or 143000",
        f"Give --columns time={date} to go by the date alone, --columns date=none to go by the "
        "time alone, or a pattern for both, such as --time-format '%Y-%m-%d %H%M'.",
    )


def join_time_parts(rows: Rows, pattern: str | None) -> None:
    """Join the year, month, date and clock columns into one time, empty if any part is."""
    if not rows.cells.keys() & {"date", "year"}:
        return
    parts = {
        role: pc.replace_substring_regex(rows.cells[role].cast(pa.string()), r"^(\d+)\.0$", r"\1")
        for role in ("year", "month", "date", "time")
        if role in rows.cells
    }
    has_gap = np.logical_or.reduce([np.asarray(pc.equal(one, "")) for one in parts.values()])
    time = parts.get("date", parts["time"])
    if "year" in parts:
        year, month = parts["year"], parts["month"]
        rows.refuse("year", ~matches(year, r"^(\d{4})?$"), "does not have four digits")
        in_digits, in_words = _joined("-", year, month, time), _joined(" ", time, month, year)
        time = pc.if_else(pc.ascii_is_decimal(month), in_digits, in_words)
    if "date" in parts:
        clock = parts["time"]
        padded = dates.with_all_digits(clock, pattern.rpartition(" ")[2] if pattern else "%H%M%S")
        if not pattern:
            padded = pc.replace_substring_regex(padded, r"^(\d\d)(\d\d)(\d\d)$", r"\1:\2:\3")
        time = _joined(" ", time, pc.if_else(pc.ascii_is_decimal(clock), padded, clock))
    rows.cells = {role: cells for role, cells in rows.cells.items() if role not in parts}
    rows.cells["time"] = pc.if_else(has_gap, "", time)


def read_row_times(rows: Rows, form: TimeFormat) -> tuple[dates.Nanoseconds, str]:
    """As `read_times`, but rows with a placeholder such as 0 among real dates are skipped."""
    is_placeholder = matches(rows.cells["time"], _PLACEHOLDER)
    if is_placeholder.any() and not is_placeholder.all():
        others = rows.only("time", ~is_placeholder)
        others.notes, others.doubts = [], []
        if all_within(read_times(others, form)[0] // SECOND, RECENT):
            rows.skip(is_placeholder, "with no time, but 0 or the like")
    return read_times(rows, form)


def _joined(separator: str, *parts: Any) -> Any:
    return pc.binary_join_element_wise(*parts, separator)
