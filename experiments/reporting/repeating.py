"""Builds the command line that the report shows for running an experiment again."""

import hashlib
import json
import re
import shlex
from collections.abc import Iterator, Mapping
from typing import Any

from regretlab.experiments.config.settings import ARGUMENTS
from regretlab.experiments.config.specs import value_text


def command_line(arguments: list[str], settings: Mapping[str, Any]) -> str:
    """The whole command, with an `--out` folder named after a digest of the settings."""
    digest = hashlib.sha256(repr(settings).encode()).hexdigest()[:6]
    name = re.sub(r"[^a-z0-9]+", "-", str(settings.get("name") or arguments[0]).lower())[:40]
    out = f"results/{name.strip('-') or arguments[0]}-{digest}"
    return shlex.join(["regretlab", *arguments, "--out", out])


def flags_of(settings: Mapping[str, Any]) -> Iterator[str]:
    """Convert settings, as a manifest holds them, to command-line flags."""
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
