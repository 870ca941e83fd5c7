"""Keeps compiled code on disk, so that only the first process pays for compiling.

numba's own cache keeps running the old code of a callee edited in another file, shares one index
between signatures (which processes race for, and which a vanished plug-in breaks) and prefers the
install folder. Here each signature has a file of its own, under a digest of the sources that its
function and its types depend on.
"""

import contextlib
import functools
import hashlib
import io
import os
import pickle
import re
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from types import FunctionType
from typing import Any

import numba
import numpy as np
import platformdirs
from numba.core import serialize
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult, compile_result
from numba.core.runtime import rtsys

from regretlab.simulator.atomic import writing
from regretlab.simulator.jit.dependencies import Dependencies
from regretlab.simulator.jit.libraries import CalleeLibrary
from regretlab.simulator.jit.modes import IS_TRIED
from regretlab.simulator.jit.pipeline import stand_in

COMPILED_PACKAGES = ("simulator", "learners", "environments")
PACKAGES = (*COMPILED_PACKAGES, "experiments")
_SOURCE_SUFFIXES = (".py", ".tsv")
_ENTRY = re.compile(r".+-[0-9a-f]{16}\.(pickle|lock)")  # any other file there is the user's
_CHECKSUM_SIZE = hashlib.sha256().digest_size
_UNUSED_SECONDS = 30 * 24 * 3600  # after which an entry is deleted
_MOST_BYTES = 500_000_000
_LONGEST_WAIT = 60  # seconds for another process's claim, after which it may have been suspended


def is_built_in(definition: Any) -> bool:
    """Whether a class or function is part of regretlab."""
    module = sys.modules.get(definition.__module__)
    return is_ours(getattr(module, "__file__", None) or "", COMPILED_PACKAGES)


@functools.cache
def is_ours(file: str | Path, packages: tuple[str, ...] = PACKAGES) -> bool:
    """Whether a file lies in one of these packages, or directly in regretlab/."""
    if not Path(file).is_absolute():  # such as "<stdin>", which is not in the working folder
        return False
    file = _real(Path(file))  # in a checkout, the packages under regretlab/ are links
    top = _real(Path(sys.modules["regretlab"].__path__[0]))
    return file.parent == top or any(file.is_relative_to(_real(_root() / one)) for one in packages)


@functools.cache
def source_digest(packages: tuple[str, ...]) -> str:
    """A digest of the sources of some of regretlab's packages, the same on every platform."""
    return hashlib.sha256(b"".join(_sources(packages).values())).hexdigest()[:16]


def _sources(packages: tuple[str, ...]) -> dict[str, bytes]:
    root = _root()
    return {
        file.relative_to(root).as_posix(): file.read_bytes().replace(b"\r\n", b"\n")
        for package in packages
        for file in sorted((root / package).rglob("*"), key=Path.as_posix)
        if file.suffix in _SOURCE_SUFFIXES
    }


def cache_folder() -> Path:
    return Path(os.environ.get("REGRETLAB_CACHE") or platformdirs.user_cache_dir("regretlab"))


def code_file(name: str, key: object, definitions: list[Any]) -> Path:
    """The cache file for compiled code that depends on a key, and on some classes and functions."""
    sources = DEPENDENCIES.digest(
        frozenset(one.__module__ for one in definitions if is_built_in(one))
    )
    text = repr((key, sources, numba.__version__, np.__version__, sys.version))
    digest = hashlib.sha256(text.encode()).hexdigest()[:16]
    return cache_folder() / "code" / f"{name}-{digest}.pickle"


def read_entry(file: Path) -> bytes | None:
    """A cache file's content. None if it is missing or damaged, so that it is written again."""
    entry = b""
    with contextlib.suppress(OSError):
        entry = file.read_bytes()
        os.utime(file)  # which keeps it from being pruned
    checksum, content = entry[:_CHECKSUM_SIZE], entry[_CHECKSUM_SIZE:]
    return content if hashlib.sha256(content).digest() == checksum else None


def write_entry(file: Path, content: bytes) -> None:
    # Without a writable folder every process does the work: slower, but still right.
    with contextlib.suppress(OSError):
        file.parent.mkdir(parents=True, exist_ok=True)
        with writing(file, sync=False) as draft:
            draft.write(hashlib.sha256(content).digest() + content)
        _prune_once(cache_folder() / "code")


