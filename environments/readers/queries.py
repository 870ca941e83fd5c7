"""Read learning-to-rank files (LETOR or SVMlight), and group their documents by query."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from regretlab.environments.readers.datasets import QueryTable
from regretlab.environments.readers.files import fold_file, side_file, text_blocks
from regretlab.environments.readers.query_arrays import QueryArrays
from regretlab.environments.readers.svmlight import (
    Documents,
    check_size,
    feature_indices,
    parse,
    stack,
)
from regretlab.environments.readers.text import NUMBER, counted, quoted
from regretlab.simulator.errors import InputError


class _Grouping(NamedTuple):
    """Which query each row of a file belongs to."""

    path: Path | QueryArrays
    ids: list[str]
    queries: NDArray[np.int64]  # positions in `ids`
    side: Path | None  # the file of group sizes, if it was used


def read_queries(
    paths: Sequence[Path | QueryArrays],
    test: Path | QueryArrays | None = None,
    encoding: str = "utf-8",
) -> tuple[QueryTable, QueryTable | None]:
    """Read LETOR or SVMlight files as one table, and a test file with the same columns.

    A fold's folder stands for its training file in `paths`, and for its test file as `test`.
    Arrays may take the place of either, and are used up.
    """
    if not paths:
        raise InputError("No ranking file was given.")
    train_files = [_file_of(path, "train") for path in paths]
    test_files = [_file_of(test, "test")] if test else []
    source = ", ".join(map(str, train_files + test_files))
    tables = []
    try:
        parts = [
            [one.documents if isinstance(one, QueryArrays) else parse(one, encoding) for one in of]
            for of in (train_files, test_files)
        ]
        if test:
            _match_columns(train_files[0], test_files[0], parts)
        indices = feature_indices(parts[0] + parts[1])
        notes = _other_features(test_files[0], parts) if test else []
        check_size(source, sum(len(part.labels) for part in parts[0] + parts[1]), len(indices))
        for files, documents in zip(filter(None, (train_files, test_files)), parts):
            if not any(part.features.size for part in documents):
                raise InputError(f"{files[0]}: no line has a feature, such as 1:0.5.")
            groupings = [_group(f, d.qids, d.lines, encoding) for f, d in zip(files, documents)]
            tables.append(_table(stack(documents, indices), groupings))
    except MemoryError:
        raise InputError(f"{source}: the features do not fit in this machine's memory.") from None
    return tables[0], replace(tables[1], notes=(*tables[1].notes, *notes)) if test else None


def _file_of(given: Path | QueryArrays, part: str) -> Path | QueryArrays:
    return given if isinstance(given, QueryArrays) else fold_file(Path(given), part)


def _match_columns(
    train: Path | QueryArrays, test: Path | QueryArrays, parts: list[list[Documents]]
) -> None:
    """Line up the columns of arrays, which have no indices, by their headings or their number."""
    arrays = [one for one in (train, test) if isinstance(one, QueryArrays)]
    indices = list(map(feature_indices, parts))
    if len(arrays) == 2 and (ours := arrays[0].headings) and (theirs := arrays[1].headings):
        for heading in sorted(set(ours) ^ set(theirs)):
            raise InputError(f"only one of `data` and `test` has the feature {quoted(heading)}")
        if ours != theirs and len(ours) == len(set(ours)) == len(theirs):
            features = parts[1][0].features
            features[:] = features[:, list(map(theirs.index, ours))]
    if arrays and len(indices[0]) != len(indices[1]):
        raise InputError(
            f"`data` has {len(indices[0])} features and `test` has {len(indices[1])}; give both "
            "the same columns, as scikit-learn's `load_svmlight_files` does"
        )
    for one, own, other in zip((train, test), parts, reversed(indices)):
        if isinstance(one, QueryArrays):
            own[0] = own[0]._replace(first_index=other.start)


def _other_features(test: Path | QueryArrays, parts: list[list[Documents]]) -> list[str]:
    """A note if the test file's features differ, which is a sign that it is the wrong file."""
    trained, tested = map(feature_indices, parts)
    if trained == tested:
        return []
    return [
        f"Training has features {trained.start} to {trained.stop - 1}, and {test.name} has "
        f"{tested.start} to {tested.stop - 1}. Absent ones are 0."
    ]


