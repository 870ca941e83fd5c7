"""Writes, moves and removes the files of a result folder without ever losing one of the user's.

Each file that regretlab writes leaves its checksum in the folder's `.regretlab/checksums/`. A file
may be removed or replaced only while it has that checksum. Any other is the user's, or has been
changed by her: it stays where it is or, if its place is needed, moves to `kept/`.
"""

import contextlib
import itertools
import json
import os
import sys
import zlib
from pathlib import Path

from regretlab.simulator.atomic import writing

KEPT = "kept"
_BLOCK = 2**20


def checksum_of(file: Path) -> int:
    checksum = 0
    with file.open("rb") as source:
        while block := source.read(_BLOCK):
            checksum = zlib.crc32(block, checksum)
    return checksum


def unused_name(path: Path) -> Path:
    """The path itself or, if something is there, the first free one of `name-2`, `name-3`, ..."""
    numbered = (path.with_stem(f"{path.stem}-{number}") for number in itertools.count(2))
    return next(one for one in itertools.chain([path], numbered) if not os.path.lexists(one))


class OwnFiles:
    """The files that regretlab wrote into one folder, identified by name whatever the subfolder."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.hidden = folder, folder / ".regretlab"
        self.scratch, self._checksums = self.hidden / "scratch", self.hidden / "checksums"
        self._has_named_kept = False

    def recorded_checksum(self, file: Path) -> int | None:
        """None if no file of this name was written here, or if the record of it is lost."""
        with contextlib.suppress(OSError, ValueError):
            return int((self._checksums / file.name).read_bytes())
        with contextlib.suppress(OSError, ValueError, LookupError, TypeError):
            earlier = self.folder / ".checksums" / f"{file.stem}.json"  # an earlier release's
            return int(json.loads(earlier.read_bytes())[file.suffix])
        return None

    def is_own(self, file: Path) -> bool:
        """Whether the file is there, and exactly as regretlab wrote it."""
        recorded = self.recorded_checksum(file)
        return recorded is not None and file.is_file() and checksum_of(file) == recorded

    def write(self, target: Path, content: bytes) -> None:
        self.scratch.mkdir(parents=True, exist_ok=True)
        with writing(target, self.scratch, self.make_way) as file:
            file.write(content)

    def make_way(self, draft: Path, target: Path) -> None:
        """Record the draft's checksum, and move a differing target of the user's to `kept/`.

        If the process dies before the draft is renamed, the old file merely counts as the user's.
        """
        checksum = checksum_of(draft)
        is_same = target.is_file() and checksum_of(target) == checksum
        if not (is_same or self.is_own(target)):
            self.set_aside(target)
        target.parent.mkdir(exist_ok=True)
        self._checksums.mkdir(exist_ok=True)
        (self._checksums / target.name).write_text(str(checksum), "ascii")

    def remove(self, file: Path) -> None:
        """Delete the file, but only if it is exactly as regretlab wrote it."""
        if self.is_own(file):
            file.unlink()
            (self._checksums / file.name).unlink(missing_ok=True)

    def move(self, file: Path, target: Path) -> None:
        self.set_aside(target)
        target.parent.mkdir(parents=True, exist_ok=True)
        file.replace(target)

    def set_aside(self, file: Path) -> None:
        """Move whatever is at this path to `kept/`."""
        if not os.path.lexists(file):
            return
        self.move(file, unused_name(self.folder / KEPT / file.relative_to(self.folder)))
        if not self._has_named_kept:
            self._has_named_kept = True
            print(
                f"Note: {file} may be yours or hold changes of yours, so it was moved to "
                f"{self.folder / KEPT}, as any further such file will be.",
                file=sys.stderr,
            )
