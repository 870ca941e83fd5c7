"""Grid search: picks each learner's parameters on some data, and reports the best on other data.

It picks on validation queries, on separate seeds, or on the first part of a log.
"""

import dataclasses
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pydantic import Field

from regretlab.environments.readers.files import file_digest, fold_file
from regretlab.experiments.config.definition import Definition
from regretlab.experiments.config.grid import Part, expand
from regretlab.experiments.config.measures import built_in_run_measures
from regretlab.experiments.config.settings import RunOptions
from regretlab.experiments.config.specs import Spec, read_specs, read_value, split_list, varied
from regretlab.experiments.launch import run_experiment
from regretlab.experiments.messages import unknown
from regretlab.experiments.results import Results
from regretlab.experiments.statistics.columns import REGRETS
from regretlab.experiments.storage.manifest import manifest_of
from regretlab.experiments.storage.store import Store
from regretlab.simulator.components import goes_by
from regretlab.simulator.errors import InputError, RunError
from regretlab.simulator.protocols import Config

FOLDER = "tuning"
_FIRST_SEED = 1_000_000  # far from the reported seeds, so that adding to those changes no choice


class Tuning(Config):
    vary: dict[str, Any] = Field({}, description="The values to try, by parameter.")
    by: str | None = Field(
        None,
        description="The measure to choose by: test_ndcg on validation queries, or else the regret"
        " that the user goes by.",
    )
    validation: Path | None = Field(
        None, description="Queries to choose on, or their fold's folder; with folds, each vali.txt."
    )
    share: float = Field(0.3, gt=0, lt=1, description="The first part of a log, to choose on.")
    tuning_seeds: int = Field(
        3, ge=1, le=10_000, description="How many seeds a simulation chooses on."
    )


def tune_and_report(tuning: Tuning, definition: Definition, options: RunOptions) -> Results:
    """Run every candidate in the subfolder `tuning`, then each learner's best for the report."""
    definition = _with_candidates(definition, tuning.vary)
    parts = expand(definition)
    if all(len(family) == 1 for part in parts for family in _families(part).values()):
        raise InputError("there is nothing to choose from: list values, as in --vary rate=0.1,1")
    of_runs = {n: dict(one) for n, one in built_in_run_measures().items() if one.pooled == "runs"}
    measures = manifest_of(definition, parts)["measures"] | of_runs
    if tuning.by is not None and tuning.by not in measures:
        raise unknown("measure", tuning.by, measures)
    Store(options.out).check_usable()
    splits = {part.name: _split(part, tuning) for part in parts}
    trying = {name: _changed(definition.parts[name], one.trying) for name, one in splits.items()}
    trials = run_experiment(
        Definition(f"{definition.name}: tuning", trying),
        options.model_copy(update={"out": options.out / FOLDER, "report": False}),
    )
    reported, sentences = {}, [definition.description]
    for part in parts:
        split, given = splits[part.name], definition.parts[part.name]
        measure = _measure(part, trials, split.measures)
        sign = -1 if measures[measure]["better"] == "higher" else 1
        # One fold's validation queries are another's test queries, so each fold chooses alone.
        folds = dict.fromkeys(one.fold for one in part.configurations)
        chosen = {fold: _choose(part, trials, fold, measure, sign) for fold in folds}
        learners = _reported(part, given["learner"], chosen)
        reported[part.name] = _changed(given, split.reporting | {"learner": learners})
        sentences += [
            f"Chose {label} out of {count} by {measure} on {split.evidence}{fold and ' of '}{fold}."
            for fold, counts in chosen.items()
            for label, count in counts.items()
            if count > 1
        ]
    return run_experiment(
        Definition(definition.name, reported, "\n".join(sentences).strip()), options
    )


@dataclasses.dataclass(frozen=True)
class _Split:
    """The settings to override while trying the candidates, and while reporting the best."""

    trying: dict[str, Any]
    reporting: dict[str, Any]
    measures: list[str]  # the choice goes by the first of these that every run has
    evidence: str  # what the choice is made on, in words


def _split(part: Part, tuning: Tuning) -> _Split:
    has_log = any(
        one.settings.log or one.data_source.frame is not None for one in part.configurations
    )
    has_utility = all(one.settings.utility for one in part.configurations)
    if tuning.by == "utility_regret" and not has_utility:
        raise InputError("without a utility, parameters cannot be chosen by utility_regret")
    validating = _validating(part, tuning)
    by_labels = has_log or any(goes_by(one.make_user()) == "labels" for one in part.configurations)
    by = tuning.by or ("test_ndcg" if validating else "dcg_regret" if by_labels else None)
    measures = [by] if by else list(REGRETS)
    idle = "tuning_seeds" if has_log else "share"
    if idle in tuning.model_fields_set:
        raise InputError(f"`{idle}` does not apply to {'a log' if has_log else 'a simulation'}")
    if has_log:
        head = _steps_to_try_on(part, tuning.share)
        trying = {"head": head, "steps": None, "warm_up": None}
        trying |= {"seeds": 1} if part.seeds_as_needed else {}
        return _Split(trying, {"warm_up": head}, measures, f"the log's first {head:,} steps")
    if part.configurations[0].settings.test:
        # A bad test file is refused before the trials.
        part.configurations[0].data_source.load()
    first = max(_FIRST_SEED, part.seeds[-1] + 1)
    seeds = list(range(first, first + tuning.tuning_seeds))
    untested = dict.fromkeys(("test", "test_at", "test_every"))
    evidence = "the validation queries" if validating else f"{len(seeds)} separate seeds"
    return _Split({"seeds": seeds} | untested | validating, {}, measures, evidence)


