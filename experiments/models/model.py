"""`Model`: a trained recommender with its catalogue of names (items), to query, update or save."""

import difflib
import functools
import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from regretlab.environments.names.challenge_split import best_names
from regretlab.environments.names.matching import other_form
from regretlab.environments.readers.text import first_few, normalise, quoted
from regretlab.experiments.config.finding import open_saved
from regretlab.experiments.config.keywords import with_keywords
from regretlab.experiments.config.saved_files import content_of
from regretlab.experiments.config.settings import LOG_READING
from regretlab.experiments.execution.interrupts import safe_interrupts
from regretlab.experiments.execution.progress import training_bar
from regretlab.experiments.execution.threads import one_thread
from regretlab.experiments.messages import unknown
from regretlab.experiments.models.model_file import Contents, read_model
from regretlab.experiments.models.online import OnlineContents
from regretlab.experiments.plugins.trust import trusting
from regretlab.experiments.storage.kinds import MODEL
from regretlab.learners.saved.archive import LEARNER, kind_of, read_archive, refusing_damage
from regretlab.simulator.atomic import writing
from regretlab.simulator.errors import InputError
from regretlab.simulator.protocols import Floats, Ints

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Model:
    """Recommends names. Get one from `train`, `Model.load` or the `model` of some results.

    Examples
    --------
    >>> import pandas as pd, regretlab
    >>> visits = ["ida eva", "ida eva", "tom ben", "tom ben"] * 20
    >>> rows = [(user, name) for user, visit in enumerate(visits) for name in visit.split()]
    >>> log = pd.DataFrame(rows, columns=["user", "item"]).assign(time=range(len(rows)))
    >>> model = regretlab.train(log)
    >>> model.recommend(["ida"], top=1)["name"].tolist()
    ['eva']
    """

    def __init__(self, contents: Contents | OnlineContents) -> None:
        self._contents = contents

    @classmethod
    def load(cls, path: str | Path, *, trust: bool = False, code: Any = None) -> "Model":
        """Read a saved model.

        Parameters
        ----------
        path
            A model file, a saved learner of a run on names, or a result folder with one of them.
        trust
            Load a plug-in's file, and so run its code, although it was written elsewhere.
        code
            The SPEC or the class of a plug-in that was saved by `get_state`, if it has moved.

        Examples
        --------
        >>> model.save("visits.npz")
        >>> regretlab.Model.load("visits.npz").names
        ['ben', 'eva', 'ida', 'tom']
        """
        path = Path(path).expanduser()
        file = _model_in(path) if path.is_dir() else path
        if kind_of(content := content_of(file), str(file)) == LEARNER:
            with trusting(trust):
                return cls(OnlineContents(open_saved(file, code)))
        with refusing_damage(str(file)):
            return cls(read_model(*read_archive(content, str(file))[1:]))

    @with_keywords(only=LOG_READING)
    def update(self, log: Any, *, progress: bool = True, **settings: Any) -> Self:
        """Learn from a later log, in place, as if it had been the end of the training log.

        The log is read as that one was, apart from the settings that are given. If anything fails,
        the model stays as it was.

        Parameters
        ----------
        log
            A file, a list of files or a DataFrame. No row may come before those that were learned.
        progress
            Show a progress bar, and notes on how the log was read.

        Examples
        --------
        >>> online = regretlab.train(log, learner="markov")
        >>> later = pd.DataFrame({"user": 0, "item": ["ida", "zoe"], "time": [500, 501]})
        >>> online.update(later).names
        ['ben', 'eva', 'ida', 'tom', 'zoe']
        """
        for name in settings.keys() - LOG_READING:
            raise unknown("update setting", name, LOG_READING)
        settings = {name: value for name, value in settings.items() if value is not None}
        with safe_interrupts(), training_bar(progress) as (note, advance), one_thread():
            self._contents = self._contents.updated(log, settings, note, advance)
        for cached in ("_items", "_users"):
            vars(self).pop(cached, None)
        return self

    def save(self, path: str | Path) -> None:
        """Write the model to a file, which appears whole or not at all.

        Parameters
        ----------
        path
            The file. It replaces any other of its name.

        Examples
        --------
        >>> model.save("names.npz")
        """
        path = Path(path).expanduser()
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            with writing(path) as file:
                self._contents.write(file)
        except OSError as error:
            raise InputError(f"{path}: cannot be written: {error.strerror}") from error

    @property
    def names(self) -> list[str]:
        """The catalogue, sorted: normalised names or titles, or ids as the log writes them."""
        return sorted(self._contents.names, key=normalise)

    @property
    def noun(self) -> str:
        """What its log holds: "name" or "item"."""
        return self._contents.noun

    def searches(self, name: str) -> int:
        """How often the training log searched for a name.

        Parameters
        ----------
        name
            A name of the catalogue, in any case.

        Examples
        --------
        >>> model.searches("Ida")
        40
        """
        return int(self._contents.searches[self._find(name)[0]])

    @property
    def prefix_weights(self) -> pd.DataFrame:
        """What sharing its first 1 to 6 letters with the last two names adds to a name's score."""
        weights = self._contents.ensemble.prefix_weights.T
        letters = pd.RangeIndex(1, len(weights) + 1, name="letters")
        return pd.DataFrame(weights, letters, ["last", "next_to_last"], copy=True)

    def recommend(
        self,
        history: str | Iterable[str] | None = None,
        top: int = 10,
        user: str | int | None = None,
        exclude_seen: bool | None = None,
    ) -> pd.DataFrame:
        """The page that a replay would show next, as a table of `name` and `score`.

        Where your files write the items otherwise, it also has their `id` and their `title`.

        Parameters
        ----------
        history
            A name or an id, or several, the latest last. By default it is the user's own, which
            an offline bpr-fm does not keep. Unknown ones are left out, with a warning.
        top
            How many names to give.
        user
            An id from the training log. Anybody else is a newcomer.
        exclude_seen
            Whether to leave out the items of the history. By default, as in training.

        Examples
        --------
        >>> model.recommend(["tom"], top=1)["name"].tolist()
        ['ben']
        """
        _check_top(top)
        given = _texts(() if history is None else history)
        found = list(map(self._item_of, given))
        if unknown_names := [name for name, item in zip(given, found) if item is None]:
            listed = first_few([*map(quoted, dict.fromkeys(unknown_names))])
            warnings.warn(f"Left out of the history, as unknown: {listed}.", stacklevel=2)
        items = np.array([item for item in found if item is not None], np.int64)
        best, scores = self._contents.page(
            self._user_of(user), items if given else None, top, exclude_seen
        )
        return self._table(best, score=scores)

    def knows(self, user: str | int) -> bool:
        """Whether a user was in its logs, or else is a newcomer.

        Parameters
        ----------
        user
            Her id.

        Examples
        --------
        >>> model.knows(3), model.knows("nobody")
        (True, False)
        """
        return self._user_of(user) is not None

    def neighbours(self, name: str, top: int = 10) -> pd.DataFrame:
        """The names whose factors are nearest to this one's, as a table of `name` and `similarity`.

        Parameters
        ----------
        name
            A name of the catalogue.
        top
            How many names to give, by falling cosine.

        Examples
        --------
        >>> len(model.neighbours("ida", top=2))
        2
        """
        _check_top(top)
        items, vectors = self._find(name), self._contents.ensemble.candidates
        vectors = vectors - vectors.mean(axis=0)  # what all names share changes no ranking
        vectors /= np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-30)
        similarities = vectors @ vectors[items[0]]
        best = best_names(similarities, items, 0, top)
        return self._table(best, similarity=similarities[best])

    def plot(self, marked: str | Iterable[str] = ()) -> "Figure":
        """Draw the factors of the most searched names, and the prefix weights.

        Parameters
        ----------
        marked
            A name or several, which are drawn too and stand out.

        Examples
        --------
        >>> model.plot(["ida", "tom"]).savefig("names.png")
        """
        from regretlab.experiments.models.picture import draw_model

        own = self._contents
        return draw_model(
            Contents(own.ensemble, own.names, own.user_ids, own.searches), self._find(marked)
        )

    def __repr__(self) -> str:
        return f"<Model of {len(self._contents.names):,} {self.noun}s {self._contents.summary}>"

    def _find(self, names: str | Iterable[str]) -> Ints:
        found = list(map(self._item_of, given := _texts(names)))
        if missing := dict.fromkeys(name for name, item in zip(given, found) if item is None):
            raise InputError(f"the model does not know {', '.join(map(self._with_hint, missing))}")
        return np.array(found, np.int64)

    def _with_hint(self, name: str) -> str:
        own = self._contents
        known = {normalise(one): one for one in (*own.ids, *own.names)}
        close = [known[one] for one in difflib.get_close_matches(normalise(name), known, n=3)]
        close.sort(key=self.searches, reverse=True)
        return quoted(name) + (f" (did you mean {quoted(close[0])}?)" if close else "")

    def _item_of(self, name: str) -> int | None:
        item = _look_up(name, self._items)
        return self._items.get(normalise(name)) if item is None else item

    def _user_of(self, user: str | int | None) -> int | None:
        return None if user is None else _look_up(str(user), self._users)

    def _table(self, items: Ints, **values: Floats) -> pd.DataFrame:
        own = self._contents
        texts = {"name": own.names, "id": own.ids, "title": own.titles}
        columns = {key: [one[item] for item in items] for key, one in texts.items() if one}
        return pd.DataFrame(columns | {key: one.astype(float) for key, one in values.items()})

    @functools.cached_property
    def _users(self) -> dict[str, int]:
        return {id_: user for user, id_ in enumerate(self._contents.user_ids)}

    @functools.cached_property
    def _items(self) -> dict[str, int]:
        """Item index by id, name or normalised name. A shared title gives its most searched id."""
        order = np.argsort(self._contents.searches, kind="stable").tolist()
        names = self._contents.names
        by_name = {form(names[item]): item for form in (normalise, str) for item in order}
        return by_name | {id_: item for item, id_ in enumerate(self._contents.ids)}


def _texts(names: Any) -> list[str]:
    """One name or id, or several, as a list of texts."""
    is_one = isinstance(names, str) or not isinstance(names, Iterable)
    return list(map(str, [names] if is_one else names))


def _look_up(id_: str, positions: dict[str, int]) -> int | None:
    """7 and 7.0 are one id, since programs add the point to a column of numbers with a gap."""
    return positions.get(id_, positions.get(other_form(id_)))


def _check_top(top: int) -> None:
    if top < 1:
        raise InputError(f"top = {top}: must be at least 1")


def _model_in(folder: Path) -> Path:
    saved = sorted(folder.glob("learners/*.npz"))
    if (folder / MODEL).exists():
        return folder / MODEL
    if len(saved) == 1:
        return saved[0]
    if saved:
        raise InputError(f"{folder} holds {len(saved):,} learners; name one, such as {saved[0]}")
    raise InputError(f"{folder} holds no {MODEL}; `challenge` and `train` write a model")
