"""Find the separator and the header of delimited text, from its first lines."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from regretlab.environments.readers.columns import heading_key, holds_ids
from regretlab.environments.readers.files import text_blocks
from regretlab.environments.readers.limits import MAX_COLUMNS
from regretlab.environments.readers.tables.table import SAMPLE_ROWS
from regretlab.environments.readers.text import NO_VALUE
from regretlab.simulator.errors import InputError

_SEPARATORS = ("\t", "::", ";", ",", "|")  # of two that fit equally well, the earlier is taken
QUOTING_SEPARATORS = (";", ",", " ")  # with any other, a quote is an ordinary character
# A blank row, a Markdown fence, Excel's "sep=;" or a comment.
NO_DATA = re.compile(r"[\s,;]*$|```\w*\s*$|sep=.\s*$|#( |$)")

Lines = dict[int, list[str]]  # the cells of each line, by its number


class Layout(NamedTuple):
    separator: str
    first_line: int  # of the table, which is its header if it has one
    header: list[str]
    is_header_sure: bool  # False if it could also be a row of data
    width: int
    sample: list[list[str]]  # the first rows below the header
    quotes_all_text: bool  # whether the program that wrote it puts quotes around any text


def find_layout(
    path: Path, encoding: str, headings: set[str], separator: str | None = None
) -> Layout:
    """Guess the layout from the first lines. `headings` are the likely headings, normalised."""
    texts = (
        text for _, block in text_blocks(path, encoding) for text in io.StringIO(block.decode())
    )
    filled = ((number, text) for number, text in enumerate(texts, 1) if not NO_DATA.match(text))
    first_texts = dict(islice(filled, SAMPLE_ROWS))
    if not first_texts:
        raise InputError(f"{path}: the file is empty.")
    separator = separator or max(_SEPARATORS, key=lambda one: _fit(first_texts, one, headings))
    lines = {number: _cells(text, separator) for number, text in first_texts.items()}
    header_line, is_sure = _find_header(lines, headings)
    header = [bare(cell) for cell in lines.get(header_line, [])]
    width = len(header) or _usual_width(lines.values())
    first_line = header_line or next(number for number in lines if len(lines[number]) >= width)
    sample = [row for number, row in lines.items() if number >= first_line + bool(header)]
    is_quoted = any(re.fullmatch(r'"([^"]|"")*"\n?', cell) for cell in lines[first_line][:2])
    return Layout(separator, first_line, header, is_sure, width, sample, is_quoted)


def bare(cell: str) -> str:
    """A cell without the spaces and quotes around it."""
    return cell.strip().strip('"').strip()


def _cells(text: str, separator: str) -> list[str]:
    """The cells of one line, without the empty ones at its end."""
    text = " ".join(text.split()) if separator == " " else text
    if separator in QUOTING_SEPARATORS:
        line = [text[: csv.field_size_limit()]]
        row = next(csv.reader(line, delimiter=separator, skipinitialspace=True))
    else:
        row = text.split(separator)
    while len(row) > 1 and not row[-1].strip():
        row.pop()
    return row


def _fit(texts: dict[int, str], separator: str, headings: set[str]) -> tuple[int, float, bool]:
    """How well a separator splits: by the headings it reveals, then by the rows of equal width."""
    rows = [_cells(text, separator) for text in texts.values()]
    known = max(_count_headings(row, headings) for row in rows)
    known = known if known > 1 else 0
    agreeing = max(Counter(len(row) for row in rows if len(row) > 1).values(), default=0)
    if separator == "\t":  # a tab is never part of a name, and is the default for one column
        return known, agreeing or 0.5, True
    is_common = 2 * sum(separator in text for text in texts.values()) > len(texts)
    return known, max(agreeing, 1) * is_common, _usual_width(rows) > 2


def _find_header(lines: Lines, headings: set[str]) -> tuple[int, bool]:
    """The header's line number, or 0 if there is none, and whether that finding is sure."""
    best = max(lines, key=lambda number: _count_headings(lines[number], headings))
    known, width = _count_headings(lines[best], headings), _usual_width(lines.values())
    full = [number for number, row in lines.items() if len(row) >= width]
    # One known word could also be a name, unless it opens the file or follows a title's gap.
    opens = best == full[0] or (best in full[:5] and best - 1 not in lines)
    if known > 1 or (known and opens):
        names_ids = any(holds_ids(bare(cell)) for cell in lines[best])
        return best, known >= min(2, len(lines[best])) or names_ids or _tops_numbers(lines, full)
    has_gap = any(bare(cell).lower() in NO_VALUE for cell in lines[full[0]][1:])
    return (
        (full[0], False) if width > 1 and _tops_numbers(lines, full) and not has_gap else (0, True)
    )


def _tops_numbers(lines: Lines, numbers: list[int]) -> bool:
    """Whether the first of these lines has no number or date, and each of the others has one."""
    first, *others = (any(_is_value(bare(cell)) for cell in lines[n]) for n in numbers)
    return not first and bool(others) and all(others)


def _count_headings(row: list[str], headings: set[str]) -> int:
    """The known headings in a row, less its numbers and dates."""
    cells = [bare(cell) for cell in row[:MAX_COLUMNS]]
    known = headings.intersection(filter(None, map(heading_key, cells)))
    return max(0, len(known) - sum(map(_is_value, cells)))


def _usual_width(rows: Iterable[list[str]]) -> int:
    widths = Counter(map(len, rows))
    return max(widths, key=lambda width: (widths[width], width))


def _is_value(cell: str) -> bool:
    """Whether a cell is a number or a date, as no heading is."""
    return bool(re.match(r"[+-]?[0-9]|[A-Za-z]{3,9} [0-9]+,? [0-9]{4}", cell))
