"""Read ranking data from a DataFrame, or from arrays of features, labels and queries."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from regretlab.environments.readers.columns import holds_ids, matching_columns
from regretlab.environments.readers.limits import MAX_LABEL, MAX_VALUE
from regretlab.environments.readers.svmlight import LARGEST_FLOAT, Documents, check_size
from regretlab.environments.readers.text import counted, quoted
from regretlab.simulator.errors import InputError

_HEADINGS = {
    "label": [["label", "labels", "relevance", "rel", "grade", "target", "y"]],
    "query": [["qid", "queryid"], ["query", "group", "groupid"]],
}
_FORMS = "give a DataFrame, (X, y, qid), (X, y, group), or a dict with those keys"
_NAME_THEM = 'or give (frame[features], frame["label"], frame["qid"]) with your own headings'


@dataclass(frozen=True)
class QueryArrays:
    name: str  # what messages call it
    documents: Documents  # with a copy of the features, and rows counted from 0 for lines
    headings: list[str] | None  # of the features, if they came as a DataFrame

    def __str__(self) -> str:
        return self.name

    @property
    def digest(self) -> str:
        features, _, labels, _, qids = self.documents
        digest = hashlib.sha256(repr((features.shape, self.headings, qids)).encode())
        digest.update(features.data)
        digest.update(labels.data)
        return digest.hexdigest()


def read_arrays(given: Any, setting: str) -> QueryArrays:
    """Check and convert the value of `setting`. The caller's own arrays are never changed."""
    try:
        return QueryArrays(f"`{setting}`", *_read(**_parts(given)))
    except InputError as error:
        raise InputError(f"`{setting}`: {error}") from None


def _parts(given: Any) -> dict[str, Any]:
    """The features `X`, the labels `y`, and either each row's `qid` or the `group` sizes."""
    if hasattr(given, "columns") and hasattr(given, "iloc"):
        return _columns(given)
    if isinstance(given, Mapping):
        if given.keys() not in ({"X", "y", "qid"}, {"X", "y", "group"}):
            raise InputError("a dict needs the keys X, y, and either qid or group")
        return dict(given)
    if not isinstance(given, list | tuple):
        raise InputError(f"a {type(given).__name__} is no ranking data; {_FORMS}")
    if all(
        isinstance(one, tuple | Mapping) or len(getattr(one, "columns", ())) > 1 for one in given
    ):
        raise InputError("several data sets in memory cannot be listed; join them into one")
    if len(given) != 3:
        raise InputError(f"{counted(len(given), 'array')} cannot be ranking data; {_FORMS}")
    labels, queries = _vector(given[1], "y"), _vector(given[2], "qid or group")
    if len(queries) == len(labels) > 1 and (queries == 1).all():
        raise InputError(
            "the third array is all ones, which may be one query's id or groups of one row; "
            'say which, as in {"X": X, "y": y, "qid": qid}'
        )
    return {
        "X": given[0],
        "y": given[1],
        "qid" if len(queries) == len(labels) else "group": given[2],
    }


def _columns(frame: Any) -> dict[str, Any]:
    levels = [name for name in frame.index.names if name and name not in frame.columns]
    whole = frame.reset_index(levels) if levels else frame
    header, places = list(map(str, whole.columns)), []
    for role, groups in _HEADINGS.items():
        found = matching_columns(header, groups)
        if len(found) > 1:
            rivals = " and ".join(quoted(header[at]) for at in found[:2])
            raise InputError(f"{rivals} could each be the {role}; drop one, {_NAME_THEM}")
        if not found:
            raise InputError(f"no column is the {role}; call it {groups[0][0]}, {_NAME_THEM}")
        places += found
    others = [at for at in range(len(levels), len(header)) if at not in places]
    for heading in filter(holds_ids, (header[at] for at in others)):
        raise InputError(
            f"{quoted(heading)} looks like an id, not a feature; drop it, {_NAME_THEM}"
        )
    return dict(zip(("X", "y", "qid"), (whole.iloc[:, at] for at in (others, *places))))


