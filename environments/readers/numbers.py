"""Read a column of numbers as people write them: 1,234.50, 4,5 or £2.55."""

import re
import unicodedata

import numpy as np
from numpy.typing import NDArray

from regretlab.environments.readers.rows import Rows
from regretlab.environments.readers.text import NO_VALUE, NUMBER, quoted

LIKE_A_NUMBER = r"[-+−(]?[$€£¥]?\s?[-+−]?[.,]?\d[\d.,'’\s]*([eE][+-]?\d+)?\s?[$€£¥%]?\)?$"
_ORNAMENTS = re.compile(r"[\s'’$€£¥%]")


def read_numbers(rows: Rows, role: str, are_whole: bool = False) -> NDArray[np.float64]:
    """NaN where a cell is empty. In a column that `are_whole`, a point may divide thousands."""
    texts, of_row = rows.distinct(role)
    cells = [_bare(text) for text in texts]
    is_continental = are_whole or any("," in cell or cell.count(".") > 1 for cell in cells)
    for mark in ",." if is_continental else "":
        cells = _without_thousands(rows, role, cells, of_row, mark)
    cells = [cell.replace(",", ".") for cell in cells]
    numbers = np.array([float(cell) if re.fullmatch(NUMBER, cell) else np.nan for cell in cells])
    is_bad = ~np.isfinite(numbers) & np.array([bool(cell) for cell in cells])
    rows.refuse(role, is_bad[of_row], "is not a number")
    return numbers[of_row]


def is_number(text: str) -> bool:
    """Whether it is meant as one, however it is written."""
    return bool(re.match(LIKE_A_NUMBER, unicodedata.normalize("NFKC", text[:100])))


def _bare(text: str) -> str:
    if text.lower() in NO_VALUE:
        return ""
    cell = _ORNAMENTS.sub("", unicodedata.normalize("NFKC", text)).replace("−", "-")
    return f"-{cell[1:-1]}" if cell[:1] + cell[-1:] == "()" else cell


def _without_thousands(
    rows: Rows, role: str, cells: list[str], of_row: NDArray[np.int32], mark: str
) -> list[str]:
    """A mark divides thousands if it stands wherever, and only where, such a mark would."""
    grouped = re.compile(rf"([+-]?(0|[1-9][0-9]{{0,2}}(\{mark}[0-9]{{3}})*)([^0-9{mark}][0-9]+)?)?")
    marked = [cell for cell in cells if mark in cell]
    if not marked or not all(map(grouped.fullmatch, marked)):
        return cells
    has_decimals = any("," in cell and "." in cell for cell in marked)
    is_open = all(cell.count(mark) == 1 for cell in cells) and not has_decimals
    if is_open or not all(map(grouped.fullmatch, cells)):
        cause = "could hold thousands or decimals. Save the numbers without thousands marks"
        rows.refuse(role, np.array([mark in cell for cell in cells])[of_row], cause)
    rows.note(f"{role}s such as {quoted(marked[0])} were read as thousands.")
    return [cell.replace(mark, "") for cell in cells]
