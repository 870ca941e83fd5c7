"""The learner that a saved file stands for. docs/trained-learners.md describes the file."""

import dataclasses
import io
import sys
from typing import Any, Self

import numpy as np
from pydantic import BaseModel

from regretlab.learners import LEARNERS
from regretlab.learners.saved.archive import LEARNER, Arrays, read_archive, refusing_damage
from regretlab.learners.saved.built_ins import taught
from regretlab.learners.saved.frozen import frozen
from regretlab.learners.saved.ids import ABSENT, joined, moves
from regretlab.learners.saved.pickling import unpickled
from regretlab.learners.saved.renumbered import renumbered
from regretlab.learners.saved.resizing import Resizing
from regretlab.simulator.clock import process_of
from regretlab.simulator.components import started
from regretlab.simulator.errors import InputError
from regretlab.simulator.jit.failures import in_one_line
from regretlab.simulator.protocols import Description
from regretlab.simulator.rng import generator

# The names of a plug-in's three pickles, and the prefixes of the other arrays' names.
RECIPE, STATE, WORLD, LEARNED, FEATURES = "recipe", "state", "world", "learned.", "features."


class Header(BaseModel):
    learner: str  # a built-in's name, or a plug-in's label
    parameters: dict[str, Any]  # of a built-in
    python: str | None  # the version that pickled a plug-in; None for a built-in
    world: Description  # without its attributes and contexts
    seed: int
    generator: dict[str, Any]  # its state at the end of the run
    requests: int


def python_version() -> str:
    return f"{sys.version_info.major}.{sys.version_info.minor}"


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class SavedLearner:
    """It holds the file's content, which so reaches workers that cannot see the file."""

    label: str
    content: bytes
    header: Header
    is_frozen: bool = False

    @classmethod
    def of(cls, label: str, content: bytes, is_frozen: bool = False) -> Self:
        """This runs no code from the file."""
        kind, header, _ = read_archive(io.BytesIO(content), label)
        if kind != LEARNER:
            raise InputError(
                f"{label} is a bpr-fm that was trained offline, which only `recommend` takes; "
                "`replay --learner bpr-fm --save-learners` saves one that can run"
            )
        with refusing_damage(label):
            return cls(label, content, Header(**header), is_frozen)

    def __deepcopy__(self, memo: Any) -> Self:
        return self

    @property
    def needs_ranking(self) -> bool:
        built_in = None if self.header.python else LEARNERS.get(self.header.learner)
        return getattr(built_in, "needs_ranking", True)

    def arrays(self, prefix: str = "") -> Arrays:
        """Those whose names begin with `prefix`, without it."""
        with np.load(io.BytesIO(self.content)) as archive:
            names = (name for name in archive.files if name.startswith(prefix))
            return {name.removeprefix(prefix): archive[name] for name in names}

    def start(self, world: Description, rng: np.random.Generator) -> Any:
        _check_features(self.header.world, world)
        state = (self._plug_in if self.header.python else self._built_in)(world, rng)
        return frozen(state) if self.is_frozen else state

    def as_trained(self, world: Description | None = None) -> Any:
        """With the random numbers of its own run, and by default in its own world."""
        rng = generator(self.header.seed, "learner")
        try:
            state = dataclasses.replace(self, is_frozen=False).start(
                world or self.header.world, rng
            )
        except InputError as error:
            raise InputError(f"{self.label}: {error}") from error
        rng.bit_generator.state = self.header.generator
        return state

    def own_world(self) -> Description:
        """As the learner saw it. A plug-in keeps the ids of all the worlds that it has been in."""
        if not self.header.python:
            return self.header.world
        return unpickled(self.arrays(WORLD)[""], generator(0, "unused"))

    def notes(self, world: Description) -> list[str]:
        old, notes = self.own_world(), []
        for what, ids in moves(world, old)._asdict().items():
            met, before = np.count_nonzero(ids != ABSENT), getattr(old, f"n_{what}")
            if what in world.offers and met < max(len(ids), before):
                notes.append(
                    f"Of this world's {len(ids):,} {what}, {met:,} are among the {before:,} "
                    f"that {self.label} was trained with."
                )
        return notes

    def _built_in(self, world: Description, rng: np.random.Generator) -> Any:
        header = self.header
        if header.learner not in LEARNERS:
            raise InputError(f"this regretlab has no learner {header.learner}")
        with refusing_damage(self.label):
            config = LEARNERS[header.learner](**header.parameters)
        fresh = started(config, world, rng)
        with refusing_damage(self.label):
            return taught(fresh, self.arrays(LEARNED), moves(header.world, world), world)

    def _plug_in(self, world: Description, rng: np.random.Generator) -> Any:
        if self.header.python != python_version():
            raise InputError(
                f"it holds a plug-in's code for Python {self.header.python}, "
                f"and this is Python {python_version()}"
            )
        old, arrays = self.own_world(), self.arrays()
        new, moved = joined(old, world)
        differs = _shape_of(old) != _shape_of(new) or new.contexts
        if differs:
            # Another seed than the run's, so that no random draw looks as if the world had set it.
            untrained = _untrained(arrays, old, generator(self.header.seed, "resizing"))
            fresh = _untrained(arrays, new, rng)
        config, state = _config(arrays, rng), unpickled(arrays[STATE], rng)
        if process_of(config) and not (process_of(state) or self.is_frozen):
            raise InputError("its `process` is not on what `start` returned, so it must be frozen")
        if differs:
            state = Resizing(old, new).fitted(state, untrained, fresh)
        return renumbered(state, new, moved)


def _shape_of(world: Description) -> Any:
    return world.k, world.n_items, world.n_users, world.max_candidates, world.feedback, world.offers


def _config(arrays: Arrays, rng: np.random.Generator) -> Any:
    config, late_imports = unpickled(arrays[RECIPE], rng)
    sys.modules.update({module.__name__: module for module in late_imports})
    return config


def _untrained(arrays: Arrays, world: Description, rng: np.random.Generator) -> Any:
    try:
        return started(_config(arrays, rng), world, rng)
    except InputError:
        raise
    except Exception as error:
        cause = in_one_line(error)
        raise InputError(
            f"its `start` must run to fit it to this world, and raised {cause}"
        ) from error


def _check_features(old: Description, new: Description) -> None:
    if old.n_features != new.n_features:
        cause = f"it was trained on {old.n_features} features, and this world has {new.n_features}"
        odd = sorted(set(old.feature_names) ^ set(new.feature_names))
        if odd and old.names and new.names:
            cause += f". Only one has {odd[0]}: give the same `items` and `features` as in training"
        raise InputError(cause)
    for place in range(old.n_features):
        was, now = (
            one.feature_names[place] if one.feature_names else "unnamed" for one in (old, new)
        )
        if was != now:
            raise InputError(f"its feature {place + 1} was {was}, and this world's is {now}")
