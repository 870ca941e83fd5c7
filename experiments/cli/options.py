"""Gives a command the settings as flags."""

import inspect
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar, get_args, get_origin

import typer
from pydantic.fields import FieldInfo

from regretlab.experiments.config.settings import FILES, Settings

Command = TypeVar("Command", bound=Callable[..., None])


def _option(kind: Any, help_text: str, *flags: str, metavar: str | None = None) -> Any:
    return Annotated[kind | None, typer.Option(*flags, help=help_text, metavar=metavar)]


def _flag_for(name: str, field: FieldInfo) -> Any:
    help_text = str(field.description)
    if field.annotation is bool:
        return _option(bool, help_text, f"--no-{name}")
    if name in FILES:
        return _option(list[Path], help_text, metavar="FILE")
    is_number = {int, float} & {field.annotation, *get_args(field.annotation)}
    if choices := _choices_of(field.annotation):
        shown = [f"{one} (the default)" if one == field.default else one for one in choices]
        help_text = f"{help_text.rstrip('.')}: {', '.join(shown[:-1])} or {shown[-1]}."
    elif field.default and name != "k":
        help_text = f"{help_text.rstrip('.')}; {field.default}."
    return _option(
        list[str], help_text, f"--{name.replace('_', '-')}", metavar="N,…" if is_number else "TEXT"
    )


def _choices_of(annotation: Any) -> list[str]:
    if get_origin(annotation) is Literal:
        return list(get_args(annotation))
    return [choice for member in get_args(annotation) for choice in _choices_of(member)]


_SPEC = "a name or file.py:Class, with any parameters after commas. Repeat for more."
_OPTIONS = {
    "learner": _option(list[str], f"Such as bpr-fm,factors=32: {_SPEC}", metavar="SPEC"),
    "user": _option(list[str], "alpha, labels, logged, clicks, or a plug-in.", metavar="SPEC"),
    "world": _option(list[str], "queries, names, or a plug-in.", metavar="SPEC"),
    "seeds": _option(str, "How many seeds, or a list of them; 10, or 1 in a replay.", metavar="N"),
    "out": _option(Path, "The result folder; results/NAME.", metavar="DIR"),
    "jobs": _option(int, "Runs at a time; 1. Use -1 for all cores.", metavar="N"),
    "scheduler": _option(str, "Run on the Dask cluster at this address.", metavar="ADDRESS"),
    "report": _option(bool, "Write no figures and no report.", "--no-report"),
} | {name: _flag_for(name, field) for name, field in Settings.model_fields.items()}


def with_options(
    only: Collection[str] = _OPTIONS.keys(), without: Collection[str] = ()
) -> Callable[[Command], Command]:
    """Add shared flags to a command, which gets them as `**options`; those not given are None."""

    def add(command: Command) -> Command:
        signature = inspect.signature(command)
        own = [one for one in signature.parameters.values() if one.kind != one.VAR_KEYWORD]
        added = [
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=kind)
            for name, kind in _OPTIONS.items()
            if name in only and name not in without
        ]
        command.__signature__ = signature.replace(parameters=own + added)  # type: ignore[attr-defined]
        command.__annotations__ |= {one.name: one.annotation for one in added}
        return command

    return add


def given(options: dict[str, Any]) -> dict[str, Any]:
    """The options that were typed, as settings. Every switch is a --no-…, and so means False."""
    typed = {name: value for name, value in options.items() if value not in (None, [])}
    return {name: _setting(name, value) for name, value in typed.items()}


def _setting(name: str, value: Any) -> Any:
    """A repeated flag is a list."""
    if name in FILES:
        return value if name == "data" or len(value) > 1 else value[0]
    if name in Settings.model_fields and isinstance(value, list):
        return ",".join(value)
    return False if value is True else value
