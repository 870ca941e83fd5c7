"""Refuses, before anything runs, a configuration whose parts do not go together."""

from regretlab.experiments.config.grid import Configuration
from regretlab.experiments.execution.scope import scope_of
from regretlab.experiments.storage.recording import schema_of
from regretlab.simulator.components import describe, started
from regretlab.simulator.errors import InputError
from regretlab.simulator.protocols import EnvironmentSpec
from regretlab.simulator.rng import generator

_METHODS = {"user": ("answer",), "learner": ("score", "learn"), "measure": ("measure",)}


def check_pairing(configuration: Configuration, spec: EnvironmentSpec) -> None:
    """Let the settings and the components refuse a world before anything runs."""
    schema_of(configuration)
    for name in ("patience", "alpha_spread", "noise_spread"):
        if getattr(configuration.settings, name) and "users" not in spec.offers:
            raise InputError(f"the setting `{name}` needs a population: give `people` too")
    if configuration.settings.sample < 1 and "logged_choices" not in spec.offers:
        raise InputError("the setting `sample` needs a log, or synthetic searchers")
    with scope_of(configuration):
        _start_each(configuration, spec)


def _start_each(configuration: Configuration, spec: EnvironmentSpec) -> None:
    user = configuration.make_user()
    for title, component in configuration.components.items():
        role = title.split()[0]
        if role == "world":
            continue
        config = user if role == "user" else component.make()
        try:
            state = started(
                config, describe(spec, user) if role == "learner" else spec, generator(0, title)
            )
        except InputError as error:
            raise InputError(f"{component.label} cannot run here: {error}") from error
        except MemoryError as error:
            raise InputError(f"{component.label} does not fit into memory here: {error}") from error
        except Exception:  # any other fault is for its own runs to report
            continue
        for method in _METHODS[role]:
            if not (hasattr(state, method) or (role == "measure" and hasattr(config, "of_run"))):
                raise InputError(f"{component.label} is no {role}: it has no `{method}` method")
