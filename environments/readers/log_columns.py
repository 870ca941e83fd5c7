"""Find the user, the item, the time and the other columns of a log."""

import re

from regretlab.environments.readers.columns import (
    LOG,
    heading_key,
    listing,
    meetings,
    position_of,
)
from regretlab.environments.readers.log_guesses import (
    NEEDED,
    holds_pages,
    holds_timestamps,
    needs_columns,
    with_guess,
)
from regretlab.environments.readers.table_sources import TableSource
from regretlab.environments.readers.text import mostly, quoted
from regretlab.simulator.errors import InputError

STEP, FAVOURITE, CATEGORY = "ENTER_SEARCH", "ADD_FAVORITE", "LINK_CATEGORY_SEARCH"
ACTIVITIES = (STEP, FAVOURITE, CATEGORY, "LINK_SEARCH", "NAME_DETAILS")
NO_CLICK = r"(?i)^(0+([.,]0*)?|-1|false|falsch|no|nein|n|f|-|na|n/a|nan|null|)$"
CLICK = r"(?i)^(\d+([.,]0*)?|true|wahr|yes|ja|y|t|x)$"

PURCHASE = r"(?i)buy|purchas|transact|order"

_SHOP_EVENT = r"(?i)(pv|fav|(page)?view|click|(add.?to.?)?(cart|basket)|buy|purchase|order)s?$"
_RATING = r"([0-9]|10)([.,][0-9]+)?$"
_MOST_ACTIVITIES = 30


def log_columns(table_source: TableSource, chosen: dict[str, str]) -> dict[str, int]:
    """The position of each role. `chosen` is what --columns says, where "none" drops a role."""
    positions = {
        role: position_of(table_source, column, "--columns")
        for role, column in chosen.items()
        if column.lower() != "none"
    }
    if len(set(positions.values())) < len(positions):
        raise InputError(f"{table_source.source}: --columns gives one column two roles.")
    for role, at in _evident_columns(table_source, chosen, positions).items():
        if role not in chosen and at not in positions.values():
            positions[role] = at
    _settle_date(table_source, positions, chosen)
    for role in NEEDED:
        if role not in positions and (role == "item" or role not in chosen):
            cause = f"cannot tell which column holds the {role}. The table has"
            cause = f"{table_source.source}: {cause} {listing(table_source)}."
            raise with_guess(cause, table_source, chosen, positions)
    return dict(sorted(positions.items(), key=lambda pair: pair[1]))


def _evident_columns(
    table_source: TableSource, chosen: dict[str, str], taken: dict[str, int]
) -> dict[str, int]:
    everything, activity = range(table_source.width), f"(?i)({'|'.join(ACTIVITIES)})$"
    activities = [at for at in everything if mostly(table_source.sample(at), activity)]
    activities = activities or [at for at in everything if STEP in table_source.sample(at)]
    by_content = {"activity": activities[0]} if activities else {}
    shop_events = [at for at in everything if _holds_shop_events(table_source.sample(at))]
    as_last_resort = {"activity": shop_events[0]} if shop_events else {}
    if not table_source.header:
        by_content = as_last_resort | by_content
        free = [at for at in everything if at not in (activities or shop_events)]
        return _usual_order(table_source, free) | by_content
    met = {role: meetings(table_source.header, LOG[role]) for role in LOG if role not in chosen}
    first = {role: found[0] for role, found in met.items() if found}
    for role in (*NEEDED, "date"):
        if len(met.get(role, ())) > 1:
            rivals = " and ".join(quoted(table_source.header[at]) for at in met[role][:2])
            cause = f"{table_source.source}: the columns {rivals} could each be the {role}."
            raise with_guess(cause, table_source, chosen, first | taken)
    headed = {role: at for role, at in first.items() if _fits(table_source, role, at)}
    return headed | ({} if "activity" in headed else as_last_resort) | by_content


def _holds_shop_events(cells: list[str]) -> bool:
    is_mixed = 1 < len(set(cells)) <= _MOST_ACTIVITIES
    return is_mixed and mostly(cells, _SHOP_EVENT) and any(re.match(PURCHASE, c) for c in cells)


def _fits(table_source: TableSource, role: str, at: int) -> bool:
    """Whether the cells bear out a heading that could also mean something else."""
    cells = table_source.sample(at)
    if role == "click":
        return mostly(cells, f"(?i){CLICK[4:]}|{NO_CLICK[4:]}") or not cells
    if role == "item" and heading_key(table_source.header[at]) == "impressions":
        return holds_pages(cells)
    if role == "activity" and heading_key(table_source.header[at]) != "activity":
        return 0 < len(set(cells)) <= _MOST_ACTIVITIES
    return True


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
    """A date column is the time if there is no other, and counts beside a time of day.

    A day of the month needs its month and its year, which otherwise are not used.
    """
    has_time = "time" in positions or "time" in chosen
    is_clock = "time" in positions and mostly(table_source.sample(positions["time"]), r"\d\d?:")
    if "date" in positions and has_time and not is_clock:
        if "date" in chosen:
            raise InputError(
                f"{table_source.source}: in --columns, date goes with a time like 14:30."
            )
        del positions["date"]
    is_day = "date" in positions and mostly(
        table_source.sample(positions["date"]), r"\d\d?(\.\d+)?([eE]\+?0*[01])?$"
    )
    if not (is_day and "month" in positions):
        positions.pop("month", None)
        positions.pop("year", None)
    elif "year" not in positions:
        raise needs_columns(
            f"{table_source.source}: has a day and a month, but no year. Name its column with "
            "--columns year=..., unless the rows are in order.",
            chosen | {"time": "none"},
        )
    if "date" in positions and not has_time:
        positions["time"] = positions.pop("date")
