"""`Rows` holds a table's columns by role ("user", "item", ...), with each row's line number.

Readers skip rows, reject cells and record suspicions through it, so messages can name the line.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import PurePath
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from regretlab.environments.readers.text import counted, first_few, quoted
from regretlab.simulator.errors import InputError

_PER_FILE = 2**40  # with several files, a row's number is file index × this + its line
_TOTALS = ("total", "totals", "grand total", "sum", "summe", "gesamt", "insgesamt")


class Doubt(NamedTuple):
    """A suspicion that a column was misread. The file is refused unless --vouch-for names it."""

    column: str  # a role, or a heading
    cause: str  # with the remedy, in whole sentences
    unless: str  # what the user would vouch for, worded to follow "If"


@dataclass
class Rows:
    source: str
    unit: str  # what `line_numbers` count: "line" or "row"
    line_numbers: NDArray[np.int64]
    cells: dict[str, Any]  # by role, an Arrow column of stripped text, unless opened as `typed`
    notes: list[str] = field(default_factory=list)
    files: list[tuple[str, str]] = field(default_factory=list)  # if several: source and unit
    doubts: list[Doubt] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.line_numbers)

    def note(self, sentence: str) -> None:
        name = self.source if self.files else PurePath(self.source).name
        if (note := f"{name}: {sentence}") not in self.notes:
            self.notes.append(note)

    def doubt(self, column: str, cause: str, unless: str) -> None:
        self.doubts.append(Doubt(column, cause, unless))

    def note_skipped(self, line_numbers: Any, reason: str, remedy: str = "") -> None:
        if len(line_numbers):
            first = np.unique(line_numbers[:1000])  # the items of a page share their line
            places = f"{self.unit}{'s' * (len(first) > 1)} {first_few(first)}"
            if self.files:
                places = f"first in {self._place(line_numbers[0])}"
            self.note(
                f"skipped {counted(len(line_numbers), 'row')} {reason} ({places}). {remedy}".strip()
            )

    def skip(self, is_skipped: Any, reason: str, remedy: str = "") -> None:
        """Drop some rows, and add a note that says so. It is an error if none remain."""
        is_skipped = np.asarray(is_skipped)
        if is_skipped.any():
            self.note_skipped(self.line_numbers[is_skipped], reason, remedy)
            self.line_numbers = self.line_numbers[~is_skipped]
            for role in self.cells:
                self.cells[role] = self.cells[role].filter(~is_skipped)
        self.refuse_if_empty()

    def refuse_if_empty(self) -> None:
        if not len(self):
            raise InputError(" ".join([f"{self.source}: holds no usable rows.", *self.notes]))

    def skip_empty(self, role: str, reason: str, remedy: str = "") -> None:
        self.skip(pc.equal(self.cells[role], ""), reason, remedy)

    def skip_total(self, role: str) -> None:
        """Leave out a last row that a spreadsheet has labelled "Total"."""
        if len(self) > 1 and self.cells[role][-1].as_py().casefold().rstrip(": ") in _TOTALS:
            self.skip(np.arange(len(self)) == len(self) - 1, "holding the total")

    def take(self, rows: NDArray[np.int64]) -> None:
        self.line_numbers = self.line_numbers[rows]
        self.cells = {role: cells.take(rows) for role, cells in self.cells.items()}

    def only(self, role: str, is_kept: NDArray[np.bool_]) -> "Rows":
        """The kept cells of one column, as `Rows` that share this one's notes and doubts."""
        cells = {role: self.cells[role].filter(is_kept)}
        return replace(self, line_numbers=self.line_numbers[is_kept], cells=cells)

    def refuse(self, role: str, is_bad: Any, cause: str) -> None:
        """Raise an `InputError` for the first bad cell of a column, if there is one."""
        is_bad = np.asarray(is_bad)
        if is_bad.any():
            raise self.error(role, int(is_bad.argmax()), cause)

    def error(self, role: str, row: int, cause: str) -> InputError:
        cell = quoted(str(self.cells[role][row].as_py()))
        return InputError(f"{self._place(self.line_numbers[row])}: the {role} {cell} {cause}.")

    def distinct(self, role: str) -> tuple[list[str], NDArray[np.int32]]:
        """The different texts of a column, and each row's position among them."""
        texts, of_row = factorize(self.cells[role])
        return texts.to_pylist(), of_row

    def commonest(self, role: str, most: int = 12) -> str:
        """The most frequent texts of a column with their counts, for a message."""
        texts, of_row = self.distinct(role)
        counts = np.bincount(of_row)
        order = np.argsort(-counts, kind="stable")
        listed = ", ".join(f"{quoted(texts[at])} ({counts[at]:,})" for at in order[:most])
        return listed + (", ..." if len(order) > most else "")

    def _place(self, number: int) -> str:
        file, number = divmod(int(number), _PER_FILE)
        source, unit = self.files[file] if self.files else (self.source, self.unit)
        return f"{source}, {unit} {number}"


def concatenate(parts: list[Rows]) -> Rows:
    """The rows of several files with the same roles, one after the other."""
    if len(parts) == 1:
        return parts[0]
    cells = {
        role: pa.chunked_array(
            [chunk for part in parts for chunk in part.cells[role].cast(pa.large_string()).chunks],
            pa.large_string(),
        )
        for role in parts[0].cells
    }
    return Rows(
        f"{PurePath(parts[0].source).name} and {counted(len(parts) - 1, 'more file')}",
        parts[0].unit,
        np.concatenate([part.line_numbers + file * _PER_FILE for file, part in enumerate(parts)]),
        cells,
        [note for part in parts for note in part.notes],
        [(part.source, part.unit) for part in parts],
    )


def value_role(column: str) -> str:
    """The role of a column that a setting names, such as --where or --features."""
    return f"{column} value"


def factorize(cells: Any) -> tuple[Any, NDArray[np.int32]]:
    """The different cells as text, in order of appearance, and each cell's position among them."""
    encoded = pc.dictionary_encode(cells).combine_chunks()
    return encoded.dictionary.cast(pa.string()), encoded.indices.to_numpy()


def is_text(cells: Any) -> bool:
    return pa.types.is_string(cells.type) or pa.types.is_large_string(cells.type)


def is_among(cells: Any, words: Sequence[str]) -> NDArray[np.bool_]:
    """For each cell, whether it is one of these lower-case words, in any case."""
    return np.asarray(pc.is_in(pc.ascii_lower(cells), pa.array(words)))


def matches(cells: Any, pattern: str) -> NDArray[np.bool_]:
    return np.asarray(pc.match_substring_regex(cells, pattern))
