"""People who come in visits, each of them a simpy process."""

from dataclasses import dataclass

import numpy as np
import simpy

from regretlab.simulator.clock import Events
from regretlab.simulator.rng import generator
from regretlab.simulator.timeline import Arrivals


@dataclass(frozen=True)
class Population:
    """Each person is away for a while, visits, thinks between her requests, and is away again.

    All waits are exponential. An absence lasts `people × visit` seconds on average, so that a
    population of any size makes nearly one request a second.
    """

    people: int
    visit: float = 5.0  # mean requests in a visit (geometric)
    think: float = 10.0  # mean seconds between them

    def arrivals(self, seed: int, steps: int) -> Arrivals:
        environment, rng = simpy.Environment(), generator(seed, "population")
        arrivals = Arrivals(np.empty(steps), np.empty(steps, np.int64))
        made = 0

        def person(user: int) -> Events:
            nonlocal made
            while True:
                wait = self.people * self.visit
                for _ in range(rng.geometric(1 / self.visit)):
                    yield environment.timeout(rng.exponential(wait))
                    arrivals.time[made], arrivals.user[made] = environment.now, user
                    made, wait = made + 1, self.think

        for user in range(self.people):
            environment.process(person(user))
        while made < steps:
            environment.step()
        return arrivals
