"""Declares a setting: the data that it applies to, and how its value is parsed."""

import enum
from collections.abc import Callable
from typing import Any, Literal, NamedTuple

from pydantic import Field
from pydantic.fields import FieldInfo


class Source(enum.Flag):
    """Where the requests of a run come from."""

    QUERY_FILE = enum.auto()
    SYNTHETIC_QUERIES = enum.auto()
    LOG = enum.auto()
    SYNTHETIC_SEARCHERS = enum.auto()
    IMPRESSION_LOG = enum.auto()
    PLUG_IN_WORLD = SYNTHETIC_ADVERSARY = enum.auto()

    QUERIES = QUERY_FILE | SYNTHETIC_QUERIES
    NAMES = LOG | SYNTHETIC_SEARCHERS
    LOGS = LOG | IMPRESSION_LOG
    ANY = QUERIES | NAMES | IMPRESSION_LOG | PLUG_IN_WORLD


# How a value is parsed. To be "swept" is to get a configuration for each of several values.
# "values": a list, or text with commas, is swept. "count": likewise, but 1,500 is refused as
# ambiguous. "file": a list is swept. "text": the text keeps its case and its commas.
# "list", "files" and "texts": a whole list is a single value.
Form = Literal["values", "count", "file", "text", "list", "files", "texts"]

# Commands other than `simulate` and `replay` take settings by these groups.
Group = Literal[
    "format",  # how the rows of a log are read
    "detail",  # what else is known about its items and requests
    "rule",  # what may be shown
    "names",  # the name list
    "encoding",
    "fit",  # how a click model is fitted
    "testbed",  # the world in which `plan` and `generate` simulate
]


class Declaration(NamedTuple):
    sources: Source = Source.ANY  # with other sources, only the default is accepted
    form: Form = "values"
    group: Group | None = None
    needs: str | None = None  # another setting, without which this one has no effect
    offer: str | None = None  # what the world must provide for a value other than the default


def setting(default: Any, description: str, sources: Source = Source.ANY, **given: Any) -> Any:
    """A pydantic field for a setting. `given` holds its `Declaration`, and its limits."""
    declared: Any = Declaration(
        sources, **{name: given.pop(name) for name in {*given} & {*Declaration._fields}}
    )
    return Field(
        default, description=description, json_schema_extra={"declared": declared}, **given
    )


def declaration_of_field(field: FieldInfo) -> Declaration:
    extra: Any = field.json_schema_extra
    return extra["declared"]


def names_where(
    fields: dict[str, FieldInfo], holds: Callable[[Declaration], object]
) -> tuple[str, ...]:
    return tuple(name for name, field in fields.items() if holds(declaration_of_field(field)))


def numbers_in(given: Any) -> tuple[float, ...]:
    """The numbers of a list, or of a text with commas. What is neither gives a single 0."""
    try:
        return tuple(map(float, given.split(",") if isinstance(given, str) else given))
    except (TypeError, ValueError):
        return (0.0,)
