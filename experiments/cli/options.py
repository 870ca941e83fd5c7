"""Builds typer flags from the settings' pydantic fields, and turns typed flags into settings."""

import inspect
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Annotated, Any, TypeVar, get_args

import typer
from pydantic.fields import FieldInfo

from regretlab.experiments.config.keywords import described
from regretlab.experiments.config.settings import (
    ARGUMENTS,
    FILES,
    UNSWEPT,
    VERBATIM,
    Participants,
    Settings,
)

Command = TypeVar("Command", bound=Callable[..., None])
# The type and the placeholder of the flags that cannot be repeated.
_SINGLE = {
    "seeds": (str, "N"),
    "versus": (str, "SPEC"),
    "out": (Path, "DIR"),
    "jobs": (int, "N"),
    "checkpoint": (float, "SECONDS"),
    "scheduler": (str, "ADDRESS"),
}


def _option(kind: Any, help_text: str, *flags: str, metavar: str | None = None) -> Any:
    return Annotated[kind | None, typer.Option(*flags, help=help_text, metavar=metavar)]


def _flag_for(name: str, field: FieldInfo) -> Any:
    flag, text = name.replace("_", "-"), str(field.description)
    if field.annotation is bool and field.default:
        return _option(bool, f"Do not {text[0].lower()}{text[1:]}", f"--no-{flag}")
    if field.annotation is bool:
        return _option(bool, text, f"--{flag}")
    text = described(field)
    if name in _SINGLE:
        return _option(_SINGLE[name][0], text, f"--{flag}", metavar=_SINGLE[name][1])
    if name in FILES:
        return _option(list[Path], text, metavar="DIR" if name == "folds" else "FILE")
    if name in Participants.model_fields:
        return _option(list[str], f"{text} Repeat for more.", metavar="SPEC")
    if name in VERBATIM and name in UNSWEPT:
        return _option(
            list[str], f"{text} Repeat for more.", metavar="COND" if "where" in name else "COLUMN"
        )
    is_number = name == "test_at" or {int, float} & {field.annotation, *get_args(field.annotation)}
    return _option(list[str], text, f"--{flag}", metavar="N,…" if is_number else "TEXT")


_OPTIONS = {name: _flag_for(name, field) for name, field in ARGUMENTS.items()}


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
    """The options that were typed, as settings."""
    typed = {name: value for name, value in options.items() if value not in (None, [])}
    defaults = {"jobs": "auto"} if "jobs" in options else {}
    return defaults | {name: _setting(name, value) for name, value in typed.items()}


def _setting(name: str, value: Any) -> Any:
    """Convert a flag's value to a setting. Repeats make a list; a switch inverts its default."""
    if name in FILES:
        return value if name == "data" or len(value) > 1 else value[0]
    if name in VERBATIM and name in UNSWEPT:
        return value
    if name in Settings.model_fields and isinstance(value, list):
        return ", ".join(value)
    return not ARGUMENTS[name].default if value is True else value
