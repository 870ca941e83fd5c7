"""The cells that a reader asked for, with what it takes to say where a bad one is."""

from dataclasses import dataclass, field
from pathlib import PurePath
from typing import Any

import numpy as np
import pyarrow.compute as pc
from numpy.typing import NDArray

from regretlab.environments.readers.text import counted, first_few, quoted
from regretlab.simulator.errors import InputError


@dataclass
class Rows:
    source: str
    unit: str  # what `numbers` count: "line" or "row"
    numbers: NDArray[np.int64]
    cells: dict[str, Any]  # by role, an Arrow column of stripped text
    notes: list[str] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.numbers)

    def note(self, sentence: str) -> None:
        self.notes.append(f"{PurePath(self.source).name}: {sentence}")

    def note_skipped(self, numbers: Any, reason: str) -> None:
        if len(numbers):
            places = f"{self.unit}{'s' * (len(numbers) > 1)} {first_few(numbers)}"
            self.note(f"skipped {counted(len(numbers), 'row')} {reason} ({places}).")

    def skip(self, is_skipped: Any, reason: str) -> None:
        """Leave some rows out, and say so. Leaving out the last is an error."""
        is_skipped = np.asarray(is_skipped)
        if is_skipped.any():
            self.note_skipped(self.numbers[is_skipped], reason)
            self.numbers = self.numbers[~is_skipped]
            for role in self.cells:
                self.cells[role] = self.cells[role].filter(~is_skipped)
        if not len(self):
            raise InputError(" ".join([f"{self.source}: holds no usable rows.", *self.notes]))

    def skip_empty(self, role: str, reason: str) -> None:
        self.skip(pc.equal(self.cells[role], ""), reason)

    def refuse(self, role: str, is_bad: Any, cause: str) -> None:
        """Stop at the first bad cell of a column, if there is one."""
        is_bad = np.asarray(is_bad)
        if is_bad.any():
            raise self.error(role, int(is_bad.argmax()), cause)

    def error(self, role: str, row: int, cause: str) -> InputError:
        cell = quoted(self.cells[role][row].as_py())
        place = f"{self.source}, {self.unit} {self.numbers[row]}"
        return InputError(f"{place}: the {role} {cell} {cause}.")

    def distinct(self, role: str) -> tuple[list[str], NDArray[np.int32]]:
        """The different texts of a column, and each row's position among them."""
        encoded = pc.dictionary_encode(self.cells[role]).combine_chunks()
        return encoded.dictionary.to_pylist(), encoded.indices.to_numpy()


def matches(cells: Any, pattern: str) -> NDArray[np.bool_]:
    return np.asarray(pc.match_substring_regex(cells, pattern))
