"""`InMemory` wraps a DataFrame or arrays, so that they can be given in the place of a data file."""

from collections.abc import Mapping
from typing import Any

ENDING = ", given in Python)"


class InMemory:
    """Holds a DataFrame or arrays where settings hold a path. Results name it by what it is."""

    def __init__(self, content: Any) -> None:
        self.content, self._identity = content, id(content)
        self.name = "a DataFrame" if hasattr(content, "columns") else "arrays"

    def __repr__(self) -> str:
        return f"({self.name}{ENDING}"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, InMemory) and self._identity == other._identity

    def __hash__(self) -> int:
        return self._identity

    def __getstate__(self) -> dict[str, Any]:
        """Pickle without the content, since workers get the data already loaded."""
        return vars(self) | {"content": None}

    @classmethod
    def __get_pydantic_core_schema__(cls, *arguments: Any) -> Any:
        as_text = {"type": "function-plain", "function": str, "when_used": "json"}
        return {"type": "is-instance", "cls": cls, "serialization": as_text}


def is_in_memory(given: Any) -> bool:
    """Whether the value of a file's setting is data itself, and not one or more paths."""
    if isinstance(given, list | tuple):
        return any(isinstance(one, int | float) or is_in_memory(one) for one in given)
    return isinstance(given, Mapping) or bool(getattr(given, "shape", ()))


def content_of(given: Any) -> Any:
    return given.content if isinstance(given, InMemory) else given
