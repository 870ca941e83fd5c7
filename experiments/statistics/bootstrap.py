"""The cluster bootstrap over a log's users: a user is resampled together with all her steps."""

import math

import numpy as np

from regretlab.simulator.protocols import Floats

RESAMPLES = 1000
_WEIGHTS_AT_ONCE = 2**19


def resampled_totals(totals: Floats) -> Floats:
    """Column sums of `totals`, which has a row for each user, under each resample of the users."""
    rng, users = np.random.default_rng(0), len(totals)
    at_once, blocks = max(1, _WEIGHTS_AT_ONCE // users), []
    for done in range(0, RESAMPLES, at_once):
        drawn = rng.integers(users, size=(min(at_once, RESAMPLES - done), users))
        drawn += users * np.arange(len(drawn))[:, None]  # so one bincount serves all rows
        weights = np.bincount(drawn.ravel(), minlength=drawn.size).reshape(drawn.shape)
        blocks.append(weights.astype(float) @ totals)
    return np.concatenate(blocks)


def user_degrees_of_freedom(steps: Floats) -> float:
    """Kish's effective number of users less 1, given each one's step count. It is at least 1."""
    return max(1.0, float(steps.sum() ** 2 / (steps @ steps)) - 1)


def user_error(sums: Floats, steps: Floats) -> float:
    """The bootstrap's standard error of Σ sums / Σ steps in closed form. Both arrays go by user."""
    users, total = np.count_nonzero(steps), steps.sum()
    if users < 2:
        return math.nan
    residuals = sums - steps * (sums.sum() / total)
    return math.sqrt(residuals @ residuals * users / (users - 1)) / total
