"""Measures of whom a ranking gives attention to.

regretlab replay --measure examples/exposure_measure.py:ExposureGini --steps 2000
"""

import numpy as np


class ExposureGini:
    """How unequally the items have been exposed so far: 0 if all alike, near 1 if few get all."""

    def start(self, world, rng):
        world.require("items")
        self.exposure = np.zeros(world.n_items)

    def measure(self, step):
        items = step.request.candidates[step.page]
        self.exposure[items] += 1 / np.log2(np.arange(len(items)) + 2)
        shares = np.cumsum(np.sort(self.exposure)) / self.exposure.sum()
        return (len(shares) + 1 - 2 * shares.sum()) / len(shares)


class Novelty:
    """The share of the page that is not in the user's history."""

    better = "higher"

    def measure(self, step):
        return np.isin(step.request.candidates[step.page], step.request.history, invert=True).mean()
