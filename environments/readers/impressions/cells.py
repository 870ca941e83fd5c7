"""Read a column as ids, clicks, positions or propensities. Its cells are text or numbers."""

import re
from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from regretlab.environments.readers.impressions.dataset import Flags, Ids
from regretlab.environments.readers.log_columns import CLICK, NO_CLICK
from regretlab.environments.readers.log_items import merged
from regretlab.environments.readers.numbers import read_numbers
from regretlab.environments.readers.rows import Rows, matches
from regretlab.environments.readers.text import NUMBER, composed, counted
from regretlab.simulator.protocols import Floats, Ints
from regretlab.simulator.regret import MAX_K

_ROUNDING = 1e-6  # by which a propensity that was summed up may exceed 1


def is_text(cells: Any) -> bool:
    return pa.types.is_string(cells.type) or pa.types.is_large_string(cells.type)


def codes_of(cells: Any) -> tuple[Any, Ints]:
    """The different cells as text, in order of appearance, and each one's position among them."""
    encoded = pc.dictionary_encode(cells).combine_chunks()
    return encoded.dictionary.cast(pa.string()), encoded.indices.to_numpy().astype(np.int64)


def read_ids(rows: Rows, role: str, key: Callable[[str], str]) -> tuple[Ids, Ints]:
    if role not in rows.cells:
        return Ids([""], key), np.zeros(len(rows), np.int64)
    distinct, of_row = codes_of(rows.cells[role])
    texts = distinct.to_pylist()
    ids, of_text = merged(texts, np.arange(len(texts), dtype=np.int32), key)
    if len(ids) < len(texts) and (spellings := len(set(map(composed, texts))) - len(ids)):
        rows.note(
            f"merged {counted(spellings, 'spelling')} of a {role} with another that differs only "
            "in case. --case keep tells them apart."
        )
    return Ids(ids, key), of_text.astype(np.int64)[of_row]


def numbers_of(rows: Rows, role: str) -> Floats:
    """NaN where a cell is empty."""
    cells = rows.cells[role]
    if is_text(cells) and not matches(cells, f"^{NUMBER}$").all():
        return read_numbers(rows, role)
    return cells.cast(pa.float64(), safe=False).to_numpy()


def read_clicks(rows: Rows) -> Flags:
    distinct, of_row = codes_of(rows.cells["click"])
    texts = distinct.to_pylist()
    is_no, is_yes = (
        np.array([bool(re.match(pattern, text)) for text in texts]) for pattern in (NO_CLICK, CLICK)
    )
    if not (is_no | is_yes).all():
        rows.refuse("click", ~(is_no | is_yes)[of_row], "is not 0 or 1")
    if any(re.match(r"[2-9]|[1-9]\d", text) for text in texts):
        rows.note("a click above 1 counts as one click.")
    return (~is_no)[of_row]


def read_positions(rows: Rows) -> Ints:
    """From 0."""
    numbers = numbers_of(rows, "position")
    is_fit = (numbers >= 0) & (numbers <= MAX_K) & (numbers == np.floor(numbers))
    rows.refuse("position", ~is_fit, f"is not a whole number from 1 to {MAX_K:,}")
    positions = numbers.astype(np.int64)
    if positions.min() > 0:
        return positions - 1
    cause = "stands among positions that count from 1. Leave such rows out with --where"
    if 2 * np.count_nonzero(positions == 0) < np.count_nonzero(positions == 1):
        rows.refuse("position", positions == 0, cause)
    rows.refuse("position", positions == MAX_K, f"is past the {MAX_K:,} that a page may have")
    rows.note("its positions count from 0, so 1 was added to each.")
    return positions


def read_propensities(rows: Rows) -> Floats | None:
    if "propensity" not in rows.cells:
        return None
    numbers = numbers_of(rows, "propensity")
    cause = "is not above 0 and at most 1. --columns propensity=none uses the log's shares instead"
    rows.refuse("propensity", ~((numbers > 0) & (numbers <= 1 + _ROUNDING)), cause)
    return numbers
