"""Hashes the source code that can change a run's numbers, so that stale results are not reused.

Statistics, reports and commands are left out, and so are the learners and users that the run does
not have. Within a file, comments, layout, docstrings and the wording of errors do not count.
"""

import ast
import functools
import hashlib
import importlib.metadata
import itertools
import sys
from collections.abc import Iterable
from pathlib import Path

from regretlab.experiments.config.components import Component
from regretlab.simulator.jit.caching import (
    PACKAGES,
    cache_folder,
    read_entry,
    source_digest,
    write_entry,
)

_ROOT = Path(__file__).parents[2]
_OPTIONAL = ("learners", "environments/users")
_PLAYING = (
    "simulator",
    "environments",
    "experiments/config/data_sources.py",
    "experiments/execution/running.py",
    "experiments/storage/recording.py",
    "experiments/parts.py",
    "experiments/plugins/isolation.py",
)


@functools.cache
def library_versions() -> dict[str, str]:
    """The versions of the installed libraries that can change a result."""
    names = ("numpy", "numba", "scipy", "scikit-learn", "simpy")
    return {
        name: found.version
        for name in names
        for found in itertools.islice(importlib.metadata.distributions(name=name), 1)
    }


def code_digest(components: Iterable[Component], further: tuple[str, ...]) -> str:
    """Hash the source that these components run. With a plug-in, every built-in counts.

    That is because a plug-in may use any built-in as a part. `further` names more files to hash.
    """
    modules = frozenset(None if one.code else one.maker.__module__ for one in components)
    return _stored_digest(modules, further)


@functools.cache
def _stored_digest(modules: frozenset[str | None], further: tuple[str, ...]) -> str:
    """`_digest`, cached on disk, since parsing the sources takes longer than a small run."""
    key = repr((source_digest(PACKAGES), sorted(map(str, modules)), further, sys.version))
    file = cache_folder() / "identities" / hashlib.sha256(key.encode()).hexdigest()
    if not (digest := read_entry(file)):
        write_entry(file, digest := _digest(modules, further).encode())
    return digest.decode()


def _digest(modules: frozenset[str | None], further: tuple[str, ...]) -> str:
    files = _files_in(_PLAYING) - _files_in(_OPTIONAL)
    waiting = {*further, *(_files_in(_OPTIONAL) if None in modules else map(_file_of, modules))}
    while waiting:
        files.add(file := waiting.pop())
        waiting |= (_read(file)[1] & _files_in(_OPTIONAL)) - files
    return hashlib.sha256("".join(_read(file)[0] for file in sorted(files)).encode()).hexdigest()


@functools.cache
def _files_in(places: tuple[str, ...]) -> set[str]:
    paths = [path for place in places for path in (_ROOT / place, *(_ROOT / place).rglob("*.*"))]
    files = [path for path in paths if path.is_file() and "__pycache__" not in path.parts]
    return {file.relative_to(_ROOT).as_posix() for file in files if file.name != "__init__.py"}


def _file_of(module: str | None) -> str:
    return f"{str(module).removeprefix('regretlab.').replace('.', '/')}.py"


@functools.cache
def _read(file: str) -> tuple[str, set[str]]:
    """A file's syntax tree without docstrings and messages, and the files that it imports."""
    text = (_ROOT / file).read_text("utf-8")
    if not file.endswith(".py"):
        return text, set()
    tree, imported = ast.parse(text), set()
    for node in ast.walk(tree):
        match node:
            case ast.ImportFrom(module, names):
                imported |= {_file_of(module), *(_file_of(f"{module}.{n.name}") for n in names)}
            case ast.Raise(ast.Call() as error):
                error.args = []
            case ast.keyword("description"):
                node.value = ast.Constant(None)
            case ast.Module() | ast.ClassDef() | ast.FunctionDef() if ast.get_docstring(node):
                del node.body[0]
    return ast.dump(tree), imported
