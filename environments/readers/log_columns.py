"""Find the user, the item, the time and the other columns in one file of a log, and read them."""

import re
from typing import Any

from regretlab.environments.readers import lists
from regretlab.environments.readers.cells import CLICK_OR_NOT
from regretlab.environments.readers.columns import LOG, heading_key
from regretlab.environments.readers.dates import LIKE_A_DATE
from regretlab.environments.readers.log_doubts import telling_columns
from regretlab.environments.readers.log_rows import (
    LogOptions,
    LogRows,
    named_positions,
    open_log,
    read_columns,
)
from regretlab.environments.readers.log_steps import NAMELING_ACTIVITIES, STEP
from regretlab.environments.readers.log_times import join_time_parts, settle_time_roles
from regretlab.environments.readers.roles import find_roles
from regretlab.environments.readers.rows import Rows
from regretlab.environments.readers.tables import Table
from regretlab.environments.readers.text import NUMBER, mostly

HOW_TO_NAME_COLUMNS = (
    "Name them by heading or number with --columns user=COLUMN,item=COLUMN,time=COLUMN. "
    "Write user=none if all rows are one person's, and time=none if the rows are in order."
)
TIMESTAMP = rf"\d{{9}}|(19|20)\d\d[01]\d[0-3]\d$|{LIKE_A_DATE}|\d+[-/.]\w+[-/.]\d|.*\d:\d\d"
_RATING = r"([0-9]|10)([.,][0-9]+)?$"
_SHOP_EVENT = r"(?i)(pv|fav|(page)?view|click|(add.?to.?)?(cart|basket)|buy|purchase|order)s?$"
_PURCHASE = r"(?i)buy|purchas|transact|order"
_MOST_ACTIVITIES = 30


def read_log_file(source: Any, options: LogOptions) -> LogRows:
    """One file of a log, with a row for each item and a single column of times."""
    table, chosen = open_log(source, options, LOG)
    roles = _log_roles(table, chosen, options.time_format)
    has_clicks = "click" in {*roles, *chosen}
    positions = roles | named_positions(table, roles, options.named_columns())
    positions |= telling_columns(table, set(positions.values()), has_clicks)
    rows = read_columns(table, positions, needed=LOG.keys() - {"click", "session"})
    if not table.header and not chosen:
        rows.note("no header, so the user was taken to come before the item (see --columns).")
    elif not table.header and "time" not in roles:
        rows.note("no header was found, so the first line is a row like any other.")
    if table.can_hold_lists:
        _expand_lists(rows)
    join_time_parts(rows, options.time_format)
    if not has_clicks and lists.holds_marked_pages(table.sample(roles["item"])):
        lists.expand_marked_pages(rows)
    return LogRows(rows, table, positions)


def _log_roles(table: Table, chosen: dict[str, str], pattern: str | None) -> dict[str, int]:
    headed = find_roles(table, LOG, HOW_TO_NAME_COLUMNS, chosen)
    roles = {r: at for r, at in headed.items() if r in chosen or _bears_out(table, r, at)}
    by_cells = {} if table.header else headerless_roles(table)
    if (activity := _activity_column(table, only_nameling="activity" in roles)) is not None:
        by_cells["activity"] = activity
    roles |= {r: at for r, at in by_cells.items() if r not in chosen and at not in roles.values()}
    settle_time_roles(table, roles, chosen, pattern)
    optional = chosen.keys() - {"item"}
    if lacking := [role for role in ("user", "item", "time") if role not in {*roles, *optional}]:
        cause = f"no column is known to hold the {' or the '.join(lacking)}"
        raise table.refusal(cause, HOW_TO_NAME_COLUMNS)
    return roles


def headerless_roles(table: Table) -> dict[str, int]:
    """Take a headerless table's columns as user, item, time. Empty if the third holds no times.

    An activity may stand anywhere, and a rating before the time.
    """
    activity = _activity_column(table)
    free = [at for at in range(table.width) if at != activity]
    if len(free) == 4 and mostly(table.sample(free[2]), _RATING):
        del free[2]
    if len(free) != 3:
        return {}
    *ids, times = map(table.sample, free)
    # Small numbers may be counts or ratings, unless they rise from row to row.
    numbers = [float(time) for time in times if re.fullmatch(NUMBER, time)]
    are_rising = 2 * len(set(numbers)) > len(times) and numbers == sorted(numbers)
    is_nameling = _activity_column(table, only_nameling=True) is not None
    is_counter = are_rising or (is_nameling and bool(numbers))
    if mostly(times, TIMESTAMP) or (is_counter and not any(mostly(c, TIMESTAMP) for c in ids)):
        return dict(zip(("user", "item", "time"), free))
    return {}


def _bears_out(table: Table, role: str, at: int) -> bool:
    """Whether the cells agree with a heading that could also mean something else."""
    key = heading_key(table.heading(at))
    if role == "click":
        return mostly(cells := table.sample(at), CLICK_OR_NOT) or not cells
    if role == "activity" and key != "activity":
        return 0 < len(set(table.sample(at))) <= _MOST_ACTIVITIES
    return key != "impressions" or lists.holds_marked_pages(table.sample(at))


def _activity_column(table: Table, only_nameling: bool = False) -> int | None:
    """Find a column of event types: the name search engine Nameling's, or a shop's.

    It is found under any heading, or else every row would silently become one to predict.
    """
    samples = list(enumerate(map(table.sample, range(table.width))))
    found = [at for at, cells in samples if STEP in cells or mostly(cells, NAMELING_ACTIVITIES)]
    for at, cells in () if only_nameling else samples:
        is_mixed = 1 < len(set(cells)) <= _MOST_ACTIVITIES and mostly(cells, _SHOP_EVENT)
        if is_mixed and any(re.match(_PURCHASE, cell) for cell in cells):
            found.append(at)
    return found[0] if found else None


def _expand_lists(rows: Rows) -> None:
    """Make a row of each item in a list. Its time, or its rating, may be in a list beside it."""
    listed = [role for role, cells in rows.cells.items() if lists.has_lists(cells)]
    if not LOG.keys().isdisjoint(listed):
        split = {role: lists.split_cells(rows.cells[role]) for role in ("item", *listed)}
        sizes = {role: lists.lengths(one) for role, one in split.items()}
        is_by_item = {role: (one == sizes["item"])[one > 1].all() for role, one in sizes.items()}
        lists.expand_rows(rows, {r: one for r, one in split.items() if r in LOG or is_by_item[r]})
