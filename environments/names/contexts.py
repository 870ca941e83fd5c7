"""Bins the values of the context columns (--features) into groups, to count choices per group."""

import math
import re
from collections.abc import Sequence

import numpy as np

from regretlab.environments.readers.columns import holds_codes
from regretlab.environments.readers.datasets import Log
from regretlab.environments.readers.text import NUMBER, normalise
from regretlab.simulator.protocols import Ints

_SMALL = 32  # whole numbers below it, such as hours, stand for themselves


def step_groups(log: Log, known: Sequence[str]) -> tuple[Ints, list[str]]:
    """Each step's group in each column, and the names of all columns' groups, the `known` first."""
    groups = {name: number for number, name in enumerate(known)}
    codes = np.empty((int(log.is_step.sum()), len(log.context)), np.int64)
    for at, (name, column) in enumerate(log.context.items()):
        keys = column.values if holds_codes(name) else map(group_of, column.values)
        own = np.array([groups.setdefault(f"{name}={key!r}", len(groups)) for key in keys])
        codes[:, at] = own[column.codes[log.is_step]]
    return codes, list(groups)


def group_of(text: str) -> object:
    """A value's group: its normalised text, a small whole number, or a range of numbers.
    The ranges are fixed, since ranges fitted to the log would depend on its future."""
    number = float(text) if re.fullmatch(NUMBER, text) else math.inf
    if math.isinf(number):
        return normalise(text)
    if number.is_integer() and abs(number) < _SMALL:
        return number
    fraction, exponent = math.frexp(number)
    return exponent, int(4 * fraction)  # two ranges to each doubling
