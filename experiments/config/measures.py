"""Finds the extra measures (metrics) of an experiment, and names a result column for each."""

import collections
import dataclasses
import re
from collections.abc import Iterable
from typing import Any, Literal

from pydantic import BaseModel

from regretlab.experiments.config.components import Component, idea_of
from regretlab.experiments.config.finding import find
from regretlab.experiments.config.specs import Spec
from regretlab.experiments.messages import validated
from regretlab.simulator.errors import InputError
from regretlab.simulator.measures import MEASURES
from regretlab.simulator.run_measures import RUN_MEASURES


class MeasureDeclaration(BaseModel):
    """What results need to know of a measure. Its class may set the first five as attributes."""

    title: str = ""  # what tables and figures call it; by default its column, with spaces
    better: Literal["lower", "higher"] = "lower"
    # Whether the terminal gives a verdict on it before all others, always, or only in an
    # experiment that goes by relevance labels.
    verdict: Literal["first", "always", "by labels"] = "always"
    suits_catalogue: bool = True  # if false, it compares no learners on a whole catalogue
    scales_with_clicks: bool = False  # if so, it shares the relative error of a fitted user
    # What is averaged: the measure's value at each step, the steps' ranks, or one value a run.
    pooled: Literal["steps", "ranks", "runs"] = "steps"
    about: str = ""  # a sentence for the report's glossary


def declaration_of(column: str, measure: Any) -> MeasureDeclaration:
    better = getattr(measure, "better", "lower")
    if str(better).lower() not in ("lower", "higher"):
        raise InputError(f'{column}: `better` must be "lower" or "higher", not {better!r}')
    names = ("title", "verdict", "suits_catalogue", "scales_with_clicks")
    given = {name: getattr(measure, name) for name in names if hasattr(measure, name)}
    if hasattr(measure, "of_run"):
        given |= {"pooled": "runs", "about": idea_of(type(measure))}
    elif type(measure) in map(type, RUN_MEASURES.values()):
        given |= {"pooled": "ranks", "about": idea_of(type(measure))}
    return validated(MeasureDeclaration, given | {"better": better.lower()}, column)


def built_in_run_measures() -> dict[str, MeasureDeclaration]:
    return {column: declaration_of(column, one) for column, one in RUN_MEASURES.items()}


def step_measures(measures: Iterable[Component]) -> list[Component]:
    """The measures that the loop calls at each step: all but those with only an `of_run`."""
    return [m for m in measures if hasattr(m.maker, "measure") or not hasattr(m.maker, "of_run")]


def find_measures(specs: Iterable[Spec]) -> tuple[Component, ...]:
    """Resolve the specs, without repeats or the default measures. Labels become column names."""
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
    return declaration_of(measure.label, measure.make()).better


def _column(label: str, with_parameters: bool) -> str:
    """`m.py:TopLabel,depth=3` gives top_label, or top_label_depth_3."""
    name = re.split(r"\.py:", label, maxsplit=1)[-1]
    name = name if with_parameters else name.partition(",")[0]
    words = re.sub(r"(?<=[a-z\d])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", "_", name)
    return re.sub(r"[\W_]+", "_", words).strip("_").lower()
