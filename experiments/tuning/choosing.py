"""Carries out `tune`: tries each candidate setting, and then reports on each learner's best.

A contender is one learner that is being tuned, and its candidates are the settings that it tries.
An experiment has parts, each a grid of runs, and every part is tuned on its own.
"""

import dataclasses
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from regretlab.environments.readers.in_memory import is_in_memory
from regretlab.experiments.config.definition import Definition
from regretlab.experiments.config.grid import Part, expand, with_learners
from regretlab.experiments.config.measures import built_in_run_measures
from regretlab.experiments.config.naming import labels_meant
from regretlab.experiments.config.paths import shortened
from regretlab.experiments.config.settings import FILES, UNSWEPT, RunOptions
from regretlab.experiments.config.specs import Spec, combinations
from regretlab.experiments.config.tuning import Tuning
from regretlab.experiments.launch import run_experiment
from regretlab.experiments.messages import unknown, validated
from regretlab.experiments.reporting.wording import condition_of
from regretlab.experiments.results import Results
from regretlab.experiments.statistics.studies import files_in
from regretlab.experiments.statistics.study import Entry, Study, grouped
from regretlab.experiments.storage.manifest import manifest_of
from regretlab.experiments.storage.store import Store
from regretlab.experiments.tuning.candidates import Contender, contenders_of, read_vary, trials_of
from regretlab.experiments.tuning.evidence import Split, split_of
from regretlab.simulator.errors import InputError, RunError

FOLDER = "tuning"
_MOST_SENTENCES = 6  # on single choices; the table `tuning` has them all
_USES = {
    "share": "it goes with a log",
    "tuning_seeds": "it goes with a simulation",
    "validation": "it goes with `data`",
}


class _Plan(NamedTuple):
    """How one part of the experiment is tuned."""

    part: Part
    given: dict[str, Any]  # its settings, without those of tuning
    tuning: Tuning
    contenders: list[Contender]
    split: Split


class _Choice(NamedTuple):
    """A contender's best candidate in one fold, under one condition or all."""

    contender: Contender
    fold: str
    condition: dict[str, Any]
    best: Spec
    failed: int  # how many candidates
    edges: list[str]  # the parameters whose best value is the lowest or highest tried


def asks_for_tuning(definition: Definition) -> bool:
    return any(part.keys() & Tuning.model_fields for part in definition.parts.values())


def tune_and_report(
    definition: Definition, options: RunOptions, must_choose: bool = False
) -> Results:
    """Run every candidate in the subfolder `tuning`, then each learner's best for the report."""
    plans = _plans(definition)
    has_choice = any(len(one.candidates) > 1 for plan in plans for one in plan.contenders)
    if must_choose and not has_choice and any(plan.tuning.trials != 1 for plan in plans):
        raise InputError(
            "there is nothing to choose from: list values, as in --vary rate=0.1,1, or give"
            " --trials N and a learner that declares a search space"
        )
    Store(options.out).check_usable()
    trials = run_experiment(
        Definition(
            f"{definition.name}: tuning", {one.part.name: _settings_of_trials(one) for one in plans}
        ),
        options.model_copy(update={"out": options.out / FOLDER, "report": False}),
    )
    studies = {study.name: study for study in trials._studies}
    choices, sentences, summaries = {}, list[str](), []
    for plan in plans:
        name, study = plan.part.name, studies[plan.part.name]
        measures = _measures(study, plan.split) if study.entries else []
        choices[name] = list(_choices(plan, study, measures))
        if not choices[name]:
            raise RunError("\n".join(["no candidate finished its runs:", *trials.failures]))
        how = f"by {measures[0]} on {plan.split.evidence}"
        sentences += [f"{name}{name and ': '}{one}" for one in _sentences(choices[name], how)]
        summaries.append(f"{name}{name and ': '}Parameters were chosen {how}.")
    said = sentences if len(sentences) <= _MOST_SENTENCES else summaries
    everywhere = [choice for some in choices.values() for choice in some]
    reported = {
        one.part.name: _settings_of_winners(one, choices[one.part.name], everywhere)
        for one in plans
    }
    description = "\n".join([definition.description, *said]).strip()
    results = run_experiment(Definition(definition.name, reported, description), options)
    if any(_must_report_failures(plan, choices[plan.part.name]) for plan in plans):
        results.manifest["failures"] |= {
            run: f"in tuning, {failure}" for run, failure in trials.manifest["failures"].items()
        }
    return results


