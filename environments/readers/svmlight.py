"""Parse the lines `label qid:id index:value ... # comment` of a LETOR or SVMlight ranking file.

For speed, compiled kernels split the bytes into *words* at white space and parse short decimals.
"""

import mmap
import re
from pathlib import Path
from typing import NamedTuple, NoReturn

import numpy as np
from numpy.typing import NDArray

from regretlab.environments.readers.files import text_blocks
from regretlab.environments.readers.limits import (
    MAX_FEATURE_INDEX,
    MAX_FEATURE_VALUES,
    MAX_LABEL,
    MAX_VALUE,
)
from regretlab.environments.readers.text import NUMBER, quoted
from regretlab.simulator.errors import InputError
from regretlab.simulator.jit.compiling import kernel

_LABEL, _QID, _MALFORMED = -1, -2, -3  # the keys of words that are not features
_NEWLINE, _SPACE, _HASH, _MINUS, _POINT, _ZERO, _NINE, _COLON, _Q, _I, _D = b"\n #-.09:qid"
_EXACT_DIGITS = 15  # up to here, digits and power of ten are exact floats, so division is right
LARGEST_FLOAT = 1.797e308  # however many digits are written; Istella's mark for a missing value
_POWERS_OF_TEN = np.array([float(10**power) for power in range(_EXACT_DIGITS + 1)])


class Documents(NamedTuple):
    """Rows of a ranking file, in file order."""

    features: NDArray[np.float64]  # NaN stands for NULL
    first_index: int  # of the first column: 0 or 1
    labels: NDArray[np.float64]
    lines: NDArray[np.int64]
    qids: list[str]  # "" where a row has none


class _Words(NamedTuple):
    keys: NDArray[np.int32]  # a feature's index, or one of the keys above
    values: NDArray[np.float64]  # NaN unless the value is a short decimal
    starts: NDArray[np.int32]  # where the value lies in the text
    stops: NDArray[np.int32]


def parse(path: Path, encoding: str) -> Documents:
    blocks: list[Documents] = []
    rows = width = 0
    for first_line, text in text_blocks(path, encoding):
        block = _Block(path, first_line, text)
        rows, width = rows + block.n_rows, max(width, block.last_index)
        check_size(path, rows, width)
        blocks.append(block.documents())
    if not rows:
        raise InputError(f"{path}: holds no documents.")
    return stack(blocks, feature_indices(blocks))


def feature_indices(parts: list[Documents]) -> range:
    """The indices that cover the features of all parts."""
    stop = max(part.first_index + part.features.shape[1] for part in parts)
    return range(min(part.first_index for part in parts), stop)


def check_size(source: object, rows: int, width: int) -> None:
    if rows * width > MAX_FEATURE_VALUES:
        raise InputError(
            f"{source}: {rows:,} documents with {width:,} features exceed the limit of "
            f"{MAX_FEATURE_VALUES:,} values."
        )


def stack(parts: list[Documents], indices: range) -> Documents:
    """Join parts, emptying the list on the way so that no row is held twice."""
    if len(parts) == 1 and parts[0].features.shape[1] == len(indices):
        return parts.pop()
    labels = np.concatenate([part.labels for part in parts])
    lines = np.concatenate([part.lines for part in parts])
    qids = [qid for part in parts for qid in part.qids]
    features = np.zeros((len(labels), len(indices)))
    stop = len(labels)
    while parts:
        part = parts.pop()
        height, width = part.features.shape
        left = part.first_index - indices.start
        features[stop - height : stop, left : left + width] = part.features
        stop -= height
    return Documents(features, indices.start, labels, lines, qids)


