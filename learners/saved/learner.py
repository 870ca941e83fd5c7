"""Restores a saved learner, built-in or plug-in (a user's class), in its own world or another.

docs/trained-learners.md describes the file.
"""

import dataclasses
import sys
from collections.abc import Callable
from typing import Any, Self

import numpy as np
from pydantic import BaseModel

from regretlab.learners import LEARNERS
from regretlab.learners.saved.archive import Arrays, refusing_damage, under_prefix
from regretlab.learners.saved.format_1 import running_stored_code
from regretlab.learners.saved.frozen import frozen
from regretlab.learners.saved.ids import joined, moves, staying
from regretlab.learners.saved.pickling import unpickled
from regretlab.learners.saved.renumbered import renumbered
from regretlab.learners.saved.resizing import Resizing
from regretlab.learners.saved.resuming import resumed_built_in, resumed_plug_in
from regretlab.simulator.clock import process_of
from regretlab.simulator.components import started
from regretlab.simulator.errors import InputError
from regretlab.simulator.jit.failures import in_one_line
from regretlab.simulator.protocols import Description
from regretlab.simulator.rng import generator
from regretlab.simulator.state import ABSENT, Moves

# The names of a plug-in's three pickles, and the prefixes of the other arrays' names.
RECIPE, STATE, WORLD, LEARNED, PAST = "recipe", "state", "world", "learned.", "past."


class Header(BaseModel):
    learner: str  # a built-in's name, or a plug-in's SPEC without its folder
    parameters: dict[str, Any] = {}
    python: str | None = None  # the version that made its pickles, if it has any
    source: str | None = None  # of a plug-in without pickles: the key to its remembered folder
    world: Description  # without its attributes and contexts
    own_world: Description | None = None  # that plug-in's world, if it has more ids than `world`
    seed: int
    generator: dict[str, Any]  # the random generator's state at the end of the run
    requests: int
    past: dict[str, Any] | None = None  # on a log: the fields of its `Past` that are not arrays
    reading: dict[str, Any] = {}  # the settings with which that log was read

    @property
    def is_built_in(self) -> bool:
        return not (self.python or self.source)


