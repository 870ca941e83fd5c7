"""What the readers hand to the worlds."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class QueryTable:
    """Judged documents, with the rows of each query next to each other."""

    features: NDArray[np.float64]  # a row per document, as in the file
    labels: NDArray[np.float64]
    starts: NDArray[np.int64]  # query q has the rows starts[q]:starts[q + 1]
    ids: list[str]
    notes: tuple[str, ...] = ()  # what was skipped or assumed, a sentence each
    top_label_place: str = ""  # the file and line of the largest label
    layout: tuple[tuple[str, str], ...] = ()  # how the file was understood, as (label, value)


@dataclass(frozen=True)
class Log:
    """The rows of a log that hold a name, in time order, ties in file order."""

    users: NDArray[np.int32]  # positions in `user_ids`, numbered by first appearance
    items: NDArray[np.int32]  # positions in `names`
    times: NDArray[np.float64]  # seconds
    is_step: NDArray[np.bool_]
    is_favourite: NDArray[np.bool_]
    user_ids: list[str]
    names: list[str]  # normalised and sorted; ids that share a title each have an entry
    notes: tuple[str, ...] = ()
    names_per_user: NDArray[np.int64] | None = None  # different names, listed or not
    layout: tuple[tuple[str, str], ...] = ()


@dataclass(frozen=True)
class NameList:
    """A catalogue of names, each once."""

    names: list[str]  # normalised and sorted
    counts: NDArray[np.float64]  # summed over spellings and genders; 0 where the list has none
    genders: list[str]  # "f", "m" or ""
    notes: tuple[str, ...] = ()
    layout: tuple[tuple[str, str], ...] = ()
