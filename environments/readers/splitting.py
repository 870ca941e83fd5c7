"""Split the lines of delimited text into cells."""

import csv
import io
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from regretlab.environments.readers.files import text_blocks
from regretlab.simulator.errors import InputError

CSV_SEPARATORS = (";", ",")  # with any other a quote is an ordinary character, and a line is a row
_BATCH_ROWS = 5_000

Batch = tuple[NDArray[np.int64], Any]  # each row's line, and its cells as an Arrow list


def lines_of(blocks: Iterable[tuple[int, bytes]]) -> Iterator[str]:
    return chain.from_iterable(io.StringIO(block.decode()) for _, block in blocks)


def split_line(line: str, separator: str) -> list[str]:
    """One line on its own, without its empty last cells."""
    if separator in CSV_SEPARATORS:
        row = next(_csv_reader([line[: csv.field_size_limit()]], separator, strict=False))
    else:
        row = line.split(separator)
    while len(row) > 1 and not row[-1].strip():
        row.pop()
    return row


def batches(path: Path, encoding: str, separator: str, first_line: int) -> Iterator[Batch]:
    """The rows from a line on. Arrow's own CSV reader would not say which line a row is from."""
    blocks = text_blocks(path, encoding)
    for line, block in blocks:
        skipped = max(0, first_line - line)
        if separator in CSV_SEPARATORS and b'"' in block:
            # From here on a cell may hold separators and line ends.
            rest = islice(lines_of(chain([(line, block)], blocks)), skipped, None)
            yield from _quoted_batches(path, rest, separator, line + skipped)
        else:
            lines = pc.split_pattern(pa.array([block[:-1]], pa.string()), "\n").values[skipped:]
            yield line + skipped + np.arange(len(lines)), pc.split_pattern(lines, separator)


def _quoted_batches(
    path: Path, lines: Iterator[str], separator: str, first_line: int
) -> Iterator[Batch]:
    reader = _csv_reader(lines, separator, strict=True)
    numbers = [first_line]
    while True:
        cells: list[str] = []
        offsets, numbers = [0], numbers[-1:]
        try:
            for row in islice(reader, _BATCH_ROWS):
                cells += row or [""]
                offsets.append(len(cells))
                numbers.append(first_line + reader.line_num)
        except csv.Error as error:
            raise InputError(
                f"{path}, line {numbers[-1]}: a quoted cell is not closed properly, or a cell is "
                f'too long ({error}). Write a"b as "a""b", or separate the cells by tabs.'
            ) from None
        if not cells:
            return
        yield (
            np.array(numbers[:-1]),
            pa.ListArray.from_arrays(offsets, pa.array(cells, pa.string())),
        )


def _csv_reader(lines: Iterable[str], separator: str, strict: bool) -> Any:
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)
