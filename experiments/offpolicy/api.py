"""The Python API for impression logs, which record the items that were shown and clicked."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd

from regretlab.environments.impressions.candidates import Candidates
from regretlab.environments.readers.impressions.logs import read_impressions
from regretlab.experiments.config.data_settings import Data
from regretlab.experiments.config.definition import Definition, one_log
from regretlab.experiments.config.keywords import with_keywords
from regretlab.experiments.config.settings import (
    FOR_IMPRESSIONS,
    FOR_TESTBED,
    IMPRESSION_FORMAT,
    OUTPUT,
    RunOptions,
)
from regretlab.experiments.launch import launch
from regretlab.experiments.messages import unknown, validated
from regretlab.experiments.offpolicy.estimating import estimate_rankers
from regretlab.experiments.offpolicy.fitting import fit_models
from regretlab.experiments.offpolicy.planning import check_plan_arguments, plan_tests
from regretlab.experiments.offpolicy.rankers import find_rankers
from regretlab.experiments.offpolicy.results import EstimateResults, FitResults, PlanResults
from regretlab.experiments.offpolicy.synthetic_logs import Sink, log_pages
from regretlab.experiments.offpolicy.tables import Outcome, TableResults
from regretlab.experiments.offpolicy.testbed import Testbed, whole_number
from regretlab.experiments.plugins.trust import taking_trust
from regretlab.experiments.storage.manifest import resolved
from regretlab.experiments.storage.store import Store
from regretlab.simulator.errors import InputError

Log: TypeAlias = str | Path | pd.DataFrame | list[Any]
_MOST_SIMULATED = 100_000_000


@with_keywords(only=[*FOR_IMPRESSIONS, *OUTPUT])
def fit(log: Log, **settings: Any) -> FitResults:
    """Fit six click models to an impression log, and judge them on held-out requests.

    Parameters
    ----------
    log
        A file, a folder, a list of files or a DataFrame, with an item, a position and a click.

    Examples
    --------
    >>> import regretlab
    >>> log = regretlab.generate_impressions(pages=500, warm_up=100)
    >>> regretlab.fit(log).models["model"].tolist()
    ['rank-ctr', 'dcm', 'sdbn', 'pbm', 'ubm', 'dbn']
    """
    return _on_log(FitResults, log, settings, {}, lambda candidates, data: fit_models(candidates))


@taking_trust
@with_keywords(only=[*FOR_IMPRESSIONS, *OUTPUT, "trust"])
def estimate(
    log: Log, ranker: Any, *, examination: Sequence[float] | str | None = None, **settings: Any
) -> EstimateResults:
    """Estimate from an impression log how many clicks per request other rankers would have got.

    Parameters
    ----------
    log
        A file, a folder, a list of files or a DataFrame, with an item, a position and a click.
    ranker
        "uniform", a file or DataFrame of query, item and score, or anything that `learner` takes.
        Several go in a list, or in a dict by label.
    examination
        The chance that each position is looked at. By default it is fitted to the log.

    Examples
    --------
    >>> import regretlab
    >>> log = regretlab.generate_impressions(pages=500, warm_up=100)
    >>> regretlab.estimate(log, "uniform").estimates["estimator"].tolist()
    ['item-position', 'self-normalised', 'policy-aware', 'doubly-robust']
    """
    rankers = find_rankers(ranker)
    own: dict[str, Any] = {"ranker": [one.recipe for one in rankers]}
    if examination is not None:
        own["examination"] = (
            examination if isinstance(examination, str) else ",".join(map(str, examination))
        )
    return _on_log(
        EstimateResults,
        log,
        settings,
        own,
        lambda candidates, data: estimate_rankers(candidates, rankers, examination, data.encoding),
    )


@taking_trust
@with_keywords(only=[*FOR_TESTBED, *OUTPUT, "trust"])
def plan(
    ranker: Any,
    *,
    power: float = 0.8,
    budget: int | None = None,
    pages: int = 1_000_000,
    warm_up: int | None = None,
    seed: int = 0,
    **settings: Any,
) -> PlanResults:
    """Say how many pages an A/B test and an interleaving need, and how often each errs.

    With a `log` the user is fitted to it. Otherwise she is position-based, unless you name another.

    Parameters
    ----------
    ranker
        A list of two, or a dict of them by label. Each is what `estimate` takes.
    power
        The chance with which a test is to find its difference, at the 5% level.
    budget
        The pages after which wrong picks are counted; by default those of the quicker test.
    pages
        How many pages to simulate for each ranker, and for their interleaving.
    warm_up
        The steps for which a learner is trained before it is frozen; 10,000.
    seed
        The seed of the simulation.

    Examples
    --------
    >>> import regretlab
    >>> regretlab.plan(["perceptron", "uniform"], pages=2000).tests["favours"].tolist()
    ['perceptron', 'perceptron']
    """
    rankers = find_rankers(ranker)
    check_plan_arguments(rankers, power)
    pages = whole_number("pages", pages, 100, _MOST_SIMULATED)
    budget = None if budget is None else whole_number("budget", budget, most=10**15)

    def run(definition: Definition, options: RunOptions) -> PlanResults:
        Store(options.out, PlanResults.kind).check_usable()
        testbed = Testbed(definition, seed, rankers)
        given = {
            name: value for name, value in resolved(testbed.part).items() if name in FOR_TESTBED
        }
        given |= {"ranker": [one.recipe for one in rankers], "warm_up": testbed.training_steps}
        given |= {"power": power, "pages": pages, "seed": seed} | (
            {"budget": budget} if budget else {}
        )
        return PlanResults._stored(
            plan_tests(testbed, rankers, power, budget, pages), given, options
        )

    return launch(lambda rest: define_testbed("plan", rest | {"warm_up": warm_up}), settings, run)


@taking_trust
@with_keywords(only=["learner", *FOR_TESTBED, "trust"])
def generate_impressions(
    *,
    pages: int = 100_000,
    temperature: float = 1.0,
    warm_up: int | None = None,
    seed: int = 0,
    **settings: Any,
) -> pd.DataFrame:
    """A synthetic impression log with true propensities, from any learner, user and world.

    By default the perceptron logs the position-based user on synthetic queries.

    Parameters
    ----------
    pages
        How many requests to log.
    temperature
        Pages are drawn from Plackett–Luce on the z-scored scores, divided by this. At 0 they are
        ranked by score.
    warm_up
        The steps for which the learner is trained before it is frozen; 10,000.
    seed
        The seed of the simulation.

    Examples
    --------
    >>> import regretlab
    >>> regretlab.generate_impressions(pages=2, warm_up=100).columns.tolist()
    ['request', 'query', 'item', 'position', 'click', 'propensity']
    """
    pieces: list[pd.DataFrame] = []
    testbed = Testbed(define_testbed("generate", settings | {"warm_up": warm_up}), seed)
    log_with(testbed, pages, temperature, pieces.append)
    return pd.concat(pieces, ignore_index=True)


def log_with(testbed: Testbed, pages: int, temperature: float, sink: Sink) -> None:
    """Simulate a log with the testbed's only learner, and pass it to `sink` in pieces."""
    learner, *others = testbed.part.choices["learner"]
    if others:
        raise InputError("a log is made by one learner")
    log_pages(testbed, learner, whole_number("pages", pages), temperature, sink)


