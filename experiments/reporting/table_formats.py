"""Formats a DataFrame as CSV, for the terminal or as Markdown, and prepares the cells for HTML and
LaTeX. Text is escaped, so that it is never read as a formula or as markup."""

import itertools
import math
import os
import re
from typing import Any, NamedTuple

import pandas as pd
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from regretlab.experiments.config.settings import Settings
from regretlab.experiments.reporting.wording import (
    MOST_DECIMALS,
    decimals_for,
    number,
    title_of,
    value_of,
)
from regretlab.experiments.statistics.columns import INTERVAL_ENDS

_DECIMALS = {"seconds": 3, "served": 3}
_FIXED_DECIMALS = {"log_likelihood": 4, "perplexity": 4, "picks_wrong": 3, "mean_rank": 2}
_ENDLESS = 10_000  # a console width at which nothing wraps
_FORMULA = re.compile(r"[\t\r]|\s*[=+\-@]")
_MARKDOWN = re.compile(r"[\\`*_\[\]|~$]")


class Column(NamedTuple):
    title: str
    cells: list[str]
    is_number: bool
    is_key: bool  # whether the column identifies a row, as a learner or a setting does


class Layout(NamedTuple):
    """A table as the report and LaTeX set it."""

    columns: list[Column]
    names: list[int]  # the places of the columns that together name a row
    subjects: list[int]  # of those that name a learner, or whatever else the table compares
    warnings: dict[str, list[int]]  # each with its rows, whose cells give its number


def as_csv(frame: pd.DataFrame) -> str:
    """The table as CSV. Text that a spreadsheet would run as a formula gets a leading `'`."""
    safe = frame.rename(columns=_defused)
    for name in safe.select_dtypes(exclude=["number", "bool"]):
        safe[name] = safe[name].map(_defused)
    return safe.to_csv(index=False, lineterminator="\n")


def _defused(value: Any) -> Any:
    return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value


def readable(frame: pd.DataFrame, most_decimals: int = MOST_DECIMALS) -> list[Column]:
    """Format the non-empty columns as text. `x`, `x_low` and `x_high` become one, with a ±."""
    ends = {name + end for name in frame for end in INTERVAL_ENDS}
    columns = (_column(frame, name, most_decimals) for name in frame if name not in ends)
    return [column for column in columns if any(column.cells)]


def _column(frame: pd.DataFrame, name: str, most_decimals: int) -> Column:
    values = frame[name]
    is_number = pd.api.types.is_numeric_dtype(values)
    # A measure may have the name of a setting, but only the measure has an interval.
    is_setting = name in Settings.model_fields and f"{name}_high" not in frame
    if name == "steps":
        cells = [number(value, decimals=0) for value in values]
    elif is_setting or not pd.api.types.is_float_dtype(values):
        cells = [value_of(value) for value in values]
    else:
        margins = frame.get(f"{name}_high", math.nan) - values
        decimals = min(decimals_for(values), _DECIMALS.get(name, most_decimals))
        decimals = _FIXED_DECIMALS.get(name, decimals)
        cells = [number(value, margin, decimals) for value, margin in zip(values, margins)]
    title = title_of(name, frame.attrs.get("titles"))
    return Column(title, cells, is_number, is_setting or not is_number)


def laid_out(
    frame: pd.DataFrame, subject: str = "learner", most_decimals: int = MOST_DECIMALS
) -> Layout:
    """Find what names the rows, and move the warnings into numbered notes, so rows stay low."""
    columns = readable(frame, most_decimals)
    warnings: dict[str, list[int]] = {}
    for cells in (one.cells for one in columns if one.title == "warning" and not one.is_number):
        for row, cell in enumerate(cells):
            own = cell.split("; ") if cell else []
            for warning in own:
                warnings.setdefault(warning, []).append(row)
            numbers = sorted(list(warnings).index(one) + 1 for one in own)
            cells[row] = "see " * bool(own) + ", ".join(map(str, numbers))
    subjects = [at for at, one in enumerate(columns) if one.title in (subject, "versus")]
    return Layout(columns, _names(columns, subjects), subjects, warnings)


def _names(columns: list[Column], subjects: list[int]) -> list[int]:
    """The first key columns that include the subjects and tell all rows apart."""
    keys = [at for at, column in enumerate(columns) if column.is_key]
    for candidates in (keys, range(len(columns))):
        for count in range(1, len(candidates) + 1):
            names = list(candidates[:count])
            rows = rows_of([columns[at] for at in names])
            if set(subjects) <= set(names) and len(set(rows)) == len(rows):
                return names
    return keys or [0]


def rows_of(columns: list[Column]) -> list[tuple[str, ...]]:
    return list(zip(*(column.cells for column in columns)))


def plain_console() -> Console:
    """A rich console without markup. A pipe or file has no width limit, unless COLUMNS is set."""
    console = Console(markup=False, highlight=False, emoji=False)
    if not (console.is_terminal or console.is_jupyter or "COLUMNS" in os.environ):
        console.width = _ENDLESS
    return console


def print_table(frame: pd.DataFrame, console: Console | None = None) -> None:
    """Print a table without cutting cells: text wraps, and too wide a table is split by column."""
    console, columns = console or plain_console(), readable(frame)
    keys = list(itertools.takewhile(lambda column: column.is_key, columns))
    pieces = [list(keys)]
    for column in columns[len(keys) :]:
        if len(pieces[-1]) > len(keys) and _least_width([*pieces[-1], column]) > console.width:
            pieces.append(list(keys))
        pieces[-1].append(column)
    for place, piece in enumerate(pieces):
        console.line(min(place, 1))
        console.print(_rich_table(piece, folds_titles=console.width < _ENDLESS))


def _least_width(columns: list[Column]) -> int:
    return sum(_width(column) + 2 for column in columns) - 2


def _width(column: Column) -> int:
    widest = max(map(len, [*column.cells, *column.title.split()]))
    return widest if column.is_number else min(widest, 28)


def _rich_table(columns: list[Column], folds_titles: bool) -> Table:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for column in columns:
        table.add_column(
            Text(column.title),
            justify="right" if column.is_number else "left",
            width=_width(column) if column.is_number and folds_titles else None,
            overflow="fold",
        )
    for row in rows_of(columns):
        table.add_row(*map(Text, row))
    return table


def markdown_text(text: str) -> str:
    escaped = _MARKDOWN.sub(r"\\\g<0>", " ".join(text.split()))
    return escaped.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def markdown_table(frame: pd.DataFrame) -> str:
    columns = readable(frame)
    rows = [[column.title for column in columns], *rows_of(columns)]
    lines = [list(map(markdown_text, row)) for row in rows]
    lines.insert(1, ["---:" if column.is_number else "---" for column in columns])
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)
