"""Writes a file so that it appears whole or not at all."""

import contextlib
import os
import uuid
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import BinaryIO

# Is called with a draft and its target, when the draft is safe on the disk and about to be renamed.
BeforeRenaming = Callable[[Path, Path], None]


@contextlib.contextmanager
def writing(
    target: Path, drafts: Path | None = None, before_renaming: BeforeRenaming | None = None
) -> Iterator[BinaryIO]:
    """Until it is whole, the file lies in `drafts`, or hidden beside its target."""
    draft = (drafts or target.parent) / f".{uuid.uuid4().hex}"
    try:
        with draft.open("wb") as file:
            yield file
        publish(draft, target, before_renaming)
    finally:
        draft.unlink(missing_ok=True)


def publish(draft: Path, target: Path, before_renaming: BeforeRenaming | None = None) -> None:
    with draft.open("r+b") as file:
        os.fsync(file.fileno())
    if before_renaming:
        before_renaming(draft, target)
    draft.replace(target)
