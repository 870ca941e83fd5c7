"""Turns the arguments of `challenge` and `train` into the definition of a replay experiment.

The learner `bpr-fm` becomes its offline variant, which makes several passes over the log.
"""

import dataclasses
from typing import Any

from regretlab.experiments.challenge2013 import LOG_SETTINGS, TRAIN_SETTINGS
from regretlab.experiments.config.components import Component
from regretlab.experiments.config.definition import Definition, one_log
from regretlab.experiments.config.grid import Part, expand
from regretlab.experiments.config.settings import settings_in
from regretlab.experiments.config.specs import Spec, read_specs
from regretlab.experiments.messages import unknown
from regretlab.learners.bpr_fm.offline import OfflineBprFm
from regretlab.simulator.errors import InputError

_CODE = ("experiments/challenge2013/entries.py", "experiments/models/fitting.py")
_BPR_FM = "bpr-fm"


def define(name: str, log: Any, settings: dict[str, Any], learners: str) -> Definition:
    """Check the settings of the command `name`, and define it. `learners` is the default list."""
    definition = Definition.of(name, settings)
    given = dict(definition.parts.get("", definition.parts))
    known = ("learner", "seeds", *(TRAIN_SETTINGS if name == "train" else LOG_SETTINGS))
    for key in given.keys() - known:
        raise unknown(f"{name} setting", key, known)
    if log is None:
        raise InputError(f"{name} needs a log; `regretlab generate` writes a synthetic one")
    specs = read_specs(given.get("learner", learners))
    # Offline training supports neither item attributes nor rules on what may be shown.
    is_online = bool(given.keys() & {"items", *settings_in("rule")})
    given["learner"] = specs if is_online else list(map(_offline, specs))
    if name == "challenge" or given["learner"] != specs:
        given["catalogue"] = "whole"
    fixed = {"mode": "replay", "log": one_log(log), "utility": False}
    return Definition.of(name, given | fixed)


def only_part(definition: Definition) -> Part:
    """Expand the definition into one configuration for each learner. Sweeps are refused."""
    [part] = expand(definition)
    if part.swept:
        raise InputError(f"{definition.name} takes one value for `{part.swept[0]}`, not a list")
    return dataclasses.replace(
        part,
        choices=part.choices | {"learner": list(map(_built_in, part.choices["learner"]))},
        configurations=[
            dataclasses.replace(one, learner=_built_in(one.learner), further_code=_CODE)
            for one in part.configurations
        ],
    )


def _offline(spec: Spec) -> Spec:
    is_bpr_fm = isinstance(spec.target, str) and spec.target.lower().replace("_", "-") == _BPR_FM
    return spec._replace(target=OfflineBprFm) if is_bpr_fm else spec


def _built_in(learner: Component) -> Component:
    """Mark offline bpr-fm as built in. It was given as a class, and so taken for a plug-in."""
    is_offline = learner.maker is OfflineBprFm
    return dataclasses.replace(learner, name=_BPR_FM, code=None) if is_offline else learner
