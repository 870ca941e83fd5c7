"""BPR updates a second, each on one pair, with 64 factors on a synthetic log of Nameling's size."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import sparse

from benchmarks.inputs import NAMELING_NAMES, NAMELING_ROWS, NAMELING_USERS, Inputs
from benchmarks.measuring import Comparison, Work, rates
from regretlab.environments.names.catalogue import Catalogue, build_catalogue
from regretlab.environments.readers.datasets import Log
from regretlab.environments.readers.logs import read_log
from regretlab.environments.readers.names import read_name_list
from regretlab.experiments.models.fitting import TrainingSchedule, prefixes_of, searches_of
from regretlab.learners.bpr_fm.offline import OfflineBprFm
from regretlab.learners.bpr_fm.offline_steps import Searches

ROWS, USERS, NAMES, FACTORS = NAMELING_ROWS, NAMELING_USERS, NAMELING_NAMES, 64
EPOCHS = 5  # of the quick comparison, so that setting up counts little on either side
HISTORY = OfflineBprFm().history


def compare(inputs: Inputs) -> Iterator[Comparison]:
    log_file, name_list = inputs.log()
    log = read_log(log_file, names=read_name_list(name_list, "utf-8"))
    catalogue = build_catalogue(log.names, np.zeros(NAMES))
    ids_only = _ours(log, catalogue, epochs=EPOCHS, last=False, history=0, prefix=False)
    ours, theirs = rates(ids_only, _implicit(log))
    yield Comparison("training, ids only", "updates/s", ours, "implicit", theirs, 1)
    ours, theirs = rates(_ours(log, catalogue, epochs=1), _lightfm(log, catalogue))
    yield Comparison("training, all features", "updates/s", ours, "lightfm-next", theirs, 5)


def _ours(log: Log, catalogue: Catalogue, **settings: Any) -> Work:
    """A run as `challenge` makes it, shuffling included, with one uniform negative a search."""
    config = OfflineBprFm(
        factors=FACTORS, negatives=1, sampling="uniform", checkpoints=1, **settings
    )
    schedule, searches = TrainingSchedule(config, log, prefixes_of(catalogue), 0), searches_of(log)
    return Work(lambda: list(schedule.checkpoints(0, searches)), config.epochs * ROWS)


def _implicit(log: Log) -> Work:
    """Without its check that a negative is new to the user, which regretlab does not make."""
    from implicit.cpu.bpr import BayesianPersonalizedRanking

    matrix = sparse.csr_matrix((np.ones(ROWS, np.float32), (log.users, log.items)))
    settings = {"iterations": EPOCHS, "num_threads": 1, "verify_negative_samples": False}
    return Work(
        lambda: BayesianPersonalizedRanking(FACTORS, **settings).fit(matrix, show_progress=False),
        EPOCHS * matrix.nnz,
    )


def _lightfm(log: Log, catalogue: Catalogue, rows: int = 100_000) -> Work:
    """Each search is a user of its own, whose features are the user, last name and history.

    A name's features are its id and its prefixes. A random sample of the searches keeps it short.
    """
    from lightfm import LightFM

    searches = searches_of(log)
    steps = np.random.default_rng(0).permutation(searches.steps)[:rows]
    searched = sparse.coo_matrix(
        (np.ones(rows), (np.arange(rows), searches.names[steps[:, 3]])), (rows, NAMES)
    )
    features = {
        "user_features": _contexts(searches._replace(steps=steps)),
        "item_features": _names(catalogue),
    }
    model = LightFM(FACTORS, loss="bpr", random_state=0)
    return Work(lambda: model.fit_partial(searched, **features), rows)


def _contexts(searches: Searches) -> sparse.csr_matrix:
    entries = []
    for place, (user, first, end, _) in enumerate(searches.steps.tolist()):
        history = searches.names[max(first, end - HISTORY) : end].tolist()
        members = set(history)
        entries.append((1.0, place, user))
        entries += [(1.0, place, USERS + name) for name in history[-1:]]
        entries += [(1 / len(members), place, USERS + NAMES + name) for name in members]
    values, *places = zip(*entries)
    return sparse.csr_matrix((values, places), dtype=np.float32)


def _names(catalogue: Catalogue) -> sparse.csr_matrix:
    starts, ends = catalogue.prefix_ranges[..., 0], catalogue.prefix_ranges[..., 1]
    names, lengths = np.nonzero(ends > starts)
    _, prefixes = np.unique(lengths * NAMES + starts[names, lengths], return_inverse=True)
    by_prefix = sparse.csr_matrix((np.ones(len(names)), (names, prefixes)))
    return sparse.hstack([sparse.identity(NAMES), by_prefix], "csr", np.float32)
