"""Checkpoints: saves a run's state, and restores it into a run just started with equal settings.

A learner with `get_state` is saved by that. The arrays of other compiled components are filled in
place, so whatever refers to them stays valid, and those that hold a world's data are not saved.
Everything else is pickled, with views as views.
"""

import pickle
from collections.abc import Iterator, Sequence
from typing import Any, BinaryIO

import cloudpickle
import numpy as np
from numpy.lib.array_utils import byte_bounds

from regretlab.simulator.buffer import Appender
from regretlab.simulator.clock import Clock
from regretlab.simulator.parts import LearnerPart
from regretlab.simulator.state import flattened, has_state, resized

_VALUES = (int, float, complex, str, np.generic, type(None))
_ADDRESSES = (Appender, Clock)  # their owners save what they point to


class Snapshots:
    def __init__(
        self, learner: Any, in_place: tuple[Any, ...], named: Sequence[Any], constant: Any
    ) -> None:
        """`in_place` holds arrays, generators and tuples of them. `named` are other objects that
        both runs have. Arrays that share their memory with one in `constant` never change."""
        members = list(members_of(in_place))
        self._learner = learner if has_state(learner) else None
        self._named = [*members, *named, *_pieces_of(self._learner)]
        constant = constant, self._learner
        self._leaves = [one for one in members if not isinstance(one, (tuple, *_VALUES))]
        fixed = {id(_root(one)) for one in members_of(constant) if isinstance(one, np.ndarray)}
        self._changing = [
            number
            for number, leaf in enumerate(self._leaves)
            if not (isinstance(leaf, np.ndarray) and id(_root(leaf)) in fixed)
        ]

    def save(self, state: Any, file: Any) -> None:
        contents = {}
        for number in self._changing:
            leaf = self._leaves[number]
            if not isinstance(leaf, np.ndarray | np.random.Generator):
                raise TypeError(f"a compiled component holds a {type(leaf).__name__}")
            contents[number] = leaf if isinstance(leaf, np.ndarray) else leaf.bit_generator.state
        learned = {} if self._learner is None else flattened(self._learner.get_state())
        pickle.dump((contents, learned), file, pickle.HIGHEST_PROTOCOL)
        Pickler(file, self._named).dump(state)

    def restore(self, file: BinaryIO) -> Any:
        """Fills the arrays and generators, and returns the rest of the state."""
        (contents, learned), state = pickle.load(file), Unpickler(file, self._named).load()
        if self._learner is not None:
            self._learner.set_state(resized(learned, self._learner.get_state(), None))
        for number, content in contents.items():
            leaf = self._leaves[number]
            if isinstance(leaf, np.random.Generator):
                leaf.bit_generator.state = content
            elif leaf.flags.writeable:
                leaf[...] = content
        return state


def members_of(thing: Any) -> Iterator[Any]:
    """The thing, and all that its tuples hold."""
    yield thing
    if isinstance(thing, tuple) and not isinstance(thing, _ADDRESSES):
        for member in thing:
            yield from members_of(member)


def _pieces_of(thing: Any) -> Iterator[Any]:
    """A learner and the learners inside it, to which measures and pending memos refer."""
    yield thing
    for value in getattr(thing, "__dict__", {}).values():
        members = value.values() if isinstance(value, dict) else value
        for one in members if isinstance(value, list | tuple | dict) else [value]:
            if isinstance(one, LearnerPart) or has_state(one):
                yield from _pieces_of(one)


def _root(array: np.ndarray) -> np.ndarray:
    return _root(array.base) if isinstance(array.base, np.ndarray) else array


class Pickler(cloudpickle.Pickler):
    """Keeps views as views, and leaves out the `named` objects, which `Unpickler` is given."""

    def __init__(self, file: BinaryIO, named: Sequence[Any]) -> None:
        super().__init__(file, pickle.HIGHEST_PROTOCOL)
        self._numbers = {
            id(one): number for number, one in enumerate(named) if not isinstance(one, _VALUES)
        }
        self._arrays: dict[int, list[np.ndarray]] = {}  # by their root
        for array in (one for one in named if isinstance(one, np.ndarray) and one.flags.forc):
            self._arrays.setdefault(id(_root(array)), []).append(array)

    def persistent_id(self, thing: Any) -> int | None:
        return self._numbers.get(id(thing))

    def reducer_override(self, thing: Any) -> Any:
        if type(thing) not in (np.ndarray, np.memmap) or thing.dtype.hasobject or not thing.size:
            return super().reducer_override(thing)
        (low, high), root = byte_bounds(thing), _root(thing)
        for whole in (*self._arrays.get(id(root), ()), root):
            start, end = byte_bounds(whole)
            if whole is not thing and whole.flags.forc and start <= low and high <= end:
                layout = thing.shape, thing.dtype, thing.ctypes.data - start, thing.strides
                return _view, (whole, *layout, thing.flags.writeable)
        return NotImplemented


def _view(
    whole: np.ndarray, shape: Any, dtype: Any, offset: int, strides: Any, is_writable: bool
) -> Any:
    view: np.ndarray = np.ndarray(shape, dtype, whole, offset, strides)
    view.flags.writeable &= is_writable
    return view


class Unpickler(pickle.Unpickler):
    def __init__(self, file: BinaryIO, named: Sequence[Any]) -> None:
        super().__init__(file)
        self._named = named

    def persistent_load(self, number: int) -> Any:
        return self._named[number]

    def find_class(self, module: str, name: str) -> Any:
        if module == "regretlab.simulator.plain":  # in a saved plug-in that has kept a request
            module = "regretlab.simulator.adapters.plain"
        return super().find_class(module, name)
