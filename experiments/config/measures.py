"""Finds an experiment's own measures, and gives each a column."""

import collections
import dataclasses
import re
from collections.abc import Iterable

from regretlab.experiments.config.components import Component, find
from regretlab.experiments.config.specs import Spec
from regretlab.simulator.errors import InputError
from regretlab.simulator.measures import MEASURES


def find_measures(specs: Iterable[Spec]) -> tuple[Component, ...]:
    """Those among them that not every run records, each once, and labelled by its column."""
    found = [find("measure", spec) for spec in specs]
    usual = MEASURES.values()
    unique = {
        (one.label, one.code and one.code.digest): one for one in found if one.maker not in usual
    }.values()
    counts = collections.Counter(_column(one.label, False) for one in unique)
    measures: dict[str, Component] = {}
    for one in unique:
        column = _column(one.label, counts[_column(one.label, False)] > 1)
        if column in measures or not column:
            raise InputError(
                f"the measure {one.label} needs a column of its own; give it a `label`"
            )
        measures[column] = dataclasses.replace(one, label=column)
        direction_of(measures[column])
    return tuple(measures.values())


def direction_of(measure: Component) -> str:
    better = getattr(measure.make(), "better", "lower")
    if str(better).lower() not in ("lower", "higher"):
        raise InputError(f'{measure.label}: `better` must be "lower" or "higher", not {better!r}')
    return better.lower()


def _column(label: str, with_parameters: bool) -> str:
    """`m.py:TopLabel,depth=3` gives top_label, or top_label_depth_3."""
    name = re.split(r"\.py:", label, maxsplit=1)[-1]
    name = name if with_parameters else name.partition(",")[0]
    words = re.sub(r"(?<=[a-z\d])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", "_", name)
    return re.sub(r"[\W_]+", "_", words).strip("_").lower()
