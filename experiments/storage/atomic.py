"""Writes a file so that it appears whole or not at all."""

import contextlib
import os
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO


@contextlib.contextmanager
def writing(target: Path, drafts: Path | None = None) -> Iterator[BinaryIO]:
    """Until it is whole, the file lies in `drafts`, or hidden beside its target."""
    draft = (drafts or target.parent) / f".{uuid.uuid4().hex}"
    try:
        with draft.open("wb") as file:
            yield file
        publish(draft, target)
    finally:
        draft.unlink(missing_ok=True)


def publish(draft: Path, target: Path) -> None:
    with draft.open("r+b") as file:
        os.fsync(file.fileno())
    draft.replace(target)
