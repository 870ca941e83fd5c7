"""Captures a finished run's learner as a `SavedLearner`, and serializes that for its file."""

import contextlib
import dataclasses
import functools
import io
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import cloudpickle
import numpy as np

from regretlab.environments.names.past import Past
from regretlab.experiments.config.components import Component
from regretlab.experiments.config.data_settings import Data
from regretlab.experiments.config.finding import built_in_name
from regretlab.experiments.config.grid import Run
from regretlab.experiments.config.settings import FILES, LOG_READING
from regretlab.experiments.plugins.fingerprint import is_installed_or_ours
from regretlab.experiments.plugins.trust import SIGNATURE_SIZE, signature_of
from regretlab.learners.common.counting import with_own_counts
from regretlab.learners.saved.archive import (
    LEARNER,
    Arrays,
    refusing_damage,
    under_prefix,
    with_prefix,
    write_archive,
)
from regretlab.learners.saved.frozen import unfrozen
from regretlab.learners.saved.ids import joined
from regretlab.learners.saved.learner import (
    LEARNED,
    PAST,
    RECIPE,
    STATE,
    WORLD,
    Header,
    SavedLearner,
    python_version,
)
from regretlab.learners.saved.pickling import pickled
from regretlab.learners.saved.renumbered import Renumbered
from regretlab.simulator.episode import Episode
from regretlab.simulator.errors import InputError
from regretlab.simulator.jit.failures import in_one_line
from regretlab.simulator.protocols import Description
from regretlab.simulator.simulation import Simulation
from regretlab.simulator.state import flattened, has_state

# Settings that are saved with a learner, to read a later log the same way. No path is saved.
REMEMBERED_READING = {*LOG_READING} - {*FILES, "names_encoding"}
_ONE_AT_A_TIME = threading.Lock()  # the threads of a worker share cloudpickle's registry


def saved_learner(run: Run, episode: Episode, simulation: Simulation) -> SavedLearner:
    """Capture the run's learner. Call it inside `run_context`: a plug-in's class may hold state."""
    component, data = run.configuration.learner, run.configuration.data_source.data
    earlier = component.maker
    if not isinstance(earlier, SavedLearner):
        with _refusing_unsavable(component.label):
            earlier = _untrained(component, simulation)
    return trained_further(earlier, episode, simulation, seed=run.seed, reading=reading_of(data))


def reading_of(data: Data) -> dict[str, Any]:
    """What a header keeps of how a log was read. Of a file, it keeps only that there was one."""
    reading = data.model_dump(mode="json", include=REMEMBERED_READING)
    return reading | {name: bool(getattr(data, name)) for name in ("names", "titles")}


def trained_further(
    earlier: SavedLearner, episode: Episode, simulation: Simulation, **header: Any
) -> SavedLearner:
    """`earlier` as it stands at the end of the simulation, with these changes to its header."""
    seen = dataclasses.replace(simulation.description, contexts={})
    world, rng = dataclasses.replace(seen, attributes={}), simulation.generators["learner"]
    past: Past | None = episode.past(world) if episode.past else None
    header["past"], arrays = past.stored() if past else (None, {})
    arrays = with_prefix(PAST, arrays)
    if RECIPE in earlier.arrays:
        arrays[RECIPE] = earlier.arrays[RECIPE]
    state = unfrozen(simulation.learner)
    state = state.inner if isinstance(state, Renumbered) else state
    own = seen if earlier.header.is_built_in else joined(earlier.own_world(), seen)[0]
    arrays_of = functools.partial(_arrays_of, world, past)
    with _refusing_unsavable(earlier.label):
        if earlier.header.is_built_in or has_state(state):
            arrays |= with_prefix(LEARNED, arrays_of(state))
            header["own_world"] = (
                None if earlier.header.is_built_in or (own == seen and not own.attributes) else own
            )
        else:
            arrays |= {STATE: _pickled(state, rng, arrays_of), WORLD: _pickled(own, rng, arrays_of)}
    header |= {"world": world, "generator": dict(rng.bit_generator.state)}
    header["requests"] = world.first_request + simulation.timeline.issued
    changed = earlier.header.model_copy(update=header)
    return SavedLearner(earlier.label, changed, arrays, earlier.make)


