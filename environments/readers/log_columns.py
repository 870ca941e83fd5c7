"""Find the user, item, time and activity columns of a log."""

import re

from regretlab.environments.readers.columns import LOG, by_heading, listing, position_of
from regretlab.environments.readers.table_sources import TableSource
from regretlab.simulator.errors import InputError

STEP, FAVOURITE, CATEGORY = "ENTER_SEARCH", "ADD_FAVORITE", "LINK_CATEGORY_SEARCH"
ACTIVITIES = (STEP, FAVOURITE, CATEGORY, "LINK_SEARCH", "NAME_DETAILS")

_REMEDY = "Say which is which with --columns, as in --columns user=1,item=2,time=3."
_TIMESTAMP = r"[0-9]{9}|[0-9]+[-/.][0-9]+[-/.][0-9]|.*[0-9]:[0-9][0-9]|.*[A-Za-z]{3}.* [0-9]{4}$"
_RATING = r"([0-9]|10)([.,][0-9]+)?$"


def log_columns(table_source: TableSource, chosen: dict[str, str]) -> dict[str, int]:
    """The position of each role. `chosen` is what --columns says, where "none" drops a role."""
    positions = {
        role: position_of(table_source.source, column, table_source.header, table_source.width)
        for role, column in chosen.items()
        if column.lower() != "none"
    }
    if len(set(positions.values())) < len(positions):
        raise InputError(f"{table_source.source}: --columns gives one column two roles.")
    for role, at in _evident_columns(table_source, chosen).items():
        if role not in chosen and at not in positions.values():
            positions[role] = at
    _settle_date(table_source, positions, chosen)
    for role in ("user", "item", "time"):
        if role not in positions and not (role == "time" and role in chosen):
            without = " For a log that is in order and has no times, add time=none."
            raise InputError(
                f"{table_source.source}: cannot tell which column holds the {role}. The table has "
                f"{listing(table_source.header, table_source.width)}. "
                f"{_REMEDY}{without * (role == 'time')}"
            )
    return dict(sorted(positions.items(), key=lambda pair: pair[1]))


def holds_timestamps(table_source: TableSource, at: int) -> bool:
    return mostly(table_source.sample(at), _TIMESTAMP)


def mostly(cells: list[str], pattern: str) -> bool:
    return 2 * sum(bool(re.match(pattern, cell[:100])) for cell in cells) > len(cells)


def _evident_columns(table_source: TableSource, chosen: dict[str, str]) -> dict[str, int]:
    activity = f"(?i)({'|'.join(ACTIVITIES)})$"
    activities = [
        at for at in range(table_source.width) if mostly(table_source.sample(at), activity)
    ]
    activities = activities or [
        at for at in range(table_source.width) if STEP in table_source.sample(at)
    ]
    by_content = {"activity": activities[0]} if activities else {}
    if table_source.header:
        open_roles = {role: groups for role, groups in LOG.items() if role not in chosen}
        return (
            by_heading(table_source.source, table_source.header, open_roles, _REMEDY) | by_content
        )
    return (
        _usual_order(table_source, [at for at in range(table_source.width) if at not in activities])
        | by_content
    )


def _usual_order(table_source: TableSource, free: list[int]) -> dict[str, int]:
    """User, item and time, perhaps with a rating before the time, if the cells bear that out."""
    if len(free) == 4 and mostly(table_source.sample(free[2]), _RATING):
        free = [free[0], free[1], free[3]]
    if len(free) != 3:
        return {}
    user, item, time = free
    if not holds_timestamps(table_source, time):
        times = table_source.sample(time)
        are_ratings = mostly(times, _RATING) and 2 * len(set(times)) <= len(times)
        are_elsewhere = holds_timestamps(table_source, user) or holds_timestamps(table_source, item)
        if are_ratings or are_elsewhere or not mostly(times, "[+-]?[0-9]"):
            return {}
    return {"user": user, "item": item, "time": time}


def _settle_date(
    table_source: TableSource, positions: dict[str, int], chosen: dict[str, str]
) -> None:
    """A date column is the time if there is no other, and counts beside a time of day."""
    if "date" not in positions:
        return
    if "time" not in positions and "time" not in chosen:
        positions["time"] = positions.pop("date")
    elif "time" not in positions or not mostly(
        table_source.sample(positions["time"]), "[0-9]{1,2}:"
    ):
        if "date" in chosen:
            raise InputError(
                f"{table_source.source}: in --columns, date goes with a time like 14:30."
            )
        del positions["date"]
