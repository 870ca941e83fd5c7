"""Reads a `Definition`: an experiment's settings as given in flags, a file or Python.

It has one or more parts, each a table of settings that `grid.py` expands into runs.
"""

import html
import importlib.resources
import json
import re
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from regretlab.environments.readers.in_memory import is_in_memory
from regretlab.experiments.config.data_settings import Data
from regretlab.experiments.config.naming import labels_meant
from regretlab.experiments.config.paths import with_absolute_paths
from regretlab.experiments.config.settings import (
    FILES,
    FOR_QUERIES,
    IN_MEMORY,
    ROLES,
    ExecutionOptions,
    Participants,
    RunOptions,
    Settings,
)
from regretlab.experiments.config.specs import read_specs
from regretlab.experiments.config.tuning import Tuning
from regretlab.experiments.messages import unknown
from regretlab.simulator.errors import InputError

MANIFEST = "manifest.json"
WITHHELD = "(withheld"  # starts what a report shows in place of a user's id
_BUNDLED = importlib.resources.files("regretlab.experiments") / "bundled"
_KEYS: tuple[str, ...] = (
    *Settings.model_fields,
    *Participants.model_fields,
    *ExecutionOptions.model_fields,
)
_KEYS += (*Tuning.model_fields, "mode", "temperature")
_SPECS = (*ROLES, "measure")
_ALIASES = {f"{role}s": role for role in _SPECS} | {"part": "parts"}
_SOURCES = {"folds", "data", "log"}
_FOR_NAMES = tuple(name for name in Data.model_fields if name not in (*FOR_QUERIES, "encoding"))


@dataclass(frozen=True)
class Definition:
    name: str
    parts: dict[str, dict[str, Any]]  # settings by part; an experiment of one part calls it ""
    description: str = ""

    @classmethod
    def of(cls, name: str, table: Mapping[str, Any], folder: Path = Path()) -> "Definition":
        """Build one from an experiment file's table. Top-level keys apply to every part.

        Relative paths start at `folder`.
        """
        shared = _tidied(table)
        name, description = shared.pop("name", name), shared.pop("description", "")
        listed = shared.pop("parts", [{"name": ""}])
        if not (listed and isinstance(listed, list) and all(isinstance(p, dict) for p in listed)):
            raise InputError("`parts` must be tables, each under a line [[parts]]")
        parts = {}
        for number, part in enumerate(map(_tidied, listed), 1):
            part_name = str(part.pop("name", f"part {number}"))
            if part_name in parts:
                raise InputError(f"two parts are called {part_name!r}")
            parts[part_name] = _anchored(shared | part, folder)
        return cls(str(name), parts, str(description).strip())

    def overridden(self, settings: Mapping[str, Any]) -> "Definition":
        """A copy with these settings in every part.

        If some parts use the `names` world and others do not, each gets only its own data settings.
        """
        settings = _anchored(_tidied(settings), Path())
        kinds = set(map(is_about_names, self.parts.values()))
        parts = {}
        for name, part in self.parts.items():
            others = FOR_QUERIES if is_about_names(part) else _FOR_NAMES
            own = {k: v for k, v in settings.items() if len(kinds) == 1 or k not in others}
            if own.keys() & _SOURCES and not part.keys() & _SOURCES:
                part = _for_real_data(part)
            if "learner" in own and not labels_meant(part.get("versus", []), own["learner"]):
                part = {key: value for key, value in part.items() if key != "versus"}
            parts[name] = part | own
        return Definition(self.name, parts, self.description)

    def check_complete(self) -> None:
        """Refuse settings that were taken from a report, if it withheld some of their values."""
        for name, value in (one for part in self.parts.values() for one in part.items()):
            if isinstance(value, str | list | tuple) and WITHHELD in str(value):
                raise InputError(
                    f"the report withholds a value of `{name}` that may be a user's id. Give "
                    f"--{name.replace('_', '-')} in full, as the result folder's {MANIFEST} has it"
                )


def one_log(given: Any) -> Any:
    """Wrap several files as one value of `log`. A plain list would mean a run for each file."""
    if not isinstance(given, list | tuple):
        return given
    return given[0] if len(given) == 1 else [given]


def is_about_names(part: Mapping[str, Any]) -> bool:
    """Whether the part uses the `names` world: a replayed log, or synthetic searchers."""
    if "world" in part or is_about_impressions(part):
        return _names_one(part, "world", "names")
    return part.get("mode") == "replay" or "log" in part or "names" in part


