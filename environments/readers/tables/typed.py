"""Open a Parquet file or a pandas DataFrame as a table, for the readers of logs and item lists.

Their columns have types, unlike those of a CSV file. The cells are turned into text all the same,
so that one set of rules parses every format. A reader asks for columns by *role*, such as "user" or
"time". The roles in `typed` skip the text, for speed, if they are numbers, flags or times with no
gaps.
"""

import uuid
from abc import abstractmethod
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from regretlab.environments.readers.files import reading
from regretlab.environments.readers.rows import Rows
from regretlab.environments.readers.tables.table import SAMPLE_ROWS, Table, tidy
from regretlab.environments.readers.text import LIST_MARK, counted
from regretlab.simulator.errors import InputError

_TEXT = pa.large_string()


class _TypedTable(Table):
    """What the two formats share. `height` counts rows, and `at` is a column's position."""

    def __init__(self, source: str, names: list[Any], height: int, typed: Collection[str]) -> None:
        self.source, self.height, self.width, self.typed = source, height, len(names), typed
        self.check_size(height, 0)
        header = [str(name) for name in names]
        self.header = [] if all(map(str.isdigit, header)) else header

    @abstractmethod
    def _column(self, at: int, height: int) -> Any:
        """The first rows of a column as an Arrow array."""

    def sample(self, at: int) -> list[str]:
        try:
            return list(filter(None, self._cells(at, SAMPLE_ROWS).to_pylist()))
        except InputError:  # a column of records, say, does no harm unless it is read
            return []

    def read(self, positions: dict[str, int], least_cells: int = 1) -> Rows:
        cells = {
            role: self._cells(at, self.height, role in self.typed) for role, at in positions.items()
        }
        return Rows(self.source, "row", np.arange(1, self.height + 1), cells)

    def _cells(self, at: int, height: int, keeps_type: bool = False) -> Any:
        with _arrow_errors(f"{self.source}, column {at + 1}"):
            column = _as_csv_would_hold(pa.chunked_array(self._column(at, height)))
            is_simple = pa.types.is_primitive(column.type) and not column.null_count
            return column if keeps_type and is_simple else _as_text(column)


class FrameTable(_TypedTable):
    format = "DataFrame"

    def __init__(self, frame: Any, typed: Collection[str]) -> None:
        import pandas as pd

        if not isinstance(frame, pd.DataFrame):
            raise InputError(f"A table is a path or a pandas DataFrame, not {type(frame)}.")
        levels = [name for name in frame.index.names if name and name not in frame.columns]
        self.frame = frame.reset_index(levels) if levels else frame
        super().__init__("the DataFrame", list(self.frame.columns), len(frame), typed)

    def _column(self, at: int, height: int) -> Any:
        column, lists = self.frame.iloc[:height, at], (list, tuple, np.ndarray)
        if column.dtype != object:
            return pa.array(column)
        if not set(map(type, column.to_numpy())).isdisjoint(lists):
            with suppress(pa.ArrowException, OverflowError):  # if members differ in type
                cells = [list(cell) if isinstance(cell, lists) else [cell] for cell in column]
                return pa.array(cells, from_pandas=True)
        return pa.array(column.astype("string"))


class ParquetTable(_TypedTable):
    """One file, or those of a folder. A subfolder such as `country=de` adds a column of text."""

    def __init__(self, path: Path, files: list[Path], typed: Collection[str]) -> None:
        import pandas as pd
        import pyarrow.dataset as ds

        pa.array(pd.PeriodIndex([], freq="D"))  # makes pandas register its periods with Arrow
        self.first_file, names = files[0], list(map(str, files))
        self.format = f"Parquet, {counted(len(files), 'file')}" if path.is_dir() else "Parquet"
        folders = (folder for file in files for folder in file.relative_to(path).parts[:-1])
        keys = dict.fromkeys(folder.partition("=")[0] for folder in folders if "=" in folder)
        with reading(files[0]), _arrow_errors(str(path)):
            parts = ds.dataset(names, format="parquet").get_fragments()
            stored = [part.physical_schema for part in parts]
            schema = pa.unify_schemas(stored, promote_options="permissive")
            added = pa.schema([(key, pa.string()) for key in keys if key not in schema.names])
            self.dataset = ds.dataset(
                names,
                pa.unify_schemas([schema, added]),
                format="parquet",
                partitioning=ds.partitioning(added, flavor="hive"),
                partition_base_dir=str(path),
            )
            super().__init__(str(path), self.dataset.schema.names, self.dataset.count_rows(), typed)

    def _column(self, at: int, height: int) -> Any:
        field = [self.dataset.schema.names[at]]
        with reading(self.first_file):
            if height < self.height:
                return self.dataset.head(height, columns=field, use_threads=False).column(0)
            return self.dataset.to_table(columns=field).column(0)


def _as_csv_would_hold(column: Any) -> Any:
    """A column in a type whose text is what a person would write in a CSV file."""
    arrow_type = column.type
    if getattr(arrow_type, "extension_name", "") == "pandas.period":
        return pa.chunked_array(pa.array(column.to_pandas().dt.start_time.astype("string")))
    if getattr(arrow_type, "storage_type", arrow_type) == pa.binary(16):
        ids = column.cast(pa.binary(16)).combine_chunks().dictionary_encode()
        texts = [str(uuid.UUID(bytes=one)) for one in ids.dictionary.to_pylist()]
        return pa.chunked_array([pa.array(texts, _TEXT).take(ids.indices)])
    if isinstance(arrow_type, pa.ListType | pa.LargeListType | pa.FixedSizeListType):
        members = _as_text(_as_csv_would_hold(pc.list_flatten(column))).combine_chunks()
        ends = np.append(0, pc.list_value_length(column).fill_null(0).to_numpy().cumsum())
        lists = pa.LargeListArray.from_arrays(ends, members)
        return pa.chunked_array([pc.binary_join(lists, pa.scalar(LIST_MARK, _TEXT))])
    if pa.types.is_timestamp(arrow_type) or pa.types.is_duration(arrow_type):
        return column.cast(pa.int64()).cast(pa.timestamp(arrow_type.unit))  # in UTC
    if pa.types.is_floating(arrow_type):
        column = pc.if_else(pc.is_nan(column), None, column)
        with suppress(pa.ArrowInvalid):  # pandas turns integer ids into floats if one is missing
            return column.cast(pa.int64())
    return column


def _as_text(column: Any) -> Any:
    return tidy(column.cast(_TEXT).fill_null(""))


@contextmanager
def _arrow_errors(place: str) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, UnicodeError) as error:
        raise InputError(f"{place}: cannot be read: {error}") from None
