"""Expands an experiment's definition into its grid of validated runs.

A configuration is one combination of world, user, learner and settings; a run adds a seed.
A setting with several values is "swept". A part is one section of the experiment, with its grid.
"""

import functools
import hashlib
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel

from regretlab.environments.readers.in_memory import InMemory, is_in_memory
from regretlab.environments.users import USERS
from regretlab.experiments.config.components import Component
from regretlab.experiments.config.data_settings import Data
from regretlab.experiments.config.data_sources import DataSource
from regretlab.experiments.config.definition import Definition, is_about_impressions, is_about_names
from regretlab.experiments.config.finding import find
from regretlab.experiments.config.folds import by_fold
from regretlab.experiments.config.identity import code_digest, library_versions
from regretlab.experiments.config.measures import find_measures
from regretlab.experiments.config.naming import with_versus_as_labels
from regretlab.experiments.config.seeds import FOR_RANDOM_LEARNERS, read_seeds
from regretlab.experiments.config.settings import (
    FILES,
    IN_MEMORY,
    ROLES,
    UNSWEPT,
    VERBATIM,
    ExecutionOptions,
    Settings,
    UserSettings,
    declaration_of_setting,
)
from regretlab.experiments.config.specs import (
    check_grid_size,
    combinations,
    listed,
    read_specs,
    split_list,
)
from regretlab.experiments.config.tuning import Tuning
from regretlab.experiments.messages import unknown, validated
from regretlab.experiments.plugins.trust import trusting
from regretlab.simulator.errors import InputError
from regretlab.simulator.jit.caching import PACKAGES, source_digest
from regretlab.simulator.jit.compiling import is_compiled

CODE_DIGEST = source_digest(PACKAGES)
SYNTHETIC_STEPS = 10_000
_THOUSANDS = r"[1-9]\d{0,2}(,\d{3})+"
_MODES: dict[str, dict[str, Any]] = {
    "simulate": {"user": "alpha", "k": 5, "seeds": 10},
    "replay": {"user": "logged", "k": 10, "seeds": None},
}
_DEFAULT_LEARNERS = {
    "queries": "perceptron,bpr-fm",
    "names": "perceptron,bpr-fm,popularity,markov",
    "impressions": "perceptron,pdgd,popularity,random",
}


@dataclass(frozen=True)
class Configuration:
    part: str
    data_source: DataSource
    user: Component
    learner: Component
    settings: Settings
    measures: tuple[Component, ...] = ()  # the plug-ins, each labelled by its column
    execution: ExecutionOptions = ExecutionOptions()  # noqa: RUF009
    further_code: tuple[str, ...] = ()  # further source files of regretlab that count for `id`
    fold: str = ""

    def make_user(self) -> Any:
        return self.user.make(
            **self.settings.model_dump(include=set(UserSettings.model_fields), exclude_none=True)
        )

    @property
    def components(self) -> dict[str, Component]:
        """The world, user, learner and extra measures, by role."""
        measures = {f"measure {one.label}": one for one in self.measures}
        return dict(zip(ROLES, (self.data_source.world, self.user, self.learner))) | measures

    @property
    def compiles(self) -> bool:
        """Whether `compile` is set, and there is a plug-in to compile."""
        return self.execution.compile and any(one.code for one in self.components.values())

    @property
    def could_compile(self) -> bool:
        """Whether one of its plug-ins runs in Python only because `compile` is not set."""
        codes = (one.code.definitions for one in self.components.values() if one.code)
        return not self.compiles and any(one and not any(map(is_compiled, one)) for one in codes)

    @property
    def plug_in_definitions(self) -> list[Any]:
        """The classes and functions of all its plug-ins, in the same order in every process."""
        codes = (one.code for one in self.components.values() if one.code)
        return list(dict.fromkeys(one for code in codes for one in code.definitions))

    @property
    def columns(self) -> dict[str, Any]:
        """The labels and settings that describe it, as columns of the results."""
        labels = {role: self.components[role].label for role in ROLES}
        return (
            {"part": self.part, "kind": self.data_source.kind}
            | labels
            | self.settings.model_dump(mode="json")
            | ({"fold": self.fold} if self.fold else {})
        )

    @functools.cached_property
    def id(self) -> str:
        """A digest of all that could change a result. A file counts by its content."""
        recipes = {role: _recipe(one) for role, one in self.components.items()}
        columns = {name: value for name, value in self.columns.items() if name not in FILES}
        code = code_digest(self.components.values(), self.further_code), library_versions()
        identity = (
            columns,
            recipes,
            self.execution.trace,
            self.compiles,
            self.data_source.digests,
            code,
        )
        text = json.dumps(identity, sort_keys=True, default=repr)
        return hashlib.sha256(text.encode()).hexdigest()[:16]


