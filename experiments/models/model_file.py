"""The file of a saved model: NumPy's .npz, with nothing pickled. docs/challenge.md describes it."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, BinaryIO, NamedTuple

import numpy as np
from pydantic import BaseModel, Field

from regretlab.environments.readers.datasets import Log
from regretlab.environments.readers.files import reading
from regretlab.environments.readers.text import normalise
from regretlab.learners.bpr_fm.offline_ensemble import TABLES, Ensemble
from regretlab.simulator.errors import InputError
from regretlab.simulator.name_features import LAGS, PREFIX_LENGTHS
from regretlab.simulator.protocols import Ints

FORMAT = 1
_VERSION = "regretlab_model"
_WEIGHTS = (*TABLES, "biases", "prefix_weights")


class Contents(NamedTuple):
    ensemble: Ensemble
    names: list[str]
    user_ids: list[str]
    searches: Ints  # of each name, in the training log

    @classmethod
    def of(cls, ensemble: Ensemble, log: Log) -> "Contents":
        searches = np.bincount(log.items[log.is_step], minlength=len(log.names))
        return cls(ensemble, log.names, log.user_ids, searches)


class _Header(BaseModel):
    names: Annotated[list[str], Field(min_length=1)]
    user_ids: list[str]
    history: Annotated[int, Field(ge=0)]


def write_model(contents: Contents, file: BinaryIO) -> None:
    # As JSON, since NumPy would pad every name to the length of the longest.
    header = {"names": contents.names, "user_ids": contents.user_ids}
    text = json.dumps(header | {"history": contents.ensemble.span})
    arrays: dict[str, Any] = {name: getattr(contents.ensemble, name) for name in _WEIGHTS}
    arrays |= {"header": np.frombuffer(text.encode(), np.uint8), "searches": contents.searches}
    arrays[_VERSION] = FORMAT
    np.savez(file, **arrays)


def read_model(path: Path) -> Contents:
    with reading(path), path.open("rb") as file:
        try:
            with np.lib.npyio.NpzFile(file, allow_pickle=False) as arrays:
                version = int(arrays[_VERSION])
                if version == FORMAT:
                    return _contents(arrays)
        # Damage shows as anything from zipfile's errors to a MemoryError for an absurd shape.
        except Exception as error:
            raise InputError(
                f"{path}: not a regretlab model, or a damaged one. "
                "`regretlab train` and `regretlab challenge` write models."
            ) from error
    raise InputError(f"{path}: a model of format {version}; this regretlab reads format {FORMAT}.")


def _contents(arrays: Mapping[str, np.ndarray]) -> Contents:
    header = _Header.model_validate_json(arrays["header"].tobytes())
    found = {name: arrays[name] for name in (*_WEIGHTS, "searches")}
    names, factors = len(header.names), max(1, found["candidates"].shape[1])
    expected = dict.fromkeys(TABLES, ((names, factors), "f")) | {
        "users": ((len(header.user_ids), factors), "f"),
        "biases": ((names,), "f"),
        "prefix_weights": ((LAGS, PREFIX_LENGTHS), "f"),
        "searches": ((names,), "i"),
    }
    for name, array in found.items():
        if (array.shape, array.dtype.kind) != expected[name] or not np.isfinite(array).all():
            raise ValueError(f"{name} must be finite, with the shape and kind {expected[name]}")
    if header.names != sorted(header.names, key=normalise):
        raise ValueError("the names must be sorted")
    searches = found.pop("searches")
    return Contents(Ensemble(**found, span=header.history), header.names, header.user_ids, searches)
