"""A decorator that adds the settings to a public function's signature and docstring."""

import functools
import inspect
import operator
import re
from collections.abc import Callable, Collection
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, Literal, TypeVar, Union, get_args, get_origin

from pydantic import BaseModel
from pydantic.fields import FieldInfo

from regretlab.experiments.config.settings import ARGUMENTS, FILES, IN_MEMORY, UNSWEPT, Settings

Function = TypeVar("Function", bound=Callable[..., Any])


def with_keywords(
    only: Collection[str] = ARGUMENTS.keys(),
    without: Collection[str] = (),
    own: type[BaseModel] | None = None,
) -> Callable[[Function], Function]:
    """Spell out a function's `**settings` in its signature, and before its docstring's Examples.

    Each defaults to None, which leaves the setting to the experiment or to its usual default.
    """
    fields = own.model_fields if own else {}
    fields = fields | {n: one for n, one in ARGUMENTS.items() if n in only and n not in without}

    def add(function: Function) -> Function:
        signature = inspect.signature(function)
        named = [one for one in signature.parameters.values() if one.kind != one.VAR_KEYWORD]
        added = {name: one for name, one in fields.items() if name not in signature.parameters}
        keywords = [
            inspect.Parameter(
                name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=_type_of(name, field)
            )
            for name, field in added.items()
        ]
        function.__signature__ = signature.replace(parameters=named + keywords)  # type: ignore[attr-defined]
        function.__annotations__ |= {one.name: one.annotation for one in keywords}
        entries = "".join(f"{name}\n    {described(field)}\n" for name, field in added.items())
        before, heading, examples = (inspect.getdoc(function) or "").partition("\nExamples\n")
        function.__doc__ = before + entries + heading + examples
        return function

    return add


def described(field: FieldInfo) -> str:
    """A setting's help text, with its choices or its default. An empty default is not shown."""
    text = str(field.description)
    if len(choices := _choices_of(field.annotation)) > 1:
        shown = [f"{one} (the default)" if one == field.default else one for one in choices]
        return f"{text.rstrip('.')}: {', '.join(shown[:-1])} or {shown[-1]}."
    if not field.default or isinstance(field.default, Path) or re.search(r"; \d", text):
        return text
    return f"{text.rstrip('.')}; {field.default}."


def _choices_of(annotation: Any) -> list[str]:
    if get_origin(annotation) is Literal:
        return list(get_args(annotation))
    return [choice for member in get_args(annotation) for choice in _choices_of(member)]


def _type_of(name: str, field: FieldInfo) -> Any:
    if name in (*IN_MEMORY, "validation"):
        return str | Path | object | None
    kind: Any = str | Path if name in (*FILES, "out") else field.annotation
    members = get_args(kind) if get_origin(kind) in (Union, UnionType) else (kind,)
    kind = functools.reduce(operator.or_, [one for one in members if one is not NoneType])
    is_swept = name in Settings.model_fields and name not in UNSWEPT
    if kind == tuple[str, ...]:
        return str | list[str] | None
    return kind | list[kind] | None if is_swept or name in FILES else kind | None
