"""Finds the components of a run: built in, in a file, behind an entry point, or as objects."""

import copy
import hashlib
import importlib.metadata
import inspect
import json
import os
import sys
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from regretlab.environments.readers.files import file_digest, reading
from regretlab.environments.users import USERS
from regretlab.environments.worlds import WORLDS
from regretlab.experiments.config.specs import Spec, read_specs
from regretlab.experiments.messages import unknown, validated
from regretlab.experiments.plugins import loading
from regretlab.experiments.plugins.fingerprint import Fingerprint, fingerprint
from regretlab.experiments.plugins.trust import is_trusted, remember_folder, remembered_folder
from regretlab.learners import LEARNERS
from regretlab.learners.saved.archive import LEARNER, read_archive, refusing_damage
from regretlab.learners.saved.learner import RECIPE, STATE, WORLD, Header, SavedLearner
from regretlab.simulator.errors import InputError
from regretlab.simulator.measures import MEASURES, OPTIONAL_MEASURES
from regretlab.simulator.protocols import Config

BUILT_IN: dict[str, dict[str, Any]] = {
    "learner": LEARNERS,
    "user": USERS,
    "world": WORLDS,
    "measure": {
        column.replace("_", "-"): cls for column, cls in (MEASURES | OPTIONAL_MEASURES).items()
    },
}


@dataclass(frozen=True)
class Component:
    """A recipe for a fresh learner, user, world or measure."""

    label: str
    name: str | None  # by which it can be found again; None for a Python object
    maker: Any  # a class, or an object to copy
    parameters: dict[str, Any]
    code: Fingerprint | None  # None if it is built in
    in_fold: str = ""  # the one fold in which it takes part, if not in all

    def make(self, **settings: Any) -> Any:
        if self.code:  # on a worker, too, its methods must find what they import
            sys.modules.update({module.__name__: module for module in self.code.late_imports})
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
    def idea(self) -> str:
        """The first paragraph of its own docstring, as one line."""
        if isinstance(self.maker, SavedLearner):
            return f"A {self.maker.header.learner} that was trained earlier."
        cls = self.maker if isinstance(self.maker, type) else type(self.maker)
        return idea_of(cls)

    @property
    def location(self) -> Path | None:
        """A plug-in's SPEC, if another process can make it from that and its parameters as JSON."""
        try:
            json.dumps(self.parameters)
        except TypeError:
            return None
        if self.name:
            return Path(self.name)
        name, module = (
            getattr(self.maker, "__qualname__", ""),
            sys.modules.get(self.maker.__module__),
        )
        file = getattr(module, "__file__", None)
        if (
            file
            and getattr(module, name, None) is self.maker
            and Path(file).stem == self.maker.__module__
        ):
            return Path(f"{Path(file).resolve()}:{name}")
        return None

    def reference(self) -> dict[str, Any]:
        """The fields of a saved learner's header that name this plug-in in place of its code."""
        spec = self.location or Path(f"?.py:{self.label}")
        parameters = self.parameters if self.location else {}
        return {
            "learner": spec.name,
            "parameters": parameters,
            "source": remember_folder(spec.parent),
            "python": None,
        }

    @property
    def defaults(self) -> dict[str, Any]:
        """The parameters that it takes, with their defaults."""
        if not isinstance(self.maker, type):
            return {}
        if issubclass(self.maker, BaseModel):
            return {name: field.default for name, field in self.maker.model_fields.items()}
        parameters = inspect.signature(self.maker).parameters.values()
        return {one.name: None if one.default is one.empty else one.default for one in parameters}


def idea_of(cls: type) -> str:
    doc = inspect.cleandoc(cls.__doc__ or "")
    # A dataclass or a named tuple without a docstring has its signature for one.
    return "" if doc.startswith(f"{cls.__name__}(") else " ".join(doc.partition("\n\n")[0].split())


