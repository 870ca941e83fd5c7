"""Pickles a plug-in with its code, so that it loads in any process and any folder.

The built-in learners among its parts are saved by their state, as they are on their own.
"""

import copyreg
import io
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import simpy
from simpy.resources.base import BaseResource

from regretlab.learners import LEARNERS
from regretlab.learners.saved.archive import Arrays
from regretlab.learners.saved.format_1 import PICKLED_CLASSES
from regretlab.learners.saved.frozen import frozen, unfrozen
from regretlab.learners.saved.resuming import resumed_built_in
from regretlab.simulator.components import started
from regretlab.simulator.errors import InputError
from regretlab.simulator.parts import LearnerPart
from regretlab.simulator.protocols import Description
from regretlab.simulator.snapshot import Pickler, Unpickler


def pickled(thing: Any, rng: np.random.Generator, arrays_of: Callable[[Any], Arrays]) -> np.ndarray:
    """Pickle `thing` to a byte array, without `rng`. `arrays_of` gives a built-in part's state."""
    file = io.BytesIO()
    _Pickler(file, rng, arrays_of).dump(thing)
    return np.frombuffer(file.getbuffer(), np.uint8)


def unpickled(content: np.ndarray, rng: np.random.Generator) -> Any:
    try:
        return _Unpickler(io.BytesIO(content.data), [rng]).load()
    except Exception as error:
        raise InputError(
            f"its code cannot be loaded ({type(error).__name__}: {error}); a saved plug-in needs "
            "the libraries that it was saved with"
        ) from error


class _Pickler(Pickler):
    def __init__(
        self, file: io.BytesIO, rng: np.random.Generator, arrays_of: Callable[[Any], Arrays]
    ) -> None:
        super().__init__(file, [rng])
        self._arrays_of = arrays_of

    def reducer_override(self, thing: Any) -> Any:
        if isinstance(thing, simpy.Environment | simpy.Event | BaseResource):
            return _nothing, ()  # a process starts again, on the clock of the new run
        if isinstance(thing, LearnerPart) and thing.built_in:
            learner = unfrozen(thing.state)
            # As copies, since a view would bring along all the memory that it is a part of.
            arrays = {name: one.copy() for name, one in self._arrays_of(learner).items()}
            state = _BuiltIn(thing, arrays, learner is not thing.state)
            return copyreg.__newobj__, (LearnerPart,), vars(thing) | {"state": state}  # type: ignore[attr-defined]
        if isinstance(thing, _BuiltIn):
            return _started_again, (*thing.part.built_in, thing.part.world, *thing[1:])
        if type(thing) is Description:  # a set's order would differ from process to process
            return _description, (vars(thing) | {"offers": sorted(thing.offers)},)
        reduced = super().reducer_override(thing)
        if isinstance(thing, type) and reduced is not NotImplemented and len(reduced) > 2:
            # With the id that cloudpickle gives a class, loading would overwrite the attributes of
            # the original, if the process has it, with the trained ones.
            make, (*arguments, _, last), *rest = reduced
            return make, (*arguments, None, last), *rest
        return reduced


class _Unpickler(Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        found = super().find_class(module, name)
        return PICKLED_CLASSES.get(found, found) if isinstance(found, type) else found


class _BuiltIn(NamedTuple):
    """Stands for a part's state in a pickle."""

    part: Any
    arrays: Arrays
    is_frozen: bool


# Stored files call the following functions by their names.


def _started_again(
    name: str,
    parameters: dict[str, Any],
    rng: np.random.Generator,
    rng_state: Any,
    world: Description,
    arrays: Arrays,
    is_frozen: bool,
) -> Any:
    """Restore a built-in part. Its `start` repeats its first draws, and `rng` is left as it was."""
    now, rng.bit_generator.state = rng.bit_generator.state, rng_state
    untrained, rng.bit_generator.state = started(LEARNERS[name](**parameters), world, rng), now
    learner = resumed_built_in(untrained, world, arrays, None)
    return frozen(learner) if is_frozen else learner


def _description(fields: dict[str, Any]) -> Description:
    fields["offers"] = frozenset(fields["offers"])
    return Description(**fields)


def _nothing() -> None:
    return None
