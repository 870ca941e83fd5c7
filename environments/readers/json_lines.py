"""A table with a JSON object on each line."""

import json
import re
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from regretlab.environments.readers.delimited import SAMPLE_ROWS
from regretlab.environments.readers.files import text_blocks
from regretlab.environments.readers.limits import MAX_COLUMNS, MAX_ROWS
from regretlab.environments.readers.rows import Rows
from regretlab.environments.readers.text import first_few, quoted
from regretlab.simulator.errors import InputError

# Numbers stay text, so that a long id or time loses no digit.
_decode = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=lambda _: None).decode
Record = dict[str, Any]


def holds_json(path: Path, encoding: str) -> bool:
    _, block = next(text_blocks(path, encoding), (1, b""))
    is_named = bool({".jsonl", ".ndjson"} & {suffix.lower() for suffix in path.suffixes[-2:]})
    return (is_named and bool(block.strip())) or bool(re.match(rb"\s*(\[\s*)?\{\s*[\"']", block))


class JsonLinesSource:
    """The columns are the keys of its first megabyte. A nested key is `user.id`.

    A list of objects gives a list for each of their keys, as in `items.id`, unless each object is
    a name with its value.
    """

    format = "JSON Lines"

    def __init__(self, path: Path, encoding: str) -> None:
        self.path, self.source, self.encoding = path, str(path), encoding
        _, records = next(self._blocks())
        self.header: list[str] = []
        self.records = records[:SAMPLE_ROWS]
        self._add_keys(records)

    def find_late_keys(self) -> None:
        """Make columns of the whole file's keys, for a file with several kinds of line."""
        for _, records in self._blocks():
            self._add_keys(records)

    def _add_keys(self, records: list[Record]) -> None:
        self.header = list(dict.fromkeys(chain(self.header, *records)))
        self.width = len(self.header)
        if self.width > MAX_COLUMNS:
            raise InputError(f"{self.path}: has more than {MAX_COLUMNS:,} columns.")

    def sample(self, position: int) -> list[str]:
        return list(filter(None, _cells(self.records, self.header[position]).to_pylist()))

    def read(self, positions: dict[str, int], least_cells: int) -> Rows:
        chunks: dict[str, list[Any]] = {role: [] for role in positions}
        numbers, keys = [], set[str]()
        for lines, records in self._blocks():
            if lines and lines[-1] > MAX_ROWS:
                raise InputError(f"{self.path}: has more than {MAX_ROWS:,} rows.")
            numbers.append(np.array(lines, np.int64))
            keys.update(islice(set().union(*records), MAX_COLUMNS))
            for role, at in positions.items():
                chunks[role].append(_cells(records, self.header[at]))
        cells = {role: pa.chunked_array(parts) for role, parts in chunks.items()}
        rows = Rows(self.source, "line", np.concatenate(numbers), cells)
        if late := sorted(keys - set(self.header)):
            listed = first_few([*map(quoted, late)])
            rows.note(f"keys that the first lines lack were not used ({listed}).")
        return rows

    def _blocks(self) -> Iterator[tuple[list[int], list[Record]]]:
        for first, block in text_blocks(self.path, self.encoding):
            numbered = enumerate(block.decode().split("\n"), first)
            lines = {number: line for number, line in numbered if line.strip()}
            yield list(lines), [self._record(number, line) for number, line in lines.items()]

    def _record(self, number: int, line: str) -> Record:
        try:
            record = _decode(line)
            if isinstance(record, dict):
                return _flat(record) if line.count("{") > 1 else record
            cause = "it is no object"
        except (json.JSONDecodeError, RecursionError) as error:
            cause = getattr(error, "msg", "it is nested too deeply")
        raise InputError(
            f"{self.path}, line {number}: not JSON Lines ({cause}). Each line must hold one whole "
            'object, such as {"user": 1, "item": "a", "time": 5}.'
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
    return pc.utf8_trim_whitespace(pa.array(texts, pa.large_string()))


def _text(value: Any) -> str:
    if isinstance(value, list):
        return "|".join(map(_text, value))
    if isinstance(value, str):
        return value.encode(errors="backslashreplace").decode()  # JSON allows half a character
    return "" if value is None else json.dumps(value)
