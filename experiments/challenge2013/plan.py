"""Checks the settings of a challenge or a training, and loads its log."""

import dataclasses
from typing import Any

from regretlab.environments.names.search_log import SearchLog, shuffled
from regretlab.environments.names.world import Replay
from regretlab.experiments.challenge2013 import LOG_SETTINGS
from regretlab.experiments.config.components import Component
from regretlab.experiments.config.definition import Definition
from regretlab.experiments.config.grid import Part, expand
from regretlab.experiments.config.specs import Spec, read_specs
from regretlab.experiments.messages import unknown
from regretlab.learners.bpr_fm.offline import OfflineBprFm
from regretlab.simulator.errors import InputError

_BPR_FM = "bpr-fm"


def define(name: str, log: Any, settings: dict[str, Any], learners: str) -> Definition:
    """As a replay, except that `bpr-fm` stands for its offline kind."""
    definition = Definition.of(name, settings)
    given = dict(definition.parts.get("", definition.parts))
    known = ("learner", "seeds", *LOG_SETTINGS)
    for key in given.keys() - known:
        raise unknown(f"{name} setting", key, known)
    if log is None:
        raise InputError(f"{name} needs a log; `regretlab generate` writes a synthetic one")
    given["learner"] = list(map(_offline, read_specs(given.get("learner", learners))))
    return Definition.of(name, given | {"mode": "replay", "log": log, "utility": False})


def plan(definition: Definition) -> Part:
    """A configuration for each learner."""
    [part] = expand(definition)
    if part.swept:
        raise InputError(f"{definition.name} takes one value for `{part.swept[0]}`, not a list")
    return dataclasses.replace(
        part,
        choices=part.choices | {"learner": list(map(_built_in, part.choices["learner"]))},
        configurations=[
            dataclasses.replace(one, learner=_built_in(one.learner)) for one in part.configurations
        ],
    )


def load(part: Part) -> Replay:
    """The whole log. Tied rows are shuffled once, so that all seeds share one split."""
    source = part.configurations[0].data_source.load()
    assert isinstance(source, SearchLog)
    return shuffled(source.replay, 0) if source.shuffle_ties else source.replay


def _offline(spec: Spec) -> Spec:
    is_bpr_fm = isinstance(spec.target, str) and spec.target.lower().replace("_", "-") == _BPR_FM
    return spec._replace(target=OfflineBprFm) if is_bpr_fm else spec


def _built_in(learner: Component) -> Component:
    """Given as a class, the offline kind was taken for a plug-in."""
    is_offline = learner.maker is OfflineBprFm
    return dataclasses.replace(learner, name=_BPR_FM, code=None) if is_offline else learner
