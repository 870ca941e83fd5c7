"""Turns the learner of a finished run into the content of its file."""

import contextlib
import dataclasses
import functools
import io
import sys
import threading
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import cloudpickle
import numpy as np

from regretlab.environments.names.features import NameFeatures, Records
from regretlab.experiments.config.components import Component
from regretlab.experiments.config.grid import Run
from regretlab.experiments.plugins.fingerprint import is_installed_or_ours
from regretlab.learners import LEARNERS
from regretlab.learners.common.counting import FixedWeights
from regretlab.learners.saved.archive import LEARNER, write_archive
from regretlab.learners.saved.built_ins import counter, learned
from regretlab.learners.saved.frozen import unfrozen
from regretlab.learners.saved.ids import joined
from regretlab.learners.saved.learner import (
    FEATURES,
    LEARNED,
    RECIPE,
    STATE,
    WORLD,
    Header,
    SavedLearner,
    python_version,
)
from regretlab.learners.saved.pickling import pickled
from regretlab.learners.saved.renumbered import Renumbered
from regretlab.simulator.components import describe
from regretlab.simulator.episode import Episode
from regretlab.simulator.errors import InputError
from regretlab.simulator.jit.failures import in_one_line
from regretlab.simulator.protocols import Arrival, Description
from regretlab.simulator.simulation import Simulation
from regretlab.simulator.snapshot import members_of

_ONE_AT_A_TIME = threading.Lock()  # the threads of a worker share cloudpickle's registry


def saved_learner(run: Run, episode: Episode, simulation: Simulation, last_time: float) -> bytes:
    """The run's scope must still hold, since a plug-in may keep what it learned in its class."""
    component, rng = run.configuration.learner, simulation.generators["learner"]
    world = dataclasses.replace(describe(episode.spec, run.configuration.make_user()), contexts={})
    features = _last_features(episode, simulation.timeline.issued, last_time)
    counted = functools.partial(_with_own_counts, features and features.records, world)
    state = unfrozen(simulation.learner)
    state = state.inner if isinstance(state, Renumbered) else state
    name, parameters, is_built_in = _origin(component)
    if is_built_in:
        arrays = {LEARNED + key: array for key, array in learned(counted(state)).items()}
    else:
        pickle = functools.partial(pickled, rng=rng, for_parts=counted)
        arrays = _pickles(component, state, world, pickle)
    for path, member in members_of(features) if features else ():
        if not isinstance(member, tuple):
            arrays[FEATURES + ".".join(path)] = np.asarray(member)
    header = Header(
        learner=name,
        parameters=parameters,
        python=None if is_built_in else python_version(),
        world=dataclasses.replace(world, attributes={}),
        seed=run.seed,
        generator=dict(rng.bit_generator.state),
        requests=simulation.timeline.issued,
    ).model_dump(mode="json")
    header["world"]["offers"].sort()
    file = io.BytesIO()
    write_archive(file, LEARNER, header, arrays)
    return file.getvalue()


def _last_features(episode: Episode, requests: int, time: float) -> NameFeatures | None:
    """All that is needed to make up one more request, in a world that can."""
    if not hasattr(episode.world, "request_after"):
        return None
    arrival = Arrival(requests, time, 0, 0)
    features = episode.world.request_after(arrival, np.empty(0, np.int64)).features
    return features._replace(moment=int(features.records.popularity.clock[0]))


def _origin(component: Component) -> tuple[str, dict[str, Any], bool]:
    """The learner's name, its parameters, and whether it is built in."""
    if isinstance(component.maker, SavedLearner):
        earlier = component.maker.header
        return earlier.learner, earlier.parameters, not earlier.python
    for name, cls in LEARNERS.items():
        if cls in (component.maker, type(component.maker)):
            return name, component.make().model_dump(mode="json"), True
    return component.label, {}, False


def _pickles(
    component: Component, state: Any, world: Description, pickle: Any
) -> dict[str, np.ndarray]:
    modules = (name for name, module in list(sys.modules.items()) if _is_loose(module))
    try:
        with _ONE_AT_A_TIME, by_value(modules):
            if isinstance(component.maker, SavedLearner):
                recipe = component.maker.arrays()[RECIPE]
                world, _ = joined(component.maker.own_world(), world)
            else:
                recipe = pickle((component.make(), component.code and component.code.late_imports))
            return {RECIPE: recipe, STATE: pickle(state), WORLD: pickle(world)}
    except Exception as error:
        raise InputError(
            f"{component.label} cannot be saved: {in_one_line(error)}. "
            "Give it a `__getstate__` that leaves this out."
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
    """Have cloudpickle carry these modules' code along."""
    found = {sys.modules[name] for name in modules if name in sys.modules}
    with contextlib.ExitStack() as registrations:
        for module in found:
            name = module.__name__
            if name in sys.modules and name not in cloudpickle.list_registry_pickle_by_value():
                cloudpickle.register_pickle_by_value(module)
                registrations.callback(cloudpickle.unregister_pickle_by_value, module)
        yield


def _with_own_counts(records: Records | None, world: Description, state: Any) -> Any:
    """A learner that only reads the world's counts takes them along."""
    if records is None or not (isinstance(state, FixedWeights) and state.weights.any()):
        return state
    weights = dict(zip(world.feature_names, state.weights))
    by_count, by_transition = weights["count"], weights["count_after_last"]
    ends = records.transitions.starts[: world.n_items + 1]  # those of the last name come first
    before = np.repeat(np.arange(world.n_items), np.diff(ends))
    after, counts = records.transitions.names, records.transition_tally.counts
    transitions = np.column_stack([before, after[: ends[-1]], counts[: ends[-1]]])
    return counter(
        world.n_items,
        np.arange(world.n_items),
        records.popularity.overall.counts,
        transitions[transitions[:, 2] * by_transition > 0],
        np.array([by_count, by_transition]),
    )
