"""Tests `estimate` and `plan` on synthetic logs whose truth is known (mode = "estimate")."""

import itertools
from collections.abc import Iterator
from typing import Any

import joblib
import numpy as np
import pandas as pd
from rich.console import Console
from rich.progress import track

from regretlab.environments.impressions.candidates import Candidates
from regretlab.environments.impressions.world import FittedQueries
from regretlab.environments.readers.impressions.logs import read_impressions
from regretlab.environments.readers.text import counted
from regretlab.experiments.config.definition import Definition
from regretlab.experiments.config.grid import expand
from regretlab.experiments.config.settings import RunOptions
from regretlab.experiments.config.specs import split_list
from regretlab.experiments.offpolicy.deciding import BETTER, CANNOT_TELL, WORSE
from regretlab.experiments.offpolicy.estimating import estimate_rankers, explained
from regretlab.experiments.offpolicy.estimators import LEADING
from regretlab.experiments.offpolicy.fitted_gap import FittedGap
from regretlab.experiments.offpolicy.rankers import UNIFORM, Ranker, pairs_of, with_listed
from regretlab.experiments.offpolicy.results import EstimateResults
from regretlab.experiments.offpolicy.synthetic_logs import check_temperature
from regretlab.experiments.offpolicy.tables import Outcome
from regretlab.experiments.offpolicy.testbed import Testbed, whole_number, with_usual_user
from regretlab.experiments.offpolicy.trial_logs import LOGGERS, Logger, Site
from regretlab.experiments.storage.manifest import resolved
from regretlab.experiments.storage.store import Store
from regretlab.simulator.errors import InputError

_PAGES, _GAP = 100_000, 0.1
_KIND = ["logger", "user"]


def validate_estimators(definition: Definition, options: RunOptions) -> EstimateResults:
    """Simulate logs for each logging policy, user and seed, and tabulate the commands' errors.

    The first learner makes the logs. The rankers to judge are the other learners (or else that
    one), a noisy copy of the first of them, and `uniform`.
    """
    if len(definition.parts) > 1:
        raise InputError('an experiment with mode = "estimate" has only one part')
    Store(options.out, EstimateResults.kind).check_usable()
    [given] = map(dict, definition.parts.values())
    pages = whole_number("steps", given.pop("steps", _PAGES))
    own: dict[str, Any] = {"mode": "estimate", "steps": pages}
    loggers = list(LOGGERS)
    if "temperature" in given:
        own["temperature"] = _temperatures(given.pop("temperature"))
        loggers = [Logger(f"temperature {one:g}", one) for one in own["temperature"]]
    simulated = with_usual_user({"seeds": 1} | given) | {"mode": "simulate"}
    [part] = expand(Definition(definition.name, {"": simulated}))
    users = [{"clicks": one} for one in part.choices.get("clicks", ())] or [{}]
    testbeds = [Testbed(Definition(definition.name, {"": given | one})) for one in users]
    jobs = (
        joblib.delayed(_judged)(*arguments)
        for testbed in testbeds
        for arguments in _trials(testbed, loggers, pages, part.seeds)
    )
    finished = joblib.Parallel(options.jobs, return_as="generator")(jobs)
    total, console = len(testbeds) * len(loggers) * len(part.seeds), Console(stderr=True)
    judged = list(track(finished, "logs", total, console=console, disable=not options.progress))
    tables = {name: pd.concat([one[name] for one in judged]) for name in judged[0]}
    trial, first = _summary(tables), testbeds[0]
    outcome = Outcome(
        {"trial": trial} | tables,
        f"{counted(len(part.seeds), 'synthetic log')} of each kind, with {pages:,} pages of "
        f"{first.spec.k}; {first.configuration.data_source.kind}.",
        list(_findings(trial)),
        [
            *explained(tables["estimates"]),
            "The truth is the mean of a million simulated pages. Each learner was trained for "
            f"{first.training_steps:,} steps, and then frozen.",
            *(note for testbed in testbeds for note in testbed.notes),
        ],
        first.configuration.data_source.digests,
        [*first.configuration.components.values(), *part.choices["learner"]],
    )
    experiment = {"name": definition.name, "description": definition.description}
    settings = resolved(part) | own | {"warm_up": first.training_steps}
    return EstimateResults._stored(outcome, experiment | {"parts": [settings]}, options)


