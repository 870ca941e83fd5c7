"""Keeps compiled code on disk, so that only the first process pays for compiling.

numba's own cache keeps running the old code of a callee edited in another file, shares one index
between signatures (which processes race for, and which a vanished plug-in breaks) and prefers the
install folder. Here each signature has a file of its own, under a digest of all the sources.
"""

import contextlib
import functools
import hashlib
import os
import pickle
import sys
import uuid
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
import platformdirs
from numba.core import serialize, types
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.runtime import rtsys

from regretlab.simulator.jit.pipeline import IS_TRIED

COMPILED_PACKAGES = ("simulator", "learners", "environments")
PACKAGES = (*COMPILED_PACKAGES, "experiments")
_SOURCE_SUFFIXES = (".py", ".tsv")
_CHECKSUM_SIZE = hashlib.sha256().digest_size


def is_built_in(definition: Any) -> bool:
    """Whether a class or function is part of regretlab."""
    module = sys.modules.get(definition.__module__)
    return is_ours(Path(getattr(module, "__file__", None) or ""), COMPILED_PACKAGES)


def is_ours(file: Path, packages: tuple[str, ...] = PACKAGES) -> bool:
    """Whether a file lies in one of these packages, or directly in regretlab/."""
    if not file.is_absolute():  # such as "<stdin>", which must not count as in the working folder
        return False
    file = _real(file)  # in a checkout, the packages under regretlab/ are links
    top = _real(Path(sys.modules["regretlab"].__path__[0]))
    return file.parent == top or any(file.is_relative_to(_real(_root() / one)) for one in packages)


@functools.cache
def source_digest(packages: tuple[str, ...] = COMPILED_PACKAGES) -> str:
    """A digest of the sources of some of regretlab's packages, the same on every platform."""
    digest = hashlib.sha256()
    for package in packages:
        files = (file for file in (_root() / package).rglob("*") if file.suffix in _SOURCE_SUFFIXES)
        for file in sorted(files, key=Path.as_posix):
            digest.update(file.read_bytes().replace(b"\r\n", b"\n"))
    return digest.hexdigest()[:16]


def cache_folder() -> Path:
    return Path(os.environ.get("REGRETLAB_CACHE") or platformdirs.user_cache_dir("regretlab"))


def code_folder() -> Path:
    return cache_folder() / "code" / _SOURCES


def read_entry(file: Path) -> bytes | None:
    """None if it is missing or damaged, so that it is made and written again."""
    entry = file.read_bytes() if file.exists() else b""
    checksum, content = entry[:_CHECKSUM_SIZE], entry[_CHECKSUM_SIZE:]
    return content if hashlib.sha256(content).digest() == checksum else None


def write_entry(file: Path, content: bytes) -> None:
    draft = file.with_suffix(f".{uuid.uuid4().hex}")
    # Without a writable folder every process does the work: slower, but still right.
    with contextlib.suppress(OSError):
        file.parent.mkdir(parents=True, exist_ok=True)
        draft.write_bytes(hashlib.sha256(content).digest() + content)
        draft.replace(file)


class KernelCache(NullCache):
    """The disk cache of one built-in function. Signatures that hold a plug-in's type stay out."""

    def __init__(self, function: Callable[..., Any], variant: str) -> None:
        self._name = f"{function.__module__}.{function.__qualname__}{variant}"

    def load_overload(self, signature: Any, context: Any) -> CompileResult | None:
        entry = self._entry(signature, context.codegen())
        code = entry and read_entry(entry)
        if not code:
            return None
        # Machine code needs only the runtime. All that compiling needs takes half a second to load.
        rtsys.initialize(context) if IS_TRIED else context.refresh()
        return CompileResult._rebuild(context, *pickle.loads(code))

    def save_overload(self, signature: Any, result: CompileResult) -> None:
        entry = self._entry(signature, result.codegen)
        if entry and not result.library.has_dynamic_globals:
            write_entry(entry, serialize.dumps(result._reduce()))

    def _entry(self, signature: Any, codegen: Any) -> Path | None:
        classes = [cls for argument in signature for cls in _classes_in(argument)]
        if not all(map(is_built_in, classes)):
            return None
        key = repr((signature, classes, codegen.magic_tuple(), numba.__version__, sys.version))
        name = f"{self._name}-{hashlib.sha256(key.encode()).hexdigest()[:16]}.pickle"
        return code_folder() / name


def _classes_in(numba_type: types.Type) -> list[type]:
    numba_type = getattr(numba_type, "pointee", numba_type)  # of a pinned tuple
    if not isinstance(numba_type, types.BaseTuple):
        return []
    own = [numba_type.instance_class] if isinstance(numba_type, types.BaseNamedTuple) else []
    return own + [cls for member in numba_type for cls in _classes_in(member)]


@functools.cache
def _real(path: Path) -> Path:
    return path.resolve()


def _root() -> Path:
    return Path(__file__).parents[2]


# Read on import: the sources may be edited before they are compiled.
_SOURCES = source_digest()
