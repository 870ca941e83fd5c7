"""Reads the search space that a learner declares in the annotations of its parameters."""

import inspect
from collections.abc import Iterator
from typing import Annotated, Any, get_args

from pydantic import BaseModel

from regretlab.experiments.config.components import Component
from regretlab.simulator.errors import InputError
from regretlab.simulator.search_space import Choice, Range

Space = dict[str, Range | Choice]  # by parameter


def declared_space(learner: Component) -> Space:
    return {
        name: member
        for name in learner.defaults
        for member in _members(_annotation(learner, name))
        if isinstance(member, Range | Choice)
    }


def is_whole(learner: Component, name: str, *values: float) -> bool:
    """Whether a parameter is a whole number: by its type, or else by its default and `values`."""
    if kinds := [one for one in _members(_annotation(learner, name)) if one in (int, float)]:
        return float not in kinds
    return type(learner.defaults[name]) is int and all(one == int(one) for one in values)


def _members(annotation: Any) -> Iterator[Any]:
    yield annotation
    for one in get_args(annotation):
        yield from _members(one)


def _annotation(learner: Component, name: str) -> Any:
    if issubclass(learner.maker, BaseModel):
        field = learner.maker.model_fields[name]
        return Annotated[field.annotation, None, *field.metadata]
    annotation = inspect.signature(learner.maker).parameters[name].annotation
    if not isinstance(annotation, str):
        return annotation
    # Postponed annotations are evaluated one by one, as some may name what only mypy imports.
    try:
        return eval(annotation, getattr(inspect.unwrap(learner.maker.__init__), "__globals__", {}))
    except Exception as error:
        if "Annotated" in annotation:
            raise InputError(f"{learner.label}: cannot read the type of {name}: {error}") from error
        return None
