"""Parses specs, which name a learner, user, world or measure along with its parameters.

A spec is given as text such as `bpr-fm,factors=32`, as a table, or as a Python class or object.
"""

import contextlib
import itertools
import json
import math
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from regretlab.simulator.errors import InputError

MAX_RUNS = 100_000
# A comma that is not inside square brackets.
_COMMA = re.compile(r",(?![^\[]*\])")


class Spec(NamedTuple):
    label: str  # what results call it
    target: Any  # a name, `file.py:Class`, a saved learner's file, or a Python class or object
    parameters: dict[str, Any]

    @property
    def is_file(self) -> bool:
        return isinstance(self.target, str) and re.search(r"\.py(:|$)", self.target) is not None

    @property
    def is_saved(self) -> bool:
        return isinstance(self.target, str) and self.target.lower().endswith(".npz")

    def anchored(self, folder: Path) -> "Spec":
        if not (self.is_file or self.is_saved):
            return self
        return self._replace(target=str((folder / Path(self.target).expanduser()).absolute()))


def read_specs(given: Any) -> list[Spec]:
    """Parse a text, a table, a Python object, or a list of them, into specs."""
    if isinstance(given, Spec):
        return [given]
    if isinstance(given, list | tuple):
        return [spec for entry in given for spec in read_specs(entry)]
    if isinstance(given, str):
        return _from_text(given)
    if isinstance(given, Path):
        return [Spec(str(given), str(given), {})]
    if isinstance(given, Mapping):
        return _from_table(dict(given))
    named = given if hasattr(given, "__qualname__") else type(given)
    return [Spec(named.__qualname__.rpartition(".")[2], given, {})]


def combinations(choices: Mapping[str, list[Any]]) -> list[dict[str, Any]]:
    """Every way to pick one value for each name."""
    for name, values in choices.items():
        if not values:
            raise InputError(f"{name} is an empty list")
    check_grid_size(math.prod(map(len, choices.values())))
    return [dict(zip(choices, picked)) for picked in itertools.product(*choices.values())]


def check_grid_size(runs: int) -> None:
    if runs > MAX_RUNS:
        raise InputError(f"the grid has at least {runs:,} runs; the limit is {MAX_RUNS:,}")


def listed(values: Iterable[Any]) -> list[Any]:
    """The values as a list. Too many for a grid are refused before they fill the memory."""
    first = list(itertools.islice(values, MAX_RUNS + 1))
    check_grid_size(len(first))
    return first


def split_list(text: str) -> list[str]:
    return [piece.strip() for piece in _COMMA.split(text)]


def read_value(text: str) -> Any:
    """A number, true, false or a list in brackets; anything else stays text."""
    with contextlib.suppress(ValueError):
        return json.loads(text.lower() if text.lower() in ("true", "false") else text)
    with contextlib.suppress(ValueError):
        return float(text)
    return text


def _from_text(text: str) -> list[Spec]:
    specs: list[Spec] = []
    for piece in split_list(text):
        name, is_parameter, value = (part.strip() for part in piece.partition("="))
        if specs and specs[-1].parameters and not isinstance(read_value(piece), str):
            raise InputError(f"{text}: a parameter takes one value; repeat the flag to try more")
        if not specs or not is_parameter:
            specs.append(Spec(piece, piece, {}))
        elif name in specs[-1].parameters:
            raise InputError(f"{text}: {name} is given twice")
        else:
            label, target, parameters = specs.pop()
            specs.append(Spec(f"{label},{piece}", target, parameters | {name: read_value(value)}))
    return [specs[0]._replace(label=text)] if len(specs) == 1 else specs


def _from_table(table: dict[str, Any]) -> list[Spec]:
    """Parse a table of `name`, optional `label` and parameters. A list gives a spec per value."""
    if "name" not in table:
        raise InputError(f"the table {table} needs a `name`")
    bases, label = read_specs(table.pop("name")), table.pop("label", None)
    choices = {name: value if isinstance(value, list) else [value] for name, value in table.items()}
    return varied(bases, choices, label)


def varied(bases: list[Spec], choices: dict[str, list[Any]], label: Any = None) -> list[Spec]:
    """Each of the specs, with every combination of these parameters."""
    shown = [name for name, values in choices.items() if label is None or len(values) > 1]
    specs = []
    for base, picked in itertools.product(bases, combinations(choices)):
        pieces = [
            str(label or base.label),
            *(f"{name}={value_text(picked[name])}" for name in shown),
        ]
        specs.append(Spec(",".join(pieces), base.target, base.parameters | picked))
    return specs


def value_text(value: Any) -> str:
    return (
        value if isinstance(value, str) else json.dumps(value, separators=(",", ":"), default=str)
    )
