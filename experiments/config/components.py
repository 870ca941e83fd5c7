"""`Component`: a class or object and its parameters, to make a learner, user, world or measure."""

import copy
import inspect
import json
import sys
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from regretlab.experiments.messages import validated
from regretlab.experiments.plugins.fingerprint import Fingerprint
from regretlab.experiments.plugins.trust import remember_folder
from regretlab.learners.saved.learner import SavedLearner
from regretlab.simulator.errors import InputError


@dataclass(frozen=True)
class Component:
    label: str
    name: str | None  # a registered name, or where it was loaded from; None for a Python object
    maker: Any  # a class, or an object to copy
    parameters: dict[str, Any]
    code: Fingerprint | None  # None if it is built in
    in_fold: str = ""  # the one fold in which it takes part, if not in all
    # What `tune` recorded as it chose the parameters, such as the `condition` that they are for.
    as_tuned: dict[str, Any] = field(default_factory=dict)

    def make(self, **settings: Any) -> Any:
        if self.code:  # on a worker, too, its methods must find what they import
            sys.modules.update({module.__name__: module for module in self.code.late_imports})
        if not isinstance(self.maker, type):
            return copy.deepcopy(self.maker)
        parameters = copy.deepcopy(self.parameters | settings)
        if issubclass(self.maker, BaseModel):
            return validated(self.maker, parameters, self.name or self.label)
        try:
            return self.maker(**parameters)
        except Exception as error:
            raise InputError(f"{self.label} cannot be created: {error}") from error

    @property
    def idea(self) -> str:
        """The first paragraph of the maker's docstring, as one line."""
        if isinstance(self.maker, SavedLearner):
            return f"A {self.maker.header.learner} that was trained earlier."
        cls = self.maker if isinstance(self.maker, type) else type(self.maker)
        return idea_of(cls)

    @property
    def location(self) -> Path | None:
        """The plug-in as `file.py:Class` or a name. None if that and JSON cannot rebuild it."""
        try:
            json.dumps(self.parameters)
        except TypeError:
            return None
        if self.name:
            return Path(self.name)
        name, module = (
            getattr(self.maker, "__qualname__", ""),
            sys.modules.get(self.maker.__module__),
        )
        file = getattr(module, "__file__", None)
        if (
            file
            and getattr(module, name, None) is self.maker
            and Path(file).stem == self.maker.__module__
        ):
            return Path(f"{Path(file).resolve()}:{name}")
        return None

    def reference(self) -> dict[str, Any]:
        """The fields of a saved learner's header that name this plug-in in place of its code."""
        spec = self.location or Path(f"?.py:{self.label}")
        parameters = self.parameters if self.location else {}
        return {
            "learner": spec.name,
            "parameters": parameters,
            "source": remember_folder(spec.parent),
            "python": None,
        }

    @property
    def defaults(self) -> dict[str, Any]:
        """The parameters that the class takes, with their defaults."""
        if not isinstance(self.maker, type):
            return {}
        if issubclass(self.maker, BaseModel):
            return {name: one.default for name, one in self.maker.model_fields.items()}
        parameters = inspect.signature(self.maker).parameters.values()
        return {one.name: None if one.default is one.empty else one.default for one in parameters}


def idea_of(cls: type) -> str:
    doc = inspect.cleandoc(cls.__doc__ or "")
    # A dataclass or a named tuple without a docstring has its signature for one.
    return "" if doc.startswith(f"{cls.__name__}(") else " ".join(doc.partition("\n\n")[0].split())