def python_version() -> str:
    return f"{sys.version_info.major}.{sys.version_info.minor}"


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class SavedLearner:
    """A loaded learner file. It holds the content, for workers that cannot see the file."""

    label: str
    header: Header
    arrays: Arrays
    make: Callable[[], Any] | None = None  # gives the plug-in, if the file holds numbers only
    is_frozen: bool = False

    def __deepcopy__(self, memo: Any) -> Self:
        return self

    @property
    def needs_ranking(self) -> bool:
        built_in = LEARNERS.get(self.header.learner) if self.header.is_built_in else None
        return getattr(built_in, "needs_ranking", True)

    def start(self, world: Description, rng: np.random.Generator) -> Any:
        """Restore the learner. With the same seed, a continued world resumes its random draws."""
        _check_features(self.header.world, world)
        has_own_seed = rng.bit_generator.state == self.generator().bit_generator.state
        state = (self._built_in if self.header.is_built_in else self._plug_in)(world, rng)
        if has_own_seed and self.goes_on_in(world):
            rng.bit_generator.state = self.header.generator
        return frozen(state) if self.is_frozen else state

    def as_trained(
        self, rng: np.random.Generator | None = None, n_newcomers: int = 0, goes_on: bool = True
    ) -> Any:
        """The learner as its run left it, with room for `n_newcomers` users with empty ids.

        Unless it `goes_on`, it forgets where each user stood in her history.
        """
        world = dataclasses.replace(
            self.header.world,
            first_request=self.header.requests if goes_on else 0,
            n_users=self.header.world.n_users + n_newcomers,
            user_ids=(*self.header.world.user_ids, *[""] * n_newcomers),
        )
        try:
            return dataclasses.replace(self, is_frozen=False).start(world, rng or self.generator())
        except InputError as error:
            raise InputError(f"{self.label}: {error}") from error

    def goes_on_in(self, world: Description) -> bool:
        """Whether `world` continues the log that the learner was trained on."""
        return world.first_request == self.header.requests

    def own_world(self) -> Description:
        """The world as the learner saw it. A plug-in keeps the ids of every world it was in."""
        if WORLD in self.arrays:
            return self._unpickled(WORLD, generator(0, "unused"))
        return self.header.own_world or self.header.world

    def config(self, rng: np.random.Generator) -> Any:
        """The unstarted learner: a built-in's settings, or the plug-in object."""
        if self.make:
            return self.make()
        if self.header.python:
            config, late_imports = self._unpickled(RECIPE, rng)
            sys.modules.update({module.__name__: module for module in late_imports})
            return config
        if self.header.learner not in LEARNERS:
            raise InputError(f"this regretlab has no learner {self.header.learner}")
        with refusing_damage(self.label):
            return LEARNERS[self.header.learner](**self.header.parameters)

    def notes(self, world: Description) -> list[str]:
        if self.goes_on_in(world):
            return [
                f"{self.label} goes on from the log that it was trained on, with its counts and "
                f"histories. So it has {world.n_items:,} items and {world.n_users:,} users."
            ]
        old, notes = self.own_world(), []
        for what, ids in zip(("items", "users"), moves(world, old)):
            met, before = np.count_nonzero(ids != ABSENT), getattr(old, f"n_{what}")
            if what in world.offers and met < max(len(ids), before):
                notes.append(
                    f"Of this world's {len(ids):,} {what}, {met:,} are among the {before:,} "
                    f"that {self.label} was trained with."
                )
        if self.header.past and "histories" in world.offers:
            notes.append(
                f"Counts and histories start afresh for {self.label}. They go on only for the "
                "logged user of a log that begins after the one that it was trained on."
            )
        return notes

    def generator(self) -> np.random.Generator:
        """That of its training, before any draw."""
        return generator(self.header.seed, "learner")

    def _built_in(self, world: Description, rng: np.random.Generator) -> Any:
        old, untrained = self.header.world, started(self.config(rng), world, rng)
        moved = self._staying(old, world) if self.goes_on_in(world) else moves(old, world)
        if self.header.past and self.goes_on_in(world):  # unseen items may now get other ids
            moved.items[self.header.past["n_joined"] :] = ABSENT
        with refusing_damage(self.label):
            return resumed_built_in(untrained, world, under_prefix(LEARNED, self.arrays), moved)

    def _plug_in(self, world: Description, rng: np.random.Generator) -> Any:
        old = self.own_world()
        new, moved = joined(old, world)
        if STATE in self.arrays:
            state = self._from_pickle(old, new, rng)
        else:
            learned, untrained = under_prefix(LEARNED, self.arrays), self._untrained(new, rng)
            state = resumed_plug_in(untrained, old, new, learned, self._staying(old, new))
        if process_of(self.config(rng)) and not (process_of(state) or self.is_frozen):
            raise InputError("its `process` is not on what `start` returned, so it must be frozen")
        return renumbered(state, new, moved)

    def _from_pickle(self, old: Description, new: Description, rng: np.random.Generator) -> Any:
        if _shape_of(old) == _shape_of(new) and not new.contexts:
            self.config(rng)  # for the modules that its methods import
            return self._unpickled(STATE, rng)
        # Another seed than the run's, so that no random draw looks as if the world had set it.
        in_old = self._untrained(old, generator(self.header.seed, "resizing"))
        in_new, resizing = self._untrained(new, rng), Resizing(old, new, self._staying(old, new))
        return resizing.resized(self._unpickled(STATE, rng), in_old, in_new)

    def _staying(self, old: Description, new: Description) -> Moves:
        return staying(old, with_histories=self.goes_on_in(new))

    def _untrained(self, world: Description, rng: np.random.Generator) -> Any:
        try:
            with running_stored_code():
                return started(self.config(rng), world, rng)
        except InputError:
            raise
        except Exception as error:
            cause = in_one_line(error)
            raise InputError(
                f"its `start` must run to fit it to this world, and raised {cause}"
            ) from error

    def _unpickled(self, name: str, rng: np.random.Generator) -> Any:
        if self.header.python != python_version():
            raise InputError(
                f"it holds a plug-in's code for Python {self.header.python}, "
                f"and this is Python {python_version()}"
            )
        return unpickled(self.arrays[name], rng)


def _shape_of(world: Description) -> Any:
    return world.k, world.n_items, world.n_users, world.max_candidates, world.feedback, world.offers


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