def _read(X: Any, y: Any, qid: Any = None, group: Any = None) -> tuple[Documents, Any]:
    indexes = [one.index for one in (X, y, qid) if hasattr(one, "iloc")]
    if not all(index.equals(indexes[0]) for index in indexes):
        raise InputError("the pandas objects have different indexes; align them first")
    features, labels = _features(X), _numbers(_vector(y, "y"), "the labels")
    if len(labels) != len(features):
        raise InputError(f"there are {len(features):,} rows of features and {len(labels):,} labels")
    for row in np.flatnonzero(~(np.abs(labels) <= MAX_LABEL))[:1]:
        raise InputError(f"row {row} has the label {labels[row]}, not one up to {MAX_LABEL:,}")
    queries = _ids_of_groups(group, len(labels)) if qid is None else _vector(qid, "qid")
    if len(queries) != len(labels):
        raise InputError(f"there are {len(labels):,} labels and {len(queries):,} query ids")
    documents = Documents(features, 1, labels, np.arange(len(labels)), _as_texts(queries))
    headings = list(map(str, X.columns)) if hasattr(X, "columns") else None
    return documents, headings


def _features(given: Any) -> np.ndarray:
    if hasattr(given, "iloc") and given.ndim == 2:
        for heading, kind in given.dtypes.items():
            if kind.kind not in "biuf":
                raise InputError(f"the feature {quoted(str(heading))} holds {kind}, not numbers")
        given = given.to_numpy(np.float64, na_value=np.nan)
    if len(getattr(given, "shape", ())) == 2:
        check_size("X", *given.shape)
    features = _numbers(given.toarray() if hasattr(given, "toarray") else given, "the features")
    if features.ndim != 2 or not features.size:
        raise InputError(f"the features need a row for each document, not shape {features.shape}")
    if not -MAX_VALUE <= features.min() <= features.max() <= MAX_VALUE:
        is_null = np.isfinite(features) & (np.abs(features) >= LARGEST_FLOAT)
        for row, column in np.argwhere(~(is_null | (np.abs(features) <= MAX_VALUE)))[:1]:
            raise InputError(
                f"the features hold {features[row, column]} in row {row}, column {column}; "
                f"each must be a number up to {MAX_VALUE:g}, so fill in missing ones first"
            )
        features[is_null] = np.nan
    return features


def _numbers(given: Any, what: str) -> np.ndarray:
    try:
        if np.iscomplexobj(given) or np.ma.is_masked(given):
            raise ValueError("some are complex or masked")
        return np.array(given, np.float64, order="C")
    except (TypeError, ValueError) as error:
        raise InputError(f"{what} must be an array of numbers: {error}") from None


def _vector(given: Any, what: str) -> np.ndarray:
    try:
        array = np.asarray(given)
    except ValueError:
        raise InputError(f"{what} must be one-dimensional") from None
    if array.ndim != 1 and array.shape[1:] != (1,):
        raise InputError(f"{what} must be one-dimensional, not of shape {array.shape}")
    return array.ravel()


def _ids_of_groups(group: Any, n_rows: int) -> np.ndarray:
    sizes = _vector(group, "group")
    are_sizes = sizes.dtype.kind in "iuf" and ((sizes >= 1) & (sizes <= n_rows)).all()
    if not (are_sizes and (sizes % 1 == 0).all() and sizes.astype(np.int64).sum() == n_rows):
        raise InputError(
            f"the {len(sizes):,} values for the queries are neither an id for each of the "
            f"{n_rows:,} rows, nor group sizes from 1 that add up to as many"
        )
    return np.repeat(np.arange(1, len(sizes) + 1), sizes.astype(np.int64))


def _as_texts(ids: np.ndarray) -> list[str]:
    import pandas as pd

    codes, distinct = pd.factorize(ids)
    texts = [
        str(int(n) if isinstance(n, float) and n.is_integer() else n) for n in distinct.tolist()
    ]
    qids = np.array([*texts, ""], object)[codes].tolist()  # a missing id has the code −1
    if "" in qids:
        raise InputError(f"row {qids.index('')} has no query id")
    return qids
