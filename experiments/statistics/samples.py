"""Collects a `Sample` for each configuration and measure: every run's mean and, where users are
bootstrapped, its mean under each resample. "Rivals" are learners run under the same settings."""

import math
from collections.abc import Iterator

import numpy as np

from regretlab.experiments.statistics.bootstrap import resampled_totals, user_degrees_of_freedom
from regretlab.experiments.statistics.columns import RANK_MEASURES
from regretlab.experiments.statistics.curves import falling_exponent
from regretlab.experiments.statistics.estimates import Estimate, Sample, estimate_mean
from regretlab.experiments.statistics.fit_errors import with_fit_error
from regretlab.experiments.statistics.row_groups import IdNumbering, padded, read_steps
from regretlab.experiments.statistics.study import Entry, Facts, Study, cached
from regretlab.simulator.protocols import Floats
from regretlab.simulator.run_measures import RUN_MEASURES

Samples = dict[str, Sample]  # by measure


@cached
def samples_of(study: Study) -> dict[Entry, Samples]:
    samples = {entry: _from_facts(study, entry) for entry in study.entries}
    for rivals in study.conditions:
        if rivals[0].offers("catalogue"):
            for entry, from_steps in zip(rivals, _from_steps(rivals)):
                samples[entry] |= from_steps
    return samples


def new_user_samples(rivals: list[Entry]) -> dict[Entry, Samples]:
    """Samples of only the steps whose user has no history. Empty unless every run has some."""
    return dict(zip(rivals, _from_steps(rivals, only_new=True)))


def realised_alpha(entry: Entry) -> Estimate:
    """The α that feedback had in effect: feedback gain over utility regret, averaged over runs."""
    means = [run["means"] for run in entry.runs if run["means"]["utility_regret"] > 0]
    return estimate_mean([one["feedback_gain"] / one["utility_regret"] for one in means])


def alpha_exponent(study: Study, entry: Entry) -> Estimate:
    """The q in mean utility regret ∝ α^−q, over the entries that differ from this one in α only."""
    others = {name: [value] for name, value in entry.condition if name != "alpha"}
    along = study.only(others | {"learner": entry.learner}).entries
    alphas = np.array([one.settings["alpha"] for one in along], float)
    if len(along) < 2 or not (alphas > 0).all():
        return Estimate(math.nan)
    means = [samples_of(study)[one]["utility_regret"].means for one in along]
    seeds = [seed for seed in means[0] if all(seed in one for one in means)]
    return falling_exponent(alphas, np.array([[one[seed] for one in means] for seed in seeds]))


def rank_measures(ranks: np.ndarray, k: int) -> list[Floats]:
    """Each step's `RANK_MEASURES`. A step without a rank counts as a miss."""
    ranks = np.where(ranks > 0, ranks, np.inf)
    return [RUN_MEASURES[name].of_ranks(ranks, k) for name in RANK_MEASURES]


def _from_facts(study: Study, entry: Entry) -> Samples:
    """Samples from the means that each run stored, without reading its steps."""
    values = {name: [run["means"][name] for run in entry.runs] for name in entry.measures}
    for name in filter(entry.has_run_measure, study.declarations):
        values[name] = [run["of_run"][name] for run in entry.runs]
    seeds = [(run["fold"], run["seed"]) if entry.folds else run["seed"] for run in entry.runs]
    samples = {
        name: Sample(dict(zip(seeds, each)), is_played_once=entry.planned == 1)
        for name, each in values.items()
    }
    return {
        name: with_fit_error(one, entry, name, study.declarations[name].scales_with_clicks)
        for name, one in samples.items()
    }


def _from_steps(rivals: list[Entry], only_new: bool = False) -> list[Samples]:
    """Each rival's samples, from its steps. All get the same resamples, which pairs them."""
    users = IdNumbering() if rivals[0].resamples_users else None
    measures = rivals[0].measures
    runs = [run for entry in rivals for run in entry.runs]
    totals = [_totals_by_user(run, measures, users, only_new) for run in runs]
    if not all(one[0].any() for one in totals):
        return []
    means = iter([one.sum(axis=1) / one[0].sum() for one in totals])
    resampled: Iterator[Floats] = iter(())
    degrees_of_freedom = math.nan
    stacked = np.array([padded(one, len(users) if users else 1) for one in totals])
    stacked = stacked[..., stacked[:, 0].any(axis=0)]
    if stacked.shape[-1] > 1:
        resampled = iter(_resampled_means(stacked))
        degrees_of_freedom = user_degrees_of_freedom(stacked[:, 0].sum(axis=0))
    gathered = []
    for entry in rivals:
        samples = {
            name: Sample({}, {}, degrees_of_freedom, entry.planned == 1)
            for name in (*measures, *RANK_MEASURES)
        }
        for run in entry.runs:
            for sample, mean in zip(samples.values(), next(means)[1:]):
                sample.means[run["seed"]] = float(mean)
            for sample, draws in zip(samples.values(), next(resampled, np.empty(0))):
                sample.resampled[run["seed"]] = draws
        gathered.append(samples)
    return gathered


def _resampled_means(stacked: Floats) -> Floats:
    """Bootstrap means by [run, measure, resample], from `_totals_by_user` stacked by run."""
    runs, rows, users = stacked.shape
    sums = resampled_totals(stacked.reshape(-1, users).T).T.reshape(runs, rows, -1)
    with np.errstate(invalid="ignore"):
        means = sums[:, 1:] / sums[:, :1]
    # Resampling n users understates their variance by (n − 1)/n.
    return means * math.sqrt(users / (users - 1))


def _totals_by_user(
    run: Facts, measures: list[str], users: IdNumbering | None, only_new: bool
) -> Floats:
    """A column per user (or one for all): the step count, sums of `measures`, `RANK_MEASURES`."""
    totals = np.zeros((1 + len(measures) + len(RANK_MEASURES), 1))
    for steps in read_steps(run["file"], [*measures, "rank", "history_length"], users):
        if only_new:
            steps = {name: one[steps["history_length"] == 0] for name, one in steps.items()}
        rank = steps["rank"]
        values = [None, *(steps[name] for name in measures), *rank_measures(rank, run["k"])]
        who = steps.get("user", np.zeros(len(rank), np.int64))
        totals = padded(totals, len(users) if users else 1)
        totals += [np.bincount(who, one, totals.shape[1]) for one in values]
    return totals
