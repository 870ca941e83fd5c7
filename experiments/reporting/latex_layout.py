"""Fits a table to the page of a LaTeX article, at 10 to 12 points, with no package.

Too wide a table gets smaller type. Then its text is wrapped, the first names of its rows become
headings, or it is split by column: whichever takes the fewest lines. Too long a table is split by
row. Each piece repeats the headings and the names of the rows.
"""

import functools
import itertools
import math
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from regretlab.experiments.reporting.latex_text import latex_text, text_width, wrapped

Widths = dict[int, float]  # of some columns in em, by their places


class Cell(NamedTuple):
    text: str
    latex: str = ""  # the same with markup, if it has any
    width: float = 0  # of `latex`, in em


class Row(NamedTuple):
    cells: Sequence[Cell]
    sources: Sequence[int]  # the rows of the report's table that it shows
    title: str = ""  # of the block of rows that it is in


class Line(NamedTuple):
    """A line of LaTeX. The report leaves it out of a download if all its sources are hidden."""

    text: str
    sources: Sequence[int] = ()


class _Size(NamedTuple):
    commands: str
    width: float  # of the page, in em
    gap: float  # between columns, in em
    lines: int  # on a page


_NORMAL = _Size("", 32.8, 1.2, 35)
_SMALL = _Size(r"\footnotesize\setlength{\tabcolsep}{0.4em}", 38.8, 0.8, 43)
_WRAP_WIDTHS = (36, 24, 19, 15, 12, 9)  # in em, for the columns that name the rows
_WIDEST_VALUE, _WIDEST_HEADING = 13, 8  # in em
_INDENT = 1  # in em, of all but the first line of a cell of text
_MOST_LINES = 12  # in a cell


def text_of(lines: Iterable[Line]) -> str:
    return "".join(f"{line.text}\n" for line in lines)


def footnote(latex: str, sources: Sequence[int] = ()) -> Line:
    return Line(rf"{{\footnotesize\raggedright\noindent {latex}\par}}", sources)


def breakable(text: str) -> str:
    """Escape text for a paragraph, and split any word that is longer than a line."""
    return latex_text(" ".join(one for word in text.split() for one in wrapped(word, 30)))


def fitted(head: list[list[str]], rows: list[Row], alignment: str, names: list[int]) -> list[Line]:
    """One `tabular` or several. `names` are the places of the columns that name a row."""
    natural = {at: _natural_width(at, head, rows) for at in range(len(alignment))}
    unbroken = {at: max(natural[at], *(text_width(one[at]) for one in head)) for at in natural}
    for widths in (unbroken, natural):
        if _fits(widths, _NORMAL):
            return list(_pages(head, rows, alignment, widths, _NORMAL))
    options = []
    values = {at: min(width, _WIDEST_VALUE) for at, width in natural.items() if at not in names}
    has_titles = any(row.title for row in rows)
    for count in range(1 if has_titles else len(names) + bool(values)):
        titled = [_titled(row, head[0], names[:count]) for row in rows] if count else rows
        for most in _WRAP_WIDTHS:
            if pieces := _split({at: min(natural[at], most) for at in names[count:]}, values):
                # Names read best in columns, so headings have to save much.
                length = _length(titled, pieces) * (1.5 if count else 1)
                options.append((length, titled, pieces))
    _, rows, pieces = min(options, key=lambda option: option[0])
    return [line for piece in pieces for line in _pages(head, rows, alignment, piece, _SMALL)]


def _fits(widths: Widths, size: _Size) -> bool:
    return sum(widths.values()) + len(widths) * size.gap <= size.width


def _titled(row: Row, titles: list[str], names: list[int]) -> Row:
    named = (f"{titles[at]}: {row.cells[at].text}" for at in names if row.cells[at].text)
    return row._replace(title="; ".join(named))


def _split(names: Widths, values: Widths) -> list[Widths]:
    """The fewest pieces that fit, each with the names and about as many values; or none."""
    for count in range(1, max(1, len(values)) + 1):
        cuts = (math.ceil(len(values) * at / count) for at in range(count + 1))
        parts = (list(values.items())[start:end] for start, end in itertools.pairwise(cuts))
        pieces = [dict(sorted([*names.items(), *part])) for part in parts]
        if all(_fits(piece, _SMALL) for piece in pieces):
            return pieces
    return []


