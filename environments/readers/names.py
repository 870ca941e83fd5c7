"""Read the tables that describe items: a name list, and the titles of ids."""

from collections import Counter, defaultdict
from pathlib import Path
from typing import NamedTuple

import numpy as np

from regretlab.environments.readers.columns import (
    NAME_LIST,
    TITLES,
    by_heading,
    known_keys,
    listing,
)
from regretlab.environments.readers.datasets import NameList
from regretlab.environments.readers.delimited import SAMPLE_ROWS
from regretlab.environments.readers.limits import MAX_COUNT
from regretlab.environments.readers.numbers import read_numbers
from regretlab.environments.readers.rows import Rows
from regretlab.environments.readers.table_sources import TableSource, describe, open_table
from regretlab.environments.readers.text import (
    counted,
    first_few,
    mostly,
    normalise,
    quoted,
)
from regretlab.simulator.errors import InputError

_GENDERS = {
    **dict.fromkeys(["f", "w", "female", "weiblich", "girl", "woman"], "f"),
    **dict.fromkeys(["m", "male", "männlich", "boy", "man"], "m"),
}
_TOTALS = ("total", "totals", "grand total", "sum", "summe", "gesamt", "insgesamt")


class Titles(NamedTuple):
    titles: dict[str, str]  # by id
    notes: list[str]
    layout: tuple[tuple[str, str], ...]


def read_name_list(path: Path, encoding: str = "utf-8") -> NameList:
    """Read a file with a name a line, or a table of names with counts or genders."""
    table_source = open_table(path, encoding, known_keys(NAME_LIST))
    positions = _name_list_columns(table_source)
    rows = table_source.read(positions, least_cells=1)
    rows.skip_empty("name", "with no name")
    if table_source.width == 1 and not table_source.header and _opens_with_a_title(rows):
        rows.note(
            f"line {rows.numbers[0]}, {quoted(rows.cells['name'][0].as_py())}, looks like a title "
            "but was read as a name. To leave it out, start it with '# '."
        )
    if "count" not in positions and table_source.width > len(positions):
        rows.note("no column is headed count, so the names have no counts.")
    if "count" in positions and (last := len(rows) - 1):
        is_total = normalise(rows.cells["name"][last].as_py()).rstrip(":") in _TOTALS
        rows.skip((np.arange(len(rows)) == last) & is_total, "holding the total")
    counts = _counts(rows) if "count" in positions else [0.0] * len(rows)
    genders = _genders(rows) if "gender" in positions else [""] * len(rows)
    totals: defaultdict[str, float] = defaultdict(float)
    leanings: defaultdict[str, float] = defaultdict(float)  # female less male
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
        layout=describe(table_source, positions),
    )


def read_titles(path: Path, encoding: str) -> Titles:
    table_source = open_table(path, encoding, known_keys(TITLES))
    remedy = "Head the two columns id and title."
    positions = by_heading(table_source, TITLES, remedy)
    if (not table_source.header and table_source.width > 1) or (
        not positions and table_source.width == 2
    ):
        positions = {"id": 0, "title": 1}
    if len(positions) < 2:
        table = listing(table_source)
        raise InputError(f"{path}: cannot tell the ids and titles in {table}. {remedy}")
    rows = table_source.read(positions, least_cells=1)
    rows.skip_empty("id", "with no id")
    rows.skip_empty("title", "with no title")
    titles: dict[str, str] = {}
    for row, (id_, title) in enumerate(zip(*(rows.cells[r].to_pylist() for r in ("id", "title")))):
        if normalise(earlier := titles.setdefault(id_, title)) != normalise(title):
            raise rows.error("id", row, f"already has the title {quoted(earlier)}")
    return Titles(titles, rows.notes, describe(table_source, positions))


def holds_genders(table_source: TableSource, at: int) -> bool:
    return mostly(table_source.sample(at), f"(?i)({'|'.join(_GENDERS)})$")


def _opens_with_a_title(rows: Rows) -> bool:
    """Whether the first line stands apart from the next ones, by a gap, a colon or its words."""
    first, *others = rows.cells["name"][:SAMPLE_ROWS].to_pylist()
    gaps = np.diff(rows.numbers[:SAMPLE_ROWS])
    return bool(others) and (
        first.endswith(":")
        or gaps[0] > np.median(gaps)
        or len(first.split()) > np.median([len(other.split()) for other in others])
    )


def _name_list_columns(table_source: TableSource) -> dict[str, int]:
    remedy = "Head the columns name, count and gender."
    positions = by_heading(table_source, NAME_LIST, remedy)
    if table_source.width == 1:
        return {"name": 0}
    kinds = defaultdict(list)
    for at in range(table_source.width):
        if at not in positions.values() and (cells := table_source.sample(at)):
            is_gender = holds_genders(table_source, at)
            kinds["gender" if is_gender else "count" if mostly(cells, r"\d") else "name"].append(at)
    # Under a heading that is not a count's, numbers may well be ranks, years or ids.
    for role in ("name", "gender") if table_source.header else ("name", "gender", "count"):
        if role not in positions and len(kinds[role]) == 1:
            positions[role] = kinds[role][0]
    is_count_open = not table_source.header and "count" in positions and positions["count"] == 0
    if (
        "name" not in positions
        or is_count_open
        or (not table_source.header and len(kinds["count"]) > 1)
    ):
        table = listing(table_source)
        raise InputError(f"{table_source.source}: cannot tell what is what in {table}. {remedy}")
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
        examples = first_few([quoted(other) for other in others])
        rows.note(f"{counted(others.total(), 'row')} with another gender ({examples}) got none.")
    return [_GENDERS.get(cell, "") for cell in cells]
