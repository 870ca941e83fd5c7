"""Finds the source files on which compiled code can depend, by following imports.

Stale machine code would give wrong results, so whatever is in doubt counts.
"""

import functools
import hashlib
import posixpath
import re
from collections.abc import Mapping

# Parsing the sources would take longer than a small run.
_IMPORT = re.compile(
    r"^ *(?:from +(regretlab[\w.]*|\.[\w.]*) +import +(\([^)]*|.*)|import +regretlab\b)", re.M
)
_COMPILER = "simulator/jit"  # its modules change how numba compiles, just by being imported


class Dependencies:
    def __init__(self, sources: Mapping[str, bytes]) -> None:
        """`sources` holds each file's content under its path, such as "learners/pdgd.py"."""
        self._sources, self._imports = sources, functools.cache(self._imported_by)
        self.digest = functools.cache(self._digest)

    def _digest(self, modules: frozenset[str]) -> str:
        """A digest of these modules of regretlab, of the compiler, and of all that they import."""
        waiting = {file for file in self._sources if posixpath.dirname(file) == _COMPILER}
        waiting |= {file for module in modules for file in self._files_of(module)}
        files: set[str] = set()
        while waiting:
            files.add(file := waiting.pop())
            waiting |= self._imports(file) - files
        return hashlib.sha256(b"".join(self._sources[file] for file in sorted(files))).hexdigest()

    @functools.cached_property
    def digest_of_all(self) -> str:
        return hashlib.sha256(b"".join(self._sources.values())).hexdigest()

    def _imported_by(self, file: str) -> set[str]:
        """The files that `file` imports, and the data files in its folder."""
        beside = self._files_in(posixpath.dirname(file))
        files = {other for other in beside if not other.endswith(".py")}
        for module, names in _IMPORT.findall(self._sources[file].decode()):
            if not module.startswith("regretlab."):
                return set(self._sources)
            for name in re.findall(r"\w+", re.sub(r"#.*| as \w+", "", names)) or [""]:
                files.update(self._files_of(f"{module}.{name}"))
        return files

    def _files_of(self, name: str) -> list[str]:
        """The module that has this dotted name or defines it. A package counts as a whole."""
        path = name.removeprefix("regretlab.").replace(".", "/")
        for place in (path, posixpath.dirname(path)):
            files = [f"{place}.py"] if f"{place}.py" in self._sources else self._files_in(place)
            if files:
                return files
        return []

    def _files_in(self, folder: str) -> list[str]:
        return [file for file in self._sources if file.startswith(f"{folder}/")]
