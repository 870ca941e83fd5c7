"""Checks that a run's file is intact ("whole"): by its recorded checksum or, if it has none, by
comparing its rows with the run's "facts", the JSON metadata in the Parquet footer."""

import functools
import json
import math
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from regretlab.experiments.config.specs import MAX_RUNS
from regretlab.experiments.storage.kinds import PARQUET
from regretlab.experiments.storage.own_files import OwnFiles, checksum_of

RUN_FACTS = b"regretlab"  # the key of a run's own facts in its file's metadata
_AVERAGED = ("utility_regret", "dcg_regret", "feedback_gain")  # in the facts of version 0.1.0


def is_whole(file: Path) -> bool:
    """Whether a run's file exists and is intact. It may be in any subfolder of a result folder."""
    checksum = OwnFiles(file.parent.parent).recorded_checksum(file)
    try:
        status = file.stat()
    except FileNotFoundError:
        return False
    return _is_whole(file, checksum, (status.st_ino, status.st_mtime_ns, status.st_ctime_ns))


def facts_in(file: Path) -> dict[str, Any] | None:
    """The run's metadata from the Parquet footer; None if it is missing or unreadable."""
    try:
        return json.loads(pq.read_metadata(file).metadata[RUN_FACTS])
    except (OSError, pa.ArrowException, LookupError, TypeError, ValueError):
        return None


@functools.lru_cache(maxsize=2 * MAX_RUNS)
def _is_whole(file: Path, checksum: int | None, version: tuple[int, ...]) -> bool:
    """Check the file. `version` only keys the cache, so that a changed file is read again."""
    if checksum is not None:
        return checksum_of(file) == checksum
    if file.suffix != PARQUET:
        return True
    facts = facts_in(file)
    try:
        return facts is not None and _agrees_with(facts, file)
    except (OSError, pa.ArrowException, ValueError):
        return False


def _agrees_with(facts: dict[str, Any], file: Path) -> bool:
    """Whether all rows can be read, are plausible, and have the means that `facts` records."""
    rows, latest = 0, dict.fromkeys(("step", "time"), -math.inf)
    with pq.ParquetFile(file) as source:
        names = source.schema_arrow.names
        sums = {name: 0.0 for name in _AVERAGED if name in facts and name in names}
        for batch in source.iter_batches(use_threads=False):
            batch.validate(full=True)
            rows += len(batch)
            for name in sums:
                sums[name] += batch[name].to_numpy(zero_copy_only=False).sum()
            for name in latest.keys() & names:
                values = batch[name].to_numpy(zero_copy_only=False)
                if (np.diff(values, prepend=latest[name]) < 0).any():
                    return False
                latest[name] = values[-1]
            if "rank" in names and not _are_searches(batch):
                return False
        return rows == source.metadata.num_rows and all(
            np.isclose(total, facts[name] * rows, rtol=1e-9, atol=1e-9, equal_nan=True)
            for name, total in sums.items()
        )


def _are_searches(batch: pa.RecordBatch) -> bool:
    """Whether every row with a rank has a rank of at least 1 and a user id that is not blank."""
    ranked = batch.filter(batch["rank"].is_valid())
    users = ranked["query"].unique().to_pylist() if "query" in batch.schema.names else []
    return (ranked["rank"].to_numpy() >= 1).all() and all(one and "\0" not in one for one in users)
