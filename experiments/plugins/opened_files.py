"""Notes the files that a plug-in reads, so that its runs are played again when one has changed.

Python tells an audit hook of every file that it opens. It cannot tell of those that a compiled
library opens itself, so paths among a plug-in's parameters are noted too.
"""

import contextlib
import functools
import hashlib
import importlib.util
import os
import sys
import threading
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from regretlab.experiments.plugins.fingerprint import is_installed_or_ours
from regretlab.simulator.jit.caching import cache_folder

# Each path as it was given, with a digest of its content; None if there was nothing to read.
Digests = dict[str, str | None]

_NOT_DATA = (Path("/proc"), Path("/sys"), Path("/dev"))
_LISTING_MODULES = ("pathlib", "glob", "os")


class OpenedFiles:
    def __init__(self) -> None:
        self._read: Digests = {}
        self._written: set[Path] = set()

    @property
    def digests(self) -> Digests:
        """Digests of the files that were read. One that is also written is not an input."""
        outputs = {*self._written, *(file.parent for file in self._written)}
        return {
            path: one for path, one in self._read.items() if Path(path).absolute() not in outputs
        }

    def update(self, digests: Digests) -> None:
        self._read = digests | self._read

    @contextlib.contextmanager
    def watching(self) -> Iterator["OpenedFiles"]:
        _install_hook()
        with _watched_by(self):
            yield self

    def note_paths_in(self, value: Any) -> None:
        """Record the files and folders that a parameter names, also in nested lists and dicts."""
        if isinstance(value, Mapping | list | tuple):
            for member in value.values() if isinstance(value, Mapping) else value:
                self.note_paths_in(member)
        elif _names_data(value):
            for path in (Path(value), *Path(value).rglob("*")):
                self.note(path, is_written=False)

    def note(self, path: Path, is_written: bool) -> None:
        if path.parent.name == "__pycache__" and path.suffix == ".pyc":
            path = Path(importlib.util.source_from_cache(str(path)))
        place = path.absolute()
        if is_installed_or_ours(place) or any(
            map(place.is_relative_to, (*_NOT_DATA, cache_folder()))
        ):
            return
        if is_written:
            self._written.add(place)
        elif str(path) not in self._read and place not in self._written:
            with unwatched():
                self._read[str(path)] = _digest_of(path)


def _names_data(value: Any) -> bool:
    """Whether the path exists and is not the current folder or above, where results may be."""
    # Unlike `Path.exists`, this takes text of any length.
    exists = isinstance(value, str | Path) and os.path.exists(value)  # noqa: PTH110
    return exists and not Path.cwd().is_relative_to(Path(value).resolve())


def unwatched() -> contextlib.AbstractContextManager[None]:
    """A context in which opened files are not recorded, for regretlab's own reads and writes."""
    return _watched_by(None)


def have_changed(digests: Digests) -> bool:
    with unwatched():
        return any(_digest_of(Path(path)) != digest for path, digest in digests.items())


class _Thread(threading.local):
    """Not a context variable: finalizers set it too, perhaps while Python is setting another."""

    watcher: OpenedFiles | None = None


_THREAD = _Thread()


@contextlib.contextmanager
def _watched_by(watcher: OpenedFiles | None) -> Iterator[None]:
    earlier, _THREAD.watcher = _THREAD.watcher, watcher
    try:
        yield
    finally:
        _THREAD.watcher = earlier


@functools.cache
def _install_hook() -> None:
    sys.addaudithook(_hear)


def _hear(event: str, arguments: tuple[Any, ...]) -> None:
    """The audit hook: passes opened files, listed folders and databases to the active watcher."""
    if event not in ("open", "os.listdir", "os.scandir", "sqlite3.connect"):
        return
    watcher, given = _THREAD.watcher, arguments[0] or "."
    if watcher is None or isinstance(given, int) or (event[:3] == "os." and not _plug_in_asks()):
        return
    is_written = event == "open" and bool(arguments[2] & (os.O_WRONLY | os.O_RDWR))
    # An update of a file that is there reads it too, as `np.load(…, mmap_mode="r+")` does.
    is_update = event == "open" and arguments[2] & os.O_RDWR and not arguments[2] & os.O_CREAT
    with contextlib.suppress(ValueError):  # an invalid path; the audited call itself will raise
        watcher.note(Path(os.fsdecode(given)), is_written and not is_update)


def _plug_in_asks() -> bool:
    """Whether a plug-in lists the folder. Imports list the ever-changing current one too."""
    frame = sys._getframe(2)
    while frame.f_back and frame.f_globals.get("__name__", "").split(".")[0] in _LISTING_MODULES:
        frame = frame.f_back
    return not is_installed_or_ours(Path(frame.f_globals.get("__file__") or "")) and (
        "importlib" not in frame.f_code.co_filename
    )


def _digest_of(path: Path) -> str | None:
    try:
        if path.is_dir():
            return hashlib.sha256(
                repr(sorted(one.name for one in path.iterdir())).encode()
            ).hexdigest()
        status = path.stat()
        version = status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino
        return _content_digest(path.absolute(), version) if path.is_file() else None
    except OSError:
        return None


@functools.lru_cache(maxsize=100_000)
def _content_digest(file: Path, version: tuple[int, ...]) -> str:
    with file.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()
