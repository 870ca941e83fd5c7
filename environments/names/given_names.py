"""Real given names for the synthetic searchers, from Faker's locales, with a made-up popularity."""

import functools
import importlib
import itertools
import pkgutil
import zlib
from collections import Counter, defaultdict
from dataclasses import dataclass

import numpy as np

from regretlab.environments.readers.datasets import NameList
from regretlab.environments.readers.text import normalise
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
        known = _faker_names()
        doubles = (f"{first}-{second}" for second in known for first in known if first != second)
        chosen = itertools.chain(known, (name for name in doubles if name not in known))
        ranks = {name: rank for rank, name in enumerate(itertools.islice(chosen, size))}
        names = sorted(ranks)
        counts = 100.0 * size / (np.array([ranks[name] for name in names]) + 20)
        genders, origins = zip(*(known.get(name) or known[name.split("-")[0]] for name in names))
        return cls(names, counts, np.array(genders), np.array(origins))

    @classmethod
    def from_list(cls, listed: NameList) -> "GivenNames":
        """A user's own names. What the list does not say is taken from Faker, where that knows."""
        genders, origins = zip(*(_faker_names().get(name, (0.0, -1.0)) for name in listed.names))
        signs = [_GENDER_SIGNS[given] or known for given, known in zip(listed.genders, genders)]
        return cls(listed.names, listed.counts, np.array(signs), np.array(origins))


@functools.cache
def _faker_names() -> dict[str, tuple[float, float]]:
    """Each name's gender and origin, the most widespread name first."""
    from faker.providers import person

    languages: dict[str, list[str]] = defaultdict(list)
    leaning: Counter[str] = Counter()
    for locale in sorted(module.name for module in pkgutil.iter_modules(person.__path__)):
        provider = importlib.import_module(f"{person.__name__}.{locale}").Provider
        for attribute, sign in (("first_names_female", 1), ("first_names_male", -1)):
            for name in {normalise(name) for name in vars(provider).get(attribute, ())}:
                if name.isalpha():
                    languages[name].append(locale.split("_")[0])
                    leaning[name] += sign

    def scrambled(name: str) -> int:
        return zlib.crc32(name.encode())

    return {
        name: (
            float(np.sign(leaning[name])),
            float(scrambled(languages[name][scrambled(name) % len(languages[name])])),
        )
        for name in sorted(
            languages, key=lambda name: (-len(languages[name]), scrambled(name), name)
        )
    }
