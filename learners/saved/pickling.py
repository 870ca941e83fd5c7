"""Pickles a plug-in with its code, so that it loads in any process and any folder."""

import copyreg
import io
from collections.abc import Callable
from typing import Any

import numpy as np
import simpy
from simpy.resources.base import BaseResource

from regretlab.simulator.errors import InputError
from regretlab.simulator.parts import LearnerPart
from regretlab.simulator.snapshot import Pickler, Unpickler


def pickled(thing: Any, rng: np.random.Generator, for_parts: Callable[[Any], Any]) -> np.ndarray:
    """`rng` is left out. `for_parts` gives what is saved in place of each part's state."""
    file = io.BytesIO()
    _Pickler(file, rng, for_parts).dump(thing)
    return np.frombuffer(file.getbuffer(), np.uint8)


def unpickled(content: np.ndarray, rng: np.random.Generator) -> Any:
    try:
        return Unpickler(io.BytesIO(content.data), [rng]).load()
    except Exception as error:
        raise InputError(
            f"its code cannot be loaded ({type(error).__name__}: {error}); a saved plug-in needs "
            "the libraries that it was saved with"
        ) from error


class _Pickler(Pickler):
    def __init__(
        self, file: io.BytesIO, rng: np.random.Generator, for_parts: Callable[[Any], Any]
    ) -> None:
        super().__init__(file, [rng])
        self._for_parts = for_parts

    def reducer_override(self, thing: Any) -> Any:
        if isinstance(thing, simpy.Environment | simpy.Event | BaseResource):
            return _nothing, ()  # a process starts again, on the clock of the new run
        if isinstance(thing, LearnerPart):
            attributes = vars(thing) | {"state": self._for_parts(thing.state)}
            return copyreg.__newobj__, (LearnerPart,), attributes  # type: ignore[attr-defined]
        reduced = super().reducer_override(thing)
        if isinstance(thing, type) and reduced is not NotImplemented and len(reduced) > 2:
            # With the id that cloudpickle gives a class, loading would overwrite the attributes of
            # the original, if the process has it, with the trained ones.
            make, (*arguments, _, last), *rest = reduced
            return make, (*arguments, None, last), *rest
        return reduced


def _nothing() -> None:
    return None
