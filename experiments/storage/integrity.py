"""Tells a whole file of a run from a damaged one."""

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
    """Of a run's file, in any subfolder of a result folder."""
    checksum = OwnFiles(file.parent.parent).recorded_checksum(file)
    try:
        status = file.stat()
    except FileNotFoundError:
        return False
    return _is_whole(file, checksum, (status.st_ino, status.st_mtime_ns, status.st_ctime_ns))


def facts_in(file: Path) -> dict[str, Any] | None:
    """None if the file's footer is not a run's."""
    try:
        return json.loads(pq.read_metadata(file).metadata[RUN_FACTS])
    except (OSError, pa.ArrowException, LookupError, TypeError, ValueError):
        return None


@functools.lru_cache(maxsize=2 * MAX_RUNS)
def _is_whole(file: Path, checksum: int | None, version: tuple[int, ...]) -> bool:
    """Cached, so that a command reads each version of a file once."""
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
    """For want of a checksum: all rows can be read, are possible, and have the recorded means."""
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
    """A row with a rank has one from 1, and a user whose id is not blank."""
    ranked = batch.filter(batch["rank"].is_valid())
    users = ranked["query"].unique().to_pylist() if "query" in batch.schema.names else []
    return (ranked["rank"].to_numpy() >= 1).all() and all(one and "\0" not in one for one in users)
