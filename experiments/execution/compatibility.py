"""Refuses, before any run, settings, users, learners and measures that do not suit the world."""

from regretlab.experiments.config.grid import Configuration
from regretlab.experiments.config.settings import Settings, declaration_of_setting
from regretlab.experiments.execution.run_context import run_context
from regretlab.experiments.storage.recording import schema_of
from regretlab.simulator.components import describe, started
from regretlab.simulator.errors import InputError
from regretlab.simulator.protocols import EnvironmentSpec
from regretlab.simulator.rng import generator

_METHODS = {"user": ("answer",), "learner": ("score", "learn"), "measure": ("measure",)}
_REMEDIES = {
    "users": "a population: give `people` too",
    "logged_choices": "a log, or synthetic searchers",
}


def check_compatibility(configuration: Configuration, spec: EnvironmentSpec) -> None:
    """Raise `InputError` if a setting or a component cannot work in the world of `spec`."""
    schema_of(configuration)
    for name, field in Settings.model_fields.items():
        offer, value = declaration_of_setting(name).offer, getattr(configuration.settings, name)
        if offer and offer not in spec.offers and value and value != field.default:
            raise InputError(f"the setting `{name}` needs {_REMEDIES[offer]}")
    follows_log = getattr(configuration.user.maker, "follows_log", False)
    if configuration.settings.corrupt and follows_log and "logged_choices" in spec.offers:
        raise InputError("the setting `corrupt` needs a simulated user, such as --user alpha")
    with run_context(configuration):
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