class _Block:
    """Some whole lines, split into words."""

    def __init__(self, path: Path, first_line: int, text: bytes) -> None:
        self.path, self.first_line, self.text = path, first_line, text
        characters = np.frombuffer(text, np.uint8)
        capacity = len(text) // 2 + 1
        (keys, starts, stops), values = np.empty((3, capacity), np.int32), np.empty(capacity)
        count = _split(characters, _Words(keys, values, starts, stops))
        self.words = _Words(keys[:count], values[:count], starts[:count], stops[:count])
        self.line_ends = np.flatnonzero(characters == _NEWLINE)
        keys = self.words.keys
        self._refuse_any(keys == _MALFORMED, "is not of the form index:value or qid:id")
        self._refuse_any(keys > MAX_FEATURE_INDEX, f"has an index above {MAX_FEATURE_INDEX:,}")
        self.label_words = np.flatnonzero(keys == _LABEL)
        self.n_rows, self.last_index = len(self.label_words), int(keys.max(initial=0))

    def documents(self) -> Documents:
        keys, values, starts, _ = self.words
        self._read_other_numbers()
        labels = values[self.label_words]
        for word in self.label_words[~(np.abs(labels) <= MAX_LABEL)]:
            self._refuse(word, f"is not a label, which is a number up to {MAX_LABEL:,}")
        first_index = 0 if (keys == 0).any() else 1
        features = _releasable_zeros(self.n_rows, self.last_index + 1 - first_index)
        last_row_of = np.full(self.last_index + 1, -1)
        if (repeat := _fill(features, first_index, self.words, last_row_of)) >= 0:
            self._refuse(repeat, "repeats a feature of its line")
        lines = self.first_line + np.searchsorted(self.line_ends, starts[self.label_words])
        return Documents(features, first_index, labels, lines, self._qids())

    def _qids(self) -> list[str]:
        words = np.flatnonzero(self.words.keys == _QID)
        rows = np.searchsorted(self.label_words, words) - 1
        for word in words[1:][rows[1:] == rows[:-1]]:
            self._refuse(word, "is the second qid of its line")
        is_cut = np.frombuffer(self.text, np.uint8)[self.words.stops[words]] == _HASH
        for word in words[is_cut]:
            self._refuse(word, "runs into a #, which starts a comment and cannot be part of a qid")
        qids, known = [""] * self.n_rows, {"": ""}
        starts, stops = self.words.starts[words].tolist(), self.words.stops[words].tolist()
        for row, start, stop in zip(rows.tolist(), starts, stops):
            qid = self.text[start:stop].decode()
            qids[row] = known.setdefault(qid, qid)  # one string a query, not one a row
        return qids

    def _read_other_numbers(self) -> None:
        """Parse NULLs, exponents and long decimals, which one division cannot round as float()."""
        words = np.flatnonzero(np.isnan(self.words.values) & (self.words.keys != _QID))
        if not len(words):
            return
        import pyarrow as pa
        import pyarrow.compute as pc

        edges = np.column_stack([self.words.starts[words], self.words.stops[words]])
        buffers = pa.py_buffer(edges), pa.py_buffer(self.text)
        values_and_gaps = pa.StringArray.from_buffers(edges.size - 1, *buffers)
        texts = values_and_gaps.take(np.arange(0, edges.size, 2))
        is_null = pc.equal(texts, "NULL")
        try:
            numbers = pc.if_else(is_null, "0", texts).cast(pa.float64()).to_numpy()
        except pa.ArrowInvalid:
            is_number = pc.match_substring_regex(texts, f"^({NUMBER}|NULL)$")
            self._refuse(words[pc.index(is_number, False).as_py()], "does not hold a number")
        for word in words[~np.isfinite(numbers)]:
            self._refuse(word, "does not hold a finite number")
        is_null = np.asarray(is_null) | (np.abs(numbers) >= LARGEST_FLOAT)
        for word in words[(np.abs(numbers) > MAX_VALUE) & ~is_null]:
            self._refuse(word, f"is too large: values go up to {MAX_VALUE:g}")
        self.words.values[words] = np.where(is_null, np.nan, numbers)

    def _refuse_any(self, is_bad: NDArray[np.bool_], cause: str) -> None:
        if is_bad.any():
            self._refuse(int(is_bad.argmax()), cause)

    def _refuse(self, word: int, cause: str) -> NoReturn:
        stop = self.words.stops[word]
        line = self.first_line + np.searchsorted(self.line_ends, stop)
        text = re.split(rb"[\0- ]", self.text[:stop])[-1].decode()
        raise InputError(f"{self.path}, line {line}: {quoted(text)} {cause}.")


def _releasable_zeros(rows: int, columns: int) -> NDArray[np.float64]:
    """Zeros whose memory returns to the system when dropped, which malloc does not promise."""
    memory = mmap.mmap(-1, 8 * rows * columns + 1, access=mmap.ACCESS_COPY)
    return np.frombuffer(memory, np.float64, rows * columns).reshape(rows, columns)


@kernel
def _byte(text: NDArray[np.uint8], at: int) -> int:
    return int(text[np.uint64(at)])  # unsigned, to spare the test for a negative index


@kernel
def _split(text: NDArray[np.uint8], words: _Words) -> int:
    """Find the words of a text that ends with a line end, and return their number."""
    count = at = 0
    starts_line = True
    while at < len(text):
        if _byte(text, at) == _HASH:
            while _byte(text, at) != _NEWLINE:
                at += 1
        elif _byte(text, at) <= _SPACE:
            starts_line |= _byte(text, at) == _NEWLINE
            at += 1
        else:
            key, start = (_LABEL, at) if starts_line else _read_key(text, at)
            value, at = _read_value(text, start)
            words.keys[count], words.values[count] = key, value
            words.starts[count], words.stops[count] = start, at
            count += 1
            starts_line = False
    return count


@kernel
def _read_key(text: NDArray[np.uint8], start: int) -> tuple[int, int]:
    """The key of the word at `start`, and where its value starts."""
    index, at = 0, start
    while _ZERO <= _byte(text, at) <= _NINE:
        if index <= MAX_FEATURE_INDEX:
            index = 10 * index + (_byte(text, at) - _ZERO)
        at += 1
    if at > start and _byte(text, at) == _COLON:
        return index, at + 1
    at = start
    if (
        _byte(text, at) == _Q
        and _byte(text, at + 1) == _I
        and _byte(text, at + 2) == _D
        and _byte(text, at + 3) == _COLON
    ):
        return _QID, at + 4
    return _MALFORMED, start


@kernel
def _read_value(text: NDArray[np.uint8], start: int) -> tuple[float, int]:
    """The short decimal at `start`, or NaN for anything else, and where the word ends."""
    is_negative = _byte(text, start) == _MINUS
    at = start + is_negative
    whole = digits = others = 0
    point = -1
    while _byte(text, at) > _SPACE and _byte(text, at) != _HASH:
        if _ZERO <= _byte(text, at) <= _NINE:
            whole = 10 * whole + (_byte(text, at) - _ZERO)
            digits += 1
        elif _byte(text, at) == _POINT and point < 0:
            point = digits
        else:
            others += 1
        at += 1
    if others or not 0 < digits <= _EXACT_DIGITS:
        return np.nan, at
    value = whole / _POWERS_OF_TEN[digits - point if point >= 0 else 0]
    return -value if is_negative else value, at


@kernel
def _fill(
    features: NDArray[np.float64], first_index: int, words: _Words, last_row_of: NDArray[np.int64]
) -> int:
    """Write the values into their rows. Return the first word that repeats a feature, or -1."""
    row = -1
    for word in range(len(words.keys)):
        key = words.keys[word]
        if key == _LABEL:
            row += 1
        elif key >= 0:
            if last_row_of[key] == row:
                return word
            last_row_of[key] = row
            features[row, key - first_index] = words.values[word]
    return -1
