"""Splits data or seeds for `tune`: one share chooses the parameters, and another judges them.

The choice is made on validation queries, on separate seeds, or on the first part of a log.
"""

import contextlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from regretlab.environments.readers.files import fold_file
from regretlab.environments.readers.text import counted
from regretlab.experiments.config.data_sources import digests_of
from regretlab.experiments.config.grid import Part
from regretlab.experiments.config.tuning import Tuning
from regretlab.experiments.statistics.columns import REGRETS
from regretlab.simulator.components import goes_by
from regretlab.simulator.errors import InputError

_FIRST_SEED = 1_000_000  # far from the reported seeds, so that adding to those changes no choice


@dataclass(frozen=True)
class Split:
    """The settings to override while trying the candidates, and while reporting the best."""

    trying: dict[str, Any]
    reporting: dict[str, Any]
    by: str | None  # the measure to choose by, if it is not a regret
    regrets: tuple[str, ...]  # the first of these that the runs have chooses, or breaks ties
    evidence: str  # what the choice is made on, in words
    uses: set[str]  # which of `share`, `tuning_seeds` and `validation` had an effect


def split_of(part: Part, tuning: Tuning) -> Split:
    first = part.configurations[0]
    has_log = first.data_source.kind == "log"
    has_utility = all(one.settings.utility for one in part.configurations)
    if tuning.by == "utility_regret" and not has_utility:
        raise InputError("without a utility, parameters cannot be chosen by utility_regret")
    validating = _validating(part, tuning)
    by_labels = has_log or any(goes_by(one.make_user()) == "labels" for one in part.configurations)
    by = tuning.by or ("test_ndcg" if validating else None)
    regrets = ("dcg_regret",) if by_labels else REGRETS
    if has_log:
        head = _steps_to_try_on(part, tuning.share)
        trying: dict[str, Any] = {"head": head, "steps": None, "warm_up": None}
        trying |= {"seeds": 1} if part.seeds_as_needed else {}
        evidence = f"the log's first {head:,} steps"
        return Split(trying, {"warm_up": head}, by, regrets, evidence, {"share"})
    if first.settings.test:
        # A bad test file is refused before the trials.
        first.data_source.load()
    start = max(_FIRST_SEED, part.seeds[-1] + 1)
    seeds = list(range(start, start + tuning.tuning_seeds))
    trying = {"seeds": seeds} | dict.fromkeys(("test", "test_at", "test_every")) | validating
    evidence = "the validation queries" if validating else counted(len(seeds), "separate seed")
    uses = {"tuning_seeds", *["validation"] * bool(validating.keys() & {"test", "data"})}
    return Split(trying, {}, by, regrets, evidence, uses)


def _validating(part: Part, tuning: Tuning) -> dict[str, Any]:
    """The settings that put validation queries, if there are any, in the place of the test queries.

    For a measure that is taken while learning, they take the place of the training queries.
    """
    settings, is_held_out = part.configurations[0].settings, tuning.by in (None, "test_ndcg")
    if settings.folds and is_held_out:
        return {"test_on": "validation"}
    if settings.folds:
        with contextlib.suppress(InputError):
            fold_file(Path(str(settings.data[0])).parent, "vali")
            return {"train_on": "validation"}
    if settings.folds or not (tuning.validation and settings.data):
        if tuning.by == "test_ndcg":
            raise InputError("test queries must not choose: give `validation` or `folds`")
        return {}
    file, test = (
        fold_file(one, kind) if isinstance(one, Path) else one
        for one, kind in ((tuning.validation, "vali"), (settings.test, "test"))
    )
    if test and digests_of("validation", file) == digests_of("test", test):
        name = file.name if isinstance(file, Path) else "`validation`"
        raise InputError(f"{name} is also the test file; choose on other queries")
    return {"test": file} if is_held_out else {"data": [file]}


def _steps_to_try_on(part: Part, share: float) -> int:
    for name in {"head", "steps", "warm_up"}.intersection(part.swept):
        raise InputError(f"`{name}` cannot be swept while tuning on a log")
    data_source, settings = part.configurations[0].data_source, part.configurations[0].settings
    log = data_source.read_log(data_source.read_names())
    times = log.times[log.is_step][: settings.steps]
    head = settings.warm_up or round(share * len(times))
    if 0 < head < len(times) and part.choices.get("ties") != ["file"]:
        head = int(np.searchsorted(times, times[head - 1], "right"))  # no tie may span the cut
    if not 0 < head < len(times):
        raise InputError(f"tuning on {head:,} of {len(times):,} steps leaves one part empty")
    return head
