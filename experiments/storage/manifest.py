"""Builds a result folder's manifest: the record of an experiment's settings, seeds, data digests
and code versions, which is enough to read its results and to run it again."""

import importlib.metadata
import platform
from collections.abc import Iterable
from typing import Any

from regretlab.experiments.config.components import Component
from regretlab.experiments.config.definition import Definition
from regretlab.experiments.config.grid import CODE_DIGEST, Part
from regretlab.experiments.config.identity import library_versions
from regretlab.experiments.config.measures import declaration_of
from regretlab.experiments.config.settings import ROLES, UNSWEPT
from regretlab.experiments.config.specs import value_text
from regretlab.simulator.measures import MEASURES

IN_PYTHON = "(an object given in Python)"


def manifest_of(definition: Definition, parts: list[Part]) -> dict[str, Any]:
    everything = [configuration for part in parts for configuration in part.configurations]
    measures = {column: cls() for column, cls in MEASURES.items() if cls.better}
    measures |= {one.label: one.make() for one in everything[0].measures}
    return {
        "experiment": {
            "name": definition.name,
            "description": definition.description,
            "parts": [resolved(part) for part in parts],
        },
        "parts": [
            {
                "name": part.name,
                "swept": part.swept,
                "seeds": part.seeds,
                "configurations": [configuration.id for configuration in part.configurations],
                "notes": part.notes,
            }
            for part in parts
        ],
        "configurations": {
            one.id: one.columns | {"digests": one.data_source.digests} for one in everything
        },
        "learners": {one.learner.label: one.learner.idea for one in everything},
        "measures": {
            column: declaration_of(column, one).model_dump(exclude_unset=True)
            for column, one in measures.items()
        },
    } | provenance(component for one in everything for component in one.components.values())


def provenance(components: Iterable[Component]) -> dict[str, Any]:
    """The entries of a manifest that say which code was run."""
    return {
        "plug_ins": {one.label: one.code.digest for one in components if one.code},
        "code": CODE_DIGEST,
        "versions": library_versions()
        | {
            "regretlab": importlib.metadata.version("regretlab"),
            "python": platform.python_version(),
        },
        "failures": {},
    }


def resolved(part: Part) -> dict[str, Any]:
    """The part as an experiment file would hold it, with absolute paths and its mode's defaults."""
    table: dict[str, Any] = {"name": part.name}
    table |= {"mode": "replay"} if part.seeds_as_needed else {"seeds": part.seeds}
    for name, values in part.choices.items():
        if name in ROLES:
            table[name] = list(map(table_of, values))
        else:
            is_single = len(values) == 1 and not isinstance(values[0], list)
            table[name] = values[0] if is_single or name in UNSWEPT else values
    table |= {"versus": part.versus} if part.versus else {}
    first = part.configurations[0]
    if first.measures:
        table["measure"] = list(map(table_of, first.measures))
    table |= first.execution.model_dump(exclude_defaults=True, exclude={"trust"})
    return table


def table_of(component: Component) -> dict[str, Any]:
    """A learner, user, world or measure as a table of an experiment file."""
    name, parameters = component.name or IN_PYTHON, dict(component.parameters)
    for key in ("name", "label"):  # the table's own keys, so such parameters go into the name
        if key in parameters:
            name += f",{key}={value_text(parameters.pop(key))}"
    # Each value in a list of one, so that a list is not taken for a sweep.
    listed = {key: [value] for key, value in parameters.items()}
    place = {key: one for key in ("in_fold", "as_tuned") if (one := getattr(component, key))}
    return {"name": name, "label": component.label} | listed | place
