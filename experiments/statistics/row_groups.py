"""Reads a run's steps one Parquet row group at a time, so that no run need fit in memory."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq

from regretlab.simulator.protocols import Ints


class IdNumbering:
    """Numbers user ids or segment labels by first appearance. Share one to number runs alike."""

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
    file: Path, columns: Sequence[str], users: IdNumbering | None = None
) -> Iterator[dict[str, np.ndarray]]:
    """Yield these columns by row group. With `users`, add `user`: each step's user number."""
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
    """Pad the last axis with zeros to `length`, to make room for users who were met since."""
    return np.pad(rows, [(0, 0)] * (rows.ndim - 1) + [(0, length - rows.shape[-1])])
