"""Which column of an impression log plays which role."""

import contextlib

from regretlab.environments.readers.columns import (
    LOG,
    QUERIES,
    Headings,
    by_heading,
    heading_key,
    listing,
    position_of,
)
from regretlab.environments.readers.table_sources import TableSource
from regretlab.environments.readers.text import mostly
from regretlab.simulator.errors import InputError

_REQUESTS = "request impression search serp slate pageview page list ranking recommendation"
_DOCUMENTS = ["doc", "docid", "document", "documentid", "url", "urlid", "resultid", "adid"]
_DOCUMENTS += ["objectid", "eventattributesobjectobjectid"]
_LISTS = "items itemids docs docids documents products productids urls results impressions"
PAGES = [*_LISTS.split(), "shown", "shownitems", "shownids", "slate", "ranking"]
PAGES += ["itemsid", "queryresponsehitids", "articleidsinview"]
CLICKED_POSITIONS = ["clickedpositions", "clickpositions", "clickedranks", "clickranks"]
CLICKED_ITEMS = ["clickeditems", "clickedids", "clickeditemids", "clickeddocs", "clickeditem"]
CLICKED_ITEMS += ["articleidsclicked"]

IMPRESSIONS: Headings = {
    "request": [
        *([word, f"{word}id"] for word in _REQUESTS.split()[:2]),
        *([f"{word}id"] for word in _REQUESTS.split()[2:]),
        ["reqid", "srchid"],
        [*LOG["session"][0], "sessid"],
    ],
    "query": [*QUERIES, ["userquery", "fieldsquery"]],
    "user": [LOG["user"][0], ["username"], LOG["user"][2]],
    "time": [*LOG["time"], ["impressiontime"], *LOG["date"]],
    "item": [
        ["item", "itemid"],
        ["articleidsinview"],  # in EB-NeRD, article_id is the article that was being read
        [*(key for key in LOG["item"][0] if key not in ("page", "pageid")), *_DOCUMENTS],
        LOG["item"][2],
        PAGES,
    ],
    "position": [
        ["position", "pos", "positions"],
        ["rank", "slot", "displayrank", "itemposition", "eventattributespositionordinal"],
    ],
    "click": [
        [*LOG["click"][0], "clicks", "clickbool"],
        [*CLICKED_ITEMS, *CLICKED_POSITIONS],
        ["reward"],
    ],
    "propensity": [["propensity", "propensities", "propensityscore", "pscore", "actionprob"]],
}
_REMEDY = "Say which is which with --columns, as in item=doc,position=rank,click=4."
_METARANK = {"request": "ranking|id", "item": "items.id|item"}
# Formats whose headings mean something else elsewhere: those that reveal one, and its --columns.
_FORMATS = [
    ({"queryid", "userquery"}, {"request": "query_id", "query": "user_query"}),  # OpenSearch UBI
    ({"event", "id", "ranking", "itemsid"}, _METARANK),
]
OTHERWISE = "|"  # in --columns, before a column that fills the empty cells of the one before


def impression_columns(table_source: TableSource, chosen: dict[str, str]) -> dict[str, list[int]]:
    """The columns of each role. `chosen` is what --columns says, where "none" drops a role."""
    keys = set(map(heading_key, table_source.header))
    for headings, usual in _FORMATS:
        if headings <= keys and not keys & {"request", "requestid"}:
            taken = set(map(heading_key, chosen.values()))
            chosen = {r: one for r, one in usual.items() if heading_key(one) not in taken} | chosen
    columns = {
        role: _positions(table_source, names)
        for role, names in chosen.items()
        if names.lower() != "none"
    }
    used = [at for positions in columns.values() for at in positions]
    if len(set(used)) < len(used):
        raise InputError(f"{table_source.source}: --columns gives one column two roles.")
    open_roles = {role: groups for role, groups in IMPRESSIONS.items() if role not in chosen}
    for role, at in by_heading(table_source, open_roles, _REMEDY).items():
        if at not in used:
            columns[role] = [at]
            used.append(at)
    if "item" not in columns:
        raise lacking(table_source, "item")
    return dict(sorted(columns.items(), key=lambda pair: pair[1]))


def _positions(table_source: TableSource, names: str) -> list[int]:
    """Of several files, each may have only one of the alternatives."""
    found = []
    for name in names.split(OTHERWISE):
        with contextlib.suppress(InputError):
            found.append(position_of(table_source, name, "--columns"))
    return found or [position_of(table_source, names, "--columns")]


def lacking(table_source: TableSource, role: str) -> InputError:
    advice = {
        "position": " If each request's rows are in the order shown, give position=none.",
        "click": " If clicks are rows of their own, say which with --clicks-where.",
        "request": " --clicks-where needs it to find each click's page.",
    }
    return InputError(
        f"{table_source.source}: an impression log needs an item, a position and a click, and no "
        f"column is known to hold the {role}. The table has {listing(table_source)}. {_REMEDY}"
        + advice.get(role, "")
    )


def holds_lists(table_source: TableSource, roles: dict[str, int]) -> bool:
    """Whether a row is a whole page. A title with spaces or commas is no list."""
    items = table_source.sample(roles["item"])
    if table_source.header and heading_key(table_source.header[roles["item"]]) in PAGES:
        return "position" not in roles or not mostly(
            table_source.sample(roles["position"]), r"\d+$"
        )
    if "position" in roles:
        return mostly(table_source.sample(roles["position"]), r"\[|\d+([ ,;|]+\d+){2}|\d+[ ;|]+\d")
    clicks = table_source.sample(roles["click"]) if "click" in roles else []
    return mostly(items, r"\[|[^|]+\|") or mostly(clicks, r"\[|[01][ ,;|]+[01]")