def past_of(saved: Any) -> Past | None:
    """The histories and counts stored with a learner that was trained on a log, or else None."""
    if not (isinstance(saved, SavedLearner) and saved.header.past):
        return None
    with refusing_damage(saved.label):
        arrays = under_prefix(PAST, saved.arrays)
        return Past.from_stored(saved.header.world, saved.header.past, arrays)


def file_content(saved: SavedLearner) -> bytes:
    """The bytes of the learner's file. A plug-in's are signed, since loading it runs code."""
    header, file = saved.header.model_dump(mode="json"), io.BytesIO()
    for world in filter(None, (header["world"], header["own_world"])):
        world["offers"].sort()
    if saved.header.is_built_in:
        write_archive(file, LEARNER, header, saved.arrays)
        return file.getvalue()
    write_archive(file, LEARNER, header, saved.arrays, comment=bytes(SIGNATURE_SIZE))
    content = file.getvalue()[:-SIGNATURE_SIZE]
    return content + signature_of(content)


def _untrained(component: Component, simulation: Simulation) -> SavedLearner:
    """A `SavedLearner` without learned state: only what the learner is, and its first world."""
    header = functools.partial(
        Header, world=simulation.description, seed=0, generator={}, requests=0
    )
    if name := built_in_name(component.maker):
        parameters = component.make().model_dump(mode="json")
        return SavedLearner(component.label, header(learner=name, parameters=parameters), {})
    if has_state(simulation.learner) and component.location:
        return SavedLearner(component.label, header(**component.reference()), {}, component.make)
    config = component.make(), component.code and component.code.late_imports
    recipe = _pickled(
        config, simulation.generators["learner"], lambda part: flattened(part.get_state())
    )
    facts = header(learner=Path(component.label).name, python=python_version())
    return SavedLearner(component.label, facts, {RECIPE: recipe})


def _arrays_of(world: Description, past: Past | None, learner: Any) -> Arrays:
    """The learner's state as arrays. One that only reads the world's counts gets a copy."""
    counter = with_own_counts(learner, world)
    if past and counter is not learner:
        # Row 0 is sorted, and its values below `n_items` are the item that came just before.
        before, after, times = past.transitions[
            :, : past.transitions[0].searchsorted(world.n_items)
        ]
        counter.set_state({"counts": past.counts, "before": before, "after": after, "times": times})
    return flattened(counter.get_state())


def _pickled(
    thing: Any, rng: np.random.Generator, arrays_of: Callable[[Any], Arrays]
) -> np.ndarray:
    modules = (name for name, module in list(sys.modules.items()) if _is_loose(module))
    with _ONE_AT_A_TIME, by_value(modules):
        return pickled(thing, rng, arrays_of)


@contextlib.contextmanager
def _refusing_unsavable(label: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        raise InputError(
            f"{label} cannot be saved: {in_one_line(error)}. "
            "Give it a `get_state` and a `set_state` for the numbers that it has learned."
        ) from error


def _is_loose(module: Any) -> bool:
    """Whether it is code that another process, in another folder, could not import."""
    file = getattr(module, "__dict__", {}).get("__file__")
    return isinstance(file, str) and _is_loose_file(file)


@functools.cache
def _is_loose_file(file: str) -> bool:
    return file.endswith(".py") and not is_installed_or_ours(Path(file))


@contextlib.contextmanager
def by_value(modules: Iterable[str]) -> Iterator[None]:
    """Have cloudpickle include these modules' code, rather than refer to them by name."""
    found = {sys.modules[name] for name in modules if name in sys.modules}
    with contextlib.ExitStack() as registrations:
        for module in found:
            name = module.__name__
            if name in sys.modules and name not in cloudpickle.list_registry_pickle_by_value():
                cloudpickle.register_pickle_by_value(module)
                registrations.callback(cloudpickle.unregister_pickle_by_value, module)
        yield
