"""Gathers each configuration's measures from its runs, ready for intervals and comparisons."""

import math
from collections.abc import Iterator

import numpy as np

from regretlab.experiments.statistics.bootstrap import resampled_totals, user_degrees_of_freedom
from regretlab.experiments.statistics.estimates import Estimate, Sample, estimate_mean
from regretlab.experiments.statistics.layout import REGRETS, Entry, Facts, Study, remembered
from regretlab.experiments.statistics.reading import Users, padded, read_steps
from regretlab.simulator.protocols import Floats

RANK_MEASURES = ("hit_rate", "mrr")
_TOTALS = ("steps", *REGRETS, *RANK_MEASURES)

Samples = dict[str, Sample]  # by measure


@remembered
def samples_of(study: Study) -> dict[Entry, Samples]:
    samples = {entry: _from_facts(entry) for entry in study.entries}
    for rivals in study.conditions:
        if rivals[0].on_names:
            for entry, from_steps in zip(rivals, _from_steps(rivals)):
                samples[entry] |= from_steps
    return samples


def realised_alpha(entry: Entry) -> Estimate:
    """The share of all utility regret that the feedback made good."""
    runs = [run for run in entry.runs if run["utility_regret"] > 0]
    return estimate_mean([run["feedback_gain"] / run["utility_regret"] for run in runs])


def _from_facts(entry: Entry) -> Samples:
    values = {name: entry.each(name) for name in REGRETS}
    if entry.runs[0]["test_curve"]:
        values["test_ndcg"] = entry.each(lambda run: run["test_curve"][-1][1])
    if entry.settings["patience"]:
        asked = entry.runs[0]["requests"] - entry.settings["warm_up"]
        values["served"] = entry.each(lambda run: run["steps"] / asked)
    seeds = [run["seed"] for run in entry.runs]
    return {name: Sample(dict(zip(seeds, each))) for name, each in values.items()}


def _from_steps(rivals: list[Entry]) -> list[Samples]:
    """Rivals are resampled together, which pairs them."""
    users = Users() if rivals[0].resamples_users else None
    totals = [_totals_by_user(run, users) for entry in rivals for run in entry.runs]
    means = iter([one.sum(axis=1) / one[0].sum() for one in totals])
    resampled: Iterator[Floats] = iter(())
    degrees_of_freedom = math.nan
    if users is not None and len(users) > 1:
        stacked = np.concatenate([padded(one, len(users)) for one in totals])
        resampled = iter(_resampled_means(stacked))
        degrees_of_freedom = user_degrees_of_freedom(stacked[:: len(_TOTALS)].sum(axis=0))
    gathered = []
    for entry in rivals:
        samples = {name: Sample({}, {}, degrees_of_freedom) for name in _TOTALS[1:]}
        for run in entry.runs:
            for sample, mean in zip(samples.values(), next(means)[1:]):
                sample.means[run["seed"]] = float(mean)
            for sample, draws in zip(samples.values(), next(resampled, np.empty(0))):
                sample.resampled[run["seed"]] = draws
        gathered.append(samples)
    return gathered


def _resampled_means(stacked: Floats) -> Floats:
    """Indexed by run, measure and resample."""
    users = stacked.shape[1]
    sums = resampled_totals(stacked.T).T.reshape(len(stacked) // len(_TOTALS), len(_TOTALS), -1)
    with np.errstate(invalid="ignore"):
        means = sums[:, 1:] / sums[:, :1]
    # Resampling n users understates their variance by (n − 1)/n.
    return means * math.sqrt(users / (users - 1))


def _totals_by_user(run: Facts, users: Users | None) -> Floats:
    """A row for each of `_TOTALS`, and a column for each user, or else one for all."""
    totals = np.zeros((len(_TOTALS), 1))
    for steps in read_steps(run["file"], [*REGRETS, "rank"], users):
        rank = steps["rank"]
        values = [None, *(steps[name] for name in REGRETS), rank <= run["k"], 1 / rank]
        who = steps.get("user", np.zeros(len(rank), np.int64))
        totals = padded(totals, len(users) if users else 1)
        totals += [np.bincount(who, one, totals.shape[1]) for one in values]
    return totals
