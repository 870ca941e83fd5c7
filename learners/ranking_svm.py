"""A ranking SVM that is retrained as its examples grow.

y is the shown ranking and ȳ the user's. φ sums the top k's features, discounted as in DCG.
"""

import warnings
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from regretlab.simulator.errors import InputError
from regretlab.simulator.protocols import Config, Description, Feedback, Floats, Request
from regretlab.simulator.regret import DISCOUNTS
from regretlab.simulator.search_space import LogRange
from regretlab.simulator.state import State

_FEW_EXAMPLES, _COST_FOR_FEW = 50, 100.0
_FOLDS = 5
_COSTS = (0.001, 0.01, 0.1, 1.0, 10.0, 100.0)


class RankingSvm(Config):
    """A linear SVM on all the preferences so far: the batch rival of the preference perceptron.

    Each non-zero Δ = φ(ȳ) − φ(y) is a positive example and −Δ a negative one. scikit-learn's
    LinearSVC (squared hinge, no intercept) is refitted whenever their number has grown by the
    share `growth`. C is 100 below 50 examples, and then the power of ten from 0.001 to 100 with
    the best accuracy in 5-fold cross-validation. The baseline of Shivaswamy and Joachims, Online
    Learning with Preference Feedback, 2011.

    >>> from regretlab.learners.common.toy_world import WORLD, REQUEST, PREFERS_SECOND
    >>> learner = RankingSvm().start(WORLD, np.random.default_rng(0))
    >>> learner.learn(REQUEST, PREFERS_SECOND)
    >>> learner.score(REQUEST).round(2)
    array([-0.5,  0.5])
    """

    growth: float = Field(
        0.1, ge=0, description="Refit when the examples have grown by this share."
    )
    cost: Annotated[float | None, LogRange(0.001, 100)] = Field(
        None, ge=1e-9, le=1e9, description="A fixed C, in place of cross-validation."
    )

    def start(self, world: Description, rng: np.random.Generator) -> "RankingSvmState":
        return RankingSvmState(self, world.n_features, rng)


class RankingSvmState:
    def __init__(self, config: RankingSvm, n_features: int, rng: np.random.Generator) -> None:
        # Imported here, where it costs neither the command's start-up nor the run's timing.
        try:
            from sklearn.svm import LinearSVC
        except ModuleNotFoundError as error:
            raise InputError("it needs scikit-learn: `pip install scikit-learn`") from error

        self.weights: Floats = np.zeros(n_features)
        self._config, self._rng = config, rng
        self._differences: list[Floats] = []
        self._fitted_on = 0
        # The primal solver converges in a few iterations where the dual one runs out of them.
        self._svm: Any = LinearSVC(fit_intercept=False, dual=False, random_state=0)

    def score(self, request: Request) -> Floats:
        # Unlike BLAS, einsum gives equal documents equal scores, so that their tie falls at random.
        return np.einsum("ij,j->i", request.features, self.weights)

    def learn(self, request: Request, feedback: Feedback) -> None:
        k, features = len(feedback.improved), request.features
        gaps = features[feedback.improved] - features[feedback.shown[:k]]
        difference = np.einsum("i,ij->j", DISCOUNTS[:k], gaps)
        if not difference.any():
            return
        self._differences.append(difference)
        new = len(self._differences) - self._fitted_on
        if new / max(self._fitted_on, 1) >= self._config.growth or not self._fitted_on:
            examples = np.array(self._differences)
            self.weights = self._fit(examples, self._config.cost or self._best_cost(examples))
            self._fitted_on = len(examples)

    def get_state(self) -> State:
        differences = np.reshape(self._differences, (-1, len(self.weights)))
        return {"weights": self.weights, "differences": differences, "fitted_on": self._fitted_on}

    def set_state(self, state: State) -> None:
        self.weights, self._differences = state["weights"].copy(), list(state["differences"])
        self._fitted_on = state["fitted_on"]

    def _best_cost(self, examples: Floats) -> float:
        if len(examples) < _FEW_EXAMPLES:
            return _COST_FOR_FEW
        # Folds are cut before mirroring, or an example's twin would give its answer away.
        folds = self._rng.permutation(len(examples)) % _FOLDS

        def held_out_hits(cost: float) -> int:
            return sum(
                int((examples[folds == fold] @ self._fit(examples[folds != fold], cost) > 0).sum())
                for fold in range(_FOLDS)
            )

        return max(_COSTS, key=held_out_hits)

    def _fit(self, examples: Floats, cost: float) -> Floats:
        from sklearn.exceptions import ConvergenceWarning

        self._svm.C = cost
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            self._svm.fit(np.vstack([examples, -examples]), np.repeat([1, -1], len(examples)))
        return self._svm.coef_[0].copy()
