"""Fitting, estimating and simulating from a synthetic impression log."""

import tracemalloc
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

import regretlab
from benchmarks.inputs import Inputs
from benchmarks.measuring import Comparison, Cost, Work, command, rates, stored
from regretlab.environments.impressions.candidates import Candidates
from regretlab.environments.impressions.fitting import CLICK_MODELS
from regretlab.environments.readers.impressions.logs import read_impressions
from regretlab.experiments.offpolicy.estimating import estimate_rankers
from regretlab.experiments.offpolicy.rankers import find_rankers

_PAGES, _STEPS = 115_000, 2_000_000  # the pages of MQ2008 then have a million rows
_OBP_SECONDS = 5.4  # that Open Bandit Pipeline takes for one estimate with its interval


def compare(inputs: Inputs) -> Iterator[Comparison | Cost]:
    pages = regretlab.generate_impressions(data=inputs.letor, k=10, pages=_PAGES)
    log = read_impressions(pages)
    prior = Candidates.of(log).prior
    work = f"{len(pages):,} rows"
    for name, fit in CLICK_MODELS.items():
        yield Cost(f"fitting {name}, {work}", "s", _seconds(partial(fit, log, prior)))

    estimate = _estimating(pages)
    seconds = _seconds(estimate)
    yield Cost(f"four estimates, {work}", "s", seconds, _OBP_SECONDS / 5)
    tracemalloc.start()
    estimate()
    yield Cost(f"four estimates, {work}", "GB", tracemalloc.get_traced_memory()[1] / 1e9, 0.5)
    tracemalloc.stop()
    copies = (pages.assign(request=pages["request"] + _PAGES * copy) for copy in np.arange(10))
    tenfold = _seconds(_estimating(pd.concat(copies, ignore_index=True)))
    yield Cost("four estimates, ten times the rows", "s", tenfold, 12 * seconds)

    def simulating(**settings: Any) -> Work:
        settings |= {"learner": "perceptron", "steps": _STEPS, "seeds": 1, "k": 10}
        return Work(lambda: stored(regretlab.simulate, **settings), _STEPS)

    file, items = inputs.folder / "pages.csv", inputs.folder / "documents.csv"
    made = ("--world", "impressions", "--data", inputs.letor, "--pages", 20_000, "--items", items)
    command("generate", file, *made)
    fitted, clicks = rates(
        simulating(log=file, items=items, user="fitted", click_model="pbm"),
        simulating(data=inputs.letor, clicks="navigational"),
    )
    yield Comparison("the fitted user", "steps/s", fitted, "the clicks user", clicks, 1 / 2)


def _estimating(pages: pd.DataFrame) -> Any:
    """With intervals, from a log that has been read."""
    log, rankers = read_impressions(pages), find_rankers("uniform")
    # A copy of the log has none of the counts that an earlier repeat worked out.
    return lambda: estimate_rankers(Candidates.of(replace(log)), rankers)


def _seconds(work: Any) -> float:
    return 1 / rates(Work(work, 1))[0]
