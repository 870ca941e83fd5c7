"""Reads and writes learner and model files: NumPy's .npz, with a version and a JSON header."""

import contextlib
import io
import json
import zipfile
from collections.abc import Iterator, Mapping
from typing import Any, BinaryIO

import numpy as np

from regretlab.learners.saved import format_1
from regretlab.simulator.errors import InputError

# The name of the array that holds the version says what the file is.
LEARNER, MODEL = "regretlab_learner", "regretlab_model"
_FORMATS = {LEARNER: 2, MODEL: 1}
_MIGRATIONS = {(LEARNER, 1): format_1.migrated}

Arrays = Mapping[str, np.ndarray]


def write_archive(
    file: BinaryIO, kind: str, header: dict[str, Any], arrays: Arrays, comment: bytes = b""
) -> None:
    """Write a file of this `kind`. `comment` is the zip comment, and so the file's last bytes."""
    # As JSON, since NumPy would pad every name to the length of the longest.
    text = np.frombuffer(json.dumps(header).encode(), np.uint8)
    members = {kind: np.array(_FORMATS[kind]), "header": text, **arrays}
    # A model's factors do not compress, while a learner's counts and ids do.
    method = zipfile.ZIP_DEFLATED if kind == LEARNER else zipfile.ZIP_STORED
    with zipfile.ZipFile(file, "w", method, compresslevel=1) as archive:
        archive.comment = comment
        for name, array in members.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.lib.format.write_array(member, np.asarray(array, order="C"), allow_pickle=False)


def kind_of(content: bytes, label: str) -> str:
    with refusing_damage(label), zipfile.ZipFile(io.BytesIO(content)) as archive:
        [kind] = (kind for kind in _FORMATS if f"{kind}.npy" in archive.namelist())
    return kind


def read_archive(content: bytes, label: str) -> tuple[str, Any, Arrays]:
    """Return a file's kind, header and arrays, in the current format. No code in it is run."""
    kind, file = kind_of(content, label), io.BytesIO(content)
    with refusing_damage(label), np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
        version = int(archive[kind])
        if version != _FORMATS[kind] and (kind, version) not in _MIGRATIONS:
            raise InputError(
                f"{label}: a {kind.partition('_')[2]} of format {version}; "
                f"this regretlab reads format {_FORMATS[kind]} and earlier ones."
            )
        arrays = {name: archive[name] for name in archive.files if name != kind}
        header = json.loads(arrays.pop("header").tobytes())
        if (kind, version) in _MIGRATIONS:
            header, arrays = _MIGRATIONS[kind, version](header, arrays)
        return kind, header, arrays


def with_prefix(prefix: str, arrays: Arrays) -> dict[str, np.ndarray]:
    return {prefix + name: array for name, array in arrays.items()}


def under_prefix(prefix: str, arrays: Arrays) -> dict[str, np.ndarray]:
    """The arrays whose names start with `prefix`, with the prefix removed."""
    return {n.removeprefix(prefix): array for n, array in arrays.items() if n.startswith(prefix)}


@contextlib.contextmanager
def refusing_damage(label: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    # Damage shows as anything from zipfile's errors to a MemoryError for an absurd shape.
    except Exception as error:
        raise InputError(
            f"{label}: not a regretlab model, or a damaged one. "
            "`--save-learners`, `regretlab train` and `regretlab challenge` write such files."
        ) from error
