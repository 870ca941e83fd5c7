"""Power and sample size of a two-sided test at the 5% level, by the normal approximation.

An `effect` is what one page adds to the test's statistic, in standard deviations. It is positive
if the test tends to favour the ranker that is truly better.
"""

from typing import Any

import numpy as np
from scipy.special import ndtr, ndtri

from regretlab.experiments.statistics.estimates import LEVEL

_CRITICAL = ndtri((1 + LEVEL) / 2)


def pages_for(effect: float, power: float) -> float:
    return float(np.ceil(((_CRITICAL + ndtri(power)) / effect) ** 2))


def power_of(effect: float, pages: Any) -> Any:
    return ndtr(abs(effect) * np.sqrt(pages) - _CRITICAL)


def chance_of_wrong_pick(effect: float, pages: Any) -> Any:
    return ndtr(-effect * np.sqrt(pages))
