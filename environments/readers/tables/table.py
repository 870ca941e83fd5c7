"""The base class of an opened table in any format: its headings, sample cells and rows.

Columns are asked for by *role*, which is what they mean to the reader, such as "user" or "time".
"""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import Any

import pyarrow.compute as pc

from regretlab.environments.readers.columns import heading_key
from regretlab.environments.readers.limits import MAX_COLUMNS, MAX_ROWS
from regretlab.environments.readers.rows import Rows, matches
from regretlab.environments.readers.text import examples, quoted
from regretlab.simulator.errors import InputError

SAMPLE_ROWS = 200
_OTHER_SPACES = "[\u00a0\u2000-\u200a\u202f\u205f\u3000]"
_MOST_LISTED = 60  # columns in a refusal


class Table(ABC):
    source: str  # what messages call it
    format: str
    header: list[str]  # empty if there is none
    width: int
    can_hold_lists = True

    @abstractmethod
    def sample(self, at: int) -> list[str]:
        """The cells of a column in the first `SAMPLE_ROWS` rows, without the empty ones."""

    @abstractmethod
    def read(self, positions: dict[str, int], least_cells: int = 1) -> Rows:
        """Read these columns, by role. A line with fewer than `least_cells` cells is skipped."""

    def heading(self, at: int) -> str:
        return self.header[at] if self.header else ""

    def flag_name(self, at: int) -> str:
        """How a flag can name a column: by its heading if that is plain, and else by number."""
        heading = self.heading(at)
        is_plain = re.fullmatch(r"[^\W\d][\w .:]*", heading) and self.header.count(heading) == 1
        return heading if is_plain else str(at + 1)

    def find(self, column: str) -> int | None:
        """The position of the one column that has this heading, or this number from 1."""
        if re.fullmatch("[0-9]{1,9}", column) and 1 <= int(column) <= self.width:
            return int(column) - 1
        for form in (str.strip, heading_key):
            found = [at for at, heading in enumerate(self.header) if form(heading) == form(column)]
            if len(found) == 1:
                return found[0]
        return None

    def position(self, column: str, flag: str) -> int:
        """As `find`, but a column that is not there is refused."""
        if (at := self.find(column)) is None:
            cause = f"{flag} names {quoted(column)}, which is not one column of the table"
            raise self.refusal(cause, "Name a column by its heading or its number.")
        return at

    def refusal(self, cause: str, remedy: str) -> InputError:
        """An error that lists the columns, each with its number and some of its cells."""
        shown = range(min(self.width, _MOST_LISTED))
        headings = [quoted(self.heading(at))[1:-1] for at in shown]
        lines = [f"{self.source}: {cause}. Its columns are:"]
        for at, heading in enumerate(headings):
            cells = examples(list(dict.fromkeys(self.sample(at)))) or "(empty)"
            lines.append(f"{at + 1:4}  {heading:{max(map(len, headings))}}  {cells}")
        if self.width > _MOST_LISTED:
            lines.append(f"      and {self.width - _MOST_LISTED} more")
        return InputError("\n".join([*lines, remedy]))

    def describe(
        self, roles: dict[str, int], also_used: Iterable[int] = ()
    ) -> tuple[tuple[str, str], ...]:
        """The format and the use of each column, as the (label, value) rows of `inspect`."""
        names = [f"column {at + 1}" for at in range(self.width)]
        for at, heading in enumerate(self.header):
            names[at] += f" ({heading})"
        facts = [("format", self.format), *((role, names[at]) for role, at in roles.items())]
        others = set(range(self.width)) - set(roles.values())
        used = others.intersection(also_used)
        for label, columns in (("also used", used), ("unused", others - used)):
            if columns:
                facts.append((label, ", ".join(names[at] for at in sorted(columns))))
        return tuple(facts)

    def check_size(self, n_rows: int, n_columns: int) -> None:
        for size, limit, noun in ((n_rows, MAX_ROWS, "rows"), (n_columns, MAX_COLUMNS, "columns")):
            if size > limit:
                raise InputError(f"{self.source}: has more than {limit:,} {noun}.")


def tidy(cells: Any) -> Any:
    """Cells without the spaces around them, and with plain spaces for no-break ones."""
    if not pc.all(pc.string_is_ascii(cells)).as_py() and matches(cells, _OTHER_SPACES).any():
        cells = pc.replace_substring_regex(cells, _OTHER_SPACES, " ")
    return pc.utf8_trim_whitespace(cells)
