"""Open a table, be it delimited text, JSON Lines, Parquet or a DataFrame."""

import os
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from regretlab.environments.readers.columns import Headed
from regretlab.environments.readers.delimited import SAMPLE_ROWS, DelimitedSource
from regretlab.environments.readers.files import parquet_files, reading
from regretlab.environments.readers.json_lines import JsonLinesSource, holds_json
from regretlab.environments.readers.limits import MAX_ROWS
from regretlab.environments.readers.rows import Rows
from regretlab.environments.readers.text import counted
from regretlab.simulator.errors import InputError


class TableSource(Headed, Protocol):
    format: str

    def sample(self, position: int) -> list[str]:
        """The first few cells of a column that are not empty."""

    def read(self, positions: dict[str, int], least_cells: int) -> Rows:
        """The columns at these positions, by role. A line with fewer cells is skipped."""


def open_table(
    source: Any, encoding: str, headings: Iterable[str], typed: Collection[str] = ()
) -> TableSource:
    """`headings` are the keys by which a header is known among the first lines of a text.

    For the roles in `typed`, a column of numbers or times without gaps is not turned into text.
    """
    if not isinstance(source, str | os.PathLike):
        return FrameSource(source, typed)
    if files := parquet_files(Path(source)):
        return ParquetSource(Path(source), files, typed)
    if holds_json(Path(source), encoding):
        return JsonLinesSource(Path(source), encoding)
    return DelimitedSource(Path(source), encoding, set(headings))


def describe(
    table_source: TableSource, positions: dict[str, int], used: Iterable[int] = ()
) -> tuple[tuple[str, str], ...]:
    """The format and the columns, for `inspect`. Those that are `used` may have no role."""
    names = [f"column {at + 1}" for at in range(table_source.width)]
    for at, heading in enumerate(table_source.header):
        names[at] += f" ({heading})"
    further = set(used) - set(positions.values())
    others = {
        "also used": further,
        "unused": {*range(len(names))} - further - {*positions.values()},
    }
    return (
        ("format", table_source.format),
        *((role, names[at]) for role, at in positions.items()),
        *((label, ", ".join(names[at] for at in sorted(s))) for label, s in others.items() if s),
    )


class _TypedSource:
    """Columns with types of their own. As text, they follow the same rules as a text file's."""

    typed: Collection[str]

    def __init__(self, source: str, headings: list[Any], height: int) -> None:
        if height > MAX_ROWS:
            raise InputError(f"{source}: has more than {MAX_ROWS:,} rows.")
        self.source, self.height, self.width = source, height, len(headings)
        header = [str(heading) for heading in headings]
        self.header = [] if all(map(str.isdigit, header)) else header

    def column(self, position: int, height: int) -> Any:
        raise NotImplementedError

    def sample(self, position: int) -> list[str]:
        try:
            return list(filter(None, self._cells(position, SAMPLE_ROWS).to_pylist()))
        except InputError:  # a column of records, say, does no harm unless it is read
            return []

    def read(self, positions: dict[str, int], least_cells: int) -> Rows:
        cells = {
            role: self._cells(at, self.height, role in self.typed) for role, at in positions.items()
        }
        return Rows(self.source, "row", np.arange(1, self.height + 1), cells)

    def _cells(self, position: int, height: int, is_typed: bool = False) -> Any:
        with _converting(f"{self.source}, column {position + 1}"):
            column = self.column(position, height)
            if pa.types.is_floating(column.type):
                column = pc.if_else(pc.is_nan(column), None, column)
                with suppress(pa.ArrowInvalid):  # ids with a gap become floats, and stay ids
                    column = column.cast(pa.int64())
            elif pa.types.is_timestamp(column.type) or pa.types.is_duration(column.type):
                column = column.cast(pa.int64()).cast(pa.timestamp(column.type.unit))  # in UTC
            elif pa.types.is_list(column.type) or pa.types.is_large_list(column.type):
                column = pc.binary_join(column.cast(pa.list_(pa.string())), "|")
            if not (is_typed and pa.types.is_primitive(column.type)) or column.null_count:
                column = pc.utf8_trim_whitespace(column.cast(pa.large_string()).fill_null(""))
            return column if isinstance(column, pa.ChunkedArray) else pa.chunked_array([column])


class FrameSource(_TypedSource):
    format = "DataFrame"

    def __init__(self, frame: Any, typed: Collection[str]) -> None:
        import pandas as pd

        if not isinstance(frame, pd.DataFrame):
            raise InputError(f"A table is a path or a pandas DataFrame, not {type(frame)}.")
        levels = [name for name in frame.index.names if name and name not in frame.columns]
        self.typed = typed
        self.frame = frame.reset_index(levels) if levels else frame
        super().__init__("the DataFrame", list(self.frame.columns), len(frame))

    def column(self, position: int, height: int) -> Any:
        column = self.frame.iloc[:height, position]
        return pa.array(column.astype("string") if column.dtype == object else column)


class ParquetSource(_TypedSource):
    """One file, or those of a folder. A subfolder such as `country=de` adds a column."""

    def __init__(self, path: Path, files: list[Path], typed: Collection[str]) -> None:
        import pyarrow.dataset as ds

        self.path, self.typed, names = path, typed, list(map(str, files))
        self.format = f"Parquet, {counted(len(files), 'file')}" if path.is_dir() else "Parquet"
        folders = {"partitioning": "hive", "partition_base_dir": str(path)} if path.is_dir() else {}
        with reading(files[0]), _converting(str(path)):
            first = ds.dataset(names, format="parquet", **folders)
            schemas = [first.schema, *(one.physical_schema for one in first.get_fragments())]
            schema = pa.unify_schemas(schemas, promote_options="permissive")
            self.dataset = ds.dataset(names, schema, format="parquet", **folders)
            self.files = files
            super().__init__(str(path), schema.names, self.dataset.count_rows())

    def column(self, position: int, height: int) -> Any:
        field = [self.dataset.schema.names[position]]
        with reading(self.files[0]):
            if height < self.height:
                return self.dataset.head(height, columns=field, use_threads=False).column(0)
            return self.dataset.to_table(columns=field).column(0)


@contextmanager
def _converting(place: str) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, UnicodeError) as error:
        raise InputError(f"{place}: cannot be read: {error}") from None
