"""Guess the columns of a log whose headings do not say, for a refusal to propose."""

import re

from regretlab.environments.readers.columns import holds_ids
from regretlab.environments.readers.log_advice import NeedsSettings
from regretlab.environments.readers.table_sources import TableSource
from regretlab.environments.readers.text import mostly, quoted
from regretlab.simulator.errors import InputError

NEEDED = ("user", "item", "time")
PAGE = r"^\S+-[01]( +\S+-[01])*$"  # as in MIND: each item that was shown, and its click

_TIMESTAMP = r"[0-9]{9}|[0-9]+[-/.][0-9]+[-/.][0-9]|.*[0-9]:[0-9][0-9]|.*[A-Za-z]{3}.* [0-9]{4}$"
_FRACTION = r"[+-]?\d*[.,]\d*[1-9]\d*$"
_WITHOUT = {"user": "all rows are one person's", "time": "the rows are in order"}


def holds_timestamps(table_source: TableSource, at: int) -> bool:
    return mostly(table_source.sample(at), _TIMESTAMP)


def holds_pages(cells: list[str]) -> bool:
    return all(re.match(PAGE, cell) for cell in cells) and any(" " in cell for cell in cells)


def column_name(table_source: TableSource, at: int) -> str:
    """Its heading if that can stand in a flag, and otherwise its number."""
    header = table_source.header
    is_plain = header and re.fullmatch(r"[^\W\d][\w .:]*", header[at])
    return header[at] if is_plain and header.count(header[at]) == 1 else str(at + 1)


def needs_columns(cause: str, columns: dict[str, str]) -> NeedsSettings:
    listed = ",".join(f"{role}={column}" for role, column in columns.items())
    return NeedsSettings(cause, columns=listed)


def with_guess(
    cause: str, table_source: TableSource, chosen: dict[str, str], known: dict[str, int]
) -> InputError:
    """A refusal that proposes the roles which are not known. `chosen` is what --columns says."""
    guess = _guess(table_source, chosen, known)
    if "item" not in guess:
        return InputError(f"{cause} A log needs a column of items, which --columns item=... names.")
    in_order = sorted(guess, key=guess.__getitem__)
    columns = {role: column_name(table_source, guess[role]) for role in in_order}
    columns |= {role: "none" for role in NEEDED if role not in guess}
    columns |= {role: column for role, column in chosen.items() if role != "item"}
    examples = [
        f"the {role} is like {quoted(cells[0])}"
        for role in in_order
        if (cells := table_source.sample(guess[role]))
    ]
    examples += [meaning for role, meaning in _WITHOUT.items() if columns[role] == "none"]
    advice = f"Say which is which with --columns. Our guess is that {', '.join(examples)}."
    return needs_columns(f"{cause} {advice}", columns)


def _guess(
    table_source: TableSource, chosen: dict[str, str], known: dict[str, int]
) -> dict[str, int]:
    guess = {role: at for role, at in known.items() if role in NEEDED}
    if "date" in known:
        guess.setdefault("time", known["date"])
    free = [at for at in range(table_source.width) if at not in known.values()]
    if "time" not in {*guess, *chosen}:
        # A date is surer than a long number, which may be an id. Times tend to come last.
        timed = [at for at in free if holds_timestamps(table_source, at)]
        dated = [at for at in timed if not mostly(table_source.sample(at), r"[\d.]+$")]
        if timed:
            guess["time"] = dated[0] if dated else timed[-1]
    for at in filter(lambda at: holds_pages(table_source.sample(at)), free):
        guess.setdefault("item", at)
    free = [at for at in free if at not in guess.values() and table_source.sample(at)]
    free.sort(key=lambda at: _holds_no_ids(table_source.sample(at)))
    if "user" not in {*guess, *chosen}:
        if table_source.header and "item" in guess:
            free = [at for at in free if holds_ids(table_source.header[at])]
        if len(free) > ("item" not in guess):
            guess["user"] = free.pop(0)
    if free:
        guess.setdefault("item", free[0])
    return guess


def _holds_no_ids(cells: list[str]) -> bool:
    """Whether they only count the rows, or measure something such as a price or a latitude."""
    counters = ([str(n + first) for n in range(len(cells))] for first in (0, 1))
    return (len(cells) > 5 and cells in counters) or mostly(cells, _FRACTION)
