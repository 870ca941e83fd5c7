"""Keep the parsed form of big ranking files, so that each is parsed once."""

import contextlib
import hashlib
import os
import uuid
import zipfile
from pathlib import Path

import numpy as np

from regretlab.environments.readers.files import file_digest, reading
from regretlab.environments.readers.svmlight import Documents, parse
from regretlab.simulator.jit.caching import cache_folder, source_digest

MIN_CACHED_BYTES = 10_000_000  # a smaller file parses in a moment
MAX_CACHE_BYTES = 10_000_000_000


def parse_once(path: Path, encoding: str) -> Documents:
    with reading(path):
        if path.stat().st_size < MIN_CACHED_BYTES:
            return parse(path, encoding)
    key = repr((file_digest(path), encoding, source_digest(("environments/readers",))))
    entry = cache_folder() / "queries" / f"{hashlib.sha256(key.encode()).hexdigest()[:32]}.npz"
    # A missing, damaged or unwritable entry costs time and nothing else.
    with contextlib.suppress(OSError, EOFError, ValueError, KeyError, zipfile.BadZipFile):
        return _load(entry)
    documents = parse(path, encoding)
    if documents.features.nbytes <= MAX_CACHE_BYTES:
        with contextlib.suppress(OSError):
            _save(entry, documents)
    return documents


def _load(entry: Path) -> Documents:
    with contextlib.suppress(OSError):
        os.utime(entry)  # marks it as used
    with entry.open("rb") as file, np.load(file) as saved:
        qids = saved["qids"].tobytes().decode().split("\n")
        first_index = int(saved["first_index"])
        return Documents(saved["features"], first_index, saved["labels"], saved["lines"], qids)


def _save(entry: Path, documents: Documents) -> None:
    entry.parent.mkdir(parents=True, exist_ok=True)
    _make_room(entry.parent, documents.features.nbytes)
    arrays = documents._asdict()
    arrays["qids"] = np.frombuffer("\n".join(documents.qids).encode(), np.uint8)
    draft = entry.with_stem(uuid.uuid4().hex)
    try:
        np.savez(draft, **arrays)
        draft.replace(entry)
    finally:
        draft.unlink(missing_ok=True)


def _make_room(folder: Path, size: int) -> None:
    """Delete the entries that were used longest ago."""
    for entry in sorted(folder.glob("*.npz"), key=lambda file: -file.stat().st_mtime):
        size += entry.stat().st_size
        if size > MAX_CACHE_BYTES:
            entry.unlink()
