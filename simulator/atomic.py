"""Atomic writes: a file is written as a temporary "draft", synced to disk and then renamed."""

import contextlib
import os
import shutil
import uuid
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import BinaryIO

# A hook that is called with (draft, target) after the draft is synced and before it is renamed.
BeforeRenaming = Callable[[Path, Path], None]


@contextlib.contextmanager
def writing(
    target: Path,
    drafts: Path | None = None,
    before_renaming: BeforeRenaming | None = None,
    sync: bool = True,
) -> Iterator[BinaryIO]:
    """Open a draft that replaces `target` on success. It lies in `drafts`, or beside `target`.

    Without `sync` it is renamed at once, which suits a cache that detects damage by itself.
    """
    draft = (drafts or target.parent) / f".{uuid.uuid4().hex}"
    try:
        with draft.open("wb") as file:
            yield file
        if sync:
            sync_and_rename(draft, target, before_renaming)
        else:
            draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def sync_and_rename(
    draft: Path, target: Path, before_renaming: BeforeRenaming | None = None
) -> None:
    with draft.open("r+b") as file:
        os.fsync(file.fileno())
    if target.is_file():  # a private file stays private
        shutil.copymode(target, draft)
    if before_renaming:
        before_renaming(draft, target)
    draft.replace(target)
