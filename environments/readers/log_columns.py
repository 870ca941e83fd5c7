"""Find the user, the item, the time and the other columns of a log."""

import re
import shlex

from regretlab.environments.readers.columns import (
    LOG,
    by_heading,
    heading_key,
    holds_ids,
    listing,
    meetings,
    position_of,
)
from regretlab.environments.readers.table_sources import TableSource
from regretlab.simulator.errors import InputError

STEP, FAVOURITE, CATEGORY = "ENTER_SEARCH", "ADD_FAVORITE", "LINK_CATEGORY_SEARCH"
ACTIVITIES = (STEP, FAVOURITE, CATEGORY, "LINK_SEARCH", "NAME_DETAILS")
NO_CLICK = r"(?i)^(0+([.,]0*)?|-1|false|falsch|no|nein|n|f|-|na|n/a|nan|null|)$"
CLICK = r"(?i)^(\d+([.,]0*)?|true|wahr|yes|ja|y|t|x)$"

_NEEDED = ("user", "item", "time")
_TIMESTAMP = r"[0-9]{9}|[0-9]+[-/.][0-9]+[-/.][0-9]|.*[0-9]:[0-9][0-9]|.*[A-Za-z]{3}.* [0-9]{4}$"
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
    for role in _NEEDED:
        if role not in positions and (role == "item" or role not in chosen):
            raise InputError(
                f"{table_source.source}: cannot tell which column holds the {role}. The table has "
                f"{listing(table_source)}. {_remedy(table_source, chosen, positions)}"
            )
    return dict(sorted(positions.items(), key=lambda pair: pair[1]))


def holds_timestamps(table_source: TableSource, at: int) -> bool:
    return mostly(table_source.sample(at), _TIMESTAMP)


def mostly(cells: list[str], pattern: str) -> bool:
    return 2 * sum(bool(re.match(pattern, cell[:100])) for cell in cells) > len(cells)


def command_for(table_source: TableSource, columns: dict[str, str], *flags: str) -> str:
    """The command that replays this table with these columns."""
    listed = ",".join(f"{role}={column}" for role, column in columns.items())
    flags = ("--columns", listed, *flags) if listed else flags
    if table_source.format == "DataFrame":
        return shlex.join(flags)
    return shlex.join(["regretlab", "replay", table_source.source, *flags])


def column_name(table_source: TableSource, at: int) -> str:
    """Its heading if that can stand in a flag, and otherwise its number."""
    header = table_source.header
    is_plain = header and re.fullmatch(r"[^\W\d][\w .:]*", header[at])
    return header[at] if is_plain and header.count(header[at]) == 1 else str(at + 1)


def _evident_columns(
    table_source: TableSource, chosen: dict[str, str], taken: dict[str, int]
) -> dict[str, int]:
    everything, activity = range(table_source.width), f"(?i)({'|'.join(ACTIVITIES)})$"
    activities = [at for at in everything if mostly(table_source.sample(at), activity)]
    activities = activities or [at for at in everything if STEP in table_source.sample(at)]
    by_content = {"activity": activities[0]} if activities else {}
    if not table_source.header:
        free = [at for at in everything if at not in activities]
        return _usual_order(table_source, free) | by_content
    met = {role: meetings(table_source.header, LOG[role]) for role in LOG if role not in chosen}
    first = {role: found[0] for role, found in met.items() if found}
    vital = {role: LOG[role] for role in met if role in (*_NEEDED, "date")}
    by_heading(table_source, vital, _remedy(table_source, chosen, first | taken))
    return {role: at for role, at in first.items() if _fits(table_source, role, at)} | by_content


def _fits(table_source: TableSource, role: str, at: int) -> bool:
    """Whether the cells bear out a heading that could also mean something else."""
    cells = table_source.sample(at)
    if role == "click":
        return mostly(cells, f"(?i){CLICK[4:]}|{NO_CLICK[4:]}") or not cells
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


def _remedy(table_source: TableSource, chosen: dict[str, str], known: dict[str, int]) -> str:
    """A command with our best guess at the roles that are not known."""
    guess = {role: at for role, at in known.items() if role in _NEEDED}
    if "date" in known:
        guess.setdefault("time", known["date"])
    free = [at for at in range(table_source.width) if at not in known.values()]
    if "time" not in {*guess, *chosen}:
        # A date is surer than a long number, which may be an id. Times tend to come last.
        timed = [at for at in free if holds_timestamps(table_source, at)]
        dated = [at for at in timed if not mostly(table_source.sample(at), r"[\d.]+$")]
        if timed:
            guess["time"] = dated[0] if dated else timed[-1]
    free = [at for at in free if at not in guess.values() and table_source.sample(at)]
    if "user" not in {*guess, *chosen}:
        if table_source.header and "item" in guess:
            free = [at for at in free if holds_ids(table_source.header[at])]
        if len(free) > ("item" not in guess):
            guess["user"] = free.pop(0)
    if free:
        guess.setdefault("item", free[0])
    if "item" not in guess:
        return "A log needs a column of items, which --columns item=... names."
    in_order = sorted(guess, key=guess.__getitem__)
    columns = {role: column_name(table_source, guess[role]) for role in in_order}
    columns |= {role: "none" for role in _NEEDED if role not in guess}
    columns |= {role: column for role, column in chosen.items() if role != "item"}
    meanings = {"user": "all rows are one person's", "time": "the rows are in order"}
    absent = "".join(f" ({r}=none: {meanings[r]})" for r in meanings if columns[r] == "none")
    command = command_for(table_source, columns)
    return f"Say which is which with --columns. If this guess is right{absent}, use: {command}"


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
        table_source.sample(positions["date"]), r"\d\d?(\.\d+([eE]\+?0*[01])?)?$"
    )
    if not (is_day and "month" in positions):
        positions.pop("month", None)
        positions.pop("year", None)
    elif "year" not in positions:
        raise InputError(
            f"{table_source.source}: has a day and a month, but no year. Name its column with "
            "--columns year=..., or, if the rows are in order, use: "
            + command_for(table_source, chosen | {"time": "none"})
        )
    if "date" in positions and not has_time:
        positions["time"] = positions.pop("date")
