"""How a learner declares the values that `tune` may try for its parameters.

A declaration goes into the parameter's annotation, on a pydantic field, on a dataclass field or
in `__init__`. The values of a range are whole numbers if the annotated type is `int`.

>>> from typing import Annotated
>>> class Mine:
...     def __init__(
...         self,
...         rate: Annotated[float, LogRange(0.001, 10)] = 0.1,
...         depth: Annotated[int, Range(1, 5)] = 2,
...         loss: Annotated[str, Choice("hinge", "logistic")] = "hinge",
...     ): ...
"""

import math
from dataclasses import dataclass
from typing import Any

from regretlab.simulator.errors import InputError

_DIGITS = 3  # of a real value, so that labels can be read and typed


@dataclass(frozen=True)
class Range:
    """The numbers from `low` to `high`, for `tune` to try at even spacing.

    Examples
    --------
    >>> Range(0, 2).at(0.25)
    0.5
    """

    low: float
    high: float

    def __post_init__(self) -> None:
        if not -math.inf < self.low < self.high < math.inf:
            raise InputError(f"the range {self} must go from a lower number to a higher one")

    def __str__(self) -> str:
        return f"{self.low:g}..{self.high:g}"

    def at(self, share: float, is_whole: bool = False) -> float:
        """The value that lies this share of the way up, for 0 ≤ share < 1."""
        if is_whole:
            low, high = math.ceil(self.low), math.floor(self.high)
            return min(high, max(low, math.floor(self._between(low, high + 1, share))))
        value = self._between(self.low, self.high, share)
        # A narrow range far from 0 needs more digits.
        further = int(math.log10(max(1, abs(value) / (self.high - self.low))))
        return float(min(self.high, max(self.low, float(f"{value:.{_DIGITS + further}g}"))))

    @staticmethod
    def _between(low: float, high: float, share: float) -> float:
        return low + share * (high - low)


class LogRange(Range):
    """The numbers from `low` to `high`, for `tune` to try at even ratios.

    Examples
    --------
    >>> LogRange(0.01, 100).at(0.25)
    0.1
    """

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.low <= 0:
            raise InputError(f"the logarithmic range {self} must start above 0")

    @staticmethod
    def _between(low: float, high: float, share: float) -> float:
        return low ** (1 - share) * high**share


class Choice:
    """The values for `tune` to try, each equally often.

    Examples
    --------
    >>> Choice("hinge", "logistic").at(0.75)
    'logistic'
    """

    def __init__(self, *values: Any) -> None:
        if not values:
            raise InputError("a Choice needs at least one value")
        self.values = values

    def __repr__(self) -> str:
        return f"Choice({', '.join(map(repr, self.values))})"

    def __str__(self) -> str:
        return ",".join(map(str, self.values))

    def at(self, share: float, is_whole: bool = False) -> Any:
        """The value that lies this share of the way through the list, for 0 ≤ share < 1."""
        return self.values[int(share * len(self.values))]
