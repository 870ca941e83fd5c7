"""Lists the column headings that the readers recognise, and which mark ids, categories or words."""

import re
from collections.abc import Iterable, Mapping, Sequence

from regretlab.environments.readers.text import normalise

# For each role (a column's meaning, such as "user") its usual headings, as `heading_key` gives
# them. They come in groups, and a later group counts only if no heading of an earlier one is there.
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
        ["date"],
        ["day"],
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
_CATEGORIES = "category|cat|class|type|kind|group|genre|brand|colou?r|department|aisle|country"


def heading_key(heading: str) -> str:
    """The form in which headings are compared: `item_id:token` and `Item ID` are `itemid`."""
    return re.sub(r"[\W_]", "", re.sub(r":\w+$|\(.*\)$", "", normalise(heading[:200])))


def known_keys(*tables: Headings) -> set[str]:
    groups = (group for table in tables for groups in table.values() for group in groups)
    return {key for group in groups for key in group}


def matching_columns(header: list[str], groups: Iterable[Sequence[str]]) -> list[int]:
    """The columns whose heading is in a group, for the first group that matches any column."""
    keys = [heading_key(heading) for heading in header]
    found = ([at for at, key in enumerate(keys) if key in group] for group in groups)
    return next(filter(None, found), [])


def holds_ids(heading: str) -> bool:
    """Whether a heading marks a column of ids, such as `video_id`, `movieId` or `StockCode`."""
    ending = r"(^|[\W_])(?i:id|code|no|key|uri|url|zip)$|[a-z](I[dD]|Code|No)$"
    key = heading_key(heading)
    is_known = key in (*_CODES, "asin") or (key.endswith("id") and key in known_keys(LOG))
    return is_known or bool(re.search(ending, re.sub(r":\w+$", "", heading[:200])))


def holds_codes(heading: str) -> bool:
    """Whether numbers under this heading are categorical, as under `brand_id` or `category_2`."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", re.sub(r":\w+$", "", heading[:200])).lower()
    ending = rf"(^|[\W_])(sub)?({_CATEGORIES})[\W_]?\d*$"
    return holds_ids(heading) or bool(re.search(ending, words))


def holds_names(heading: str) -> bool:
    return heading_key(heading) in _NAMES


def holds_words(heading: str) -> bool:
    """Whether a heading marks names, titles or queries, which people spell as they like."""
    return heading_key(heading) in (*_NAMES, *_WORDS, *_MORE_WORDS)
