"""Reads a run's steps a row group at a time, so that no run need fit in memory."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq

from regretlab.simulator.protocols import Ints


class Users:
    """Numbers a log's users or segments as they appear, alike in all runs that are read with it."""

    def __init__(self) -> None:
        self._numbers: dict[str, int] = {}

    def __len__(self) -> int:
        return len(self._numbers)

    def __iter__(self) -> Iterator[str]:
        return iter(self._numbers)

    def number(self, ids: Sequence[str]) -> Ints:
        numbers = self._numbers
        return np.array([numbers.setdefault(one, len(numbers)) for one in ids], np.int64)


def read_steps(
    file: Path, columns: Sequence[str], users: Users | None = None
) -> Iterator[dict[str, np.ndarray]]:
    """Stretches of these columns and, if `users` is given, of `user`, which holds their numbers."""
    with pq.ParquetFile(file, read_dictionary=["query"]) as source:
        for group in range(source.num_row_groups):
            selected = [*columns] if users is None else [*columns, "query"]
            table = source.read_row_group(group, selected, use_threads=False)
            steps = {name: table[name].to_numpy() for name in columns}
            if users is not None:
                ids = table["query"].combine_chunks()
                steps["user"] = users.number(ids.dictionary.to_pylist())[ids.indices.to_numpy()]
            yield steps


def padded(rows: np.ndarray, length: int) -> np.ndarray:
    """The rows, lengthened with zeros. They have a column for each user met so far."""
    return np.pad(rows, [(0, 0)] * (rows.ndim - 1) + [(0, length - rows.shape[-1])])
