"""Opens a saved learner, and decides whether the code that its file holds or names may run."""

import hashlib
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from regretlab.environments.readers.files import reading
from regretlab.experiments.config.components import Component
from regretlab.experiments.config.specs import Spec
from regretlab.experiments.messages import validated
from regretlab.experiments.plugins.fingerprint import Fingerprint
from regretlab.experiments.plugins.trust import is_trusted, remembered_folder
from regretlab.learners.saved.archive import LEARNER, read_archive, refusing_damage
from regretlab.learners.saved.learner import RECIPE, STATE, WORLD, Header, SavedLearner
from regretlab.simulator.errors import InputError
from regretlab.simulator.protocols import Config

Finder = Callable[[Any], Component]  # resolves a name, `file.py:Class` or a class to a learner


class _Resuming(Config):
    frozen: bool = False
    code: Any = None  # the plug-in's SPEC, in place of the one that the file names


def saved_component(spec: Spec, find: Finder) -> Component:
    """Load a saved learner's file as a component, identified by a digest of content and code.

    It gets a fingerprint, as a plug-in does, since the file may hold any built-in learner.
    """
    path, resuming = Path(spec.target), validated(_Resuming, spec.parameters, spec.label)
    content = content_of(path)
    kind, header, arrays = read_archive(content, spec.label)
    if kind != LEARNER:
        raise InputError(
            f"{spec.label} is a bpr-fm that was trained offline, which only `recommend` takes; "
            "`train --learner bpr-fm --catalogue growing` saves one that can run"
        )
    with refusing_damage(spec.label):
        saved = SavedLearner(spec.label, Header(**header), arrays, is_frozen=resuming.frozen)
    if resuming.code is None:
        plug_in = _stored_plug_in(saved, path, is_trusted(content), find)
    else:
        plug_in = _given_plug_in(saved, find(resuming.code), is_trusted(content))
    code = Fingerprint("", frozenset(), (), ())
    if plug_in:
        # Nothing else in the file may name code, or it would be signed when it is saved again.
        header = saved.header.model_copy(update=plug_in.reference())
        arrays = {name: array for name, array in arrays.items() if name != RECIPE}
        saved = replace(saved, header=header, arrays=arrays, make=plug_in.make)
        code = plug_in.code or code
    digest = hashlib.sha256(content + bytes([resuming.frozen]) + code.digest.encode()).hexdigest()
    code = code._replace(digest=digest)
    return Component(spec.label, str(path.resolve()), saved, spec.parameters, code)


def content_of(file: Path) -> bytes:
    with reading(file := file.expanduser()):
        return file.read_bytes()


def _given_plug_in(saved: SavedLearner, plug_in: Component, is_trusted: bool) -> Component:
    """Use the plug-in that the user named with `code`. The file then need not be trusted."""
    if saved.header.is_built_in or saved.arrays.keys() & {STATE, WORLD}:
        raise InputError(f"{saved.label}: `code` is for a plug-in that was saved by `get_state`")
    # A stored parameter could name further code.
    stored = saved.header.parameters if is_trusted and isinstance(plug_in.maker, type) else {}
    return replace(plug_in, parameters=stored | plug_in.parameters)


def _stored_plug_in(
    saved: SavedLearner, path: Path, is_trusted: bool, find: Finder
) -> Component | None:
    """Find the plug-in that the file refers to, if any. Untrusted code is refused."""
    header, has_pickles = saved.header, bool(saved.arrays.keys() & {RECIPE, STATE, WORLD})
    if (has_pickles or not header.is_built_in) and not is_trusted:
        holds = "holds" if has_pickles else f"names the plug-in {header.learner}, which is"
        raise InputError(
            f"{saved.label} {holds} code that would run on this machine, and your own regretlab "
            "has not signed it. If you trust whoever wrote it, give --trust (trust=True)."
        )
    if not header.source:
        return None
    spec = Spec(header.learner, header.learner, header.parameters)
    if not spec.is_file:  # it is installed
        return find(spec)
    for folder in filter(None, (remembered_folder(header.source), path.parent)):
        if (folder / header.learner.rpartition(":")[0]).is_file():
            return find(spec.anchored(folder))
    raise InputError(
        f"{saved.label} needs the plug-in {header.learner}. Put that beside it, or say where it is "
        "with `code`."
    )
