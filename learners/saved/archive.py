"""The file of a learner or a model: NumPy's .npz, with a format version and a header in JSON."""

import contextlib
import json
import zipfile
from collections.abc import Iterator, Mapping
from typing import Any, BinaryIO

import numpy as np

from regretlab.simulator.errors import InputError

# The name of the array that holds the version says what the file is.
LEARNER, MODEL = "regretlab_learner", "regretlab_model"
_FORMATS = {LEARNER: 1, MODEL: 1}

Arrays = Mapping[str, np.ndarray]


def write_archive(file: BinaryIO, kind: str, header: dict[str, Any], arrays: Arrays) -> None:
    # As JSON, since NumPy would pad every name to the length of the longest.
    text = np.frombuffer(json.dumps(header).encode(), np.uint8)
    members = {kind: np.array(_FORMATS[kind]), "header": text, **arrays}
    # A model's factors do not shrink, while a learner holds counts and unused room.
    method = zipfile.ZIP_DEFLATED if kind == LEARNER else zipfile.ZIP_STORED
    with zipfile.ZipFile(file, "w", method, compresslevel=1) as archive:
        for name, array in members.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.lib.format.write_array(member, array, allow_pickle=False)


def read_archive(file: BinaryIO, label: str) -> tuple[str, Any, Arrays]:
    """Its kind, its header and its arrays, all of whose checksums hold."""
    with refusing_damage(label), np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
        [kind] = _FORMATS.keys() & archive.files
        if (version := int(archive[kind])) != _FORMATS[kind]:
            raise InputError(
                f"{label}: a {kind.partition('_')[2]} of format {version}; "
                f"this regretlab reads format {_FORMATS[kind]}."
            )
        arrays = {name: archive[name] for name in archive.files if name != kind}
        return kind, json.loads(arrays.pop("header").tobytes()), arrays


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
