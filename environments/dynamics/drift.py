"""Concept drift: the users' taste (their hidden utility) rotates over time, as a simpy process."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import simpy

from regretlab.simulator.clock import Events, Process

GRADUAL_SHIFTS = 100


@dataclass(frozen=True)
class Drift:
    """The taste turns from the old one towards an unrelated new one, and keeps its strength."""

    share: float  # how far the taste turns; 1 ends at the new taste
    at: float  # the second at which the drift starts
    over: float = 0.0  # its duration in seconds; 0 is an abrupt change

    def shifts(self) -> list[tuple[float, float]]:
        """Each moment of change, with the angle between the old taste and the one from then on."""
        count = GRADUAL_SHIFTS if self.over else 1
        parts = (shift / count for shift in range(1, count + 1))
        return [(self.at + part * self.over, part * self.share * math.pi / 2) for part in parts]

    def process(self, turn_to: Callable[[float], None]) -> Process:
        def drifting(environment: simpy.Environment) -> Events:
            # A run that resumes from a checkpoint skips the shifts that are already past.
            for moment, angle in [one for one in self.shifts() if one[0] >= environment.now]:
                yield environment.timeout(max(0.0, moment - environment.now))
                turn_to(angle)

        return drifting
