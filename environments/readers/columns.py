"""Which column of a table plays which role, by its heading or by --columns."""

import re
from collections.abc import Mapping, Sequence
from typing import Protocol

from regretlab.environments.readers.text import counted, normalise, quoted
from regretlab.simulator.errors import InputError

# For each role the usual headings, in groups. A later group counts only if no earlier one is met.
Headings = Mapping[str, Sequence[Sequence[str]]]


def _with_ids(words: str) -> list[str]:
    return [word + ending for word in words.split() for ending in ("", "id")]


_ITEM_IDS = [*_with_ids("item movie product article song track book video page business"), "iid"]
_TITLES = ["title", "name", "itemname", "itemtitle", "movietitle", "moviename", "productname"]
_NAMES = ["name", "firstname", "givenname", "forename", "vorname", "prenom", "prénom", "nombre"]

_CODES = ["stockcode", "sku", "skuid", "productcode", "itemcode", "isbn", "parentasin", "trackuri"]
_WORDS = [*_TITLES, "query", "search"]
_MORE_WORDS = ["trackname", "songname", "tracktitle", "querytext", "searchterm", "keyword"]
_SESSIONS = [*_with_ids("session visit"), "usersession"]

LOG: Headings = {
    "user": [
        [*_with_ids("user customer visitor client member reviewer searcher"), "uid"],
        [*_with_ids("session"), "username"],
        [*_with_ids("anon anonymous buyer shopper listener account person"), "userpseudoid"],
    ],
    "item": [
        [*_ITEM_IDS, *_NAMES, "asin"],
        _WORDS,
        [*_CODES, *_with_ids("venue news content game recipe")],
        [*_MORE_WORDS, "impressions"],
    ],
    "time": [
        ["timestamp", "posixtime", "unixtime", "datetime", "eventtime", "ts"],
        ["time", "createdat", "epoch", "seconds", "timestampms", "timems", "unixreviewtime"],
        ["querytime", "uts", "eventtimestamp", "playedat", "ordertime", "clicktime", "utctime"],
    ],
    "date": [
        ["date", "day"],
        ["invoicedate", "orderdate", "purchasedate", "transactiondate", "eventdate", "tdat"],
    ],
    "month": [["month"]],
    "year": [["year"]],
    "activity": [
        ["activity"],
        ["eventtype", "actiontype", "activitytype", "behaviortype", "interactiontype"],
        ["event", "eventname", "action", "behavior", "behaviour"],
    ],
    "click": [["click", "clicked", "isclick", "isclicked", "wasclicked"]],
    "session": [_SESSIONS],
}
QUERIES = [["query", "queryid", "qid"], ["querytext", "searchterm", "searchquery", "keyword"]]
NAME_LIST: Headings = {
    "name": [_NAMES, ["names", "item"]],
    "count": [["count", "counts", "anzahl", "frequency", "freq"], ["n", "number", "births"]],
    "gender": [["gender", "sex", "geschlecht", "sexe"]],
}
TITLES: Headings = {
    "id": [_with_ids("item movie"), [*_ITEM_IDS, "id"], [*_CODES, "asin"]],
    "title": [_TITLES, ["description"]],
}
ITEMS: Headings = {
    **TITLES,
    "available": [["available", "availablefrom", "availableat", "availablesince", "availabletime"]],
}


class Headed(Protocol):
    source: str
    header: list[str]  # empty where there is none
    width: int


def heading_key(heading: str) -> str:
    """`item_id:token`, `Item ID` and `itemId` are one heading."""
    return re.sub(r"[\W_]", "", re.sub(r":\w+$|\(.*\)$", "", normalise(heading[:200])))


def known_keys(*tables: Headings) -> set[str]:
    groups = (group for table in tables for groups in table.values() for group in groups)
    return {key for group in groups for key in group}


def holds_ids(heading: str) -> bool:
    """Whether a heading is one of ids, such as `video_id`, `movieId` or `StockCode`."""
    ending = r"(^|[\W_])(?i:id|code|no|key|uri|url|zip)$|[a-z](I[dD]|Code|No)$"
    key = heading_key(heading)
    is_known = key in (*_CODES, "asin") or (key.endswith("id") and key in known_keys(LOG))
    return is_known or bool(re.search(ending, re.sub(r":\w+$", "", heading[:200])))


def holds_names(heading: str) -> bool:
    return heading_key(heading) in _NAMES


def holds_words(heading: str) -> bool:
    """Whether it is one of names, titles or queries, which people spell as they like."""
    return heading_key(heading) in (*_NAMES, *_WORDS, *_MORE_WORDS)


def meetings(header: list[str], groups: Sequence[Sequence[str]]) -> list[int]:
    """The positions of the headings in the first group that the header meets."""
    keys = [heading_key(heading) for heading in header]
    found = ([at for at, key in enumerate(keys) if key in group] for group in groups)
    return next(filter(None, found), [])


def by_heading(table: Headed, headings: Headings, remedy: str) -> dict[str, int]:
    """The position of each role that the header names."""
    positions = {}
    for role, groups in headings.items():
        found = meetings(table.header, groups)
        if len(found) > 1:
            rivals = " and ".join(quoted(table.header[at]) for at in found[:2])
            raise InputError(
                f"{table.source}: the columns {rivals} could each be the {role}. {remedy}"
            )
        if found:
            positions[role] = found[0]
    return positions


def parse_columns(text: str | None, roles: Headings = LOG) -> dict[str, str]:
    """Split `user=uid,item=3` into roles and columns."""
    chosen: dict[str, str] = {}
    for part in filter(str.strip, (text or "").split(",")):
        role, _, column = map(str.strip, part.partition("="))
        role = {"name": "item", "timestamp": "time", "day": "date"}.get(role.lower(), role.lower())
        if role not in roles or not column or role in chosen:
            raise InputError(
                f"--columns: cannot use {quoted(part)}. Give each of {', '.join(roles)} at most "
                "once, with a heading or a number from 1, as in user=uid,item=3,time=ts."
            )
        chosen[role] = column
    return chosen


def position_of(table: Headed, column: str, flag: str) -> int:
    """Where the column is that a flag gives by heading or by number."""
    if re.fullmatch("[0-9]{1,9}", column) and 1 <= int(column) <= table.width:
        return int(column) - 1
    for form in (str.strip, heading_key):
        found = [at for at, heading in enumerate(table.header) if form(heading) == form(column)]
        if len(found) == 1:
            return found[0]
    raise InputError(
        f"{table.source}: {flag} names {quoted(column)}, which is not one column of the table. "
        f"It has {listing(table)}."
    )


def listing(table: Headed) -> str:
    if not table.header:
        return f"no header and {counted(table.width, 'column')}"
    return "the columns " + ", ".join(map(quoted, table.header[:20]))