def _length(rows: list[Row], pieces: list[Widths]) -> int:
    """About how many lines the pieces take."""
    titles = (title for title, _ in itertools.groupby(row.title for row in rows))
    return len(pieces) * (3 + sum(len(_title_lines(one, _SMALL)) for one in titles)) + sum(
        max(len(_lines(row.cells[at], width)) for at, width in piece.items())
        for piece in pieces
        for row in rows
    )


def _natural_width(at: int, head: list[list[str]], rows: list[Row]) -> float:
    words = [word for titles in head for word in titles[at].split()]
    halves = (text_width(titles[at]) / 2 for titles in head)
    heading = min(
        max([*map(text_width, words), *halves]) + _INDENT * (len(words) > len(head)),
        _WIDEST_HEADING,
    )
    return max(heading, *(_width(row.cells[at]) for row in rows))


def _width(cell: Cell) -> float:
    return cell.width or text_width(cell.text)


def _pages(
    head: list[list[str]], rows: list[Row], alignment: str, widths: Widths, size: _Size
) -> Iterator[Line]:
    """The columns in `widths`, as a `tabular` for each page."""

    def set_row(cells: Sequence[Cell], anchor: str = "t") -> tuple[str, int]:
        stacks = {at: _lines(cells[at], width) for at, width in widths.items()}
        latex = " & ".join(_stack(one, alignment[at], anchor) for at, one in stacks.items())
        return latex + r" \\", max(map(len, stacks.values()))

    headings = [set_row(list(map(Cell, titles)), "b") for titles in head]
    room = size.lines - sum(height for _, height in headings)
    pages: list[list[Line]] = []
    left = 0
    for title, group in itertools.groupby(rows, lambda row: row.title):
        block = [(*set_row(row.cells), row.sources) for row in group]
        titles = _title_lines(title, size)
        opening = r"\hline"
        if titles:
            opening += rf"\multicolumn{{{len(widths)}}}{{l}}{{{_stack(titles, 'l', 't')}}} \\"
        # A block starts a new page, if that keeps it in one piece.
        if left < len(titles) + sum(height for _, height, _ in block) <= room:
            left = 0
        for place, (latex, height, sources) in enumerate(block):
            is_new = left < height + len(titles) * (not place)
            if is_new:
                pages.append([])
                left = room
            if is_new or not place:
                under_title: list[int] = []
                pages[-1].append(Line(opening, under_title))
                left -= len(titles)
            pages[-1].append(Line(latex, sources))
            under_title += sources
            left -= height
    columns = "".join(alignment[at] for at in widths)
    for page in pages:
        own = sorted({source for line in page for source in line.sources})
        start = rf"{{\par{size.commands}\noindent\begin{{tabular}}{{{columns}}}"
        yield from (Line(one, own) for one in (start, r"\hline", *(one for one, _ in headings)))
        yield from page
        yield from (Line(one, own) for one in (r"\hline", r"\end{tabular}\par\medskip}"))


def _title_lines(title: str, size: _Size) -> list[str]:
    # Italic letters are up to an eighth wider.
    return [rf"\textit{{{one}}}" for one in _lines(Cell(title), 0.85 * size.width) if one]


@functools.lru_cache(4096)
def _lines(cell: Cell, width: float) -> Sequence[str]:
    if _width(cell) <= width:
        return [cell.latex or latex_text(cell.text)]
    lines = wrapped(cell.text, width, _INDENT)
    if len(lines) > _MOST_LINES:
        lines[_MOST_LINES - 2 : -1] = ["…"]
    return list(map(latex_text, lines))


def _stack(lines: Sequence[str], alignment: str, anchor: str) -> str:
    if len(lines) == 1:
        return lines[0]
    body = (r"\\ \quad " if (alignment, anchor) == ("l", "t") else r"\\ ").join(lines)
    return rf"\begin{{tabular}}[{anchor}]{{@{{}}{alignment}@{{}}}}{body}\end{{tabular}}"
