"""An offline-trained BPR-FM recommender, and its .npz file (described in docs/challenge.md)."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any, BinaryIO, Literal, NoReturn

import numpy as np
from pydantic import BaseModel, Field

from regretlab.environments.names.catalogue import build_catalogue
from regretlab.environments.names.challenge_split import best_names
from regretlab.environments.readers.datasets import Log
from regretlab.environments.readers.text import normalise
from regretlab.experiments.models.fitting import prefixes_of
from regretlab.learners.bpr_fm.offline_ensemble import TABLES, Ensemble
from regretlab.learners.bpr_fm.offline_steps import Prefixes
from regretlab.learners.saved.archive import MODEL, Arrays, write_archive
from regretlab.simulator.errors import InputError
from regretlab.simulator.name_features import LAGS, PREFIX_LENGTHS
from regretlab.simulator.protocols import Floats, Ints

_WEIGHTS = (*TABLES, "biases", "prefix_weights")


@dataclass(frozen=True)
class Contents:
    ensemble: Ensemble
    names: Sequence[str]
    user_ids: Sequence[str]
    searches: Ints  # how often the training log searched for each name
    ids: Sequence[str] = ()  # the log's item ids, if they differ from the names
    titles: Sequence[str] = ()  # as written, if a table gave any
    noun: str = "name"

    @classmethod
    def of(cls, ensemble: Ensemble, log: Log) -> "Contents":
        searches = np.bincount(log.items[log.is_step], minlength=len(log.names))
        ids = log.item_ids if log.item_ids != log.names else ()
        return cls(ensemble, log.names, log.user_ids, searches, ids, log.titles, log.noun)

    @property
    def summary(self) -> str:
        return f"with {self.ensemble.candidates.shape[1]} factors"

    def page(
        self, user: int | None, history: Ints | None, top: int, exclude_seen: bool | None
    ) -> tuple[Ints, Floats]:
        """The best items and their scores, without the history unless `exclude_seen` is False."""
        history = np.empty(0, np.int64) if history is None else history
        scores = self.ensemble.scores([user], [history], self._prefixes)[0]
        best = best_names(scores, history[:0] if exclude_seen is False else history, 0, top)
        return best, scores[best]

    def updated(self, *arguments: Any) -> NoReturn:
        raise InputError(
            "this bpr-fm was trained offline, in epochs over its whole log, and cannot go on. "
            "Train it again on all rows, or train one that learns online, such as hybrid, or "
            "bpr-fm with --catalogue growing."
        )

    def write(self, file: BinaryIO) -> None:
        write_model(self, file)

    @functools.cached_property
    def _prefixes(self) -> Prefixes:
        return prefixes_of(build_catalogue(self.names, np.zeros(len(self.names))))


class _Header(BaseModel):
    names: Annotated[list[str], Field(min_length=1)]
    user_ids: list[str]
    history: Annotated[int, Field(ge=0)]
    ids: list[str] = []
    titles: list[str] = []
    noun: Literal["name", "item"] = "name"


def write_model(contents: Contents, file: BinaryIO) -> None:
    ensemble = contents.ensemble
    header = {"names": contents.names, "user_ids": contents.user_ids, "history": ensemble.span}
    header |= {"ids": contents.ids, "titles": contents.titles, "noun": contents.noun}
    arrays = {name: getattr(ensemble, name) for name in _WEIGHTS}
    write_archive(file, MODEL, header, arrays | {"searches": contents.searches})


def read_model(given: Any, arrays: Arrays) -> Contents:
    """Validate a model file's header (`given`) and arrays, and build the model from them."""
    header = _Header(**given)
    found = {name: arrays[name] for name in (*_WEIGHTS, "searches")}
    names, factors = len(header.names), max(1, found["candidates"].shape[1])
    expected = dict.fromkeys(TABLES, ((names, factors), "f")) | {
        "users": ((len(header.user_ids), factors), "f"),
        "biases": ((names,), "f"),
        "prefix_weights": ((LAGS, PREFIX_LENGTHS), "f"),
        "searches": ((names,), "i"),
    }
    for name, array in found.items():
        if (array.shape, array.dtype.kind) != expected[name] or not np.isfinite(array).all():
            raise ValueError(f"{name} must be finite, with the shape and kind {expected[name]}")
    if header.names != sorted(header.names, key=normalise):
        raise ValueError("the names must be sorted")
    if not {len(header.ids), len(header.titles)} <= {0, names}:
        raise ValueError("ids and titles must be given for all names, or for none")
    searches = found.pop("searches")
    ensemble, own = Ensemble(**found, span=header.history), (header.ids, header.titles, header.noun)
    return Contents(ensemble, header.names, header.user_ids, searches, *own)