def is_about_impressions(part: Mapping[str, Any]) -> bool:
    if "world" in part:
        return _names_one(part, "world", "impressions")
    return _names_one(part, "user", "fitted") or "click_model" in part


def _names_one(part: Mapping[str, Any], role: str, name: str) -> bool:
    return any(str(spec.target).lower() == name for spec in part.get(role, ()))


def bundled_experiments() -> dict[str, Definition]:
    files = sorted(_BUNDLED.iterdir(), key=lambda file: file.name)
    tables = {file.name.removesuffix(".toml"): file.read_text("utf-8") for file in files}
    return {name: Definition.of(name, tomllib.loads(text)) for name, text in tables.items()}


def read_definition(source: str | Path) -> Definition:
    """Read a bundled experiment by name, or a TOML file, a result folder or an HTML report."""
    path, bundled = Path(source).expanduser(), bundled_experiments()
    if str(source).lower() in bundled and not path.is_file():
        return bundled[str(source).lower()]
    if not path.exists() and not path.suffix and len(path.parts) == 1:
        raise unknown("experiment", str(source), bundled)
    file = path / MANIFEST if path.is_dir() else path
    try:
        text = file.read_text("utf-8-sig")
        table = _table_in(file, text)
        if not table:
            raise InputError("it holds no settings")
        return Definition.of(file.stem, table, file.parent)
    except OSError as error:
        raise InputError(f"{file}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{file}: an experiment file must be saved as UTF-8") from error
    except tomllib.TOMLDecodeError as error:
        cause = f'{error}. An experiment file is TOML, with lines such as learner = "perceptron"'
        raise InputError(f"{file}: {cause}") from error
    except KeyError as error:
        raise InputError(f"{file}: it holds no experiment that `run` could repeat") from error
    except ValueError as error:
        raise InputError(f"{file}: {error}") from error


def _table_in(file: Path, text: str) -> dict[str, Any]:
    if file.suffix.lower() in (".html", ".htm"):
        found = re.search(r'<pre id="settings">(.*?)</pre>', text, re.DOTALL)
        return _experiment_in(json.loads(html.unescape(found[1]) if found else "{}"))
    if file.name == MANIFEST:
        return _experiment_in(with_absolute_paths(json.loads(text), file.parent))
    return tomllib.loads(text)


def _experiment_in(manifest: dict[str, Any]) -> dict[str, Any]:
    """A manifest's settings. Those of the mode "estimate" are under the key "estimate"."""
    return manifest["estimate" if "parts" in manifest.get("estimate", ()) else "experiment"]


def _tidied(table: Mapping[str, Any]) -> dict[str, Any]:
    tidy = {}
    for key, value in table.items():
        name = key.strip().lower().replace("-", "_")
        name = _ALIASES.get(name, name)
        if name in tidy:
            raise InputError(f"{name} is given twice")
        if value is not None:
            tidy[name] = value
    return tidy


def _for_real_data(part: dict[str, Any]) -> dict[str, Any]:
    """The part without the settings that only sized its synthetic data."""
    if is_about_names(part):
        rest = {name: value for name, value in part.items() if name != "steps"}
        return rest | {"world": read_specs("names")}
    if is_about_impressions(part):
        return part
    return {name: value for name, value in part.items() if name != "world"}


def _anchored(settings: dict[str, Any], folder: Path) -> dict[str, Any]:
    """The settings with absolute paths, and with their learners, users and worlds as specs."""

    def anchored(name: str, value: Any) -> Any:
        if name in RunOptions.model_fields:
            raise InputError(f"`{name}` is no part of an experiment; give it with the command")
        if name not in _KEYS:
            raise unknown("setting", name, _KEYS)
        if name in _SPECS:
            return [spec.anchored(folder) for spec in read_specs(value)]
        if name in IN_MEMORY and is_in_memory(value):
            is_listed = isinstance(value, list) and len(value) == 1 and is_in_memory(value[0])
            return value[0] if is_listed else value
        if name in FILES and isinstance(value, list | tuple):
            return [anchored(name, one) for one in value]
        if name in (*FILES, "validation") and isinstance(value, str | Path):
            return (folder / Path(value).expanduser()).absolute()
        return value

    return {name: anchored(name, value) for name, value in settings.items()}
