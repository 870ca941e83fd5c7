"""Finds the learners that a user means by a name, as in `--versus` and `--vary`."""

import re
from collections.abc import Sequence
from typing import Any

from regretlab.experiments.config.specs import Spec, read_specs
from regretlab.experiments.messages import unknown
from regretlab.simulator.errors import InputError


def stem_of(label: str) -> str:
    """The label without its parameters: "pdgd" for "pdgd,rate=1"."""
    return re.split(r",\s*\w+\s*=", label)[0]


def labels_meant(given: Any, learners: Sequence[Spec]) -> list[str]:
    """The label that is given, or else those of the learners with its name and its parameters."""
    if any(one.label == given for one in learners):
        return [given]
    wanted = read_specs(given)
    if len(wanted) != 1:
        return []
    [(_, target, parameters)] = wanted
    found = (
        one.label
        for one in learners
        if (target is one.target or _folded(target) in _names_of(one))
        and all(one.parameters.get(name) == value for name, value in parameters.items())
    )
    return list(dict.fromkeys(found))


def _names_of(learner: Spec) -> set[str]:
    target = learner.target if isinstance(learner.target, str) else ""
    return set(map(_folded, (stem_of(learner.label), target, target.rpartition(":")[2]))) - {""}


def _folded(name: Any) -> str:
    return name.strip().lower().replace("_", "-") if isinstance(name, str) else ""


def with_versus_as_labels(parts: dict[str, dict[str, Any]]) -> dict[str, dict[str, Any]]:
    """The parts, with a learner's label as `versus`. A part without that learner loses the key."""
    labelled, asked, found = {}, dict[str, list[str]](), set[str]()
    for name, part in parts.items():
        labelled[name] = {key: value for key, value in part.items() if key != "versus"}
        if (given := part.get("versus")) is None:
            continue
        text = given if isinstance(given, str) else " and ".join(s.label for s in read_specs(given))
        labels = labels_meant(given, part["learner"])
        if len(labels) > 1:
            raise InputError(f"versus = {text} may be {' or '.join(labels)}; give a whole label")
        asked.setdefault(text, []).extend(one.label for one in part["learner"])
        if labels:
            labelled[name]["versus"] = labels[0]
            found.add(text)
    for text in asked.keys() - found:
        cause = unknown("learner", text, dict.fromkeys(asked[text]))
        raise InputError(f"`versus` must be one learner of the experiment: {cause}")
    return labelled
