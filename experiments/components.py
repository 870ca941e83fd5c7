"""Finds learners, users and worlds: built in, in a file, behind an entry point, or as objects."""

import copy
import functools
import hashlib
import importlib.metadata
import inspect
import sys
import traceback
import types
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from environments import WORLDS
from environments.users import USERS
from experiments.fingerprint import Fingerprint, fingerprint
from experiments.messages import unknown, validated
from experiments.specs import Spec
from learners import LEARNERS
from simulator.errors import InputError

BUILT_IN: dict[str, dict[str, Any]] = {"learner": LEARNERS, "user": USERS, "world": WORLDS}


@dataclass(frozen=True)
class Component:
    """A recipe for a fresh learner, user or world."""

    label: str
    name: str | None  # by which it can be found again; None for a Python object
    maker: Any  # a class, or an object to copy
    parameters: dict[str, Any]
    code: Fingerprint | None  # None if it is built in

    def make(self, **settings: Any) -> Any:
        if not isinstance(self.maker, type):
            return copy.deepcopy(self.maker)
        parameters = copy.deepcopy(self.parameters | settings)
        if issubclass(self.maker, BaseModel):
            return validated(self.maker, parameters, self.name or self.label)
        try:
            return self.maker(**parameters)
        except Exception as error:
            raise InputError(f"{self.label} cannot be created: {error}") from error

    @property
    def defaults(self) -> dict[str, Any]:
        """The parameters that it takes, with their defaults."""
        if not isinstance(self.maker, type):
            return {}
        if issubclass(self.maker, BaseModel):
            return {name: field.default for name, field in self.maker.model_fields.items()}
        parameters = inspect.signature(self.maker).parameters.values()
        return {one.name: None if one.default is one.empty else one.default for one in parameters}


def find(role: str, spec: Spec) -> Component:
    label, maker, parameters = spec
    name, source = None, b""
    if spec.is_file:
        file, _, class_name = maker.rpartition(":")
        if not file.endswith(".py"):
            raise InputError(f"{maker}: name the class too, as in {Path(maker).name}:Mine")
        path = Path(file).resolve()
        name, source = f"{path}:{class_name}", _read(path)
        maker = _class_in(path, source, class_name)
    elif isinstance(maker, str):
        name = maker.lower().replace("_", "-")
        if name in BUILT_IN[role]:
            return Component(label, name, BUILT_IN[role][name], parameters, None)
        name, maker = maker, _entry_point(role, maker)
    if not hasattr(maker, "start"):
        raise InputError(f"{label} is no {role}: it has no `start` method")
    if parameters and not isinstance(maker, type):
        raise InputError(f"{label} is an object already, and takes no parameters; give its class")
    return Component(label, name, maker, parameters, fingerprint(maker, parameters, source))


def entry_points(role: str) -> importlib.metadata.EntryPoints:
    return importlib.metadata.entry_points(group=f"regretlab.{role}s")


def _entry_point(role: str, name: str) -> Any:
    installed = entry_points(role)
    if name not in installed.names:
        raise unknown(role, name, [*BUILT_IN[role], *sorted(installed.names)])
    try:
        return installed[name].load()
    except Exception as error:
        raise InputError(f"the installed {role} {name} cannot be loaded: {error}") from error


def _read(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error


def _class_in(path: Path, source: bytes, name: str) -> Any:
    members = vars(_execute(path, source))
    if name not in members:
        classes = [key for key, member in members.items() if hasattr(member, "start")]
        raise InputError(f"{path}: {unknown('class', name, classes)}")
    return members[name]


@functools.cache
def _execute(path: Path, source: bytes) -> types.ModuleType:
    # A name of its own, so that the file may be called learners.py.
    module = types.ModuleType(f"regretlab_plugin_{hashlib.sha256(source).hexdigest()[:12]}")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module
    if str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))  # for its neighbours; last, so that it shadows nothing
    try:
        exec(compile(source, path, "exec"), vars(module))
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [frame.lineno for frame in frames if frame.filename == str(path)]
        line = lines[-1] if lines else getattr(error, "lineno", 1)
        raise InputError(f"{path}, line {line}: {type(error).__name__}: {error}") from error
    return module