def find(role: str, spec: Spec) -> Component:
    if "in_fold" in spec.parameters:
        others = {name: value for name, value in spec.parameters.items() if name != "in_fold"}
        found = find(role, spec._replace(parameters=others))
        return replace(found, in_fold=str(spec.parameters["in_fold"]))
    label, maker, parameters = spec
    name, source = None, b""
    if spec.is_saved and role == "learner":
        return _saved(spec)
    if spec.is_file:
        file, _, class_name = maker.rpartition(":")
        if not file.endswith(".py"):
            raise InputError(f"{maker}: name the class too, as in {Path(maker).name}:Mine")
        path = Path(file).resolve()
        name, (maker, source) = f"{path}:{class_name}", _class_in(path, class_name)
    elif isinstance(maker, str):
        name = maker.lower().replace("_", "-")
        if name in BUILT_IN[role]:
            return Component(label, name, BUILT_IN[role][name], parameters, None)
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
    """Of the learner whose class or config this is."""
    return next((name for name, cls in LEARNERS.items() if cls in (maker, type(maker))), None)


class _Resuming(Config):
    frozen: bool = False
    code: Any = None  # the plug-in's SPEC, in place of the one that the file names


def _saved(spec: Spec) -> Component:
    """Like a plug-in, it counts by a digest, and may hold any built-in learner."""
    path, resuming = Path(spec.target), validated(_Resuming, spec.parameters, spec.label)
    content = content_of(path)
    kind, header, arrays = read_archive(content, spec.label)
    if kind != LEARNER:
        raise InputError(
            f"{spec.label} is a bpr-fm that was trained offline, which only `recommend` takes; "
            "`replay --learner bpr-fm --save-learners` saves one that can run"
        )
    with refusing_damage(spec.label):
        saved = SavedLearner(spec.label, Header(**header), arrays, is_frozen=resuming.frozen)
    code = Fingerprint("", frozenset(), (), ())
    if plug_in := _plug_in_of(saved, path, content, resuming.code):
        # Nothing else of the file names code, or it would be signed when it is saved again.
        header = saved.header.model_copy(update=plug_in.reference())
        arrays = {name: array for name, array in arrays.items() if name != RECIPE}
        saved = replace(saved, header=header, arrays=arrays, make=plug_in.make)
        code = plug_in.code or code
    digest = hashlib.sha256(content + bytes([resuming.frozen]) + code.digest.encode()).hexdigest()
    return Component(
        spec.label, str(path.resolve()), saved, spec.parameters, code._replace(digest=digest)
    )


def open_saved(path: str | Path, code: Any = None) -> SavedLearner:
    return _saved(Spec(str(path), str(path), {"code": code})).maker


def _plug_in_of(saved: SavedLearner, path: Path, content: bytes, given: Any) -> Component | None:
    """The code for a file that holds a plug-in's numbers only. It refuses what is not trusted."""
    header = saved.header
    has_pickles = bool(saved.arrays.keys() & {RECIPE, STATE, WORLD})
    if given is not None and (header.is_built_in or saved.arrays.keys() & {STATE, WORLD}):
        raise InputError(f"{saved.label}: `code` is for a plug-in that was saved by `get_state`")
    if given is not None:
        plug_in = find_one("learner", given)
        is_own = is_trusted(content) and isinstance(plug_in.maker, type)
        stored = header.parameters if is_own else {}  # a parameter may name further code
        return replace(plug_in, parameters=stored | plug_in.parameters)
    if not ((header.is_built_in and not has_pickles) or is_trusted(content)):
        holds = "holds" if has_pickles else f"names the plug-in {header.learner}, which is"
        raise InputError(
            f"{saved.label} {holds} code that would run on this machine, and your own regretlab "
            "has not signed it. If you trust whoever wrote it, give --trust (trust=True)."
        )
    if not header.source:
        return None
    spec = Spec(header.learner, header.learner, header.parameters)
    folders = [one for one in (remembered_folder(header.source), path.parent) if one]
    for folder in folders if spec.is_file else [Path()]:
        if not spec.is_file or (folder / header.learner.rpartition(":")[0]).is_file():
            return find("learner", spec.anchored(folder))
    raise InputError(
        f"{saved.label} needs the plug-in {header.learner}. Put that beside it, or say where it is "
        "with `code`."
    )


def content_of(file: Path) -> bytes:
    with reading(file := file.expanduser()):
        return file.read_bytes()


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
    """The class, and the source of its file, of its neighbours and of what they read."""
    module, _, sources, inputs = loading.load(path)
    members = vars(module)
    if name not in members:
        classes = [key for key, one in members.items() if hasattr(one, "start") or _measures(one)]
        raise InputError(f"{path}: {unknown('class', name, classes)}")
    read = "".join(sorted(map(str, inputs.values()))).encode()
    return members[name], b"".join(sources[file] for file in sorted(sources)) + read