def _trials(
    testbed: Testbed, loggers: list[Logger], pages: int, seeds: list[int]
) -> Iterator[tuple[Any, ...]]:
    """The arguments of `_judged` for each log."""
    settings, ids = testbed.configuration.settings, testbed.pairs.table()
    if settings.features or settings.segment:
        raise InputError('mode = "estimate" takes no `features` and no `segment`')
    logging, *learners = (Ranker(one.label, learner=one) for one in testbed.part.choices["learner"])
    scores = {one.label: testbed.scores(one) for one in (*(learners or [logging]), Ranker(UNIFORM))}
    logged, (first, *_) = testbed.scores(logging), scores
    for logger in loggers:
        site = Site(testbed, logger, logged)
        own = {
            first: site.allowed(scores[first]),
            f"{first}, blurred": site.blurred(scores[first], _GAP),
        }
        own |= {label: site.allowed(one) for label, one in scores.items()}
        truths = {label: site.truth(one) for label, one in own.items()}
        rankers = [Ranker(label, ids.assign(score=one)) for label, one in own.items()]
        user = settings.clicks or testbed.configuration.user.label
        for seed in seeds:
            log = site.log(pages, seed)
            rows = log.pop("row").to_numpy()
            log = log.assign(**{name: pd.Categorical(ids[name])[rows] for name in ids})
            kind = {"logger": logger.name, "temperature": logger.temperature, "user": user}
            yield kind | {"seed": seed}, log, rankers, truths


def _judged(
    kind: dict[str, Any], frame: pd.DataFrame, rankers: list[Ranker], truths: dict[str, float]
) -> dict[str, pd.DataFrame]:
    """What `estimate` says of all rankers, and `plan` of the first two, beside the truth."""
    log = read_impressions(frame)
    tables = estimate_rankers(Candidates.of(log), rankers).tables
    fitted = FittedQueries.of(Candidates.of(log := with_listed(log, rankers[:2], "utf-8")))
    scores = [one.fixed_scores(pairs_of(log), "utf-8").values[: log.n_pairs] for one in rankers[:2]]
    gap, (first, second) = FittedGap.of(fitted, scores), (one.label for one in rankers[:2])
    warning, estimates, decisions = (
        "; ".join(gap.warnings),
        tables["estimates"],
        tables["decisions"],
    )
    for label, value in zip((first, second), gap.values):
        estimates.loc[len(estimates)] = [label, "plan", *value, np.nan, warning]
    estimates.insert(2, "truth", estimates["ranker"].map(truths))
    decisions = decisions[decisions["versus"].isin(truths)].assign(command="estimate")
    decision = (CANNOT_TELL, WORSE, BETTER)[gap.sign]
    mean, low, high = gap.gain
    decisions.loc[-1] = [first, second, decision, -mean, -high, -low, warning, "plan"]
    decisions["truth"] = decisions["ranker"].map(truths) - decisions["versus"].map(truths)
    decisions["gap"] = decisions["truth"] / decisions["ranker"].map(truths)
    own = {"estimates": estimates, "comparisons": tables["comparisons"], "decisions": decisions}
    return {name: one.assign(**kind)[[*kind, *one]] for name, one in own.items()}


def _summary(tables: dict[str, pd.DataFrame]) -> pd.DataFrame:
    """For each kind of log and command: how often it decides, errs, and covers the truth."""
    rows, decisions, estimates = [], tables["decisions"], tables["estimates"]
    kinds = decisions.groupby(_KIND, sort=False)
    for (kind, of_kind), command in itertools.product(kinds, ("estimate", "plan")):
        own = of_kind[of_kind["command"] == command]
        is_wrong = own["decision"] == np.where(own["truth"] > 0, WORSE, BETTER)
        blurred = own.drop_duplicates("seed")
        values = estimates[(estimates[_KIND] == list(kind)).all(axis=1)]
        values = values[(values["estimator"] == "plan") == (command == "plan")]
        errors = values[values["estimator"].isin([LEADING, "plan"])]
        trusted = values[values["warning"] == ""]
        rows.append(
            dict(zip(_KIND, kind))
            | {
                "command": command,
                "gap": blurred["gap"].iloc[0],
                "decides": (blurred["decision"] != CANNOT_TELL).mean(),
                "wrong": is_wrong.groupby(own["seed"]).any().mean(),
                "error": (errors["value"] / errors["truth"] - 1).abs().mean(),
                "unwarned": len(trusted),
                "covered": trusted["truth"]
                .between(trusted["value_low"], trusted["value_high"])
                .mean(),
            }
        )
    return pd.DataFrame(rows)


def _findings(trial: pd.DataFrame) -> Iterator[str]:
    for command, rows in trial.groupby("command", sort=False):
        worst = rows.loc[rows["wrong"].idxmax()]
        sentence = f"{command} never named a wrong ranker."
        if worst["wrong"]:
            sentence = (
                f"{command} named a wrong ranker in {worst['wrong']:.0%} of the logs at worst "
                f"({worst['logger']}; {worst['user']} user)."
            )
        if rows["unwarned"].any():
            covered = (rows["covered"] * rows["unwarned"]).sum() / rows["unwarned"].sum()
            sentence += f" Of its intervals without a warning, {covered:.1%} held the truth."
        yield sentence


def _temperatures(given: object) -> list[float]:
    try:
        numbers = np.array(split_list(given) if isinstance(given, str) else given, float).ravel()
    except (TypeError, ValueError) as error:
        raise InputError(f"temperature = {given}: must be a number, or a list of them") from error
    return list(map(check_temperature, numbers.tolist()))
