"""Tables as text: find the separator and the header, then pick the rows and cells."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from regretlab.environments.readers.columns import heading_key
from regretlab.environments.readers.files import text_blocks
from regretlab.environments.readers.limits import MAX_COLUMNS, MAX_ROWS
from regretlab.environments.readers.rows import Rows, value_role
from regretlab.environments.readers.splitting import CSV_SEPARATORS, batches, lines_of, split_line
from regretlab.environments.readers.text import NO_VALUE, counted, first_few
from regretlab.simulator.errors import InputError

SAMPLE_ROWS = 200
_SEPARATORS = {"\t": "tab", "::": "::", ";": "semicolon", ",": "comma", "|": "|"}
_NO_DATA = re.compile(r"[\s,;]*$|```\w*\s*$|sep=.\s*$|#( |$)")
_QUOTED = r'^"((?:[^"]|"")*)"$'
_QUOTED_OF_NEED = r'^"((?:[^"]|"")*(?:""|,)(?:[^"]|"")*)"$'


class DelimitedSource:
    def __init__(self, path: Path, encoding: str, headings: set[str]) -> None:
        self.path, self.source, self.encoding, self.headings = path, str(path), encoding, headings
        numbered = enumerate(self._lines(), 1)
        filled = ((number, line) for number, line in numbered if not _NO_DATA.match(line))
        lines = dict(islice(filled, SAMPLE_ROWS))
        if not lines:
            raise InputError(f"{path}: the file is empty.")
        self.separator = max(_SEPARATORS, key=lambda separator: self._fit(lines, separator))
        rows = _split_each(lines, self.separator)
        self.header_line = self._header_line(rows)
        self.header = [_plain(cell) for cell in rows.get(self.header_line, [])]
        self.width = len(self.header) or _usual_width(rows.values())
        if self.width > MAX_COLUMNS:
            raise InputError(f"{path}: has more than {MAX_COLUMNS:,} columns.")
        self.first_line = self.header_line or next(n for n in rows if len(rows[n]) >= self.width)
        self.quotes_all = any(re.match(_QUOTED, cell) for cell in rows[self.first_line][:2])
        self.rows = [row for n, row in rows.items() if n >= self.first_line + bool(self.header)]
        shape = f"{_SEPARATORS[self.separator]}-separated" if self.width > 1 else "one column of"
        where = f"header on line {self.header_line}" if self.header else "no header"
        self.format = f"{shape} text, {where}"

    def sample(self, position: int) -> list[str]:
        cells = (_plain(row[position]) for row in self.rows if len(row) > position)
        return list(filter(None, cells))

    def read(self, positions: dict[str, int], least_cells: int) -> Rows:
        above = enumerate(islice(self._lines(), self.first_line - 1), 1)
        skipped = defaultdict(list, {"above the table": [n for n, line in above if line.strip()]})
        chunks: dict[str, list[Any]] = {role: [] for role in positions}
        numbers, spanning, short = [], [], 0
        for lines, batch in batches(self.path, self.encoding, self.separator, self.first_line):
            is_kept = self._are_usual(batch, least_cells) & (lines != self.header_line)
            for row in np.flatnonzero(~is_kept & (lines != self.header_line)):
                flaw = self._flaw(batch[row].as_py(), least_cells)
                is_kept[row] = flaw is None
                if flaw:
                    skipped[flaw].append(lines[row])
            numbers.append(lines[is_kept])
            if self.separator in CSV_SEPARATORS:
                has_break = pc.match_substring(batch.values, "\n")
                spanning += lines[
                    np.unique(batch.value_parent_indices().filter(has_break))
                ].tolist()
            if len(lines) and lines[-1] > MAX_ROWS:
                raise InputError(f"{self.path}: has more than {MAX_ROWS:,} rows.")
            offsets = batch.offsets.to_numpy()
            starts, stops = offsets[:-1][is_kept], offsets[1:][is_kept]
            short += int(np.count_nonzero(stops - starts < self.width))
            for role, at in positions.items():
                cells = batch.values.take(pa.array(starts + at, mask=starts + at >= stops))
                chunks[role].append(self._unquoted(cells.fill_null("")))
        columns = {role: pa.chunked_array(parts) for role, parts in chunks.items()}
        rows = Rows(self.source, "line", np.concatenate(numbers), columns)
        for reason, skipped_lines in skipped.items():
            rows.note_skipped(skipped_lines, reason)
        if short and least_cells > 1:
            rows.note(f"{counted(short, 'row')} ended early, and the last cells counted as empty.")
        self._note_doubts(rows, spanning)
        return rows

    def _note_doubts(self, rows: Rows, spanning: list[int]) -> None:
        """Say where rows may have been taken for something else. `spanning` hold a line break."""
        for role, column in rows.cells.items() if spanning else ():
            cause = "runs over several lines. Check the quotes that start here"
            if not (role == "title" or role.endswith(value_role(""))):  # such text may have lines
                rows.refuse(role, pc.match_substring(column, "\n"), cause)
        if spanning:
            rows.note(
                f"a quoted cell runs over several lines in {counted(len(spanning), 'row')} (from "
                f"line {first_few(list(map(str, spanning)))}). A stray quote there hides rows."
            )
        if self.header and self._known_headings(self.header) < min(2, self.width):
            rows.note(
                f"line {self.header_line} was read as the header. If it is a row of data, put a "
                "header above it."
            )

    def _are_usual(self, batch: Any, least_cells: int) -> NDArray[np.bool_]:
        """A quick test that spares nearly every row the closer look of `_flaw`."""
        offsets = batch.offsets.to_numpy()
        starts, stops = offsets[:-1], offsets[1:]
        text_before = np.append(0, np.cumsum(pc.binary_length(batch.values).to_numpy()))
        has_surplus = text_before[stops] > text_before[np.minimum(starts + self.width, stops)]
        is_full = (stops - starts >= max(2, least_cells)) & ~has_surplus
        first = pc.utf8_trim_whitespace(batch.values.take(starts))
        is_odd = np.asarray(pc.is_in(first, pa.array(["", *self.header[:1]])))
        return is_full & ~is_odd & (self.width > 1)

    def _flaw(self, row: list[str], least_cells: int) -> str | None:
        """Why a row is skipped: "" for a blank one, and None if it is not skipped."""
        text = "".join(row).strip()
        if not text:
            return ""
        if list(map(_plain, row[: self.width])) == self.header:
            return "repeating the header"
        if not "".join(row[1:]).strip() and _NO_DATA.match(text):
            return "holding only a comment or a mark"
        if len(row) < least_cells:
            return f"with fewer than {least_cells} cells"
        if "".join(row[self.width :]).strip():
            return f"with more than {counted(self.width, 'cell')}"
        return None

    def _unquoted(self, cells: Any) -> Any:
        column = pc.utf8_trim_whitespace(cells)
        if self.separator in CSV_SEPARATORS or not pc.any(pc.starts_with(column, '"')).as_py():
            return column
        # Searchers type quotes too, so only those go that a program must have added.
        pattern = _QUOTED if self.quotes_all else _QUOTED_OF_NEED
        inner = pc.replace_substring(pc.utf8_slice_codeunits(column, 1, -1), '""', '"')
        is_quoted = pc.match_substring_regex(column, pattern)
        return pc.if_else(is_quoted, pc.utf8_trim_whitespace(inner), column)

    def _lines(self) -> Iterator[str]:
        return lines_of(text_blocks(self.path, self.encoding))

    def _fit(self, lines: dict[int, str], separator: str) -> tuple[int, float, bool]:
        """How well a separator splits: by the headings it reveals, then by the rows that agree."""
        rows = _split_each(lines, separator).values()
        headings = max(self._known_headings(row) for row in rows)
        agreeing = max(Counter(len(row) for row in rows if len(row) > 1).values(), default=0)
        if separator == "\t":  # is never part of a name, and is what a single column falls to
            return headings * (headings > 1), agreeing or 0.5, True
        is_common = 2 * sum(separator in line for line in lines.values()) > len(lines)
        return headings * (headings > 1), max(agreeing, 1) * is_common, _usual_width(rows) > 2

    def _known_headings(self, row: list[str]) -> int:
        cells = [_plain(cell) for cell in row[:MAX_COLUMNS]]
        known = self.headings.intersection(map(heading_key, cells))
        return max(0, len(known) - sum(map(_is_value, cells)))

    def _header_line(self, rows: dict[int, list[str]]) -> int:
        """The number of the header's line, or 0."""
        best = max(rows, key=lambda number: self._known_headings(rows[number]))
        known, width = self._known_headings(rows[best]), _usual_width(rows.values())
        full = [number for number, row in rows.items() if len(row) >= width]
        # One known word could also be a name, unless it opens the file or follows a title's gap.
        opens = best == full[0] or (best in full[:5] and best - 1 not in rows)
        if known > 1 or (known and opens):
            return best
        first, *others = ([_is_value(_plain(cell)) for cell in rows[n]] for n in full)
        has_gap = any(_plain(cell).lower() in NO_VALUE for cell in rows[full[0]][1:])
        stands_over_values = not (any(first) or has_gap) and others and all(map(any, others))
        return full[0] if width > 1 and stands_over_values else 0


def _split_each(lines: dict[int, str], separator: str) -> dict[int, list[str]]:
    return {number: split_line(line, separator) for number, line in lines.items()}


def _usual_width(rows: Iterable[list[str]]) -> int:
    widths = Counter(map(len, rows))
    return max(widths, key=lambda width: (widths[width], width))


def _plain(cell: str) -> str:
    return cell.strip().strip('"').strip()


def _is_value(cell: str) -> bool:
    """Whether a cell is a number or a date, as no heading is."""
    return bool(re.match(r"[+-]?[0-9]|[A-Za-z]{3,9} [0-9]+,? [0-9]{4}", cell))
