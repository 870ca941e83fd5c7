"""Parse the columns that interaction logs and impression logs share: ids, clicks and segments."""

import unicodedata
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from regretlab.environments.readers.datasets import Column
from regretlab.environments.readers.limits import MAX_SEGMENTS
from regretlab.environments.readers.rows import Rows, factorize, matches
from regretlab.environments.readers.text import NO_VALUE, counted, normalise_id, quoted
from regretlab.simulator.errors import InputError

ANONYMOUS = (*NO_VALUE, "none", "\\n", "-1", "anonymous", "guest", "unknown", "undefined")
_NO_CLICK = r"0+([.,]0*)?|-1|false|falsch|no|nein|n|f|-|na|n/a|nan|null|"
_CLICK = r"\d+([.,]0*)?|true|wahr|yes|ja|y|t|x"
_TYPOGRAPHY = str.maketrans("‘’“”–—", "''\"\"--")
CLICK_OR_NOT = f"(?i)^({_CLICK}|{_NO_CLICK})$"


def merge_by_key(
    texts: list[str], of_row: NDArray[np.int32], key: Callable[[str], Any]
) -> tuple[list[Any], NDArray[np.int32]]:
    """Merge texts with equal `key(text)`. Returns the sorted keys, and each row's index in them."""
    keys = [key(text) for text in texts]
    positions = {key: at for at, key in enumerate(sorted(set(keys)))}
    return list(positions), np.array([positions[key] for key in keys], np.int32)[of_row]


def read_column(rows: Rows, role: str) -> Column:
    """Dictionary-encode a column. Two Unicode encodings of an accent count as one value."""
    texts, of_row = rows.distinct(role)
    if all(text == normalise_id(text) for text in texts):
        return Column(texts, of_row)
    return Column(*merge_by_key(texts, of_row, normalise_id))


def note_spellings(rows: Rows, texts: list[str], keys: list[str], noun: str) -> None:
    """Say which of the `texts` were merged into `keys` by their case, and which keys look alike."""
    if len(keys) < len(texts) and (merged := len(set(map(normalise_id, texts))) - len(keys)):
        rows.note(
            f"merged {counted(merged, 'spelling')} with another {noun} that differs only in case. "
            "--case keep tells them apart."
        )
    first: dict[str, str] = {}
    if alike := [key for key in keys if first.setdefault(_appearance(key), key) != key]:
        example = f"{quoted(alike[0])} and {quoted(first[_appearance(alike[0])])}"
        rows.note(
            f"kept {counted(len(alike), noun)} apart from another that looks the same, such as "
            f"{example}. --case fold merges those that differ only in case."
        )


def _appearance(text: str) -> str:
    """A text without what typing and word processors change: case, width, quotes, a full stop."""
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).translate(_TYPOGRAPHY)
    return text.casefold().removesuffix(".")


def read_clicks(rows: Rows, remedy: str = "") -> NDArray[np.bool_]:
    texts, of_row = factorize(rows.cells["click"])
    rows.refuse("click", ~matches(texts, CLICK_OR_NOT)[of_row], f"is not 0 or 1{remedy}")
    if matches(texts, r"^([2-9]|[1-9]\d)").any():
        rows.note("a click above 1 counts as one click.")
    return ~matches(texts, f"(?i)^({_NO_CLICK})$")[of_row]


def checked_segments(segments: dict[str, Column]) -> dict[str, Column]:
    for name, column in segments.items():
        if len(column.values) > MAX_SEGMENTS:
            raise InputError(
                f"--segment: {quoted(name)} has {len(column.values):,} different values; "
                f"the limit is {MAX_SEGMENTS:,}."
            )
    return segments
