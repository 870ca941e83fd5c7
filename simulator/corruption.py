"""Corrupted feedback: a share of any user's answers is replaced by the worst possible one."""

from typing import NamedTuple

from regretlab.simulator.jit.compiling import compiled
from regretlab.simulator.protocols import Feedback, Floats, Ints


@compiled
class Corruption(NamedTuple):
    """A corrupted answer is the worst k of what the user looked at, worst first."""

    share: float
    key: int
    by_labels: bool  # if so, utility only breaks ties
    improved: Ints
    clicked: Ints

    def answer(self, shown: Ints, utilities: Floats, labels: Floats) -> Feedback:
        worst, n_clicked = self.improved[: len(shown)], 0
        for seen in range(len(shown)):
            place = min(seen, len(worst))
            while place > 0 and self.is_worse(shown[seen], worst[place - 1], utilities, labels):
                if place < len(worst):
                    worst[place] = worst[place - 1]
                place -= 1
            if place < len(worst):
                worst[place] = shown[seen]
        for seen in range(len(shown)):  # what she moved up counts as clicked, in the order shown
            for place in range(min(seen, len(worst))):
                if worst[place] == shown[seen]:
                    self.clicked[n_clicked] = shown[seen]
                    n_clicked += 1
        return Feedback(shown, worst, self.clicked[:n_clicked], None)

    def is_worse(self, one: int, other: int, utilities: Floats, labels: Floats) -> bool:
        if len(utilities) == 0 or (self.by_labels and labels[one] != labels[other]):
            return labels[one] < labels[other]
        return utilities[one] < utilities[other]
