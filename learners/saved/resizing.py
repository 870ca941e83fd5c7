"""Resizes a pickled plug-in learner for a world with more ids, other sizes or another user model.

An untrained copy is started in the old world and in the new. Attributes in which the copies differ
depend on the world: untouched ones take the new value, and trained arrays are padded or cut to fit.
"""

from typing import Any

import numpy as np

from regretlab.learners.saved.frozen import unfrozen
from regretlab.learners.saved.renumbered import Renumbered
from regretlab.learners.saved.resuming import resumed_built_in
from regretlab.simulator.errors import InputError
from regretlab.simulator.jit.caching import is_built_in
from regretlab.simulator.parts import LearnerPart
from regretlab.simulator.protocols import Description
from regretlab.simulator.state import Moves, flattened

_SIZES = ("n_items", "n_users", "max_candidates", "k", "page_size")
_VALUES = (int, float, str, frozenset, np.generic, type(None))


class Resizing:
    def __init__(self, old: Description, new: Description, moves: Moves) -> None:
        """The ids of `new` must begin with those of `old`."""
        self._new, self._moves = new, moves
        self._changes = {(getattr(old, size), getattr(new, size)) for size in _SIZES}
        self._done: dict[int, tuple[Any, Any]] = {}  # by id(); holds the object so no id is reused

    def resized(self, trained: Any, old: Any, new: Any, name: str = "self") -> Any:
        """Fit `trained` to the new world. `old` and `new` are its untrained counterparts."""
        if isinstance(trained, _VALUES):
            return new if isinstance(old, _VALUES) and trained == old else trained
        if id(trained) not in self._done:
            self._done[id(trained)] = trained, trained
            self._done[id(trained)] = trained, self._resized(trained, old, new, name)
        return self._done[id(trained)][1]

    def _resized(self, trained: Any, old: Any, new: Any, name: str) -> Any:
        """Resize by type, recursing into dicts, sequences and objects' attributes."""
        if isinstance(trained, Description):
            return new
        if all(isinstance(one, LearnerPart) for one in (trained, old, new)):
            state = self.resized(trained.state, old.state, new.state, f"{name}.state")
            vars(trained).update(vars(new), state=state)
            return trained
        if any(isinstance(unfrozen(one), Renumbered) for one in (trained, old, new)):
            raise InputError(f"`{name}` is a saved plug-in from yet another world")
        if _is_built_in_learner(trained):
            if not _is_built_in_learner(new):
                raise InputError(f"`{name}` is another learner in this world")
            return resumed_built_in(new, self._new, flattened(trained.get_state()), self._moves)
        if isinstance(old, np.ndarray) and isinstance(new, np.ndarray):
            return self._array(trained, old, new, name)
        if all(isinstance(one, dict) for one in (trained, old, new)):
            for key in list(new):
                if key not in old:
                    trained.setdefault(key, new[key])
                elif key in trained:
                    trained[key] = self.resized(trained[key], old[key], new[key], f"{name}.{key}")
        elif all(isinstance(one, list | tuple) for one in (trained, old, new)):
            return self._sequence(trained, old, new, name)
        elif all(type(getattr(one, "__dict__", None)) is dict for one in (trained, old, new)):
            self.resized(vars(trained), vars(old), vars(new), name)
        return trained

    def _array(self, trained: Any, old: np.ndarray, new: np.ndarray, name: str) -> Any:
        if old.shape == new.shape:
            return trained
        is_array = isinstance(trained, np.ndarray)
        if is_array and np.array_equal(trained, old):
            return new
        self._check_sizes(name, trained.shape if is_array else (), old.shape, new.shape)
        corner = tuple(slice(min(sizes)) for sizes in zip(old.shape, new.shape))
        new = np.require(new, trained.dtype, "W")
        new[corner] = trained[corner]
        return new

    def _sequence(self, trained: Any, old: Any, new: Any, name: str) -> Any:
        if len(old) == len(new) != len(trained):
            return trained
        self._check_sizes(name, (len(trained),), (len(old),), (len(new),))
        labels = getattr(trained, "_fields", range(len(old)))
        members = list(map(self.resized, trained, old, new, (f"{name}.{one}" for one in labels)))
        members += new[len(old) :]
        return getattr(trained, "_make", type(trained))(members)

    def _check_sizes(self, name: str, trained: Any, old: Any, new: Any) -> None:
        changes = {pair for pair in zip(old, new) if pair[0] != pair[1]}
        if trained != old or len(old) != len(new) or changes - self._changes:
            raise InputError(
                f"`{name}` has the shape {trained} and would start with {new} here, "
                "and it is not clear which entries belong together"
            )


def _is_built_in_learner(thing: Any) -> bool:
    is_wrapper = isinstance(thing, LearnerPart) or unfrozen(thing) is not thing
    return is_built_in(type(thing)) and hasattr(thing, "learn") and not is_wrapper
