"""Weights that take online Newton steps (Hazan, Agarwal and Kale 2007), and slowly forget."""

import math
from typing import NamedTuple

import numpy as np

from regretlab.learners.common.adagrad import clear
from regretlab.learners.common.curvature import inverse_root, rank_one_update
from regretlab.simulator.features import add_scaled
from regretlab.simulator.jit.compiling import compiled
from regretlab.simulator.protocols import Floats, Ints
from regretlab.simulator.state import State, copy_state

_RIDGE, _LENGTHS = 10.0, 2.0
_HORIZON = 20_000  # steps for which curvature is kept, since counts mean more as they grow
_FORGETS_EVERY = 8  # steps, since forgetting costs more than a step


@compiled
class Newton(NamedTuple):
    """Several sets of weights, each of which learns on its own."""

    # By set:
    weights: Floats
    root: Floats  # square root of the inverse curvature
    steps: Ints
    # Buffers:
    solved: Floats
    buffer: Floats
    ridge: Floats

    def step(self, which: int, gradient: Floats) -> None:
        root, width = self.root[which], len(gradient)
        rank_one_update(root, gradient, self.solved, self.buffer)
        add_scaled(self.solved, _LENGTHS, self.weights[which])
        self.steps[which] += 1
        if self.steps[which] % _FORGETS_EVERY:
            return
        # Decay the curvature, and restore the ridge that this loses, one weight at a time.
        share, turn = _FORGETS_EVERY / _HORIZON, self.steps[which] // _FORGETS_EVERY
        for row in range(width):
            for entry in range(width):
                root[row, entry] *= 1 / math.sqrt(1 - _FORGETS_EVERY / _HORIZON)
        clear(self.ridge)
        self.ridge[turn % width] = math.sqrt(_RIDGE * width * share)
        rank_one_update(root, self.ridge, self.solved, self.buffer)

    def get_state(self) -> State:
        return {"weights": self.weights, "root": self.root, "steps": self.steps}

    def set_state(self, state: State) -> None:
        copy_state(state, self.get_state())


def untrained_newton(weights: Floats) -> Newton:
    sets, width = weights.shape
    roots = np.array([inverse_root(width, _RIDGE)] * sets)
    return Newton(weights, roots, np.zeros(sets, np.int64), *np.empty((3, width)))
