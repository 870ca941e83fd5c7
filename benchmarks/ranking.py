"""Online ranking of a query's documents: against plain NumPy loops, and against coba."""

from collections.abc import Iterator
from pathlib import Path
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

from benchmarks.inputs import Inputs
from benchmarks.measuring import Comparison, Work, rates, stored
from regretlab import experiments
from regretlab.environments.queries.preparing import ridge_fit, scaled
from regretlab.environments.readers.queries import read_queries
from regretlab.simulator.protocols import Floats
from tests.learners.naive_pdgd import NaivePdgd
from tests.naive import alpha_answer, discounts

K, PAGE, OUR_STEPS, THEIR_STEPS = 5, 10, 2_000_000, 30_000


class Query(NamedTuple):
    features: Floats
    utilities: Floats
    labels: Floats
    discounts: Floats
    best_utility: float
    best_dcg: float

    def regrets(self, ranking: np.ndarray) -> tuple[float, float]:
        top, g = ranking[:K], self.discounts
        return self.best_utility - g @ self.utilities[top], self.best_dcg - g @ self.labels[top]


def compare(inputs: Inputs) -> Iterator[Comparison]:
    letor = inputs.letor

    def ours(**settings: Any) -> Work:
        settings |= {"data": letor, "steps": OUR_STEPS, "seeds": 1}
        return Work(lambda: stored(experiments.simulate, **settings), OUR_STEPS)

    def theirs(loop: Any) -> Work:
        return _looping(loop, letor)

    work = f"perceptron, α user, {letor.name}"
    perceptron, plain, coba = rates(
        ours(learner="perceptron"), numpy_loop(letor), theirs(_coba), rounds=7
    )
    yield Comparison(work, "steps/s", perceptron, "NumPy loop", plain, 40)
    yield Comparison(work, "steps/s", perceptron, "coba", coba, 100)
    pdgd, plain = rates(ours(learner="pdgd", clicks="perfect"), theirs(_pdgd), rounds=5)
    yield Comparison(f"pdgd, clicks, {letor.name}", "steps/s", pdgd, "NumPy PDGD", plain, 50)


def numpy_loop(letor: Path) -> Work:
    return _looping(_perceptron, letor)


def _looping(loop: Any, letor: Path) -> Work:
    queries = _drawn(letor)
    return Work(lambda: loop(queries), THEIR_STEPS)


def _drawn(letor: Path) -> list[Query]:
    table = scaled(read_queries([letor], None, "utf-8")[0])
    true_weights, queries = ridge_fit(table), []
    for start, end in zip(table.starts, table.starts[1:]):
        x, labels, g = (
            table.features[start:end],
            table.labels[start:end],
            discounts(K)[: end - start],
        )
        best = (g @ np.sort(values)[::-1][:K] for values in (x @ true_weights, labels))
        queries.append(Query(x, x @ true_weights, labels, g, *best))
    return [queries[i] for i in np.random.default_rng(0).integers(len(queries), size=THEIR_STEPS)]


def _perceptron(queries: list[Query]) -> list[tuple[float, float]]:
    rng, weights, regrets = np.random.default_rng(0), np.zeros(queries[0].features.shape[1]), []
    for query in queries:
        x = query.features
        ranking = np.lexsort((rng.random(len(x)), -(x @ weights)))
        regrets.append(query.regrets(ranking))
        improved = alpha_answer(ranking, query.utilities, 0.5, query.discounts)
        weights += query.discounts @ (x[improved] - x[ranking[:K]])
    return regrets


def _pdgd(queries: list[Query]) -> list[tuple[float, float]]:
    rng, learner, regrets = np.random.default_rng(0), NaivePdgd(), []
    learner.start(SimpleNamespace(n_features=queries[0].features.shape[1], page_size=PAGE), rng)
    top_label = max(query.labels.max() for query in queries)
    for query in queries:
        page, memo = learner.present(query, learner.score(query))
        regrets.append(query.regrets(page))
        clicked = page[rng.random(len(page)) < query.labels[page] / top_label]
        learner.learn(query, SimpleNamespace(shown=page, clicked=clicked, memo=memo))
    return regrets


class _CobaLearner:
    """Picks the best document by a linear model, and regresses on its reward."""

    def __init__(self, n_features: int) -> None:
        self.weights = np.zeros(n_features)

    def predict(self, context: None, actions: list[tuple[float, ...]]) -> Any:
        return actions[int(np.argmax(np.array(actions) @ self.weights))], 1.0

    def learn(
        self, context: None, action: tuple[float, ...], reward: float, probability: float
    ) -> None:
        x = np.array(action)
        self.weights += 0.01 * (reward - x @ self.weights) * x


def _coba(queries: list[Query]) -> None:
    import coba

    distinct = {id(query): query for query in queries}
    interactions = {
        key: {
            "context": None,
            "actions": list(map(tuple, query.features.tolist())),
            "rewards": query.utilities.tolist(),
        }
        for key, query in distinct.items()
    }
    world = SimpleNamespace(params={}, read=lambda: (interactions[id(query)] for query in queries))
    learner = _CobaLearner(queries[0].features.shape[1])
    result = coba.Experiment(coba.Environments.from_custom(world), learner).run(quiet=True)
    if len(result.interactions) != len(queries):  # coba logs a failure and goes on
        raise RuntimeError("coba did not finish its run")
