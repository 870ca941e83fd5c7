"""What simultaneous rows and late feedback cost `hybrid`, on a log of baskets."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from benchmarks.inputs import Inputs
from benchmarks.measuring import Comparison, Work, rates, stored
from regretlab import replay
from regretlab.environments.readers.logs import read_log

DELAYS = (1, 3600)


def compare(inputs: Inputs) -> Iterator[Comparison]:
    file = inputs.given_baskets or _synthetic_baskets(inputs)
    steps = int(read_log(file, where=inputs.where).is_step.sum())

    def hybrid(**settings: Any) -> Work:
        settings |= {"learner": "hybrid", "seeds": 1, "where": inputs.where}
        return Work(lambda: stored(replay, file, **settings), steps)

    usual, in_file_order, *late = rates(
        hybrid(), hybrid(ties="file"), *(hybrid(delay=delay) for delay in DELAYS)
    )
    work = f"hybrid, {file.name}"
    yield Comparison(work, "steps/s", usual, "--ties file", in_file_order, 1)
    for delay, rate in zip(DELAYS, late):
        yield Comparison(f"{work}, --delay {delay}", "steps/s", rate, "no delay", usual, 1 / 1.5)


def _synthetic_baskets(inputs: Inputs) -> Path:
    """A synthetic log of about three months, in which each 20 searches of a user share a time."""
    log = pd.read_csv(inputs.log(100_000, 2_000, 3_000)[0], sep="\t", keep_default_na=False)
    log.columns = ["user", "activity", "name", "time"]
    basket = log.groupby("user").cumcount() // 20
    log["time"] = (log.groupby(["user", basket])["time"].transform("min") - log["time"][0]) * 80
    log.to_csv(file := inputs.folder / "synthetic-baskets.csv", index=False)
    return file
