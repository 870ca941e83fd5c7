"""A trained BPR-FM (factorization machine) as plain arrays: one model, or an average of several."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from regretlab.learners.bpr_fm.offline_steps import Prefixes
from regretlab.learners.common.adagrad import Float32s
from regretlab.learners.common.factors import Factors
from regretlab.simulator.name_features import LAGS, N_PREFIX_FEATURES, PREFIX_LENGTHS
from regretlab.simulator.protocols import Floats, Ints

TABLES = ("candidates", "users", "last_names", "past_names")


@dataclass(frozen=True)
class Ensemble:
    """The average of several models' scores is one model, with their vectors laid end to end."""

    candidates: Float32s
    users: Float32s
    last_names: Float32s
    past_names: Float32s
    biases: Floats
    prefix_weights: Floats  # by lag (last or next-to-last name) and length of the shared prefix
    span: int  # how many of the latest names make the history

    @classmethod
    def of(cls, factors: Factors, weights: Floats) -> "Ensemble":
        """A view of one model's arrays, which changes as the model learns."""
        context = factors.context
        tables = factors.candidates, context.users, context.last_names, context.past_names
        by_lag = weights[:N_PREFIX_FEATURES].reshape(LAGS, PREFIX_LENGTHS)
        candidates, users, last_names, past_names = (table.values for table in tables)
        return cls(
            candidates, users, last_names, past_names, factors.biases.values, by_lag, context.span
        )

    @classmethod
    def averaging(cls, members: Iterator["Ensemble"], count: int) -> "Ensemble":
        """Average `count` models. Each is copied before the next is taken from `members`."""
        first = next(members)
        width = first.candidates.shape[1]
        tables = {
            name: np.empty((len(getattr(first, name)), count * width), np.float32)
            for name in TABLES
        }
        biases, prefix_weights = np.zeros_like(first.biases), np.zeros_like(first.prefix_weights)
        for place, member in zip(range(count), itertools.chain([first], members), strict=True):
            for name, table in tables.items():
                table[:, place * width : (place + 1) * width] = getattr(member, name)
            biases += member.biases / count
            prefix_weights += member.prefix_weights / count
        tables["candidates"] /= count
        return cls(**tables, biases=biases, prefix_weights=prefix_weights, span=first.span)

    def scores(
        self, users: Sequence[int | None], histories: Sequence[Ints], prefixes: Prefixes
    ) -> Float32s:
        """A row of all names' scores for each user and her history. None is a new user."""
        scores = np.array(list(map(self._context, users, histories))) @ self.candidates.T
        scores += self.biases.astype(np.float32)
        for row, history in zip(scores, histories):
            prefixes.add_scores(self.prefix_weights, history, row)
        return scores

    def _context(self, user: int | None, history: Ints) -> Float32s:
        vector = np.zeros(self.candidates.shape[1], np.float32)
        if user is not None:
            vector += self.users[user]
        if len(history):
            vector += self.last_names[history[-1]]
        if len(history) and self.span:
            vector += self.past_names[sorted(set(history[-self.span :].tolist()))].mean(axis=0)
        return vector
