"""Open a table, be it delimited text, JSON, Parquet or a DataFrame."""

import os
from collections.abc import Collection
from pathlib import Path
from typing import Any

from regretlab.environments.readers.files import parquet_files
from regretlab.environments.readers.tables.delimited import DelimitedTable
from regretlab.environments.readers.tables.json_records import JsonTable, holds_json
from regretlab.environments.readers.tables.layout import find_layout
from regretlab.environments.readers.tables.table import Table
from regretlab.environments.readers.tables.typed import FrameTable, ParquetTable


def open_table(
    source: Any,
    encoding: str,
    headings: set[str],
    typed: Collection[str] = (),
    split_at_spaces: bool = False,
) -> Table:
    """Find a table's columns, without reading all its rows yet.

    `headings` are the normalised headings that reveal a text's header. For the roles in `typed`,
    numbers and times in Parquet or a DataFrame are not turned into text, which saves time. With
    `split_at_spaces`, spaces separate the columns of a text that has no other separator.
    """
    if not isinstance(source, str | os.PathLike):
        return FrameTable(source, typed)
    path = Path(source)
    if files := parquet_files(path):
        return ParquetTable(path, files, typed)
    if holds_json(path, encoding):
        return JsonTable(path, encoding)
    layout = find_layout(path, encoding, headings)
    if split_at_spaces and layout.width == 1 and not layout.header:
        layout = find_layout(path, encoding, headings, separator=" ")
    return DelimitedTable(path, encoding, layout)