@dataclass(frozen=True)
class Run:
    configuration: Configuration
    seed: int

    @property
    def id(self) -> str:
        return f"{self.configuration.id}-{self.seed}"


@dataclass(frozen=True)
class Part:
    name: str
    configurations: list[Configuration]
    seeds: list[int]
    choices: dict[str, list[Any]]  # the values of each setting that was given or has a default
    notes: list[str]
    seeds_as_needed: bool = False  # whether a deterministic learner may get just the first seed
    versus: str = ""  # the label of the one learner that is tested against the others, if any

    @property
    def runs(self) -> list[Run]:
        """All runs, seed by seed, so that those with the same requests follow each other."""
        return [Run(one, seed) for seed in self.seeds for one in self.configurations]

    @functools.cached_property
    def swept(self) -> list[str]:
        """The settings, other than the learner, in which the configurations differ."""
        rows = [one.columns for one in self.configurations]
        given = [name for name in self.choices if name != "learner"]
        return [name for name in given if len({repr(row[name]) for row in rows}) > 1]


def expand(definition: Definition) -> list[Part]:
    """Validate the definition, and build each part's configurations and seeds."""
    data_sources: dict[Any, DataSource] = {}
    tables = with_versus_as_labels({n: with_learners(one) for n, one in definition.parts.items()})
    # All parts record the same measures, so that the folder's steps read as one table.
    asked = [one for given in tables.values() for one in given.pop("measure", ())]
    is_asked = any(one.target == "clicks-per-request" for one in asked)  # as by a stored experiment
    if any(map(is_about_impressions, tables.values())) and not is_asked:
        asked = [*read_specs("clicks-per-request"), *asked]
    measures = find_measures(asked)
    execution = {
        name: validated(
            ExecutionOptions,
            {key: given.pop(key) for key in given.keys() & ExecutionOptions.model_fields},
        )
        for name, given in tables.items()
    }
    trace = {"trace": any(one.trace for one in execution.values())}
    with trusting(any(one.trust for one in execution.values())):
        parts = [
            _expand_part(
                name, given, data_sources, measures, execution[name].model_copy(update=trace)
            )
            for name, given in tables.items()
        ]
    check_grid_size(sum(len(part.configurations) * len(part.seeds) for part in parts))
    for column in {one.label for one in measures} & {s for part in parts for s in part.swept}:
        raise InputError(f"the measure {column} is named like a swept setting; give it a `label`")
    return parts


def _recipe(component: Component) -> Any:
    return component.code.digest if component.code else (component.name, component.parameters)


def _expand_part(
    name: str,
    given: dict[str, Any],
    data_sources: dict[Any, DataSource],
    measures: tuple[Component, ...],
    execution: ExecutionOptions,
) -> Part:
    """Build a configuration for each combination of values and each fold, without duplicates."""
    for setting in given.keys() & Tuning.model_fields:
        raise InputError(f"`{setting}` is a setting of `tune` and `run`")
    given = _with_defaults(given)
    asked, versus = given.pop("seeds"), given.pop("versus", "")
    seeds = read_seeds(FOR_RANDOM_LEARNERS if asked is None else asked)
    choices = {key: _choices(key, value) for key, value in given.items()}
    picks = [one for picked in combinations(choices) for one in by_fold(picked).items()]
    for fold in {one.in_fold for one in choices["learner"]} - {"", *dict(picks)}:
        raise unknown("fold", fold, filter(None, dict(picks)))
    picks = [(fold, one) for fold, one in picks if one["learner"].in_fold in ("", fold)]
    check_grid_size(len(picks) * len(seeds))
    configurations = {}
    conditions, covered = set[str](), set[str]()  # a tuned learner is only for its own condition
    for fold, picked in picks:
        world, user, learner = (picked.pop(role) for role in ROLES)
        settings = _settings_for(user, picked, world.name == "names" and bool(picked.get("log")))
        data = Data(**settings.model_dump(include=Data.model_fields.keys() - {"folds"}))
        key = (repr((world.label, world.parameters)), world.code, data)
        data_source = data_sources.setdefault(key, DataSource(world, data))
        data_source.check(settings)
        configuration = Configuration(
            name, data_source, user, learner, settings, measures, execution, fold=fold
        )
        configuration.make_user()
        tuned_for = learner.as_tuned.get("condition", {})
        here = {key: configuration.columns.get(key) for key in tuned_for}
        conditions.add(text := json.dumps(here))
        if here == tuned_for:
            covered.add(text)
            configurations[configuration.id] = configuration
    for text in conditions - covered:
        raise InputError(f"the learners were not tuned for {text}; tune again, or give `learner`")
    for learner in choices["learner"]:
        learner.make()
    unique = list(configurations.values())
    return Part(name, unique, seeds, choices, list(_doubts(given, unique)), asked is None, versus)


