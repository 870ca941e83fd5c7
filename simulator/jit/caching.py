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

COMPILED_PACKAGES = ("simulator", "learners", "environments")
PACKAGES = (*COMPILED_PACKAGES, "experiments")


def is_built_in(definition: Any) -> bool:
    """Whether a class or function is part of regretlab."""
    module = sys.modules.get(definition.__module__)
    return is_ours(Path(getattr(module, "__file__", None) or ""), COMPILED_PACKAGES)


def is_ours(file: Path, packages: tuple[str, ...] = PACKAGES) -> bool:
    return any(file.is_relative_to(_root() / package) for package in packages)


@functools.cache
def source_digest(packages: tuple[str, ...] = COMPILED_PACKAGES) -> str:
    """A digest of the Python sources of some of regretlab's packages."""
    digest = hashlib.sha256()
    for package in packages:
        for file in sorted((_root() / package).rglob("*.py")):
            digest.update(file.read_bytes())
    return digest.hexdigest()[:16]


def cache_folder() -> Path:
    return Path(os.environ.get("REGRETLAB_CACHE") or platformdirs.user_cache_dir("regretlab"))


class KernelCache(NullCache):
    """The disk cache of one built-in function. Signatures that hold a plug-in's type stay out."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._name = f"{function.__module__}.{function.__qualname__}"

    def load_overload(self, signature: Any, context: Any) -> CompileResult | None:
        context.refresh()
        file = self._file(signature, context.codegen())
        if file is None or not file.exists():
            return None
        return CompileResult._rebuild(context, *pickle.loads(file.read_bytes()))

    def save_overload(self, signature: Any, result: CompileResult) -> None:
        file = self._file(signature, result.codegen)
        if file is None or result.library.has_dynamic_globals:
            return
        draft = file.with_suffix(f".{uuid.uuid4().hex}")
        # Without a writable folder every process compiles: slower, but still right.
        with contextlib.suppress(OSError):
            file.parent.mkdir(parents=True, exist_ok=True)
            draft.write_bytes(serialize.dumps(result._reduce()))
            draft.replace(file)

    def _file(self, signature: Any, codegen: Any) -> Path | None:
        classes = [cls for argument in signature for cls in _classes_in(argument)]
        if not all(map(is_built_in, classes)):
            return None
        key = repr((signature, classes, codegen.magic_tuple(), numba.__version__, sys.version))
        name = f"{self._name}-{hashlib.sha256(key.encode()).hexdigest()[:16]}.pickle"
        return cache_folder() / "code" / _SOURCES / name


def _classes_in(numba_type: types.Type) -> list[type]:
    if not isinstance(numba_type, types.BaseTuple):
        return []
    own = [numba_type.instance_class] if isinstance(numba_type, types.BaseNamedTuple) else []
    return own + [cls for member in numba_type for cls in _classes_in(member)]


def _root() -> Path:
    return Path(__file__).parents[2]


# Read on import: the sources may be edited before they are compiled.
_SOURCES = source_digest()
