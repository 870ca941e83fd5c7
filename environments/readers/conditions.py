"""Test a table's rows against conditions such as `rating>=4`. A condition is never run as code."""

import csv
import operator
import re
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from regretlab.environments.readers.columns import heading_key, holds_ids
from regretlab.environments.readers.limits import MAX_CONDITION_LENGTH, MAX_CONDITIONS
from regretlab.environments.readers.numbers import read_numbers
from regretlab.environments.readers.rows import Rows, factorize, value_role
from regretlab.environments.readers.text import NUMBER, quoted
from regretlab.environments.readers.times import PERIODS, TimeFormat, read_filled_times, read_times
from regretlab.simulator.errors import InputError

_ORDERINGS = {">=": operator.ge, "<=": operator.le, ">": operator.gt, "<": operator.lt}
_CONDITION = re.compile(r"([^<>=!]+)(>=|<=|!=|==|=|>|<)(?![<>=])(.*)", re.DOTALL)


class Condition(NamedTuple):
    """A parsed condition. `text` is what the user wrote after `flag`, such as --where."""

    flag: str
    text: str
    column: str
    comparison: str
    values: list[str]

    @property
    def role(self) -> str:
        return value_role(self.column)

    def holds(self, rows: Rows, time_format: TimeFormat) -> NDArray[np.bool_]:
        """Which rows meet the condition. An empty cell is neither above nor below a bound."""
        if self.comparison not in _ORDERINGS:
            return self._is_listed(rows) != (self.comparison == "!=")
        compare, [bound] = _ORDERINGS[self.comparison], self.values
        if re.fullmatch(NUMBER, bound):
            return compare(read_numbers(rows, self.role), float(bound))
        moment = self._moment(time_format)
        holds, times = read_filled_times(rows, time_format, self.role)
        holds[holds.copy()] = compare(times, moment)
        return holds

    def _moment(self, time_format: TimeFormat) -> int:
        bound = Rows(
            self.flag, "row", np.ones(1, np.int64), {"time": pa.chunked_array([self.values])}
        )
        try:
            return int(read_times(bound, TimeFormat(time_format.dates))[0][0])
        except InputError:
            raise InputError(
                f"{self.flag} {quoted(self.text)}: {self.comparison} needs a number, or a date "
                "such as 2024-01-31. For several conditions, repeat the flag."
            ) from None

    def _is_listed(self, rows: Rows) -> NDArray[np.bool_]:
        texts, of_row = factorize(rows.cells[self.role])
        cells, values = self._comparable(texts), self._comparable(self.values)
        for value, is_met in zip(self.values, pc.is_in(values, cells).to_pylist()):
            if value and not is_met:
                rows.note(
                    f"no row has {self.column} = {quoted(value)}. "
                    f"It holds {rows.commonest(self.role)}."
                )
        is_listed = np.asarray(pc.is_in(cells, values))
        is_near = np.asarray(pc.is_in(_letters(cells), _letters(values))) & ~is_listed
        for near in texts.filter(is_near)[:3].to_pylist():
            if any(map(str.isalpha, near)):
                rows.note(f"in {self.text}, the value {quoted(near)} counts as another one.")
        return is_listed[of_row]

    def _comparable(self, texts: Any) -> Any:
        """The form in which values are compared: 4.0 is 4, and only ids keep their case."""
        texts = pc.utf8_normalize(pa.array(texts, pa.large_string()), "NFKC")
        texts = pc.replace_substring_regex(texts, r"^(-?\d+)[.,]0+$|^(-?\d+\.\d*?)0+$", r"\1\2")
        if heading_key(self.column) in (*PERIODS, "hour"):  # as in a folder called month=01
            texts = pc.replace_substring_regex(texts, r"^0(\d)$", r"\1")
        return texts if holds_ids(self.column) else pc.utf8_lower(texts)


def _letters(texts: Any) -> Any:
    """What is left of a value without its case, spaces and punctuation."""
    return pc.replace_substring_regex(pc.utf8_lower(texts), r"[^\pL\pN]", "")


def parse_conditions(flag: str, texts: str | Iterable[str]) -> list[Condition]:
    texts = [texts] if isinstance(texts, str) else list(texts)
    if len(texts) > MAX_CONDITIONS or any(len(text) > MAX_CONDITION_LENGTH for text in texts):
        raise InputError(
            f"{flag} takes at most {MAX_CONDITIONS} conditions, "
            f"of {MAX_CONDITION_LENGTH:,} characters each."
        )
    return [_parse(flag, text) for text in texts]


def all_hold(conditions: list[Condition], rows: Rows, form: TimeFormat) -> NDArray[np.bool_]:
    return np.logical_and.reduce([one.holds(rows, form) for one in conditions])


def _parse(flag: str, text: str) -> Condition:
    parts = _CONDITION.fullmatch(text.strip())
    if not parts or "\n" in text or "\r" in text:
        raise InputError(
            f"{flag} {quoted(text)}: give a column, one of = != < <= > >=, and values, as in "
            "'rating>=4' or event=buy,cart. In a shell, put quotes around < and >."
        )
    column, comparison, listed = map(str.strip, parts.groups())
    values = [value.strip() for value in next(csv.reader([listed], skipinitialspace=True))] or [""]
    if comparison in _ORDERINGS and len(values) > 1:
        raise InputError(
            f"{flag} {quoted(text)}: {comparison} takes one value, written like 1000.5. "
            "For several conditions, repeat the flag."
        )
    if re.search(r"(,|&| and | or )\s*\w+\s*(!=|[<>=])", listed, re.I) and '"' not in listed:
        raise InputError(f"{flag} {quoted(text)}: for several conditions, repeat the flag.")
    return Condition(flag, text, column, comparison, values)
