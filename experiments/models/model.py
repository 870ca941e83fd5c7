"""A trained learner with its names: what `challenge` and `train` save, and `recommend` asks."""

import difflib
import functools
import io
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from regretlab.environments.names.challenge_split import best_names
from regretlab.environments.readers.text import normalise, quoted
from regretlab.experiments.config.components import content_of
from regretlab.experiments.models.model_file import Contents, read_model
from regretlab.experiments.models.online import OnlineContents
from regretlab.experiments.storage.atomic import writing
from regretlab.experiments.storage.kinds import MODEL
from regretlab.learners.saved.archive import LEARNER, read_archive, refusing_damage
from regretlab.learners.saved.learner import SavedLearner
from regretlab.simulator.errors import InputError
from regretlab.simulator.protocols import Floats, Ints

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, repr=False, eq=False)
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

    _contents: Contents | OnlineContents

    @classmethod
    def load(cls, path: str | Path) -> "Model":
        """Read a saved model. Only that of a plug-in holds code, which runs when it is asked.

        Parameters
        ----------
        path
            A model file, a saved learner of a run on names, or a result folder with one of them.

        Examples
        --------
        >>> model.save("visits.npz")
        >>> regretlab.Model.load("visits.npz").names
        ['ben', 'eva', 'ida', 'tom']
        """
        path = Path(path).expanduser()
        content = content_of(file := _model_in(path) if path.is_dir() else path)
        kind, header, arrays = read_archive(io.BytesIO(content), str(file))
        if kind == LEARNER:
            return cls(OnlineContents(SavedLearner.of(str(file), content)))
        with refusing_damage(str(file)):
            return cls(read_model(header, arrays))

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
        """The catalogue: normalised names or titles, or ids as the log writes them."""
        return list(self._contents.names)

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
        self, history: str | Iterable[str] = (), top: int = 10, user: str | int | None = None
    ) -> pd.DataFrame:
        """The best names that are not in the history, as a table of `name` and `score`.

        Where your files write them otherwise, it also has their `id` and their `title`.

        Parameters
        ----------
        history
            A name or an id, or several, the latest last. With none, what a newcomer is shown.
        top
            How many names to give.
        user
            An id from the training log, whose own taste is then added.

        Examples
        --------
        >>> model.recommend(["tom"], top=1)["name"].tolist()
        ['ben']
        """
        items = self._find(history)
        scores = self._contents.scores(self._find_user(user), items)
        return self._best("score", scores, items, top)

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
        items, vectors = self._find(name), self._contents.ensemble.candidates
        vectors = vectors - vectors.mean(axis=0)  # what all names share changes no ranking
        vectors /= np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-30)
        return self._best("similarity", vectors @ vectors[items[0]], items, top)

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
        given = list(map(str, [names] if isinstance(names, str) else names))
        found = [self._items.get(name, self._items.get(normalise(name))) for name in given]
        if missing := dict.fromkeys(name for name, item in zip(given, found) if item is None):
            raise InputError(f"the model does not know {', '.join(map(self._with_hint, missing))}")
        return np.array(found, np.int64)

    def _with_hint(self, name: str) -> str:
        own = self._contents
        known = {normalise(one): one for one in (*own.ids, *own.names)}
        close = [known[one] for one in difflib.get_close_matches(normalise(name), known, n=3)]
        close.sort(key=self.searches, reverse=True)
        return quoted(name) + (f" (did you mean {quoted(close[0])}?)" if close else "")

    def _find_user(self, user: str | int | None) -> int | None:
        if user is None:
            return None
        for id_ in (str(user), f"{user}.0"):  # as a column with gaps is often saved
            if id_ in self._contents.user_ids:
                return self._contents.user_ids.index(id_)
        raise InputError(f"the model does not know the user {quoted(str(user))}")

    def _best(self, measure: str, values: Floats, left_out: Ints, top: int) -> pd.DataFrame:
        if top < 1:
            raise InputError(f"top = {top}: must be at least 1")
        best = best_names(values, left_out, 0, top)
        best = best[values[best] > -np.inf]
        own = self._contents
        texts = {"name": own.names, "id": own.ids, "title": own.titles}
        columns = {key: [one[item] for item in best] for key, one in texts.items() if one}
        return pd.DataFrame(columns | {measure: values[best].astype(float)})

    @functools.cached_property
    def _items(self) -> dict[str, int]:
        """Of ids that share a title, the most searched stands for it."""
        order = np.argsort(self._contents.searches, kind="stable").tolist()
        names = self._contents.names
        by_name = {form(names[item]): item for form in (normalise, str) for item in order}
        return by_name | {id_: item for item, id_ in enumerate(self._contents.ids)}


def _model_in(folder: Path) -> Path:
    saved = sorted(folder.glob("learners/*.npz"))
    if (folder / MODEL).exists():
        return folder / MODEL
    if len(saved) == 1:
        return saved[0]
    if saved:
        raise InputError(f"{folder} holds {len(saved):,} learners; name one, such as {saved[0]}")
    raise InputError(f"{folder} holds no {MODEL}; `challenge` and `train` write a model")
