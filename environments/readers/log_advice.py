"""Refusals of a log that end in a command with which it can be read."""

import dataclasses
import os
import shlex
from collections.abc import Callable
from pathlib import Path
from typing import Any

from regretlab.environments.readers.files import log_sources, parquet_files
from regretlab.simulator.errors import InputError

_QUICK_BYTES = 20_000_000  # of a log on which a guess is tried before it is proposed
_MOST_GUESSES = 3


class NeedsSettings(InputError):
    """A refusal that comes with our guess at the settings that are missing."""

    def __init__(self, cause: str, **settings: Any) -> None:
        super().__init__(cause)
        self.settings = settings


def with_command(
    refusal: NeedsSettings, source: Any, options: Any, read: Callable[[Any], object]
) -> InputError:
    """`options` are a dataclass of the settings that were given, and `read` tries others."""
    causes = [str(refusal)]
    options = dataclasses.replace(options, **refusal.settings)
    for _ in range(_MOST_GUESSES if _is_small(source) else 0):
        try:
            read(options)
        except InputError as later:
            causes.append(str(later))
            if isinstance(later, NeedsSettings):
                options = dataclasses.replace(options, **later.settings)
                continue
        break
    return InputError("\n".join([*causes, f"If that is right, use: {_command(source, options)}"]))


def _is_path(source: Any) -> bool:
    return isinstance(source, str | os.PathLike | list | tuple)


def _is_small(source: Any) -> bool:
    if not _is_path(source):
        return source.memory_usage().sum() <= _QUICK_BYTES
    files = (file for path in log_sources(source) for file in parquet_files(path) or [path])
    return sum(file.stat().st_size for file in files) <= _QUICK_BYTES


def _command(source: Any, options: Any) -> str:
    """For a DataFrame, the keywords."""
    settings = {
        field.name: value
        for field in dataclasses.fields(options)
        if (value := getattr(options, field.name)) and value != field.default
    }
    if not _is_path(source):
        plain = {name: str(v) if isinstance(v, Path) else v for name, v in settings.items()}
        return ", ".join(f"{name}={value!r}" for name, value in plain.items())
    words = ["regretlab", "replay", *map(str, _each(source))]
    for name, value in settings.items():
        words += [
            word for one in _each(value) for word in (f"--{name.replace('_', '-')}", str(one))
        ]
    return shlex.join(words)


def _each(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else [value]