def define_testbed(name: str, settings: dict[str, Any]) -> Definition:
    known = (*FOR_TESTBED, "warm_up", *["learner"] * (name == "generate"))
    for key in settings.keys() - known:
        raise unknown(f"{name} setting", key, known)
    if settings.get("log") is not None:
        usual = {} if settings.get("user") else {"user": "fitted"}
        settings = settings | usual | {"log": one_log(settings["log"])}
    return Definition.of(name, settings)


def _on_log(
    cls: type[TableResults],
    log: Log,
    settings: dict[str, Any],
    own: dict[str, Any],
    work: Callable[[Candidates, Data], Outcome],
) -> Any:
    """Read an impression log, apply `work` to it, and store the outcome as a result folder."""
    name = cls.kind.settings_key

    def define(rest: dict[str, Any]) -> Definition:
        for key in rest.keys() - FOR_IMPRESSIONS:
            raise unknown(f"{name} setting", key, FOR_IMPRESSIONS)
        return Definition.of(name, rest | {"log": log})

    def run(definition: Definition, options: RunOptions) -> Any:
        Store(options.out, cls.kind).check_usable()
        given = dict(definition.parts[""])
        if (source := given.pop("log", None)) is None:
            raise InputError(f"{name} needs an impression log")
        data = validated(Data, given)
        log = read_impressions(source, **data.model_dump(include=set(IMPRESSION_FORMAT)))
        outcome = work(Candidates.of(log, data.scale, data.prior), data)
        sources = source if isinstance(source, list) else [source]
        is_frame = not all(isinstance(one, Path) for one in sources)
        stored = {"log": "(a DataFrame, given in Python)" if is_frame else source}
        return cls._stored(
            outcome, stored | data.model_dump(mode="json", exclude_defaults=True) | own, options
        )

    return launch(define, settings, run)
