"""Read delimited text with pyarrow, and keep the line that each row came from.

The file is parsed a block at a time, so that only the wanted columns stay in memory.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from pyarrow import csv

from regretlab.environments.readers.files import text_blocks
from regretlab.environments.readers.limits import MAX_LINE_LENGTH
from regretlab.environments.readers.rows import Rows, matches, value_role
from regretlab.environments.readers.tables.layout import NO_DATA, QUOTING_SEPARATORS, Layout, bare
from regretlab.environments.readers.tables.table import Table, tidy
from regretlab.environments.readers.text import counted, first_few
from regretlab.simulator.errors import InputError

_SEPARATOR_NAMES = {"\t": "tab", ";": "semicolon", ",": "comma", " ": "space"}
_IN_QUOTES = '"[^"]*(?:""[^"]*)*"'
_NEEDS_ITS_QUOTES = '^".*(""|,).*"$'

Ints = NDArray[np.int64]


class DelimitedTable(Table):
    can_hold_lists = False

    def __init__(self, path: Path, encoding: str, layout: Layout) -> None:
        self.path, self.source, self.encoding, self.layout = path, str(path), encoding, layout
        self.header, self.width = layout.header, layout.width
        self.has_quoting = layout.separator in QUOTING_SEPARATORS
        self.check_size(0, self.width)
        name = _SEPARATOR_NAMES.get(layout.separator, layout.separator)
        shape = f"{name}-separated" if self.width > 1 else "one column of"
        where = f"header on line {layout.first_line}" if self.header else "no header"
        self.format = f"{shape} text, {where}"

    def sample(self, at: int) -> list[str]:
        return list(filter(None, (bare(row[at]) for row in self.layout.sample if len(row) > at)))

    def read(self, positions: dict[str, int], least_cells: int = 1) -> Rows:
        chunks: dict[str, list[Any]] = {role: [] for role in positions}
        skipped: dict[str, list[int]] = defaultdict(list)
        kept, spanning, n_short, usual_width = [], [], 0, self.width
        for first_line, text in self._blocks(skipped["above the table"]):
            cells, widths = self._parse(text, usual_width)
            usual_width = max(self.width, int(np.median(widths)))  # rows may end in a separator
            heights = _heights(cells, text)
            lines = first_line + heights.cumsum() - heights
            self.check_size(lines[-1], 0)
            is_kept = (lines != self.layout.first_line) | (not self.header)
            for reason, is_flawed in self._flaws(cells, widths, least_cells).items():
                skipped[reason] += lines[is_flawed & is_kept].tolist()
                is_kept &= ~is_flawed
            kept.append(lines[is_kept])
            spanning += lines[heights > 1].tolist()
            n_short += int(np.count_nonzero(is_kept & (widths < self.width)))
            for role, at in positions.items():
                column = cells.column(at) if is_kept.all() else cells.column(at).filter(is_kept)
                chunks[role] += self._trimmed(column).chunks
        columns = {role: pa.chunked_array(parts, pa.string()) for role, parts in chunks.items()}
        rows = Rows(self.source, "line", np.concatenate(kept), columns)
        del skipped["blank"]
        for reason, lines_skipped in skipped.items():
            rows.note_skipped(lines_skipped, reason)
        if n_short and least_cells > 1:
            rows.note(
                f"{counted(n_short, 'row')} ended early, and the last cells counted as empty."
            )
        if spanning:
            _check_line_breaks(rows, spanning)
        if not self.layout.is_header_sure:
            rows.note(
                f"line {self.layout.first_line} was read as the header. If it is a row of data, "
                "put a header above it."
            )
        return rows

    def _blocks(self, above: list[int]) -> Iterator[tuple[int, bytes]]:
        """Blocks of whole rows, each with its first line. Skipped title lines go to `above`."""
        rest, line = b"", self.layout.first_line
        for start, block in text_blocks(self.path, self.encoding):
            *titles, block = block.split(b"\n", max(0, self.layout.first_line - start))
            above += [number for number, title in enumerate(titles, start) if title.strip()]
            text = self._without_padding(rest + block)
            end = self._end_of_whole_rows(text)
            if end:
                yield line, text[:end]
            rest, line = text[end:], line + text.count(b"\n", 0, end)
            if len(rest) > MAX_LINE_LENGTH:
                break
        if rest:
            raise InputError(
                f"{self.path}, line {line}: a quoted cell is not closed properly. "
                'Write a"b as "a""b", or separate the cells by tabs.'
            )

    def _without_padding(self, text: bytes) -> bytes:
        """Rewrite text for pyarrow, which needs one-character separators and unpadded quotes."""
        separator = self.layout.separator.encode()
        if separator == b"::":
            return text.replace(separator, b"\x1f")
        if separator == b" ":
            return b"\n".join(b" ".join(line.split()) for line in text.split(b"\n"))
        if self.has_quoting and b'"' in text and b' "' in text:
            return re.sub(b"(^|[%b\n]) *(%b)" % (separator, _IN_QUOTES.encode()), rb"\1\2", text)
        return text

    def _end_of_whole_rows(self, text: bytes) -> int:
        """The offset of the first row with an unclosed quote, which pyarrow would let pass."""
        if not self.has_quoting or b'"' not in text:
            return len(text)
        separator = self.layout.separator
        cell = f'(?:{_IN_QUOTES}|[^"{separator}\n][^{separator}\n]*|)'
        whole_rows = f"^(?:{cell}(?:{separator}{cell})*\n)*"
        if matches(pa.array([text]), whole_rows + "$")[0]:  # many times faster than `re`
            return len(text)
        return next(re.finditer(whole_rows.encode(), text)).end()

    def _parse(self, text: bytes, usual_width: int) -> tuple[Any, Ints]:
        """The rows as an Arrow table, and how many cells each has.

        pyarrow reads rows of one width only, so those of each other width are parsed in turn.
        """
        others: dict[int, dict[int, str]] = defaultdict(dict)

        def set_aside(row: Any) -> str:
            others[row.actual_columns][row.number - 1] = row.text
            return "skip"

        table = self._read_csv(text, usual_width, set_aside)
        widths = np.full(len(table) + sum(map(len, others.values())), usual_width)
        if not others:
            return table, widths
        self.check_size(0, max(others))
        parts = {usual_width: table}
        for width, texts in others.items():
            widths[list(texts)] = width
            parts[width] = self._read_csv("\n".join([*texts.values(), ""]).encode(), width)
        by_width = pa.concat_tables([parts[w] for w in sorted(parts)], promote_options="default")
        in_order = by_width.take(np.argsort(np.argsort(widths, kind="stable")))
        return pa.table([cells.fill_null("") for cells in in_order], in_order.column_names), widths

    def _read_csv(self, text: bytes, width: int, on_other_width: Any = None) -> Any:
        names = list(map(str, range(width)))
        return csv.read_csv(
            pa.py_buffer(text),
            csv.ReadOptions(column_names=names, use_threads=False, block_size=len(text) + 1),
            csv.ParseOptions(
                delimiter=self.layout.separator.replace("::", "\x1f"),
                quote_char='"' if self.has_quoting else False,
                newlines_in_values=True,
                ignore_empty_lines=False,
                invalid_row_handler=on_other_width,
            ),
            csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
        )

    def _flaws(self, cells: Any, widths: Ints, least_cells: int) -> dict[str, NDArray[np.bool_]]:
        """For each reason to skip a row, the rows that it applies to."""
        is_blank, is_header, is_comment, has_surplus = np.zeros((4, len(cells)), bool)
        first = pc.utf8_trim(cells.column(0), ' \t\u00a0"')
        is_odd = np.asarray(pc.is_in(first, pa.array(["", *self.header[:1]]))) | (widths == 1)
        odd = np.flatnonzero(is_odd)
        for at, row in zip(odd, zip(*cells.take(odd).to_pydict().values())):
            is_blank[at] = not "".join(row).strip()
            is_header[at] = list(map(bare, row[: self.width])) == self.header
            is_comment[at] = not "".join(row[1:]).strip() and bool(NO_DATA.match(row[0].strip()))
        for surplus in cells.columns[self.width :]:
            has_surplus |= np.asarray(pc.not_equal(pc.utf8_trim_whitespace(surplus), ""))
        return {
            "blank": is_blank,
            "repeating the header": is_header,
            "holding only a comment or a mark": is_comment,
            f"with fewer than {least_cells} cells": widths < least_cells,
            f"with more than {counted(self.width, 'cell')}": has_surplus,
        }

    def _trimmed(self, cells: Any) -> Any:
        """Strip the spaces around each cell, and the quotes that a program put there."""
        cells = tidy(cells)
        if self.has_quoting or not pc.any(pc.starts_with(cells, '"')).as_py():
            return cells
        is_quoted = matches(cells, f"^{_IN_QUOTES}$")
        if not self.layout.quotes_all_text:  # people type quotes too, as in a search for a phrase
            is_quoted = is_quoted & matches(cells, _NEEDS_ITS_QUOTES)
        inner = pc.replace_substring(pc.utf8_slice_codeunits(cells, 1, -1), '""', '"')
        return pc.if_else(is_quoted, pc.utf8_trim_whitespace(inner), cells)


def _heights(cells: Any, text: bytes) -> Ints:
    """How many lines each row takes."""
    heights = np.ones(len(cells), np.int64)
    if b'"' in text and text.count(b"\n") > len(cells):
        for column in cells.columns:
            heights += pc.count_substring(column, "\n").to_numpy()
    return heights


def _check_line_breaks(rows: Rows, lines: list[int]) -> None:
    """Refuse line breaks outside free text: two stray quotes merge the lines between them."""
    for role, cells in rows.cells.items():
        if role != "title" and not role.endswith(value_role("")):
            cause = "runs over several lines. Check the quotes that start here"
            rows.refuse(role, pc.match_substring(cells, "\n"), cause)
    rows.note(
        f"a quoted cell runs over several lines in {counted(len(lines), 'row')} (from line "
        f"{first_few(lines)}). A stray quote there hides rows."
    )