@contextlib.contextmanager
def claim(file: Path | None, waits: bool) -> Iterator[None]:
    """Lock a cache entry while making it. Unless `waits`, raise `TimeoutError` if it is locked."""
    with contextlib.ExitStack() as held:
        try:
            if file:
                from filelock import FileLock

                timeout = _LONGEST_WAIT if waits else 0
                held.enter_context(FileLock(file.with_suffix(".lock"), timeout))
        except (OSError, NotImplementedError) as error:  # without locks, work is only repeated
            if isinstance(error, TimeoutError) and not waits:
                raise
        yield


def prune(folder: Path) -> None:
    """Delete the entries that have not been used for long, and the least recent of too many."""
    entries = [(file.stat(), file) for file in folder.glob("*.*") if _ENTRY.fullmatch(file.name)]
    total, oldest = 0, time.time() - _UNUSED_SECONDS
    for facts, file in sorted(entries, key=lambda entry: -entry[0].st_mtime):
        total += facts.st_size
        if facts.st_mtime < oldest or total > _MOST_BYTES:
            file.unlink(missing_ok=True)


_prune_once = functools.cache(prune)


class KernelCache(NullCache):
    """The disk cache of one built-in function. Signatures that hold a plug-in's type stay out."""

    def __init__(self, function: Callable[..., Any], variant: str) -> None:
        self._function = function
        self._name = f"{function.__module__}.{function.__qualname__}{variant}"

    def load_overload(self, signature: Any, context: Any) -> CompileResult | None:
        entry = self.entry(signature, context.codegen())
        code = entry and read_entry(entry)
        if not code:
            return None
        # Machine code needs only the runtime. All that compiling needs takes half a second to load.
        rtsys.initialize(context) if IS_TRIED else context.refresh()
        return CompileResult._rebuild(context, *pickle.loads(code))

    def save_overload(self, signature: Any, result: CompileResult) -> None:
        entry = self.entry(signature, result.codegen)
        if entry and not result.library.has_dynamic_globals:
            *parts, environments = result._reduce()
            # Loading one imports its module, which fails for a plug-in's in another process.
            kept = [one for one in environments if _is_importable(one.globals["__name__"])]
            write_entry(entry, serialize.dumps((*parts, kept)))

    def entry(self, signature: Any, codegen: Any) -> Path | None:
        classes = [cls for cls in classes_in(signature) if not cls.__module__.startswith("numba.")]
        tuples = [cls for cls in classes if issubclass(cls, tuple)]
        if not all(map(is_built_in, tuples)):
            return None
        key = signature, tuples, codegen.magic_tuple()
        return code_file(self._name, key, [self._function, *classes])


class CalleeCache(KernelCache):
    """Caches the LLVM bitcode that compiled callers link in, so they need only optimise it."""

    def load_overload(self, signature: Any, context: Any) -> CompileResult | None:
        entry = self.entry(signature, context.codegen())
        code = entry and read_entry(entry)
        if not code:
            return None
        pieces, fields = pickle.loads(code)
        library = CalleeLibrary.of(context.codegen(), pieces)
        return compile_result(library=library, entry_point=stand_in(), objectmode=False, **fields)

    def save_overload(self, signature: Any, result: CompileResult) -> None:
        entry = self.entry(signature, result.codegen)
        if entry and not result.library.has_dynamic_globals:
            result.fndesc.typemap = result.fndesc.calltypes = None  # as numba's own cache does
            borrows = {"borrows": result.metadata["borrows"]}
            fields = {"fndesc": result.fndesc, "signature": result.signature, "metadata": borrows}
            write_entry(entry, serialize.dumps((result.library.pieces, fields)))


def classes_in(thing: Any) -> list[type]:
    """All classes that `thing` refers to, however deeply. Only pickling is sure to find all."""
    found: set[type] = set()

    class Finder(pickle.Pickler):
        def persistent_id(self, part: Any) -> int | None:
            if isinstance(part, type):
                found.add(part)
            return 0 if isinstance(part, type | FunctionType) else None

    Finder(io.BytesIO()).dump(thing)
    return sorted(found, key=repr)


def _is_importable(module: str) -> bool:
    return module.partition(".")[0] in ("numba", "regretlab")


@functools.cache
def _real(path: Path) -> Path:
    return path.resolve()


def _root() -> Path:
    return Path(__file__).parents[2]


# Read on import: the sources may be edited before they are compiled.
DEPENDENCIES = Dependencies(_sources(COMPILED_PACKAGES))
