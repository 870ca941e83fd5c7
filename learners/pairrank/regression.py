"""Ridge logistic regression on a stream of differences d, at a bounded cost for each.

A pair's loss −ln σ(z), with z = w·d, is replaced by a parabola, curvature·z²/2 − pull·z. The sum
of these has a minimum that rank-one updates keep up. Refitting a pair moves w to the minimum with
that pair's true loss, and lays its parabola anew there. Once no refit moves w, it is the exact
solution. This is Laplace propagation (Smola, Vishwanathan and Eskin 2003).
"""

import math
from typing import NamedTuple

import numpy as np

from regretlab.learners.common.curvature import add_whitened, inverse_root, whiten
from regretlab.simulator.features import add_scaled, dot
from regretlab.simulator.jit.compiling import compiled, kernel
from regretlab.simulator.protocols import Floats, Ints
from regretlab.simulator.state import State, copy_state

_CURVATURE, _PULL = -2, -1
_ADDED, _REVISITED = range(2)
# Where the other pairs hold less than this share of the curvature along d, rounding hides them.
_LEAST_SHARE = 1e-6
# The first pairs move w furthest, so they bring up to ten times the revisits.
_EARLY_PAIRS, _MOST_EFFORT = 10_000, 10


@compiled
class Regression(NamedTuple):
    weights: Floats
    root: Floats  # a matrix square root of (ridge·I + Σ curvature·ddᵀ)⁻¹
    pairs: Floats  # a ring buffer, with a row for each pair: d, its curvature and its pull
    cursors: Ints  # the number of pairs ever added, and the row that was last revisited
    revisits: int
    whitened: Floats
    step: Floats

    def add(self, difference: Floats) -> None:
        cursors, capacity = self.cursors, len(self.pairs)
        pair = self.pairs[cursors[_ADDED] % capacity]
        for feature in range(len(difference)):
            pair[feature] = difference[feature]
        pair[_CURVATURE] = pair[_PULL] = 0.0
        cursors[_ADDED] += 1
        self.refit(pair)
        effort = min(max(_EARLY_PAIRS // cursors[_ADDED], 1), _MOST_EFFORT)
        for _ in range(effort * self.revisits):
            cursors[_REVISITED] = (cursors[_REVISITED] + 1) % min(cursors[_ADDED], capacity)
            self.refit(self.pairs[cursors[_REVISITED]])

    def refit(self, pair: Floats) -> None:
        whiten(self.root, pair[:_CURVATURE], self.whitened)
        margin, variance = dot(self.weights, pair), dot(self.whitened, self.whitened)
        share = 1 - pair[_CURVATURE] * variance
        if share < _LEAST_SHARE:
            return
        best = _best_margin((margin - variance * pair[_PULL]) / share, variance / share)
        error = _chance_of_error(best)
        curvature = error * (1 - error)
        pull, added = error + curvature * best, curvature - pair[_CURVATURE]
        add_whitened(self.root, self.whitened, added, self.step)
        add_scaled(self.step, pull - pair[_PULL] - added * margin, self.weights)
        pair[_CURVATURE], pair[_PULL] = curvature, pull

    def get_state(self) -> State:
        pairs = self.pairs[: self.cursors[_ADDED]]
        return {"weights": self.weights, "root": self.root, "cursors": self.cursors, "pairs": pairs}

    def set_state(self, state: State) -> None:
        self.cursors[:] = state["cursors"]
        copy_state(state, self.get_state())


def start_regression(n_features: int, ridge: float, revisits: int, memory: int) -> Regression:
    weights, whitened, step = np.zeros((3, n_features))
    root, pairs = inverse_root(n_features, ridge), np.zeros((memory, n_features + 2))
    return Regression(weights, root, pairs, np.zeros(2, np.int64), revisits, whitened, step)


@kernel
def _chance_of_error(margin: float) -> float:
    return 1 / (1 + math.exp(min(margin, 700.0)))


@kernel
def _best_margin(mean: float, variance: float) -> float:
    """The z that minimises (z − mean)²/(2·variance) − ln σ(z).

    Newton's method starts at 0, where the loss curves most, and so never overshoots.
    """
    margin = 0.0
    for _ in range(100):
        error = _chance_of_error(margin)
        step = (mean + variance * error - margin) / (1 + variance * error * (1 - error))
        margin += step
        if abs(step) < 1e-9:
            break
    return margin
