"""Builds a small world from the start of the user's log, in which `check` tests a plug-in."""

from typing import Any

import numpy as np

from regretlab.environments.names.search_log import SearchLog
from regretlab.environments.protocols import EnvironmentConfig
from regretlab.environments.users import USERS
from regretlab.experiments.config.definition import Definition, one_log
from regretlab.experiments.config.grid import expand
from regretlab.experiments.config.settings import CHECKED_LOG
from regretlab.experiments.conformance.synthetic_worlds import STEPS, SyntheticWorld
from regretlab.experiments.messages import unknown
from regretlab.simulator.errors import InputError


def own_log(settings: dict[str, Any], with_utility: bool) -> SyntheticWorld:
    """A world of the log's first steps and whole catalogue. `narrow` has its commonest item."""
    for name in settings.keys() - set(CHECKED_LOG):
        raise unknown("check setting", name, CHECKED_LOG)
    if "log" not in settings:
        raise InputError(f"the setting `{next(iter(settings))}` needs a log: give `log` too")
    fixed = {"mode": "replay", "learner": "random", "utility": with_utility}
    fixed["log"] = one_log(settings["log"])
    [part] = expand(Definition.of("check", settings | fixed))
    if part.swept:
        raise InputError(f"check takes one value for `{part.swept[0]}`, not a list")
    source = part.configurations[0].data_source.load()
    assert isinstance(source, SearchLog)
    log = source.replay.log
    commonest = np.array([source.replay.index.name_totals.argmax()])
    narrow = log.take(np.flatnonzero(log.items == commonest)).with_items(commonest)
    env_config = EnvironmentConfig(steps=min(STEPS, int(log.is_step.sum())), k=10)
    narrow_source = SearchLog.of(narrow, None, False, False)
    return SyntheticWorld(source, narrow_source, USERS["logged"](), env_config)
