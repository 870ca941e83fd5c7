"""Online BPR-FM on a catalogue of items ("names"): a latent-factor score plus a linear term.

The linear term mainly weighs prefixes: leading letters shared with the user's last two names.
"""

from typing import NamedTuple

import numpy as np

from regretlab.learners.bpr_fm.pairs import Pairing, Pairs, pair_gradients
from regretlab.learners.common.adagrad import Float32s, Weights, clear, state_of
from regretlab.learners.common.factors import Factors
from regretlab.simulator.features import (
    add_row_start,
    dot,
    linear_scores,
    prefetch_features,
    starts_with_zeros,
)
from regretlab.simulator.jit.cache_lines import prefetch_row
from regretlab.simulator.jit.compiling import compiled
from regretlab.simulator.protocols import Feedback, Floats, Ints, Request
from regretlab.simulator.state import State, copy_state


@compiled
class NameMachine(NamedTuple):
    factors: Factors
    prefixes: Weights  # the linear term: a weight per feature, zero past the width of `rows`
    learned: Ints  # the features whose weights take steps
    reads_prefixes: bool
    pairing: Pairing
    scores: Float32s  # padded, as `score_buffer` makes it
    # Buffers for each item of a step:
    rows: Floats  # its features, or only its prefixes
    item_scores: Floats
    gradients: Floats

    @property
    def explores(self) -> bool:
        """False: `present` never changes the page, and only draws negatives for `learn`."""
        return False

    @property
    def factor_model(self) -> tuple[Factors, Floats]:
        """The latent factors, and the linear weights, which begin with the prefix features'."""
        return self.factors, self.prefixes.values

    def score(self, request: Request) -> Floats:
        scores = linear_scores(request, self.prefixes.values, self.scores)
        self.factors.context.gather(request.user, request.history)
        self.factors.add_scores(self.scores, request.id)
        return scores

    def present(self, request: Request, scores: Floats) -> tuple[Ints, Floats]:
        return self.pairing.draw(request, scores)

    def learn(self, request: Request, feedback: Feedback) -> None:
        self.factors.context.gather(request.user, request.history)
        if len(feedback.shown):
            pairs = self.pairing.pairs(request, feedback)
        else:
            pairs = self.pairing.pairs_without_ranking(self, request, feedback.clicked)
        if len(pairs.beats_from):
            self.step(request, pairs)
            self.factors.sync_tiles(pairs.items)

    def affinity(self, request: Request, name: int) -> float:
        if starts_with_zeros(request.features, name, self.rows.shape[1]):
            return np.float64(self.factors.score_one(name))
        return self.score_one(request, name, self.rows[0])

    def prefetch(self, request: Request, name: int) -> None:
        """Start to load what `affinity` will read."""
        prefetch_row(self.factors.candidates.values, name)
        prefetch_row(self.factors.biases.values, name)
        prefetch_features(request.features, name)

    def score_one(self, request: Request, name: int, row: Floats) -> float:
        """One name's whole score. Its features are left in `row`, if the model reads any."""
        score = np.float64(self.factors.score_one(name))
        if self.reads_prefixes:
            clear(row)
            add_row_start(request, name, 1.0, row)
            score += dot(row, self.prefixes.values)
        return score

    def step(self, request: Request, pairs: Pairs) -> None:
        """Take a gradient step on these pairs. The request's context must have been gathered."""
        names, rows, gradients = pairs.items, self.rows, self.gradients
        for i in range(len(names)):
            self.item_scores[i] = self.score_one(request, names[i], rows[i])
        pair_gradients(pairs, self.item_scores, gradients)
        self.factors.step(request.user, request.history, names, gradients)
        for feature in self.learned:
            gradient = 0.0
            for i in range(len(names)):
                gradient += gradients[i] * rows[i, feature]
            self.prefixes.step(feature, gradient)

    def get_state(self) -> State:
        return {"factors": self.factors.get_state(), "weights": state_of(self.prefixes)}

    def set_state(self, state: State) -> None:
        self.factors.set_state(state["factors"])
        copy_state(state["weights"], state_of(self.prefixes))
