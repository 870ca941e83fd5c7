"""Ranking a whole catalogue and then learning: against a NumPy product, and against lightfm."""

from collections.abc import Iterator

import numpy as np
import scipy.sparse

import experiments
from benchmarks.inputs import Inputs
from benchmarks.measuring import Comparison, rate, stored
from environments.readers.logs import read_log
from environments.readers.names import read_name_list
from environments.readers.tables import Log

FACTORS = 64


def compare(inputs: Inputs) -> Iterator[Comparison]:
    log_file, name_list = inputs.log()

    def ours(utility: bool) -> float:
        settings = {"names": name_list, "learner": f"bpr-fm,factors={FACTORS}", "utility": utility}
        stored(experiments.replay, log_file, steps=10, **settings)  # compiles
        return rate(lambda: stored(experiments.replay, log_file, **settings), len(log.items), 1)

    log = read_log(log_file, names=read_name_list(name_list, "utf-8"))
    work, plain = f"replay, {len(log.names):,} names", ours(utility=False)
    yield Comparison(work, "steps/s", plain, "NumPy product and rank", _product_rate(log), 1)
    yield Comparison(work, "steps/s", plain, "lightfm-next", _lightfm_rate(log), 50)
    with_utility = ours(utility=True)
    yield Comparison(f"{work}, utility", "steps/s", with_utility, "--no-utility", plain, 1 / 1.5)


def _product_rate(log: Log, events: int = 20_000) -> float:
    rng = np.random.default_rng(0)
    names = rng.standard_normal((len(log.names), FACTORS), np.float32)
    users = rng.standard_normal((len(log.user_ids), FACTORS), np.float32)

    def rank_all() -> None:
        for user, name in zip(log.users[:events].tolist(), log.items[:events].tolist()):
            scores = names @ users[user]
            np.count_nonzero(scores > scores[name])

    return rate(rank_all, events)


def _lightfm_rate(log: Log, events: int = 300) -> float:
    from lightfm import LightFM

    model = LightFM(no_components=FACTORS, loss="bpr", random_state=0)
    shape, names = (len(log.user_ids), len(log.names)), np.arange(len(log.names), dtype=np.int32)
    model.fit_partial(scipy.sparse.coo_matrix(([1.0], ([0], [0])), shape))

    def rank_and_learn() -> None:
        for user, name in zip(log.users[:events].tolist(), log.items[:events].tolist()):
            scores = model.predict(user, names)
            np.count_nonzero(scores > scores[name])
            model.fit_partial(scipy.sparse.coo_matrix(([1.0], ([user], [name])), shape))

    return rate(rank_and_learn, events)
