"""The factorised part of a name's score: w_n + ⟨v_n, v_user + v_last + mean v_history⟩."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from learners.common.adagrad import (
    Singles,
    Vectors,
    Weights,
    add_vector,
    clear,
    climb_row,
    row_product,
)
from learners.common.tiles import Tiles
from simulator.jit.compiling import compiled
from simulator.protocols import Floats, Ints


@compiled
class Context(NamedTuple):
    """The user, last-name and history blocks, and their summed vector for one request."""

    users: Vectors
    last_names: Vectors
    past_names: Vectors
    has_user: bool
    has_last: bool
    span: int  # how many of the latest names make the history
    vector: Singles
    members: Ints  # room for the history as a set
    is_member: NDArray[np.bool_]  # by name; all false between calls

    def gather(self, user: int, history: Ints) -> None:
        """Set `vector`."""
        clear(self.vector)
        if self.has_user:
            add_vector(self.users.values, user, 1.0, self.vector)
        if self.has_last and len(history):
            add_vector(self.last_names.values, history[-1], 1.0, self.vector)
        members = self.latest(history)
        for name in members:
            add_vector(self.past_names.values, name, 1 / len(members), self.vector)

    def climb(self, user: int, history: Ints, slope: Singles) -> None:
        """Step the vectors that make up `vector`, given the slope in their sum."""
        if self.has_user:
            climb_row(self.users, user, 1.0, slope)
        if self.has_last and len(history):
            climb_row(self.last_names, history[-1], 1.0, slope)
        members = self.latest(history)
        for name in members:
            climb_row(self.past_names, name, 1 / len(members), slope)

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
    """Each method works in the context that was last gathered."""

    context: Context
    biases: Weights
    candidates: Vectors
    tiles: Tiles
    slope: Singles  # room for the slope in the context's vector

    def score_one(self, name: int) -> float:
        product = row_product(self.candidates.values, name, self.context.vector)
        return self.biases.values[name] + product

    def add_scores(self, scores: Singles, turn: int) -> None:
        """Add every name's score, as of its last `publish`. `scores` is from `room_for_scores`."""
        self.tiles.add_products(self.context.vector, scores, turn)

    def climb(self, user: int, history: Ints, names: Ints, slopes: Floats) -> None:
        """Take one step, given the likelihood's slope in the score of each of `names`."""
        clear(self.slope)
        for i in range(len(names)):
            add_vector(self.candidates.values, names[i], slopes[i], self.slope)
        for i in range(len(names)):
            self.biases.climb(names[i], slopes[i])
            climb_row(self.candidates, names[i], slopes[i], self.context.vector)
        self.context.climb(user, history, self.slope)

    def publish(self, names: Ints) -> None:
        """Let `add_scores` see the steps that these names have taken."""
        self.tiles.publish(self.candidates.values, self.biases.values, names)