def _doubts(given: dict[str, Any], configurations: list[Configuration]) -> Iterator[str]:
    """Yield warnings about settings that have no effect or are probably mistyped."""
    users = [one.user for one in configurations]
    for name, value in given.items():
        is_list = name not in (*VERBATIM, "prior") and isinstance(value, str)
        if is_list and re.fullmatch(_THOUSANDS, value):
            yield f"`{name}` = {value} is several values. For one, write {value.replace(',', '')}."
        if name in UserSettings.model_fields and not any(name in user.defaults for user in users):
            yield f"`{name}` has no effect on the {users[0].label} user."
        needed = name in Settings.model_fields and declaration_of_setting(name).needs
        if needed and not any(getattr(one.settings, needed) for one in configurations):
            yield f"`{name}` has no effect without `{needed}`."


def with_learners(given: dict[str, Any]) -> dict[str, Any]:
    """The part's settings, with the default learners if it names none."""
    learners = read_specs(_DEFAULT_LEARNERS[_world_of(given)])
    return given if "learner" in given else {"learner": learners} | given


def _world_of(given: dict[str, Any]) -> str:
    if is_about_impressions(given):
        return "impressions"
    return "names" if is_about_names(given) else "queries"


def _with_defaults(given: dict[str, Any]) -> dict[str, Any]:
    world = _world_of(given)
    is_replay = "log" in given and world != "impressions"
    mode = str(given.pop("mode", "replay" if is_replay else "simulate")).lower()
    if mode not in _MODES:
        raise unknown("mode", mode, _MODES)
    if world == "names" and "data" in given and "log" not in given:
        given["log"] = given.pop("data")
    defaults = {"world": world} | _MODES[mode]
    if world == "impressions":
        defaults["user"] = "fitted"
    elif given.keys() & {"clicks", "click"}:
        defaults["user"] = "clicks"
    return {name: default for name, default in defaults.items() if name not in given} | given


def _choices(name: str, value: Any) -> list[Any]:
    if name in ROLES:
        components = [find(name, spec) for spec in read_specs(value)]
        recipes: dict[str, Any] = {}
        for one in components:
            place = repr((one.label, one.in_fold, one.as_tuned.get("condition")))
            if recipes.setdefault(place, _recipe(one)) != _recipe(one):
                raise InputError(
                    f"two different {name}s are called {one.label}; give each a `label`"
                )
        return components
    if name in IN_MEMORY and is_in_memory(value):
        value = InMemory(value)
    elif isinstance(value, str) and name not in (*VERBATIM, *FILES):
        value = _values_in(name, value.lower())
    elif hasattr(value, "tolist"):
        value = value.tolist()
    values = listed(value) if isinstance(value, list | tuple | range) else [value]
    if name not in VERBATIM:
        values = [one.lower() if isinstance(one, str) else one for one in values]
    return [values] if name in UNSWEPT else values


def _values_in(name: str, text: str) -> list[Any]:
    if re.search(r"\d,0\d\d(,|$)", text):
        raise InputError(f"{name} = {text}: a comma separates values, so write 1000, not 1,000")
    if declaration_of_setting(name).form == "count" and re.fullmatch(r"[1-9](,\d{3})+", text):
        raise InputError(
            f"{name} = {text}: for one number write {text.replace(',', '')}. For several, put a "
            f"space after the comma, or repeat --{name.replace('_', '-')}"
        )
    return [float(one) if re.fullmatch(r"\d+e\d\d?", one) else one for one in split_list(text)]


def _settings_for(user: Component, picked: dict[str, Any], is_replayed: bool) -> Settings:
    """Validate the settings, adding the user model's defaults and dropping what it ignores."""
    taken = {
        name: value for name, value in user.defaults.items() if name in UserSettings.model_fields
    }
    for name in user.parameters.keys() & picked.keys():
        raise InputError(f"{name} is given both in {user.label} and as a setting")
    # A value that makes no sense is refused even where this user would ignore it.
    for owner in ("alpha", "clicks"):
        _check_for_built_in(owner, picked)
    values = {n: v for n, v in picked.items() if n in taken or n not in UserSettings.model_fields}
    values = taken | {n: v for n, v in user.parameters.items() if n in taken} | values
    if is_replayed:
        values.setdefault("catalogue", "whole" if values.get("names") else "growing")
    else:
        values.setdefault("steps", SYNTHETIC_STEPS)
    return validated(Settings, values)


def _check_for_built_in(user: str, picked: dict[str, Any]) -> None:
    model: type[BaseModel] | None = USERS.get(user)
    if model:
        validated(
            model, {name: value for name, value in picked.items() if name in model.model_fields}
        )
