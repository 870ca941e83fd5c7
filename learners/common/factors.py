"""The latent-factor score of an item ("name") n: w_n + ⟨v_n, v_user + v_last + mean v_history⟩.

w_n is a bias. The v embed the item, the user, her last item and her recent items.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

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
from regretlab.learners.common.tiles import Tiles
from regretlab.simulator.jit.compiling import compiled
from regretlab.simulator.protocols import Floats, Ints
from regretlab.simulator.state import State, by_item, by_user, copy_state


@compiled
class Context(NamedTuple):
    """The embeddings of users, last names and history names, and their sum for one request."""

    users: Vectors
    last_names: Vectors
    past_names: Vectors
    has_user: bool
    has_last: bool
    span: int  # how many of the latest names make the history
    vector: Float32s
    members: Ints  # a buffer for the history as a set
    is_member: NDArray[np.bool_]  # by name; all false between calls

    def gather(self, user: int, history: Ints) -> None:
        """Set `vector` to v_user + v_last + mean v_history."""
        clear(self.vector)
        if self.has_user:
            add_vector(self.users.values, user, 1.0, self.vector)
        if self.has_last and len(history):
            add_vector(self.last_names.values, history[-1], 1.0, self.vector)
        members = self.latest(history)
        for name in members:
            add_vector(self.past_names.values, name, 1 / len(members), self.vector)

    def step(self, user: int, history: Ints, gradient: Float32s) -> None:
        """Step the vectors that make up `vector`, given the gradient in their sum."""
        if self.has_user:
            step_row(self.users, user, 1.0, gradient)
        if self.has_last and len(history):
            step_row(self.last_names, history[-1], 1.0, gradient)
        members = self.latest(history)
        for name in members:
            step_row(self.past_names, name, 1 / len(members), gradient)

    def latest(self, history: Ints) -> Ints:
        """The distinct names among the latest `span`."""
        size = 0
        for row in range(max(0, len(history) - self.span), len(history)):
            self.members[size] = history[row]
            size += not self.is_member[history[row]]
            self.is_member[history[row]] = True
        for i in range(size):
            self.is_member[self.members[i]] = False
        return self.members[:size]


@compiled
class Factors(NamedTuple):
    """The factor model. Its methods use the context vector of the last `context.gather`."""

    context: Context
    biases: Weights
    candidates: Vectors
    tiles: Tiles
    gradient: Float32s  # a buffer for the gradient in the context's vector

    def score_one(self, name: int) -> float:
        product = row_product(self.candidates.values, name, self.context.vector)
        return self.biases.values[name] + product

    def add_scores(self, scores: Float32s, turn: int) -> None:
        """Add every name's score, as of its last `sync_tiles`. `scores` is from `score_buffer`."""
        self.tiles.add_products(self.context.vector, scores, turn)

    def step(self, user: int, history: Ints, names: Ints, gradients: Floats) -> None:
        """Take one step, given the likelihood's gradient in the score of each of `names`."""
        clear(self.gradient)
        for i in range(len(names)):
            add_vector(self.candidates.values, names[i], gradients[i], self.gradient)
        for i in range(len(names)):
            self.biases.step(names[i], gradients[i])
            step_row(self.candidates, names[i], gradients[i], self.context.vector)
        self.context.step(user, history, self.gradient)

    def sync_tiles(self, names: Ints) -> None:
        """Copy these names' updated vectors and biases to the tiles that `add_scores` reads."""
        self.tiles.copy_from(self.candidates.values, self.biases.values, names)

    def get_state(self) -> State:
        return {
            "users": state_of(self.context.users, by_user),
            "last_names": state_of(self.context.last_names, by_item),
            "past_names": state_of(self.context.past_names, by_item),
            "candidates": state_of(self.candidates, by_item),
            "biases": state_of(self.biases, by_item),
        }

    def set_state(self, state: State) -> None:
        copy_state(state, self.get_state())
        everything = np.arange(len(self.biases.values))
        self.tiles.copy_from(self.candidates.values, self.biases.values, everything)
