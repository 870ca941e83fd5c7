"""Read a table of JSON objects: one on each line, or all in one array.

A nested key becomes a column such as `user.id`. A list of objects gives a list for each of their
keys, as in `items.id`, unless each object is a name with its value.
"""

import json
import re
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from regretlab.environments.readers.files import first_block, text_blocks
from regretlab.environments.readers.limits import MAX_COLUMNS
from regretlab.environments.readers.rows import Rows
from regretlab.environments.readers.tables.table import SAMPLE_ROWS, Table, tidy
from regretlab.environments.readers.text import LIST_MARK, examples
from regretlab.simulator.errors import InputError

# Numbers stay text, so that a long id or time loses no digit. pyarrow's reader cannot do that.
_decode = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=lambda _: None).decode
_NOT_RECORDS = (json.JSONDecodeError, RecursionError, AttributeError)  # the last is from `_flat`
Record = dict[str, Any]


def holds_json(path: Path, encoding: str) -> bool:
    start = first_block(path, encoding)
    is_named = bool({".jsonl", ".ndjson"} & {suffix.lower() for suffix in path.suffixes[-2:]})
    return (is_named and bool(start.strip())) or bool(re.match(r"\s*(\[\s*)?\{\s*[\"']", start))


class JsonTable(Table):
    """A JSON file whose columns are the keys in its first megabyte, or in its whole array."""

    def __init__(self, path: Path, encoding: str) -> None:
        self.path, self.source, self.encoding = path, str(path), encoding
        is_array = re.match(r"\s*\[\s*\{", first_block(path, encoding))
        self.array = self._read_array() if is_array else None
        self.format = "JSON array" if is_array else "JSON Lines"
        first = list(next(self._blocks()).values())
        self.header, self.first_records = [], first[:SAMPLE_ROWS]
        self._add_keys(first)

    def add_all_keys(self) -> None:
        """Make columns of the whole file's keys, for a file with several kinds of record."""
        for records in self._blocks():
            self._add_keys(list(records.values()))

    def sample(self, at: int) -> list[str]:
        return list(filter(None, _cells(self.first_records, self.header[at]).to_pylist()))

    def read(self, positions: dict[str, int], least_cells: int = 1) -> Rows:
        chunks: dict[str, list[Any]] = {role: [] for role in positions}
        numbers, keys = [], set[str]()
        for block in self._blocks():
            self.check_size(max(block, default=0), 0)
            numbers.append(np.fromiter(block, np.int64))
            records = list(block.values())
            keys.update(islice(set().union(*records), MAX_COLUMNS))
            for role, at in positions.items():
                chunks[role].append(_cells(records, self.header[at]))
        cells = {role: pa.chunked_array(parts) for role, parts in chunks.items()}
        rows = Rows(self.source, "row" if self.array else "line", np.concatenate(numbers), cells)
        if late := sorted(keys - set(self.header)):
            rows.note(f"keys that the first lines lack were not used ({examples(late)}).")
        return rows

    def _add_keys(self, records: list[Record]) -> None:
        self.header = list(dict.fromkeys(chain(self.header, *records)))
        self.width = len(self.header)
        self.check_size(0, self.width)

    def _blocks(self) -> Iterator[dict[int, Record]]:
        """The records by the number of their line, or by their place in the array."""
        if self.array:
            yield self.array
            return
        for first, block in text_blocks(self.path, self.encoding):
            lines = enumerate(block.decode().split("\n"), first)
            yield {at: self._record(line, at) for at, line in lines if line.strip()}

    def _read_array(self) -> dict[int, Record]:
        text = b"".join(block for _, block in text_blocks(self.path, self.encoding)).decode()
        try:
            return dict(enumerate(map(_flat, _decode(text)), 1))
        except _NOT_RECORDS as error:
            raise self._refusal(error, getattr(error, "lineno", 1)) from None

    def _record(self, text: str, line: int) -> Record:
        try:
            record = _decode(text)
            return record if type(record) is dict and text.count("{") == 1 else _flat(record)
        except _NOT_RECORDS as error:
            raise self._refusal(error, line) from None

    def _refusal(self, error: Exception, line: int) -> InputError:
        cause = getattr(error, "msg", "a row is no object, or is nested too deeply")
        return InputError(
            f"{self.path}, line {line}: not a table in JSON ({cause}). Give one object a line, or "
            'one array of objects, such as {"user": 1, "item": "a", "time": 5}.'
        )


def _flat(record: Record, prefix: str = "") -> Record:
    flat: Record = {}
    for key, value in record.items():
        if value and isinstance(value, list) and all(isinstance(one, dict) for one in value):
            value = _by_key(value)
        flat |= (
            _flat(value, f"{prefix}{key}.") if isinstance(value, dict) else {prefix + key: value}
        )
    return flat


def _by_key(objects: list[Record]) -> Record:
    if all(one.keys() == {"name", "value"} for one in objects):
        return {str(one["name"]): one["value"] for one in objects}
    return {key: [one.get(key) for one in objects] for key in dict.fromkeys(chain(*objects))}


def _cells(records: list[Record], key: str) -> Any:
    values = [record.get(key) for record in records]
    texts = [value if type(value) is str and value.isascii() else _text(value) for value in values]
    return tidy(pa.array(texts, pa.large_string()))


def _text(value: Any) -> str:
    if isinstance(value, list):
        return LIST_MARK.join(_text(member).strip() for member in value)
    if isinstance(value, str):
        return value.encode(errors="backslashreplace").decode()  # JSON allows half a character
    return "" if value is None else json.dumps(value)
