"""Which rows of a log are choices, which of those are steps, and which only repeat another."""

import re

import numpy as np
import pyarrow.compute as pc
from numpy.typing import NDArray

from regretlab.environments.readers.conditions import all_hold
from regretlab.environments.readers.log_advice import NeedsSettings
from regretlab.environments.readers.log_columns import (
    ACTIVITIES,
    CATEGORY,
    CLICK,
    FAVOURITE,
    NO_CLICK,
    PURCHASE,
    STEP,
)
from regretlab.environments.readers.log_guesses import column_name
from regretlab.environments.readers.log_rows import LogOptions, LogRows
from regretlab.environments.readers.rows import Rows
from regretlab.environments.readers.text import counted, first_few, quoted

Flags = NDArray[np.bool_]


def is_nameling(rows: Rows) -> bool:
    if "activity" not in rows.cells:
        return False
    return any(one.upper() in ACTIVITIES for one in pc.unique(rows.cells["activity"]).to_pylist())


def skip_non_choices(table: LogRows) -> None:
    rows = table.rows
    if "activity" in rows.cells:
        rows.skip(_is_activity(rows, CATEGORY), "with a category for a name")
    if "click" in rows.cells and not _is_asked_about(table, "click"):
        texts, of_row = rows.distinct("click")
        is_no, is_yes = (_matching(texts, pattern)[of_row] for pattern in (NO_CLICK, CLICK))
        rows.refuse("click", ~(is_no | is_yes), "is not 0 or 1. --columns click=none ignores it")
        rows.skip(is_no, "shown but not clicked", "--columns click=none keeps them.")


def steps_and_favourites(table: LogRows, options: LogOptions) -> tuple[Flags, Flags]:
    rows, has_activity = table.rows, "activity" in table.rows.cells
    is_favourite = _is_activity(rows, FAVOURITE) if has_activity else np.zeros(len(rows), bool)
    if table.steps_where:
        is_step = all_hold(table.steps_where, rows, options.times)
        if others := int(np.count_nonzero(~is_step)):
            rows.note(f"by --steps-where, {counted(others, 'row')} only entered the history.")
    elif is_nameling(rows):
        _note_unknown_activities(rows)
        is_step = _is_activity(rows, STEP)
    else:
        if has_activity and not _is_asked_about(table, "activity"):
            _refuse_mixed_activities(table)
        is_step = np.ones(len(rows), bool)
    return is_step, is_favourite


def repeated(times: NDArray[np.int64], order: NDArray[np.int64], keys: list[np.ndarray]) -> Flags:
    """For each of the rows in `order`, whether an earlier one has the same time and `keys`."""
    is_later = np.diff(times[order]) != 0
    tied = np.flatnonzero(~(np.append(True, is_later) & np.append(is_later, True)))
    codes = np.append(0, np.cumsum(is_later))[tied]
    for key in keys:
        size = int(key.max()) + 1
        if (int(codes.max(initial=0)) + 1) * size >= 2**63:
            codes = np.unique(codes, return_inverse=True)[1]
        codes = codes * size + key[order[tied]]
    by_code = np.argsort(codes, kind="stable")
    is_repeat = np.zeros(len(order), bool)
    is_repeat[tied[by_code[1:]]] = np.diff(codes[by_code]) == 0
    return is_repeat


def _matching(texts: list[str], pattern: str) -> Flags:
    return np.array([bool(re.match(pattern, text)) for text in texts])


def _is_activity(rows: Rows, activity: str) -> Flags:
    return np.asarray(pc.equal(pc.ascii_upper(rows.cells["activity"]), activity))


def _is_asked_about(table: LogRows, role: str) -> bool:
    """Whether a condition says which of this column's values count."""
    asked = {table.positions[one.role] for one in (*table.where, *table.steps_where)}
    return table.positions.get(role) in asked


def _note_unknown_activities(rows: Rows) -> None:
    activities, of_row = rows.distinct("activity")
    is_unknown = np.array([activity.upper() not in ACTIVITIES for activity in activities])
    if is_unknown.any():
        unknown = first_few([quoted(activities[at]) for at in np.flatnonzero(is_unknown)])
        count = counted(int(is_unknown[of_row].sum()), "row")
        rows.note(f"{count} with an unknown activity ({unknown}) only entered the history.")


def _refuse_mixed_activities(table: LogRows) -> None:
    activities, of_row = table.rows.distinct("activity")
    if len({activity.lower() for activity in activities}) == 1:
        return
    commonest = activities[np.bincount(of_row).argmax()]
    likely = next((one for one in activities if re.search(PURCHASE, one)), commonest)
    likely = '"{}"'.format(likely.replace('"', '""')) if re.search('[,"]', likely) else likely
    column = column_name(table.table_source, table.positions["activity"])
    raise NeedsSettings(
        f"{table.rows.source}: holds several activities: {table.rows.commonest('activity')}. "
        "Say which rows are steps with --steps-where, and the others enter the history. "
        f"--columns activity=none would make every row a step. Our guess is {column}={likely}.",
        steps_where=[f"{column}={likely}"],
    )
