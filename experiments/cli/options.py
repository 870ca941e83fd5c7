"""Builds typer flags from the settings' pydantic fields, and turns typed flags into settings."""

import inspect
import re
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Annotated, Any, TypeVar, get_args

import typer
from pydantic import BaseModel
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
from regretlab.simulator.errors import InputError

Command = TypeVar("Command", bound=Callable[..., None])
# The type and the placeholder of the flags that cannot be repeated.
_SINGLE = {
    "seeds": (str, "N"),
    "versus": (str, "SPEC"),
    "fit_window": (str, "FROM,TO"),
    "out": (Path, "DIR"),
    "jobs": (int, "N"),
    "checkpoint": (float, "SECONDS"),
    "scheduler": (str, "ADDRESS"),
    "trials": (int, "N"),
    "by": (str, "MEASURE"),
    "validation": (Path, "FILE"),
    "share": (float, "N"),
    "tuning_seeds": (int, "N"),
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
    if name == "vary":
        return _option(list[str], f"{text} Repeat for more.", metavar="NAME=A,B")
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
    only: Collection[str] = _OPTIONS.keys(),
    without: Collection[str] = (),
    own: type[BaseModel] | None = None,
) -> Callable[[Command], Command]:
    """Add shared flags to a command, which gets them as `**options`; those not given are None."""
    flags = (
        {name: _flag_for(name, field) for name, field in own.model_fields.items()} if own else {}
    )
    flags |= {name: kind for name, kind in _OPTIONS.items() if name in only and name not in without}

    def add(command: Command) -> Command:
        signature = inspect.signature(command)
        named = [one for one in signature.parameters.values() if one.kind != one.VAR_KEYWORD]
        added = [
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=kind)
            for name, kind in flags.items()
        ]
        command.__signature__ = signature.replace(parameters=named + added)  # type: ignore[attr-defined]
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
    if name == "vary":
        return _varied(value)
    return not ARGUMENTS[name].default if value is True and name in ARGUMENTS else value


def _varied(texts: list[str]) -> dict[str, str]:
    """The values by parameter. A learner's label may hold `=` too: pdgd,hidden=64.rate=0.1,1."""
    values = {}
    for text in texts:
        found = re.fullmatch(r"\s*([^=,]+?|[^=]+,.*\.\w+)\s*=(.*\S.*)", text)
        if not found or found[1] in values:
            name = text.partition("=")[0]
            raise InputError(f"--vary {name}: give each parameter once, with values: {name}=1,2")
        values[found[1]] = found[2]
    return values
