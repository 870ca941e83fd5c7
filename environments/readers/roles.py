"""Say which column of a table plays which role, such as the user or the time.

A role is given by --columns or by a usual heading. If two headings fit it, the table is refused.
"""

from regretlab.environments.readers.columns import Headings, heading_key, matching_columns
from regretlab.environments.readers.tables import Table
from regretlab.environments.readers.text import quoted
from regretlab.simulator.errors import InputError

OR = "|"  # in `item=shown|clicked`, the second column fills the empty cells of the first
_SYNONYMS = {"name": "item", "timestamp": "time", "day": "date"}
_FIRST_OF_SEVERAL = ("activity", "session", "month", "year")  # of several matches, the first wins
# Exports whose headings alone would mislead: the headings that reveal each, and its --columns.
_KNOWN_EXPORTS = {
    "OpenSearch UBI": ("queryid userquery", {"request": "query_id", "query": "user_query"}),
    "Metarank": ("event id ranking itemsid", {"request": "ranking|id", "item": "items.id|item"}),
    "Spotify": ("endtime trackname msplayed", {"user": "none", "time": "endTime"}),
}


def parse_columns(text: str | None, roles: Headings) -> dict[str, str]:
    """Split the text of --columns, such as `user=uid,item=3`, into a column for each role."""
    chosen: dict[str, str] = {}
    for part in filter(str.strip, (text or "").split(",")):
        role, _, column = map(str.strip, part.partition("="))
        role = _SYNONYMS.get(role.lower(), role.lower())
        if role not in roles or not column or role in chosen:
            raise InputError(
                f"--columns: cannot use {quoted(part)}. Give each of {', '.join(roles)} at most "
                "once, with a heading or a number from 1, as in user=uid,item=3,time=ts."
            )
        chosen[role] = "none" if column.lower() == "none" else column
    return chosen


def with_known_export(table: Table, headings: Headings, chosen: dict[str, str]) -> dict[str, str]:
    """`chosen`, completed by the roles of a known export if the table is one."""
    keys, taken = set(map(heading_key, table.header)), set(map(heading_key, chosen.values()))
    for signs, usual in _KNOWN_EXPORTS.values():
        if keys.issuperset(signs.split()) and usual.keys() <= headings.keys():
            role = next(iter(usual))
            if matching_columns(table.header, headings[role][:1]):
                continue  # it has a usual heading for that role after all
            return {r: one for r, one in usual.items() if heading_key(one) not in taken} | chosen
    return chosen


def find_roles(
    table: Table, headings: Headings, remedy: str, chosen: dict[str, str] | None = None
) -> dict[str, int]:
    """The position of each role's column.

    `chosen` is what --columns says, where "none" drops a role. A column that only fills the gaps
    of another gets a role such as `item|1`. `remedy` is the advice if two headings fit a role.
    """
    chosen = chosen or {}
    positions: dict[str, int] = {}
    for role, names in chosen.items():
        if names != "none":
            # Of several files, each may have only one of the alternatives.
            found = [at for at in map(table.find, names.split(OR)) if at is not None]
            first, *others = found or [table.position(names, "--columns")]
            positions |= {role: first} | {f"{role}{OR}{at}": at for at in others}
    if len(set(positions.values())) < len(positions):
        raise InputError(f"{table.source}: --columns gives one column two roles.")
    for role, groups in headings.items():
        found = [
            at for at in matching_columns(table.header, groups) if at not in positions.values()
        ]
        if role in chosen or not found:
            continue
        if len(found) > 1 and role not in _FIRST_OF_SEVERAL:
            rivals = " and ".join(quoted(table.header[at]) for at in found[:2])
            raise table.refusal(f"{rivals} could each be the {role}", remedy)
        positions[role] = found[0]
    return positions
