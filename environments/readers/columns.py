"""Which column of a table plays which role, by its heading or by --columns."""

import re
from collections.abc import Mapping, Sequence

from regretlab.environments.readers.text import normalise, quoted
from regretlab.simulator.errors import InputError

# For each role the usual headings, in groups. A later group counts only if no earlier one is met.
Headings = Mapping[str, Sequence[Sequence[str]]]


def _with_ids(words: str) -> list[str]:
    return [word + ending for word in words.split() for ending in ("", "id")]


_ITEM_IDS = [*_with_ids("item movie product article song track book video page business"), "iid"]
_TITLES = ["title", "name", "itemname", "itemtitle", "movietitle", "moviename", "productname"]
_NAMES = ["name", "firstname", "givenname", "forename", "vorname", "prenom", "prénom", "nombre"]

LOG: Headings = {
    "user": [
        [*_with_ids("user customer visitor client member reviewer searcher"), "uid"],
        [*_with_ids("session"), "username"],
    ],
    "item": [[*_ITEM_IDS, *_NAMES, "asin"], [*_TITLES, "query", "search"]],
    "time": [
        ["timestamp", "posixtime", "unixtime", "datetime", "eventtime", "ts"],
        ["time", "createdat", "epoch", "seconds", "timestampms", "timems", "unixreviewtime"],
    ],
    "date": [["date", "day"]],
    "activity": [["activity"]],
}
NAME_LIST: Headings = {
    "name": [_NAMES, ["names", "item"]],
    "count": [["count", "counts", "anzahl", "frequency", "freq"], ["n", "number", "births"]],
    "gender": [["gender", "sex", "geschlecht", "sexe"]],
}
TITLES: Headings = {"id": [_with_ids("item movie"), [*_ITEM_IDS, "id"]], "title": [_TITLES]}


def heading_key(heading: str) -> str:
    """`item_id:token`, `Item ID` and `itemId` are one heading."""
    return re.sub(r"[\W_]", "", re.sub(r":\w+$|\(.*\)$", "", normalise(heading[:200])))


def known_keys(*tables: Headings) -> set[str]:
    groups = (group for table in tables for groups in table.values() for group in groups)
    return {key for group in groups for key in group}


def by_heading(source: str, header: list[str], headings: Headings, remedy: str) -> dict[str, int]:
    """The position of each role that the header names."""
    keys = [heading_key(heading) for heading in header]
    positions = {}
    for role, groups in headings.items():
        meetings = ([at for at, key in enumerate(keys) if key in group] for group in groups)
        found = next(filter(None, meetings), [])
        if len(found) > 1:
            rivals = " and ".join(quoted(header[at]) for at in found[:2])
            raise InputError(f"{source}: the columns {rivals} could each be the {role}. {remedy}")
        if found:
            positions[role] = found[0]
    return positions


def parse_columns(text: str | None) -> dict[str, str]:
    """Split `user=uid,item=3` into roles and columns."""
    chosen: dict[str, str] = {}
    for part in filter(str.strip, (text or "").split(",")):
        role, _, column = map(str.strip, part.partition("="))
        role = {"name": "item", "timestamp": "time"}.get(role.lower(), role.lower())
        if role not in LOG or not column or role in chosen:
            raise InputError(
                f"--columns: cannot use {quoted(part)}. Give each of {', '.join(LOG)} at most "
                "once, with a heading or a number from 1, as in user=uid,item=3,time=ts."
            )
        chosen[role] = column
    return chosen


def position_of(source: str, column: str, header: list[str], width: int) -> int:
    """Where the column is that --columns gives by heading or by number."""
    if re.fullmatch("[0-9]{1,9}", column) and 1 <= int(column) <= width:
        return int(column) - 1
    for form in (str.strip, heading_key):
        found = [at for at, heading in enumerate(header) if form(heading) == form(column)]
        if len(found) == 1:
            return found[0]
    raise InputError(
        f"{source}: --columns names {quoted(column)}, which is not one column of the table. "
        f"It has {listing(header, width)}."
    )


def listing(header: list[str], width: int) -> str:
    if not header:
        return f"no header and {width} column{'s' * (width != 1)}"
    return "the columns " + ", ".join(map(quoted, header[:20]))
