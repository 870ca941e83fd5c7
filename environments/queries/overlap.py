"""Finds test queries that are also trained on. Ids repeat across files, so it goes by content."""

import numpy as np

from regretlab.environments.queries.preparing import BLOCK, group_of_rows
from regretlab.environments.readers.datasets import QueryTable
from regretlab.simulator.protocols import Floats


def overlap_notes(train: QueryTable, test: QueryTable) -> tuple[str, ...]:
    """A query counts if the features of most of its different documents are in `train`."""
    hashes, queries = _row_hashes(test.features), group_of_rows(test.starts)
    order = np.lexsort((hashes, queries))
    hashes = hashes[order]
    is_first = np.r_[True, (hashes[1:] != hashes[:-1]) | (queries[1:] != queries[:-1])]
    is_known = np.isin(hashes, _row_hashes(train.features))
    known, different = (np.bincount(queries, one) for one in (is_first & is_known, is_first))
    [repeated] = np.nonzero(2 * known > different)
    if not len(repeated):
        return ()
    return (
        f"The training and test data overlap: {len(repeated):,} of {len(test.ids):,} test queries,"
        f" such as query {test.ids[repeated[0]]}, have most or all of their documents in the"
        " training data. They are not held out, so held-out NDCG@10 may be too high.",
    )


def _row_hashes(features: Floats) -> np.ndarray:
    factors = np.random.default_rng(0).integers(2**64, size=features.shape[1], dtype=np.uint64)
    hashes = np.empty(len(features), np.uint64)
    for start in range(0, len(features), BLOCK):
        bits = (features[start : start + BLOCK] + 0.0).view(np.uint64)  # −0 + 0 is 0
        hashes[start : start + BLOCK] = (bits ^ (bits >> 32)) @ (factors | 1)
    return hashes
