"""Says how to run an experiment again elsewhere, without naming this machine's folders."""

import hashlib
import json
import re
import shlex
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from regretlab.experiments.config.settings import ARGUMENTS, FILES
from regretlab.experiments.config.specs import value_text
from regretlab.experiments.statistics.studies import shortened

_CLASS = re.compile(r"(?<=\.py):\w+$")


def short_paths(settings: Any) -> dict[str, str]:
    """By each absolute path among the settings, its name with only the folders that it needs."""
    return shortened({path for path in _paths(settings) if Path(path).is_absolute()})


def _paths(value: Any, is_path: bool = False) -> Iterator[str]:
    if isinstance(value, Mapping):
        is_component = "label" in value
        for name, one in value.items():
            yield from _paths(one, name in FILES or (is_component and name != "label"))
    elif isinstance(value, list | tuple):
        for one in value:
            yield from _paths(one, is_path)
    elif is_path and isinstance(value, str | Path):
        yield _CLASS.sub("", str(value))


def without_folders(value: Any, short: dict[str, str]) -> Any:
    """Text, or lists and tables of it, with these paths shortened."""
    if isinstance(value, Mapping):
        return {without_folders(n, short): without_folders(one, short) for n, one in value.items()}
    if isinstance(value, list | tuple):
        return [without_folders(one, short) for one in value]
    if isinstance(value, str | Path):
        for path in sorted(short, key=len, reverse=True):
            value = str(value).replace(path, short[path])
    return value


def command_for(words: list[str], settings: Mapping[str, Any]) -> str:
    """A command that works beside the data files, and has an `--out` of these settings' own."""
    short = short_paths(settings)
    digest = hashlib.sha256(repr(without_folders(settings, short)).encode()).hexdigest()[:6]
    name = re.sub(r"[^a-z0-9]+", "-", str(settings.get("name") or words[0]).lower())[:40]
    out = f"results/{name.strip('-') or words[0]}-{digest}"
    return shlex.join(["regretlab", *without_folders(words, short), "--out", out])


def flags_of(settings: Mapping[str, Any]) -> Iterator[str]:
    """Settings as a manifest holds them, as the flags of a command."""
    for name, value in settings.items():
        flag = name.replace("_", "-")
        if name == "seeds":
            # One seed is listed twice, or it would be taken for a number of seeds.
            seeds = (
                [len(value)]
                if value == list(range(len(value)))
                else (value * 2)[: max(2, len(value))]
            )
            yield from ("--seeds", ",".join(map(str, seeds)))
        elif isinstance(value, bool):
            is_on_by_default = name in ARGUMENTS and ARGUMENTS[name].default is True
            yield from [f"--{'no-' * is_on_by_default}{flag}"] * (value != is_on_by_default)
        else:
            for one in value if isinstance(value, list) else [value]:
                yield from (f"--{flag}", _spec(one) if isinstance(one, Mapping) else str(one))


def _spec(table: Mapping[str, Any]) -> str:
    given = {name: one[0] for name, one in table.items() if name not in ("name", "label")}
    return ",".join([table["name"], *(f"{name}={value_text(one)}" for name, one in given.items())])


def is_from_python(settings: Any) -> bool:
    return "given in Python)" in json.dumps(settings, default=str)
