"""BPR-FM on real-valued features x: w·x + Σ_{i<j} ⟨v_i, v_j⟩·x_i·x_j, with v_i an embedding."""

from typing import Any, NamedTuple

import numpy as np

from regretlab.learners.bpr_fm.pairs import Pairing, Pairs, pair_gradients
from regretlab.learners.common.adagrad import (
    Float32s,
    Vectors,
    Weights,
    add_vector,
    clear,
    row_product,
    state_of,
    step_row,
)
from regretlab.simulator.features import add_row
from regretlab.simulator.jit.compiling import compiled
from regretlab.simulator.protocols import Feedback, Floats, Ints, Request
from regretlab.simulator.state import State, copy_state


@compiled
class Quadratic(NamedTuple):
    """The model. Its pairwise terms are ½·(‖Σ x_i·v_i‖² − Σ x_i²·‖v_i‖²) (Rendle 2010)."""

    linear: Weights
    vectors: Vectors
    lengths: Floats  # ‖v_i‖²
    # Buffers for each item of a step:
    rows: Floats  # x
    sums: Float32s  # Σ x_i·v_i
    gradient: Float32s  # a buffer for the gradient in one vector

    def score_into(self, request: Request, position: int, slot: int) -> float:
        """Score a candidate, and keep its x and Σ x_i·v_i in buffer row `slot` for `step`."""
        x, total, score = self.rows[slot], self.sums[slot], 0.0
        clear(x)
        clear(total)
        add_row(request, position, 1.0, x)
        for i in range(len(x)):
            if x[i] != 0:
                add_vector(self.vectors.values, i, x[i], total)
                score += x[i] * (self.linear.values[i] - 0.5 * x[i] * self.lengths[i])
        return score + 0.5 * row_product(self.sums, slot, total)

    def step(self, gradients: Floats) -> None:
        """Take one step, given the likelihood's gradient in the score of each slot."""
        vectors = self.vectors.values
        for i in range(len(vectors)):
            linear = own = 0.0
            clear(self.gradient)
            for slot in range(len(gradients)):
                coefficient = gradients[slot] * self.rows[slot, i]
                linear, own = linear + coefficient, own + coefficient * self.rows[slot, i]
                add_vector(self.sums, slot, coefficient, self.gradient)
            add_vector(vectors, i, -own, self.gradient)
            self.linear.step(i, linear)
            step_row(self.vectors, i, 1.0, self.gradient)
            self.lengths[i] = row_product(vectors, i, vectors[i])


def quadratic_of(linear: Weights, vectors: Vectors, slots: int) -> Quadratic:
    features, factors = vectors.values.shape
    lengths = np.square(vectors.values, dtype=np.float64).sum(axis=1)
    rows, sums = np.empty((slots, features)), np.empty((slots, factors), np.float32)
    return Quadratic(linear, vectors, lengths, rows, sums, np.empty(factors, np.float32))


@compiled
class QueryMachine(NamedTuple):
    model: Quadratic
    pairing: Pairing
    scores: Floats
    # Buffers for each item of a step:
    item_scores: Floats
    gradients: Floats

    def score(self, request: Request) -> Floats:
        scores = self.scores[: len(request.candidates)]
        slot: Any = np.int64(0)  # a literal would compile `score_into` a second time
        for position in range(len(scores)):
            scores[position] = self.model.score_into(request, position, slot)
        return scores

    def present(self, request: Request, scores: Floats) -> tuple[Ints, Floats]:
        return self.pairing.draw(request, scores)

    def learn(self, request: Request, feedback: Feedback) -> None:
        pairs = self.pairing.pairs(request, feedback)
        if len(pairs.beats_from):
            self.step(request, pairs)

    def step(self, request: Request, pairs: Pairs) -> None:
        """Take a gradient step on the likelihood of these pairs."""
        for slot in range(len(pairs.items)):
            self.item_scores[slot] = self.model.score_into(request, pairs.items[slot], slot)
        pair_gradients(pairs, self.item_scores, self.gradients)
        self.model.step(self.gradients[: len(pairs.items)])

    def get_state(self) -> State:
        return {
            "weights": state_of(self.model.linear),
            "vectors": state_of(self.model.vectors),
            "squared_lengths": self.model.lengths,
        }

    def set_state(self, state: State) -> None:
        copy_state(state, self.get_state())
