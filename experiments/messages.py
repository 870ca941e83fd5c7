"""Turns what is wrong with a setting into one plain sentence."""

import difflib
from collections.abc import Iterable
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from regretlab.simulator.errors import InputError

Model = TypeVar("Model", bound=BaseModel)


def unknown(kind: str, name: str, known: Iterable[str]) -> InputError:
    known = list(known)
    by_lower_case = {one.lower(): one for one in known}
    close = difflib.get_close_matches(name.lower(), by_lower_case, n=1)
    if close:
        advice = f"did you mean {by_lower_case[close[0]]!r}?"
    else:
        advice = f"choose from {', '.join(known)}" if known else "there are none"
    return InputError(f"unknown {kind} {name!r}; {advice}")


def validated(model: type[Model], values: dict[str, Any], owner: str = "") -> Model:
    """Build a pydantic model, or raise a one-sentence `InputError` that names `owner`."""
    for name in values:
        if name not in model.model_fields:
            raise unknown(f"{owner} parameter" if owner else "setting", name, model.model_fields)
    try:
        return model(**values)
    except ValidationError as error:
        first = error.errors()[0]
        cause = first["msg"].removeprefix("Value error, ").replace("Input should", "must")
        if first["loc"] and first["type"] != "missing":
            cause = f"{first['loc'][0]} = {first['input']}: {cause}"
        elif first["loc"]:
            cause = f"{first['loc'][0]} is required"
        raise InputError(f"{owner}: {cause}" if owner else cause) from None