def _plans(definition: Definition) -> list[_Plan]:
    """Check the whole experiment, so that bad input is refused before anything runs."""
    tables = dict(one for item in definition.parts.items() for one in _by_data_set(*item))
    tunings = {
        name: validated(Tuning, {key: given.pop(key) for key in given.keys() & Tuning.model_fields})
        for name, given in tables.items()
    }
    definition = dataclasses.replace(definition, parts=tables)
    parts, plans, reached = expand(definition), [], set[str]()
    measures = manifest_of(definition, parts)["measures"].keys() | {
        name for name, one in built_in_run_measures().items() if one.pooled == "runs"
    }
    for part in parts:
        given, tuning = tables[part.name], tunings[part.name]
        if tuning.by is not None and tuning.by not in measures:
            raise unknown("measure", tuning.by, sorted(measures))
        contenders, keys = contenders_of(given["learner"], part.choices["learner"], tuning)
        plans.append(_Plan(part, given, tuning, contenders, split_of(part, tuning)))
        reached |= keys
    for key in {key for tuning in tunings.values() for key in read_vary(tuning.vary)} - reached:
        raise _unreached(key, [spec for given in tables.values() for spec in given["learner"]])
    asked = {name for tuning in tunings.values() for name in tuning.model_fields_set}
    for name in (asked & _USES.keys()).difference(*(plan.split.uses for plan in plans)):
        raise InputError(f"`{name}` does not apply here: {_USES[name]}")
    return plans


def _by_data_set(name: str, given: dict[str, Any]) -> Iterator[tuple[str, dict[str, Any]]]:
    """Split a part into one for each data file, since tuning cuts each log at another step."""
    swept = {
        key: list(value)
        for key, value in given.items()
        if key in FILES and key not in UNSWEPT and isinstance(value, list) and len(value) > 1
        if not is_in_memory(value)
    }
    picks = combinations(swept)
    files = [[str(file) for one in picked.values() for file in files_in(one)] for picked in picks]
    short = shortened({file for some in files for file in some})
    for picked, some in zip(picks, files):
        title = ": ".join(filter(None, [name, " + ".join(short[file] for file in some)]))
        yield title, with_learners(given) | {key: [value] for key, value in picked.items()}


def _unreached(key: str, specs: list[Spec]) -> InputError:
    owner, _, name = key.rpartition(".")
    labels = list(dict.fromkeys(spec.label for spec in specs))
    if owner and not (meant := labels_meant(owner, specs)):
        return unknown("learner", owner, labels)
    for spec in specs:
        if name in spec.parameters and (not owner or spec.label in meant):
            return InputError(f"{name} is both varied and given in {spec.label}")
    who = f"{owner} has no" if owner else "none of the learners has a"
    return InputError(f"{who} parameter {name!r}; see `regretlab list`")


def _settings_of_trials(plan: _Plan) -> dict[str, Any]:
    candidates = [spec for one in plan.contenders for spec in one.candidates]
    # Testing every pair of some hundred trials would take longer than playing them.
    versus = candidates[0].label if trials_of(plan.tuning) else None
    return _changed(plan.given, plan.split.trying | {"learner": candidates, "versus": versus})


def _measures(study: Study, split: Split) -> list[str]:
    """The measure to choose by, and then the regret that breaks ties."""

    def is_measured(name: str) -> bool:
        values = ([_mean(one, None, name) for one in rivals] for rivals in study.conditions)
        return all(np.isfinite(some).any() for some in values)

    regret = next(filter(is_measured, split.regrets), split.regrets[-1])
    if not is_measured(first := split.by or regret):
        raise InputError(f"cannot choose by {first}, which some runs do not measure")
    return [first, regret]


