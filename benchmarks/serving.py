"""What a model costs in use: an update and a recommendation, on a synthetic log of names."""

import copy
import functools
from collections.abc import Iterator

import pandas as pd

import regretlab
from benchmarks.inputs import NAMELING_NAMES, Inputs
from benchmarks.measuring import Comparison, Cost, Work, rates

SHORT, LONG, LATER = 50_000, 500_000, 1000
LEARNERS = ("hybrid", "bpr-fm", "markov")
USERS_ASKED = 200


def compare(inputs: Inputs) -> Iterator[Comparison | Cost]:
    file, name_list = inputs.log()
    log = pd.read_csv(file, sep="\t", dtype=str, keep_default_na=False)
    for learner in LEARNERS:
        settings = {"learner": learner, "names": name_list, "catalogue": "whole", "ties": "file"}
        models = {n: regretlab.train(log[:n], progress=False, **settings) for n in (LONG, SHORT)}
        updates = (_update(model, log[n : n + LATER]) for n, model in models.items())
        late, early = rates(*updates, rounds=5)
        work, peer = f"update of {learner} after {LONG:,} events", f"after {SHORT:,}"
        yield Comparison(work, "events/s", late, peer, early, 2 / 3)
        users = log.iloc[:LONG, 0].drop_duplicates().tail(USERS_ASKED).tolist()
        [asked] = rates(Work(functools.partial(_ask, models[LONG], users), len(users)))
        yield Cost(f"recommend by {learner} on {NAMELING_NAMES:,} names", "ms", 1000 / asked)


def _update(model: regretlab.Model, rows: pd.DataFrame) -> Work:
    """An update replaces all that a model holds, so a shallow copy leaves the original as it is."""
    return Work(lambda: copy.copy(model).update(rows, progress=False), len(rows))


def _ask(model: regretlab.Model, users: list[str]) -> None:
    for user in users:
        model.recommend(user=user)
