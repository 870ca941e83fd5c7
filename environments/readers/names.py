"""Read a list of given names with counts and genders (--names), or item titles (--titles)."""

from collections import Counter, defaultdict
from pathlib import Path
from typing import NamedTuple

import numpy as np

from regretlab.environments.readers.columns import NAME_LIST, TITLES, known_keys
from regretlab.environments.readers.datasets import NameList
from regretlab.environments.readers.limits import MAX_COUNT
from regretlab.environments.readers.numbers import read_numbers
from regretlab.environments.readers.roles import find_roles
from regretlab.environments.readers.rows import Rows
from regretlab.environments.readers.tables import Table, open_table
from regretlab.environments.readers.tables.table import SAMPLE_ROWS
from regretlab.environments.readers.text import counted, examples, mostly, normalise, quoted

_GENDERS = {
    **dict.fromkeys(["f", "w", "female", "weiblich", "girl", "woman"], "f"),
    **dict.fromkeys(["m", "male", "männlich", "boy", "man"], "m"),
}


class Titles(NamedTuple):
    titles: dict[str, str]  # by id
    notes: list[str]
    layout: tuple[tuple[str, str], ...]


def read_name_list(path: Path, encoding: str = "utf-8") -> NameList:
    """Read a file with a name a line, or a table of names with counts or genders."""
    table = open_table(path, encoding, known_keys(NAME_LIST))
    positions = _name_list_columns(table)
    rows = table.read(positions)
    rows.skip_empty("name", "with no name")
    if table.width == 1 and not table.header and _opens_with_a_title(rows):
        rows.note(
            f"line {rows.line_numbers[0]}, {quoted(rows.cells['name'][0].as_py())}, "
            "looks like a title but was read as a name. To leave it out, start it with '# '."
        )
    if "count" not in positions and table.width > len(positions):
        rows.note("no column is headed count, so the names have no counts.")
    if "count" in positions:
        rows.skip_total("name")
    counts = _counts(rows) if "count" in positions else [0.0] * len(rows)
    genders = _genders(rows) if "gender" in positions else [""] * len(rows)
    totals: defaultdict[str, float] = defaultdict(float)
    leanings: defaultdict[str, float] = defaultdict(float)  # female count minus male count
    for name, count, gender in zip(map(normalise, rows.cells["name"].to_pylist()), counts, genders):
        totals[name] += count
        leanings[name] += {"f": 1, "m": -1, "": 0}[gender] * (count or 1e-9)
    if repeats := len(rows) - len(totals):
        rows.note(f"merged {counted(repeats, 'row')} into an earlier one with the same name.")
    names = sorted(totals)
    return NameList(
        names=names,
        counts=np.array([totals[name] for name in names]),
        genders=["f" if leanings[n] > 0 else "m" if leanings[n] < 0 else "" for n in names],
        notes=tuple(rows.notes),
        layout=table.describe(positions),
    )


def read_titles(path: Path, encoding: str) -> Titles:
    table = open_table(path, encoding, known_keys(TITLES))
    remedy = "Head the two columns id and title."
    positions = find_roles(table, TITLES, remedy)
    if (not table.header and table.width > 1) or (not positions and table.width == 2):
        positions = {"id": 0, "title": 1}
    if len(positions) < 2:
        raise table.refusal("no columns are known to hold the ids and titles", remedy)
    rows = table.read(positions)
    rows.skip_empty("id", "with no id")
    rows.skip_empty("title", "with no title")
    titles: dict[str, str] = {}
    for row, (id_, title) in enumerate(zip(*(rows.cells[r].to_pylist() for r in ("id", "title")))):
        if normalise(earlier := titles.setdefault(id_, title)) != normalise(title):
            raise rows.error("id", row, f"already has the title {quoted(earlier)}")
    return Titles(titles, rows.notes, table.describe(positions))


def holds_genders(table: Table, at: int) -> bool:
    return mostly(table.sample(at), f"(?i)({'|'.join(_GENDERS)})$")


def _opens_with_a_title(rows: Rows) -> bool:
    """Whether the first line stands apart from the next ones, by a gap, a colon or its words."""
    first, *others = rows.cells["name"][:SAMPLE_ROWS].to_pylist()
    gaps = np.diff(rows.line_numbers[:SAMPLE_ROWS])
    return bool(others) and (
        first.endswith(":")
        or gaps[0] > np.median(gaps)
        or len(first.split()) > np.median([len(other.split()) for other in others])
    )


def _name_list_columns(table: Table) -> dict[str, int]:
    remedy = "Head the columns name, count and gender."
    positions = find_roles(table, NAME_LIST, remedy)
    if table.width == 1:
        return {"name": 0}
    kinds = defaultdict(list)
    for at in range(table.width):
        if at not in positions.values() and (cells := table.sample(at)):
            is_gender = holds_genders(table, at)
            kinds["gender" if is_gender else "count" if mostly(cells, r"\d") else "name"].append(at)
    # Under a heading that is not a count's, numbers may well be ranks, years or ids.
    for role in ("name", "gender") if table.header else ("name", "gender", "count"):
        if role not in positions and len(kinds[role]) == 1:
            positions[role] = kinds[role][0]
    # Without a header, numbers before the name may be ranks, and two columns of them anything.
    is_count_open = not table.header and (positions.get("count") == 0 or len(kinds["count"]) > 1)
    if "name" not in positions or is_count_open:
        raise table.refusal("no heading says which column is which", remedy)
    return positions


def _counts(rows: Rows) -> list[float]:
    counts = read_numbers(rows, "count", are_whole=True)
    if missing := int(np.isnan(counts).sum()):
        rows.note(f"{counted(missing, 'row')} without a count counted as 0.")
    is_bad = (counts < 0) | (counts > MAX_COUNT)
    rows.refuse("count", is_bad, f"is not a number from 0 to {MAX_COUNT:g}")
    return np.nan_to_num(counts).tolist()


def _genders(rows: Rows) -> list[str]:
    cells = [normalise(cell) for cell in rows.cells["gender"].to_pylist()]
    if others := Counter(cell for cell in cells if cell and cell not in _GENDERS):
        count = counted(others.total(), "row")
        rows.note(f"{count} with another gender ({examples(list(others))}) got none.")
    return [_GENDERS.get(cell, "") for cell in cells]
