"""Loads a plug-in file by its path, with the modules beside it as they now stand on disk."""

import contextlib
import hashlib
import importlib
import sys
import traceback
import types
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from regretlab.experiments.plugins.fingerprint import imports_in, is_installed_or_ours
from regretlab.experiments.plugins.opened_files import Digests, OpenedFiles, have_changed
from regretlab.simulator.errors import InputError


class Loaded(NamedTuple):
    module: types.ModuleType
    neighbours: dict[str, types.ModuleType]  # what it imported from its own folder
    sources: dict[Path, bytes]  # the source of the module and of its neighbours
    inputs: Digests  # of the other files that they read as they were imported


_loaded: dict[Path, Loaded] = {}  # kept, so that a compiled plug-in is compiled once


def load(path: Path) -> Loaded:
    """Import the file, or reuse the last import if no source or input file has changed."""
    # Two plug-ins may each have a utils.py, and a neighbour may have been edited since.
    for other in _loaded.values():
        for name, module in other.neighbours.items():
            if sys.modules.get(name) is module:
                del sys.modules[name]
    known = _loaded.get(path)
    is_edited = known and any(_read(file) != source for file, source in known.sources.items())
    if not known or is_edited or have_changed(known.inputs):
        known = _loaded[path] = _execute(path)
    sys.modules.update(known.neighbours)
    return known


def _read(path: Path) -> bytes | None:
    return path.read_bytes() if path.is_file() else None


def _execute(path: Path) -> Loaded:
    try:
        source = path.read_bytes()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    # A name of its own, so that the file may be called learners.py.
    module = types.ModuleType(f"regretlab_plugin_{hashlib.sha256(source).hexdigest()[:12]}")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module
    with _importing_from(path.parent) as neighbours, OpenedFiles().watching() as opened:
        try:
            exec(compile(source, path, "exec"), vars(module))
            _import_neighbours(module, path.parent, set())
        except (Exception, SystemExit) as error:
            frames = traceback.extract_tb(error.__traceback__)
            lines = [frame.lineno for frame in frames if frame.filename == str(path)]
            line = lines[-1] if lines else getattr(error, "lineno", 1)
            raise InputError(f"{path}, line {line}: {type(error).__name__}: {error}") from error
    files = [Path(str(one.__file__)) for one in neighbours.values()]
    sources = {path: source} | {file: file.read_bytes() for file in files}
    return Loaded(module, neighbours, sources, opened.digests)


def _import_neighbours(module: types.ModuleType, folder: Path, met: set[str]) -> None:
    """Import the modules in `folder` that this one imports, even inside its functions."""
    file = Path(module.__file__ or "")
    imports = (
        imports_in(file.read_bytes(), module.__package__ or "") if file.suffix == ".py" else ()
    )
    for package, members in imports:
        first = folder / package.partition(".")[0]
        if not (first.is_dir() or first.with_suffix(".py").is_file()):
            continue
        for name in (package, *(f"{package}.{member}" for member in members)):
            # A member need not be a module, and the plug-in may be ready for a missing one.
            with contextlib.suppress(ImportError):
                if name not in met and _comes_from(other := importlib.import_module(name), folder):
                    met.add(name)
                    _import_neighbours(other, folder, met)


@contextlib.contextmanager
def _importing_from(folder: Path) -> Iterator[dict[str, types.ModuleType]]:
    """Allow imports from `folder`. On exit they move from `sys.modules` to the yielded dict."""
    before, neighbours = set(sys.modules), dict[str, types.ModuleType]()
    sys.path.append(str(folder))  # last, so that it shadows nothing
    importlib.invalidate_caches()
    # Cached bytecode misses an edit of equal size within the same second.
    writes_none, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    try:
        yield neighbours
    finally:
        for name in sys.modules.keys() - before:
            if _comes_from(sys.modules[name], folder):
                neighbours[name] = sys.modules.pop(name)
        sys.dont_write_bytecode = writes_none
        del sys.path[-1 - sys.path[::-1].index(str(folder))]


def _comes_from(module: types.ModuleType, folder: Path) -> bool:
    file = Path(getattr(module, "__file__", None) or "")
    return file.is_relative_to(folder) and not is_installed_or_ours(file)