def _group(
    path: Path | QueryArrays, qids: list[str], lines: NDArray[np.int64], encoding: str
) -> _Grouping:
    if isinstance(path, Path) and not any(qids) and (side := side_file(path)):
        sizes = _group_sizes(side, path, lines, encoding)
        ids = [str(number) for number in range(1, len(sizes) + 1)]
        return _Grouping(path, ids, np.repeat(np.arange(len(sizes)), sizes), side)
    if not all(qids):
        remedy = (
            "" if any(qids) else f", and there is no {path.name}.query or .group with group sizes"
        )
        raise InputError(f"{path}, line {lines[qids.index('')]}: this row has no qid{remedy}.")
    positions = {qid: position for position, qid in enumerate(dict.fromkeys(qids))}
    return _Grouping(path, list(positions), np.array([positions[qid] for qid in qids]), None)


def _group_sizes(side: Path, path: Path, lines: NDArray[np.int64], encoding: str) -> list[int]:
    sizes, total = [], 0
    for first_line, block in text_blocks(side, encoding):
        for line, text in enumerate(block.decode().split("\n"), first_line):
            for word in text.partition("#")[0].split():
                if not re.fullmatch(NUMBER, word) or float(word) < 1 or float(word) % 1 != 0:
                    raise InputError(f"{side}, line {line}: {quoted(word)} is not a group size.")
                sizes.append(int(float(word)))
                total += sizes[-1]
                if total > len(lines):
                    raise InputError(
                        f"{side}, line {line}: the group sizes add up to {total:,} here, "
                        f"but {path.name} has only {counted(len(lines), 'row')}."
                    )
    if total < len(lines):
        raise InputError(
            f"{path}, line {lines[total]}: this row is in no group, as the sizes in {side.name} "
            f"add up to {total:,} of {counted(len(lines), 'row')}."
        )
    return sizes


def _table(documents: Documents, groupings: list[_Grouping]) -> QueryTable:
    """Bring each query's rows together, fill in NULL features, and raise negative labels to 0."""
    features, labels = documents.features, documents.labels
    ids, notes = _distinct_ids(groupings)
    offsets = np.cumsum([0, *(len(grouping.ids) for grouping in groupings)])
    queries = np.concatenate([g.queries + offset for g, offset in zip(groupings, offsets)])
    top = labels.argmax()
    top_file = groupings[np.searchsorted(offsets, queries[top], "right") - 1].path
    if (np.diff(queries) < 0).any():
        order = np.argsort(queries, kind="stable")
        labels = labels[order]
        for left in range(0, features.shape[1], 8):  # in strips, to need no second table
            features[:, left : left + 8] = features[order, left : left + 8]
        notes.append("Rows of one query that lay apart were brought together.")
    sizes = np.bincount(queries)
    starts = np.concatenate([[0], np.cumsum(sizes)])
    if nulls := _replace_nulls(features, starts):
        notes.append(
            f"{counted(nulls, 'NULL value')} took the feature's minimum in the query. "
            "The largest float counts as NULL."
        )
    if unjudged := np.count_nonzero(labels < 0):
        notes.append(f"{counted(int(unjudged), 'negative label')} (unjudged) counted as 0.")
    if labels.max() <= 0:
        notes.append(f"No document of {top_file.name} is relevant, so no ranking has any regret.")
    first = documents.first_index
    layout = (
        ("format", "LETOR / SVMlight"),
        ("files", ", ".join(str(grouping.path) for grouping in groupings)),
        ("grouped by", ", ".join(g.side.name if g.side else "qid" for g in groupings)),
        ("features", f"{features.shape[1]} (indices {first} to {first + features.shape[1] - 1})"),
    )
    place = f"{top_file}, {'line' if isinstance(top_file, Path) else 'row'} {documents.lines[top]}"
    return QueryTable(features, np.maximum(labels, 0), starts, ids, tuple(notes), place, layout)


def _distinct_ids(groupings: list[_Grouping]) -> tuple[list[str], list[str]]:
    """The query ids of all files, kept apart since many number theirs from 1, and notes on that."""
    ids: list[str] = []
    notes = []
    for number, grouping in enumerate(groupings, 1):
        taken = set(ids).intersection(grouping.ids)
        ids += [f"{qid} (file {number})" if qid in taken else qid for qid in grouping.ids]
        if taken and not grouping.side:
            notes.append(
                f"{grouping.path.name} shares {counted(len(taken), 'qid')} with an earlier file. "
                "Queries of different files are kept apart."
            )
    return ids, notes


def _replace_nulls(features: NDArray[np.float64], starts: NDArray[np.int64]) -> int:
    """Give each NULL the feature's minimum in its query, as LETOR does, and count them.

    Zero would put a missing log-probability above all others.
    """
    count = 0
    for column in np.flatnonzero(np.isnan(features.min(axis=0))):
        values = features[:, column]
        lowest = np.nan_to_num(np.fmin.reduceat(values, starts[:-1]))
        is_null = np.isnan(values)
        values[is_null] = np.repeat(lowest, np.diff(starts))[is_null]
        count += int(is_null.sum())
    return count
