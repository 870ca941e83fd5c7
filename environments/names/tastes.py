"""Synthetic users' personal tastes for a given name's gender, length and origin. They add to
the utility, but no feature shows them."""

import math
from typing import NamedTuple

import numpy as np

from regretlab.simulator.jit.compiling import compiled
from regretlab.simulator.protocols import Floats
from regretlab.simulator.rng import below, fold_in, normal

# The rows of `Tastes.traits`. FASHION is the change in a name's log popularity under drift.
GENDER, LENGTH, ORIGIN, FASHION = range(4)
LONGEST = 2.0  # lengths are in standard deviations, cut off here


class Liking(NamedTuple):
    """One person's taste."""

    gender: float
    length: float
    origins: tuple[float, float]  # her favourite before a drift, and after it
    bonuses: tuple[float, float]  # what each of the two is worth now


@compiled
class Tastes(NamedTuple):
    strength: float
    key: int
    traits: Floats  # a column per name; empty for a real log
    angle: Floats  # its one entry says how far tastes have drifted

    def liking_of(self, user: int) -> Liking:
        key, origins = fold_in(self.key, user), self.traits[ORIGIN]
        old, new = self.strength * math.cos(self.angle[0]), self.strength * math.sin(self.angle[0])
        return Liking(
            old * normal(key, 0) + new * normal(key, 1),
            old * normal(key, 2) + new * normal(key, 3),
            (origins[below(key, 4, len(origins))], origins[below(key, 5, len(origins))]),
            (old, new),
        )

    def personal(self, liking: Liking, name: int) -> float:
        origin = self.traits[ORIGIN, name]
        return (
            liking.gender * self.traits[GENDER, name]
            + liking.length * self.traits[LENGTH, name]
            + liking.bonuses[0] * (origin == liking.origins[0])
            + liking.bonuses[1] * (origin == liking.origins[1])
        )

    def add_to(self, user: int, utilities: Floats) -> None:
        if self.traits.size:
            liking = self.liking_of(user)
            for name in range(len(utilities)):
                utilities[name] += self.personal(liking, name) + self.traits[FASHION, name]


def no_tastes() -> Tastes:
    return Tastes(0.0, 0, np.empty((FASHION + 1, 0)), np.zeros(1))
