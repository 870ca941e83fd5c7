"""How the readers compare text, and how they word counts and examples in messages."""

import re
import unicodedata
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

NO_VALUE = ("", "-", "na", "n/a", "nan", "null")
NUMBER = r"[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([eE][+-]?[0-9]+)?"
# Cells are text. A list from JSON, Parquet or a DataFrame has this rare sign between its members.
LIST_MARK = "\N{SYMBOL FOR UNIT SEPARATOR}"


def normalise(name: str) -> str:
    """The form in which names are compared: NFC, case-folded, without surrounding spaces."""
    return unicodedata.normalize("NFC", unicodedata.normalize("NFD", name).casefold()).strip()


def normalise_id(id_: str) -> str:
    """The form in which ids are compared: NFC, with their case."""
    return unicodedata.normalize("NFC", id_)


def mostly(cells: list[str], pattern: str) -> bool:
    """Whether more than half of the cells start with the pattern."""
    return 2 * sum(bool(re.match(pattern, cell[:100])) for cell in cells) > len(cells)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def first_few(values: Sequence[object] | NDArray[np.int64]) -> str:
    return ", ".join(map(str, values[:3])) + (", ..." if len(values) > 3 else "")


def examples(texts: Sequence[str]) -> str:
    """The first few texts in quotes."""
    return first_few([quoted(text) for text in texts[:4]])


def quoted(value: str) -> str:
    """A user's text, made fit for a one-line message."""
    return repr(value if len(value) <= 40 else f"{value[:40]}...").replace(LIST_MARK, "|")
