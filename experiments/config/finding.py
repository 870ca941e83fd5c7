"""Finds the components of a run: built in, in a file, behind an entry point, or as objects."""

import atexit
import functools
import gc
import importlib.metadata
import os
from dataclasses import replace
from pathlib import Path
from typing import Any

from regretlab.environments.readers.files import file_digest
from regretlab.environments.users import USERS
from regretlab.environments.worlds import WORLDS
from regretlab.experiments.config.components import Component
from regretlab.experiments.config.saved_files import saved_component
from regretlab.experiments.config.specs import Spec, read_specs
from regretlab.experiments.messages import unknown
from regretlab.experiments.plugins import loading
from regretlab.experiments.plugins.fingerprint import fingerprint
from regretlab.learners import LEARNERS
from regretlab.learners.saved.learner import SavedLearner
from regretlab.simulator.errors import InputError
from regretlab.simulator.measures import MEASURES, OPTIONAL_MEASURES

BUILT_IN: dict[str, dict[str, Any]] = {
    "learner": LEARNERS,
    "user": USERS,
    "world": WORLDS,
    "measure": {
        column.replace("_", "-"): cls for column, cls in (MEASURES | OPTIONAL_MEASURES).items()
    },
}


def find(role: str, spec: Spec) -> Component:
    """Resolve a spec to a component. `role` is "learner", "user", "world" or "measure"."""
    for key, kind in (("in_fold", str), ("as_tuned", dict)):
        if key in spec.parameters:
            others = {name: value for name, value in spec.parameters.items() if name != key}
            place: dict[str, Any] = {key: kind(spec.parameters[key])}
            return replace(find(role, spec._replace(parameters=others)), **place)
    label, maker, parameters = spec
    name, source = maker.lower().replace("_", "-") if isinstance(maker, str) else None, b""
    if name in BUILT_IN[role]:
        return Component(label, name, BUILT_IN[role][name], parameters, None)
    atexit.unregister(gc.freeze)  # the command line's quick exit would skip a plug-in's finalisers
    if spec.is_saved and role == "learner":
        return saved_component(spec, functools.partial(find_one, role))
    if spec.is_file:
        file, _, class_name = maker.rpartition(":")
        if not file.endswith(".py"):
            raise InputError(f"{maker}: name the class too, as in {Path(maker).name}:Mine")
        path = Path(file).resolve()
        name, (maker, source) = f"{path}:{class_name}", _class_in(path, class_name)
    elif isinstance(maker, str):
        name, maker = maker, _entry_point(role, maker)
    if not hasattr(maker, "start") and not (role == "measure" and _measures(maker)):
        lacking = "measure" if role == "measure" else "start"
        raise InputError(f"{label} is no {role}: it has no `{lacking}` method")
    if parameters and not isinstance(maker, type):
        raise InputError(f"{label} is an object already, and takes no parameters; give its class")
    source += "".join(map(file_digest, _files_among(parameters))).encode()
    return Component(label, name, maker, parameters, fingerprint(maker, parameters, source))


def _measures(maker: Any) -> bool:
    return hasattr(maker, "measure") or hasattr(maker, "of_run")


def find_one(role: str, given: Any) -> Component:
    specs = read_specs(given)
    if len(specs) != 1:
        raise InputError(f"give one {role} here, not {len(specs)}")
    return find(role, specs[0])


def built_in_name(maker: Any) -> str | None:
    """The name of the built-in learner with this class or config, if there is one."""
    return next((name for name, cls in LEARNERS.items() if cls in (maker, type(maker))), None)


def open_saved(path: str | Path, code: Any = None) -> SavedLearner:
    spec = Spec(str(path), str(path), {"code": code})
    return saved_component(spec, functools.partial(find_one, "learner")).maker


def _files_among(parameters: dict[str, Any]) -> list[Path]:
    texts = (value for value in parameters.values() if isinstance(value, str | Path))
    # Unlike `Path.is_file`, this takes text of any length.
    return [Path(text) for text in texts if os.path.isfile(text)]  # noqa: PTH113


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


def _class_in(path: Path, name: str) -> tuple[Any, bytes]:
    """Load the class. Also return its source, its local imports' and digests of files read."""
    module, _, sources, inputs = loading.load(path)
    members = vars(module)
    if name not in members:
        classes = [key for key, one in members.items() if hasattr(one, "start") or _measures(one)]
        raise InputError(f"{path}: {unknown('class', name, classes)}")
    read = "".join(sorted(map(str, inputs.values()))).encode()
    return members[name], b"".join(sources[file] for file in sorted(sources)) + read