def _mean(entry: Entry, fold: str | None, measure: str) -> float:
    runs = (run for run in entry.runs if fold is None or run.get("fold", "") == fold)
    values = [(run["means"] | run["of_run"]).get(measure, np.nan) for run in runs]
    # A mean over the runs that happened to finish would flatter a candidate.
    is_complete = fold is None or len(values) == entry.planned // max(1, len(entry.folds))
    return float(np.mean(values)) if is_complete else np.nan


def _choices(plan: _Plan, study: Study, measures: list[str]) -> Iterator[_Choice]:
    """The choices of each contender that has a finished candidate anywhere."""
    every = [{name: one.columns[name] for name in study.swept} for one in plan.part.configurations]
    conditions = [some[0] for some in grouped(every, repr)]
    entries = {(one.learner, repr(dict(one.condition))): one for one in study.entries}
    # One fold's validation queries are another's test queries, so each fold chooses alone.
    folds = dict.fromkeys(one.fold for one in plan.part.configurations)

    def loss(spec: Spec, fold: str, among: list[dict[str, Any]]) -> tuple[float, ...]:
        own = [entries.get((spec.label, repr(condition))) for condition in among]
        return tuple(
            study.sign(name) * np.mean([_mean(one, fold, name) if one else np.nan for one in own])
            for name in measures
        )

    for contender in plan.contenders if measures else ():
        choices = []
        for among in [conditions] if plan.tuning.pooled else [[one] for one in conditions]:
            for fold in folds:
                losses = [loss(spec, fold, among) for spec in contender.candidates]
                choices.append(_best(contender, fold, among[0] if len(among) == 1 else {}, losses))
        if any(one.failed < len(contender.candidates) for one in choices):
            yield from choices


def _best(
    contender: Contender, fold: str, condition: dict[str, Any], losses: list[tuple[float, ...]]
) -> _Choice:
    """The candidate of least loss. The first wins a tie, and stands in if all have failed."""
    finished = [at for at, loss in enumerate(losses) if np.isfinite(loss[0])]
    at = min(finished, key=losses.__getitem__, default=0)
    best, is_alone = contender.candidates[at], losses.count(losses[at]) == 1
    edges = contender.edges(best) if finished and is_alone else []
    return _Choice(contender, fold, condition, best, len(losses) - len(finished), edges)


def _sentences(choices: list[_Choice], how: str) -> Iterator[str]:
    for own in grouped(choices, lambda one: (one.contender.name, one.fold)):
        is_same = len({one.best.label for one in own}) == 1
        for contender, fold, condition, best, *_ in own[: 1 if is_same else None]:
            at = "" if is_same else f" at {condition_of(condition.items())}"
            if (count := len(contender.candidates)) > 1:
                yield f"Chose {best.label} out of {count} {how}{fold and ' of '}{fold}{at}."


def _settings_of_winners(
    plan: _Plan, choices: list[_Choice], everywhere: list[_Choice]
) -> dict[str, Any]:
    """The part with its chosen learners. Where a learner's choices differ, they share one label."""
    learners, versus = [], None
    for contender, fold, condition, best, failed, edges in choices:
        bests = {one.best.label for one in everywhere if one.contender.name == contender.name}
        is_one = len(bests) == 1 or len(contender.candidates) == 1
        label = best.label if is_one else f"{contender.name} (tuned)"
        record = {"trials": len(contender.candidates), "failed": failed, "chosen": best.label}
        record |= {"at_edge": ", ".join(edges), "condition": condition}
        place = {"as_tuned": record} | ({"in_fold": fold} if fold else {})
        learners.append(Spec(label, best.target, best.parameters | place))
        versus = label if plan.part.versus in contender.labels else versus
    return _changed(plan.given, plan.split.reporting | {"learner": learners, "versus": versus})


def _must_report_failures(plan: _Plan, choices: list[_Choice]) -> bool:
    """Some points of a search space are expected to diverge, but no value that a user listed."""
    is_lost = len({one.contender.name for one in choices}) < len(plan.contenders)
    return is_lost or any(
        one.failed >= (len(one.contender.candidates) if one.contender.space else 1)
        for one in choices
    )


def _changed(given: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in (given | changes).items() if value is not None}
