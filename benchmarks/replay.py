"""Ranking a whole catalogue and then learning: against a NumPy product, and against lightfm."""

import importlib.util
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import scipy.sparse

from benchmarks.inputs import Inputs
from benchmarks.measuring import Comparison, Work, rates, stored
from regretlab import experiments
from regretlab.environments.readers.datasets import Log
from regretlab.environments.readers.logs import read_log
from regretlab.environments.readers.names import read_name_list

FACTORS = 64
NEURAL_RIVAL = f"{Path(__file__).parents[1]}/examples/sasrec.py:SasRec"


def compare(inputs: Inputs) -> Iterator[Comparison]:
    log_file, name_list = inputs.log()

    def ours(utility: bool) -> Work:
        settings = {"names": name_list, "learner": f"bpr-fm,factors={FACTORS}", "utility": utility}
        return Work(
            lambda: stored(experiments.replay, log_file, seeds=1, **settings), len(log.items)
        )

    log = read_log(log_file, names=read_name_list(name_list, "utf-8"))
    plain, with_utility, product, lightfm = rates(
        ours(utility=False), ours(utility=True), _product(log), _lightfm(log)
    )
    work = f"replay, {len(log.names):,} names"
    yield Comparison(work, "steps/s", plain, "NumPy product and rank", product, 1)
    yield Comparison(work, "steps/s", plain, "lightfm-next", lightfm, 50)
    yield Comparison(f"{work}, utility", "steps/s", with_utility, "--no-utility", plain, 1 / 1.5)

    wide, names = inputs.log(rows=100_000, users=12_000, names=100_000)
    sampled, whole = rates(
        *(inputs.replay(wide, names=names, learner="bpr-fm", sample=share) for share in (0.05, 1)),
        rounds=2,
    )
    yield Comparison("--sample 0.05, 100,000 names", "steps/s", sampled, "all steps", whole, 8)

    hybrid, markov = rates(inputs.replay(learner="hybrid"), inputs.replay(learner="markov"))
    yield Comparison(f"hybrid, {inputs.usual_log.name}", "steps/s", hybrid, "markov", markov, 0.1)
    if importlib.util.find_spec("torch"):
        both = (inputs.replay(learner=one, head=20_000) for one in ("hybrid", NEURAL_RIVAL))
        hybrid, neural = rates(*both, rounds=2)
        yield Comparison("hybrid, 20,000 steps", "steps/s", hybrid, "SasRec", neural, 5)


def _product(log: Log, events: int = 100_000) -> Work:
    rng = np.random.default_rng(0)
    names = rng.standard_normal((len(log.names), FACTORS), np.float32)
    users = rng.standard_normal((len(log.user_ids), FACTORS), np.float32)

    def rank_all() -> None:
        for user, name in zip(log.users[:events].tolist(), log.items[:events].tolist()):
            scores = names @ users[user]
            np.count_nonzero(scores > scores[name])

    return Work(rank_all, events)


def _lightfm(log: Log, events: int = 1000) -> Work:
    from lightfm import LightFM

    model = LightFM(no_components=FACTORS, loss="bpr", random_state=0)
    shape, names = (len(log.user_ids), len(log.names)), np.arange(len(log.names), dtype=np.int32)
    model.fit_partial(scipy.sparse.coo_matrix(([1.0], ([0], [0])), shape))

    def rank_and_learn() -> None:
        for user, name in zip(log.users[:events].tolist(), log.items[:events].tolist()):
            scores = model.predict(user, names)
            np.count_nonzero(scores > scores[name])
            model.fit_partial(scipy.sparse.coo_matrix(([1.0], ([user], [name])), shape))

    return Work(rank_and_learn, events)
