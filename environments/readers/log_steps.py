"""Say which rows of a log are choices, and which of those are steps that learners must predict.

A *choice* is a row in which the user picked the item, unlike one shown but not clicked. A choice
that is no step only enters her history. An *activity* is a row's event type, such as a search.
"""

import re

import numpy as np
from numpy.typing import NDArray

from regretlab.environments.readers.cells import read_clicks
from regretlab.environments.readers.conditions import all_hold
from regretlab.environments.readers.log_rows import LogOptions, LogRows
from regretlab.environments.readers.rows import Rows, is_among, matches
from regretlab.environments.readers.text import counted, examples
from regretlab.simulator.errors import InputError

STEP, FAVOURITE, CATEGORY = "ENTER_SEARCH", "ADD_FAVORITE", "LINK_CATEGORY_SEARCH"
NAMELING_ACTIVITIES = f"(?i)^({STEP}|{FAVOURITE}|{CATEGORY}|LINK_SEARCH|NAME_DETAILS)$"

Flags = NDArray[np.bool_]


def is_nameling(rows: Rows) -> bool:
    """Whether the log has the activities of the name search engine Nameling."""
    if "activity" not in rows.cells:
        return False
    return bool(matches(rows.cells["activity"].unique(), NAMELING_ACTIVITIES).any())


def skip_non_choices(log: LogRows, options: LogOptions) -> None:
    rows = log.rows
    rows.skip(_has_activity(rows, CATEGORY), "with a category for a name")
    if "click" in rows.cells and not _has_condition_on(log, "click", options):
        is_clicked = read_clicks(rows, ". --columns click=none ignores it")
        rows.skip(~is_clicked, "shown but not clicked", "--columns click=none keeps them.")


def steps_and_favourites(log: LogRows, options: LogOptions) -> tuple[Flags, Flags]:
    """For each row, whether it is a step, and whether it adds a favourite."""
    rows = log.rows
    if options.steps_where:
        is_step = all_hold(options.conditions("steps_where"), rows, options.times)
        if others := int(np.count_nonzero(~is_step)):
            rows.note(f"by --steps-where, {counted(others, 'row')} only entered the history.")
    elif is_nameling(rows):
        _note_unknown_activities(rows)
        is_step = _has_activity(rows, STEP)
    else:
        if "activity" in rows.cells and not _has_condition_on(log, "activity", options):
            _refuse_mixed_activities(log)
        is_step = np.ones(len(rows), bool)
    return is_step, _has_activity(rows, FAVOURITE)


def _has_activity(rows: Rows, activity: str) -> Flags:
    if "activity" not in rows.cells:
        return np.zeros(len(rows), bool)
    return is_among(rows.cells["activity"], [activity.lower()])


def _has_condition_on(log: LogRows, role: str, options: LogOptions) -> bool:
    conditions = [*options.conditions("where"), *options.conditions("steps_where")]
    return log.positions.get(role) in {log.positions[one.role] for one in conditions}


def _note_unknown_activities(rows: Rows) -> None:
    activities, of_row = rows.distinct("activity")
    is_unknown = np.array([not re.match(NAMELING_ACTIVITIES, one) for one in activities])
    if is_unknown.any():
        unknown = examples([activities[at] for at in np.flatnonzero(is_unknown)])
        count = counted(int(is_unknown[of_row].sum()), "row")
        rows.note(f"{count} with an unknown activity ({unknown}) only entered the history.")


def _refuse_mixed_activities(log: LogRows) -> None:
    if len({activity.lower() for activity in log.rows.distinct("activity")[0]}) > 1:
        column = log.table.flag_name(log.positions["activity"])
        raise InputError(
            f"{log.rows.source}: holds several activities: {log.rows.commonest('activity')}. "
            f"Say which rows are steps with --steps-where '{column}=VALUE', and the others enter "
            "the history. --where leaves the others out instead, and --columns activity=none "
            "makes every row a step."
        )
