"""Drops test queries that also occur in training, matched by features: ids repeat across files."""

import itertools
from dataclasses import replace

import numpy as np

from regretlab.environments.queries.preparing import BLOCK, group_of_rows
from regretlab.environments.readers.datasets import QueryTable
from regretlab.simulator.errors import InputError
from regretlab.simulator.protocols import Floats


def held_out_from(train: QueryTable, test: QueryTable) -> QueryTable:
    """The test queries, except those with over half of their distinct documents in `train`."""
    hashes, queries = _row_hashes(test.features), group_of_rows(test.starts)
    order = np.lexsort((hashes, queries))
    hashes = hashes[order]
    is_first = np.r_[True, (hashes[1:] != hashes[:-1]) | (queries[1:] != queries[:-1])]
    is_known = np.isin(hashes, _row_hashes(train.features))
    known, different = (np.bincount(queries, one) for one in (is_first & is_known, is_first))
    is_kept = 2 * known <= different
    if is_kept.all():
        return test
    if not is_kept.any():
        raise InputError("every test query is also a training query; give --test other queries")
    note = (
        f"Left out {np.count_nonzero(~is_kept):,} of {len(test.ids):,} test queries, such as query"
        f" {test.ids[is_kept.argmin()]}, since they are also training queries."
    )
    return replace(
        test,
        features=test.features[is_kept[queries]],
        labels=test.labels[is_kept[queries]],
        starts=np.append(0, np.cumsum(np.diff(test.starts)[is_kept])),
        ids=list(itertools.compress(test.ids, is_kept)),
        notes=(*test.notes, note),
    )


def _row_hashes(features: Floats) -> np.ndarray:
    factors = np.random.default_rng(0).integers(2**64, size=features.shape[1], dtype=np.uint64)
    hashes = np.empty(len(features), np.uint64)
    for start in range(0, len(features), BLOCK):
        bits = (features[start : start + BLOCK] + 0.0).view(np.uint64)  # −0 + 0 is 0
        hashes[start : start + BLOCK] = (bits ^ (bits >> 32)) @ (factors | 1)
    return hashes
