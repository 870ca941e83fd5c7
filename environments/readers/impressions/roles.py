"""Which column of an impression log plays which role."""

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
_LISTS = "items itemids docs docids documents products productids urls results impressions"
PAGES = [*_LISTS.split(), "shown", "shownitems", "shownids", "slate", "ranking"]
CLICKED_POSITIONS = ["clickedpositions", "clickpositions", "clickedranks", "clickranks"]
CLICKED_ITEMS = ["clickeditems", "clickedids", "clickeditemids", "clickeddocs", "clickeditem"]

IMPRESSIONS: Headings = {
    "request": [
        *([word, f"{word}id"] for word in _REQUESTS.split()[:2]),
        *([f"{word}id"] for word in _REQUESTS.split()[2:]),
        ["reqid", "srchid"],
        LOG["session"][0],
    ],
    "query": QUERIES,
    "user": [LOG["user"][0], ["username"], LOG["user"][2]],
    "time": [*LOG["time"], *LOG["date"]],
    "item": [
        ["item", "itemid"],
        [*(key for key in LOG["item"][0] if key not in ("page", "pageid")), *_DOCUMENTS],
        LOG["item"][2],
        PAGES,
    ],
    "position": [["position", "pos", "positions"], ["rank", "slot", "displayrank", "itemposition"]],
    "click": [
        [*LOG["click"][0], "clicks", "clickbool"],
        [*CLICKED_ITEMS, *CLICKED_POSITIONS],
        ["reward"],
    ],
    "propensity": [["propensity", "propensities", "propensityscore", "pscore", "actionprob"]],
}
_REMEDY = "Say which is which with --columns, as in item=doc,position=rank,click=4."


def impression_columns(table_source: TableSource, chosen: dict[str, str]) -> dict[str, int]:
    """The position of each role. `chosen` is what --columns says, where "none" drops a role."""
    positions = {
        role: position_of(table_source, column, "--columns")
        for role, column in chosen.items()
        if column.lower() != "none"
    }
    if len(set(positions.values())) < len(positions):
        raise InputError(f"{table_source.source}: --columns gives one column two roles.")
    open_roles = {role: groups for role, groups in IMPRESSIONS.items() if role not in chosen}
    for role, at in by_heading(table_source, open_roles, _REMEDY).items():
        if at not in positions.values():
            positions[role] = at
    if "item" not in positions:
        raise lacking(table_source, "item")
    return dict(sorted(positions.items(), key=lambda pair: pair[1]))


def lacking(table_source: TableSource, role: str) -> InputError:
    in_order = " If each request's rows are in the order shown, give position=none."
    return InputError(
        f"{table_source.source}: an impression log needs an item, a position and a click, and no "
        f"column is known to hold the {role}. The table has {listing(table_source)}. {_REMEDY}"
        + in_order
        * (role == "position")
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
