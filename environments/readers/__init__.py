"""Read ranking data, logs and name lists as people have them. docs/files.md gives the rules."""

import importlib
from typing import TYPE_CHECKING, Any

from environments.readers.files import file_digest
from environments.readers.tables import Log, NameList, QueryTable
from environments.readers.text import normalise

if TYPE_CHECKING:
    from environments.readers.inspection import inspect_file
    from environments.readers.logs import read_log
    from environments.readers.names import read_name_list
    from environments.readers.queries import read_queries

__all__ = [
    "Log",
    "NameList",
    "QueryTable",
    "file_digest",
    "inspect_file",
    "normalise",
    "read_log",
    "read_name_list",
    "read_queries",
]

# These bring in numba or pyarrow, so each is imported when it is first asked for.
_MODULES = {
    "inspect_file": "inspection",
    "read_log": "logs",
    "read_name_list": "names",
    "read_queries": "queries",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_MODULES[name]}"), name)