def _validating(part: Part, tuning: Tuning) -> dict[str, Any]:
    """The settings that put validation queries in the place of the test queries, if any do."""
    settings, file = part.configurations[0].settings, tuning.validation
    if file and (settings.folds or not settings.data or tuning.by not in (None, "test_ndcg")):
        raise InputError("`validation` goes with `data`, and chooses by test_ndcg")
    if settings.folds:
        return {"test_on": "validation"} if tuning.by in (None, "test_ndcg") else {}
    if not file and tuning.by == "test_ndcg":
        raise InputError("test queries must not choose: give `validation` or `folds`")
    if not file:
        return {}
    file = fold_file(file.expanduser().absolute(), "vali")
    if settings.test and file_digest(file) == file_digest(fold_file(settings.test, "test")):
        raise InputError(f"{file.name} is also the test file; choose on other queries")
    return {"test": file}


def _steps_to_try_on(part: Part, share: float) -> int:
    for name in {"log", "names", "head", "steps", "warm_up"}.intersection(part.swept):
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


def _with_candidates(definition: Definition, vary: dict[str, Any]) -> Definition:
    """Replace each learner by one copy for every combination of its varied parameters' values."""
    values = {name: _values(listed) for name, listed in vary.items()}
    parts, taken = {}, set[str]()
    for part in expand(definition):
        given, candidates = definition.parts[part.name], list[Spec]()
        learners = part.choices["learner"]
        specs = given.get("learner") or read_specs([one.label for one in learners])
        for spec, learner in zip(specs, learners):
            own = {name: values[name] for name in values if name in learner.defaults}
            for name in own.keys() & spec.parameters.keys():
                raise InputError(f"{name} is both varied and given in {spec.label}")
            taken |= own.keys()
            candidates += varied([spec], own)
        parts[part.name] = given | {"learner": candidates}
    for name in values.keys() - taken:
        raise InputError(f"none of the learners has a parameter {name!r}; see `regretlab list`")
    return dataclasses.replace(definition, parts=parts)


def _values(listed: Any) -> list[Any]:
    if isinstance(listed, str):
        return list(map(read_value, split_list(listed)))
    listed = listed.tolist() if hasattr(listed, "tolist") else listed
    return list(listed) if isinstance(listed, list | tuple | range) else [listed]


def _families(part: Part) -> dict[Any, list[str]]:
    """Group the learners' labels by class. The candidates of one such family compete."""
    families = defaultdict(list)
    for learner in {one.label: one for one in part.choices["learner"]}.values():
        maker = learner.maker
        families[maker if isinstance(maker, type) else type(maker)].append(learner.label)
    return families


def _runs_of(part: Part, trials: Results) -> list[dict[Any, Any]]:
    return [run for run in trials.runs.to_dict("records") if run["part"] == part.name]


def _measure(part: Part, trials: Results, measures: list[str]) -> str:
    runs = _runs_of(part, trials)
    for name in measures:
        if not any(pd.isna(run.get(name)) for run in runs):
            return name
    raise InputError(f"cannot choose by {' or '.join(measures)}, which some runs do not measure")


def _choose(part: Part, trials: Results, fold: str, measure: str, sign: int) -> dict[str, int]:
    """Map the label of each family's best candidate to the size of that family."""
    seeds = next(one["seeds"] for one in trials.manifest["parts"] if one["name"] == part.name)
    n_runs = sum(one.fold == fold for one in part.configurations) * len(seeds)
    runs_each = n_runs // sum(map(len, _families(part).values()))
    losses = defaultdict(list)
    for run in _runs_of(part, trials):
        if not fold or run["fold"] == fold:
            losses[run["learner"]].append(sign * run[measure])
    chosen = {}
    for family in _families(part).values():
        # A mean over the runs that happened to finish would flatter a candidate.
        finished = [label for label in family if len(losses[label]) == runs_each]
        if finished:
            chosen[min(finished, key=lambda label: np.mean(losses[label]))] = len(family)
    if not chosen:
        raise RunError("\n".join(["no candidate finished its runs:", *trials.failures]))
    return chosen


def _reported(part: Part, specs: list[Spec], chosen: dict[str, dict[str, int]]) -> list[Spec]:
    """The chosen learners. Where folds chose differently, their choices share one label."""
    by_label, learners = {spec.label: spec for spec in specs}, []
    for family in _families(part).values():
        own = {
            fold: label for fold, labels in chosen.items() for label in labels if label in family
        }
        if len(set(own.values())) == 1:
            learners.append(by_label[next(iter(own.values()))])
            continue
        shared = f"{family[0].partition(',')[0]} (tuned)"
        for fold, label in own.items():
            _, target, parameters = by_label[label]
            learners.append(Spec(shared, target, parameters | {"in_fold": fold}))
    return learners


def _changed(given: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in (given | changes).items() if value is not None}
