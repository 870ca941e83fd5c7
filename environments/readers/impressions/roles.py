"""Say which column of an impression log holds the request, the item, the click and so on."""

from regretlab.environments.readers.columns import LOG, QUERIES, Headings, heading_key
from regretlab.environments.readers.log_times import settle_time_roles
from regretlab.environments.readers.roles import find_roles
from regretlab.environments.readers.tables import Table
from regretlab.environments.readers.text import LIST_MARK, mostly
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
    "time": [*LOG["time"], ["impressiontime"]],
    **{role: LOG[role] for role in ("date", "month", "year")},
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
_REMEDY = "Name them by heading or number with --columns item=COLUMN,position=COLUMN,click=COLUMN."


def impression_roles(table: Table, chosen: dict[str, str], pattern: str | None) -> dict[str, int]:
    """Each role's column. `chosen` is from --columns, and `pattern` from --time-format."""
    roles = find_roles(table, IMPRESSIONS, _REMEDY, chosen)
    if "item" not in roles:
        raise lacking(table, "item")
    settle_time_roles(table, roles, chosen, pattern)
    return roles


def lacking(table: Table, role: str) -> InputError:
    """The error for a table in which no column was found for this role."""
    advice = {
        "position": " If each request's rows are in the order shown, give position=none.",
        "click": " If clicks are rows of their own, say which with --clicks-where.",
        "request": " --clicks-where also needs request=COLUMN, to find each click's page.",
    }
    cause = f"no column is known to hold the {role} of an impression log"
    return table.refusal(cause, _REMEDY + advice.get(role, ""))


def holds_lists(table: Table, roles: dict[str, int]) -> bool:
    """Whether each row holds a whole page as lists. A title with spaces or commas is no list."""
    items, positions, clicks = (
        [cell.replace(LIST_MARK, "|") for cell in table.sample(roles[role])]
        if role in roles
        else []
        for role in ("item", "position", "click")
    )
    if heading_key(table.heading(roles["item"])) in PAGES:
        return not mostly(positions, r"\d+$")
    if "position" in roles:
        return mostly(positions, r"\[|\d+([ ,;|]+\d+){2}|\d+[ ;|]+\d")
    return mostly(items, r"\[|[^|]+\|") or mostly(clicks, r"\[|[01][ ,;|]+[01]")
