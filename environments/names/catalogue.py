"""The catalogue of items ("names"): each one's prior popularity, and an index of prefixes.
In sorted order, the names that share a prefix form one range."""

import math
import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from regretlab.environments.readers.text import normalise
from regretlab.simulator.name_features import PREFIX_LENGTHS
from regretlab.simulator.protocols import Floats, Ints

_BARE_NUMBER = re.compile(r"[+-]?\d+(\.\d*)?")


class Catalogue(NamedTuple):
    prior: Floats  # log(1 + count)
    # [n, m − 1] holds the start and end of the sorted names that share name n's first m letters.
    prefix_ranges: Ints
    lettered: Floats  # 0 for a bare number, which has no prefixes; otherwise 1
    sorted_ids: Ints  # the ids in order of name; empty if that is 0, 1, 2, …


def build_catalogue(names: Sequence[str], counts: Floats) -> Catalogue:
    names = [normalise(name) for name in names]  # ids keep their case, but their prefixes do not
    sorted_ids = np.array(sorted(range(len(names)), key=names.__getitem__), np.int64)
    names = sorted(names)
    lettered = np.array([not _BARE_NUMBER.fullmatch(name) for name in names])
    lengths = np.array([len(name) for name in names])
    letters = np.array(names, f"U{PREFIX_LENGTHS}").view(np.uint32).reshape(-1, PREFIX_LENGTHS)
    changes = np.logical_or.accumulate(letters[1:] != letters[:-1], axis=1)
    ranges = np.zeros((len(names), PREFIX_LENGTHS, 2), np.int64)
    for m in range(1, PREFIX_LENGTHS + 1):
        groups = np.append(0, np.cumsum(changes[:, m - 1]))
        has_prefix = lettered & (lengths >= m)
        bounds = np.append(0, np.cumsum(np.bincount(groups)))
        ranges[has_prefix, m - 1] = bounds[groups[has_prefix, None] + [0, 1]]
    places = np.argsort(sorted_ids)
    unsorted = sorted_ids if (np.diff(sorted_ids) < 0).any() else sorted_ids[:0]
    prior = np.array(list(map(math.log1p, counts.tolist())))  # NumPy's differs by processor
    return Catalogue(prior, ranges[places], lettered[places].astype(float), unsorted)
