"""Read a column of numbers as people write them: 1,234.50, 4,5 or £2.55.

Currency signs, percent signs and thousands marks are removed here, and Arrow parses what is left.
"""

import re
import unicodedata
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from regretlab.environments.readers.rows import Rows, factorize, is_among, is_text, matches
from regretlab.environments.readers.text import NO_VALUE, NUMBER, quoted

_LIKE_A_NUMBER = r"[-+−(]?[$€£¥]?\s?[-+−]?[.,]?\d[\d.,'’\s]*([eE][+-]?\d+)?\s?[$€£¥%]?\)?$"
_WITH_DECIMAL_POINT = rf"^({NUMBER}|[+-]?[1-9]\d?\d?(,\d\d\d)+(\.\d*)?)$"
_WITH_DECIMAL_COMMA = r"^[+-]?((\d+|[1-9]\d?\d?(\.\d\d\d)+)(,\d*)?|,\d+)([eE][+-]?\d+)?$"


def is_number(text: str) -> bool:
    """Whether a text is meant as a number, however it is written."""
    return bool(re.match(_LIKE_A_NUMBER, unicodedata.normalize("NFKC", text[:100])))


def read_numbers(rows: Rows, role: str, are_whole: bool = False) -> NDArray[np.float64]:
    """A column as floats, NaN where empty. If they `are_whole`, 1.200 may mean twelve hundred."""
    cells = plain_numbers(rows, role, are_whole) if is_text(rows.cells[role]) else rows.cells[role]
    numbers = cells.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
    rows.refuse(role, np.isinf(numbers), "is not a number")
    return numbers


def plain_numbers(rows: Rows, role: str, are_whole: bool = False) -> Any:
    """The cells as text like -1234.5, or null where they are empty. Any other cell is refused."""
    texts, of_row = factorize(rows.cells[role])
    if not are_whole and matches(texts, f"^{NUMBER}$").all():
        return rows.cells[role]
    is_empty = is_among(texts, NO_VALUE)
    texts = pc.replace_substring_regex(pc.utf8_normalize(texts, "NFKC"), r"[\s'’$€£¥%]", "")
    texts = pc.replace_substring_regex(texts, r"^\((.*)\)$|^−(.*)", r"-\1\2")
    by_point, by_comma = matches(texts, _WITH_DECIMAL_POINT), matches(texts, _WITH_DECIMAL_COMMA)
    rows.refuse(role, ~(by_point | by_comma | is_empty)[of_row], "is not a number")
    is_open = by_point & by_comma & matches(texts, "[.,]")  # such as 1,200 and 1.200
    shows_point, shows_comma = (by_point & ~by_comma).any(), (by_comma & ~by_point).any()
    if shows_point != shows_comma:
        by_point = by_point & ~(is_open & shows_comma)
    elif is_open.any() and (are_whole or shows_comma or matches(texts, ",").any()):
        # Beside a plain 12, 1,200 is twelve hundred: with three decimals, 12 would be 12,000.
        marks = set(re.findall("[.,]", "".join(texts.filter(is_open).to_pylist())))
        others = matches(texts.filter(~is_open & ~is_empty), r"^[+-]?\d{1,3}$")
        if len(marks) > 1 or not (len(others) and others.all()):
            cause = "could hold thousands or decimals. Save the numbers without thousands marks"
            rows.refuse(role, is_open[of_row], cause)
        rows.note(
            f"{role}s such as {quoted(texts[is_open.argmax()].as_py())} were read as thousands."
        )
        by_point = by_point & ~(is_open & (marks == {"."}))
    with_point = pc.replace_substring(pc.replace_substring(texts, ".", ""), ",", ".")
    plain = pc.if_else(by_point, pc.replace_substring(texts, ",", ""), with_point)
    return pc.if_else(is_empty, None, plain).take(of_row)
