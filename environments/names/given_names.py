"""Real given names for the synthetic searchers, with a made-up popularity."""

import functools
import itertools
import zlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from regretlab.environments.readers.datasets import NameList
from regretlab.simulator.protocols import Floats

_GENDER_SIGNS = {"f": 1.0, "m": -1.0, "": 0.0}


@dataclass(frozen=True)
class GivenNames:
    names: list[str]  # sorted
    counts: Floats
    genders: Floats  # 1 female, −1 male, 0 either or unknown
    origins: Floats  # a number for each language

    @classmethod
    def most_common(cls, size: int) -> "GivenNames":
        """The names that most locales share, with Zipf's law for counts, then double names."""
        known = _known_names()
        doubles = (f"{first}-{second}" for second in known for first in known if first != second)
        chosen = itertools.chain(known, (name for name in doubles if name not in known))
        ranks = {name: rank for rank, name in enumerate(itertools.islice(chosen, size))}
        names = sorted(ranks)
        counts = 100.0 * size / (np.array([ranks[name] for name in names]) + 20)
        genders, origins = zip(*(known.get(name) or known[name.split("-")[0]] for name in names))
        return cls(names, counts, np.array(genders), np.array(origins))

    @classmethod
    def from_list(cls, listed: NameList) -> "GivenNames":
        """Names from a supplied list. Origins and missing genders come from the built-in list."""
        genders, origins = zip(*(_known_names().get(name, (0.0, -1.0)) for name in listed.names))
        signs = [_GENDER_SIGNS[given] or known for given, known in zip(listed.genders, genders)]
        return cls(listed.names, listed.counts, np.array(signs), np.array(origins))


@functools.cache
def _known_names() -> dict[str, tuple[float, float]]:
    """Each name's gender and origin, the most widespread name first."""
    entries = []
    for line in Path(__file__).with_suffix(".tsv").read_text("utf-8").splitlines():
        if not line.startswith("#"):
            lists, language, gender, names = line.split("\t")
            traits = _GENDER_SIGNS[gender], float(_scrambled(language))
            entries += [(-int(lists), _scrambled(name), name, traits) for name in names.split()]
    return {name: traits for *_, name, traits in sorted(entries)}


def _scrambled(text: str) -> int:
    return zlib.crc32(text.encode())
