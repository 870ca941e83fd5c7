"""The `mode` "estimate": sets estimates from synthetic logs beside the truth."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from regretlab.environments.impressions.world import Candidates
from regretlab.environments.readers.impressions.logs import read_impressions
from regretlab.experiments.config.definition import Definition
from regretlab.experiments.config.settings import RunOptions
from regretlab.experiments.config.specs import split_list
from regretlab.experiments.offpolicy.estimating import estimate_rankers, explained
from regretlab.experiments.offpolicy.rankers import UNIFORM, Ranker
from regretlab.experiments.offpolicy.results import EstimateResults
from regretlab.experiments.offpolicy.synthetic_logs import log_pages
from regretlab.experiments.offpolicy.tables import Outcome
from regretlab.experiments.offpolicy.testbed import Testbed, whole_number
from regretlab.experiments.storage.manifest import resolved
from regretlab.simulator.errors import InputError

_PAGES, _PAGES_FOR_TRUTH = 100_000, 1_000_000


def validate_estimators(definition: Definition, options: RunOptions) -> EstimateResults:
    """The first learner logs, at each temperature. The others and `uniform` are the rankers."""
    if len(definition.parts) > 1:
        raise InputError('an experiment with mode = "estimate" has only one part')
    [given] = map(dict, definition.parts.values())
    pages = whole_number("steps", given.pop("steps", _PAGES))
    temperatures = _numbers(given.pop("temperature", 1))
    testbed = Testbed(Definition(definition.name, {"": given}))
    logger, *learners = testbed.part.choices["learner"]
    rankers = [*(Ranker(one.label, learner=one) for one in learners), Ranker(UNIFORM)]
    scores = {one.label: testbed.scores(one) for one in rankers}
    truths = {
        label: testbed.duel(one, one, _PAGES_FOR_TRUTH).clicks.mean()
        for label, one in scores.items()
    }
    pairs = testbed.pairs
    candidates = pd.DataFrame(
        {
            "query": np.array(pairs.query_ids.texts, object)[pairs.queries],
            "item": np.array(pairs.item_ids.texts, object)[pairs.items],
        }
    )
    fixed = [Ranker(label, candidates.assign(score=one)) for label, one in scores.items()]
    outcomes = {}
    for temperature in temperatures:
        pieces: list[pd.DataFrame] = []
        log_pages(testbed, logger, pages, temperature, pieces.append)
        log = read_impressions(pd.concat(pieces, ignore_index=True))
        outcomes[temperature] = estimate_rankers(Candidates.of(log), fixed).tables
    estimates, comparisons = (
        pd.concat(
            {key: one[name] for key, one in outcomes.items()}, names=["temperature"]
        ).reset_index(level=0)
        for name in ("estimates", "comparisons")
    )
    estimates.insert(3, "truth", estimates["ranker"].map(truths))
    configuration = testbed.configuration
    outcome = Outcome(
        {"estimates": estimates, "comparisons": comparisons},
        f"Synthetic logs of {pages:,} pages by {logger.label}; {configuration.data_source.kind}; "
        f"the {configuration.user.label} user. Values are clicks per request.",
        list(_findings(estimates)),
        [
            *explained(estimates),
            f"The truth is the mean of {_PAGES_FOR_TRUTH:,} simulated pages. Each learner was "
            f"trained for {testbed.warm_up:,} steps, and then frozen.",
            *testbed.notes,
        ],
        configuration.data_source.digests,
        [*configuration.components.values(), *learners],
    )
    own = {
        "mode": "estimate",
        "steps": pages,
        "warm_up": testbed.warm_up,
        "temperature": temperatures,
    }
    experiment = {"name": definition.name, "description": definition.description}
    return EstimateResults._stored(
        outcome, experiment | {"parts": [resolved(testbed.part) | own]}, options
    )


def _numbers(given: object) -> list[float]:
    try:
        return (
            np.array(split_list(given) if isinstance(given, str) else given, float).ravel().tolist()
        )
    except (TypeError, ValueError) as error:
        raise InputError(f"temperature = {given}: must be a number, or a list of them") from error


def _findings(estimates: pd.DataFrame) -> Iterator[str]:
    errors = estimates.assign(error=(estimates["value"] / estimates["truth"] - 1).abs())
    for temperature, rows in errors.groupby("temperature", sort=False):
        means = rows.groupby("estimator", sort=False)["error"].mean()
        each = ", ".join(f"{name} {error:.1%}" for name, error in means.items())
        covered = rows["truth"].between(rows["value_low"], rows["value_high"]).sum()
        yield (
            f"At temperature {temperature:g} the mean error is: {each}. "
            f"{covered} of {len(rows)} intervals cover the truth."
        )
