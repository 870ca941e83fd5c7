"""Trains BPR-FM on a log for several epochs, and averages the checkpoints that validate best.

BPR-FM is a factorisation machine with a pairwise ranking loss. There is one training run for each
τ, the mean rank of the sampled negatives as a share of the catalogue.
"""

import contextlib
import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from regretlab.environments.names.catalogue import Catalogue
from regretlab.environments.names.challenge_split import Case, average_precisions, split_log
from regretlab.environments.names.index import index_log
from regretlab.environments.readers.datasets import Log
from regretlab.experiments.execution.tasks import Advance
from regretlab.learners.bpr_fm.offline import OfflineBprFm
from regretlab.learners.bpr_fm.offline_ensemble import Ensemble
from regretlab.learners.bpr_fm.offline_steps import Prefixes, Searches, take_steps
from regretlab.learners.common.adagrad import Float32s
from regretlab.simulator.errors import RunError
from regretlab.simulator.name_features import NAME_FEATURES
from regretlab.simulator.protocols import Description
from regretlab.simulator.rng import generator, new_key, skipped

VALIDATION_USERS = 3000  # as in the paper
_PATIENCE = 3  # a validation run stops after this many checkpoints in a row that are not chosen
_SCORES_AT_ONCE = 2**22
_PRODUCTS_AT_ONCE = 2**26  # factor products per call, so that progress shows and Ctrl-C works


class Choice(NamedTuple):
    """The checkpoints that one run adds to the average."""

    tau: float | None  # None for uniform negatives
    epochs: list[float]
    validation_map: float | None  # of the best of them; None if the log has nobody to validate on


def fit(
    config: OfflineBprFm, log: Log, catalogue: Catalogue, seed: int, advance: Advance
) -> tuple[Ensemble, list[Choice]]:
    """Train each run twice: on a split of `log` to choose its checkpoints, then on all of it."""
    prefixes, runs = prefixes_of(catalogue), range(len(config.tau))
    schedule = TrainingSchedule(config, log, prefixes, seed)
    curves = _validation_curves(schedule, lambda share: advance(share / 2))
    # Where the checkpoints do not divide evenly, the better runs give more.
    ranked = sorted(runs, key=lambda run: -max(curves[run], default=0))
    shares = {
        run: len(range(place, config.checkpoints, len(runs))) for place, run in enumerate(ranked)
    }
    chosen = {run: _best(curves[run] or range(schedule.length), shares[run]) for run in runs}

    def members() -> Iterator[Ensemble]:
        searches = searches_of(log)
        for run, places in chosen.items():
            length = max(places, default=-1) + 1
            with _portion(advance, 0.5 / len(runs), length) as advance_run:
                selected = itertools.islice(
                    schedule.checkpoints(run, searches, advance_run), length
                )
                yield from (model for place, model in enumerate(selected) if place in places)

    choices = [
        Choice(
            config.tau[run] if config.sampling == "rank" else None,
            [(place + 1) / schedule.per_epoch for place in places],
            max(curves[run], default=None),
        )
        for run, places in chosen.items()
        if places
    ]
    return Ensemble.averaging(members(), config.checkpoints), choices


@dataclass(frozen=True)
class TrainingSchedule:
    """The training schedule, which validation runs and final runs share."""

    config: OfflineBprFm
    log: Log
    prefixes: Prefixes
    seed: int

    @property
    def largest_share(self) -> int:
        return math.ceil(self.config.checkpoints / len(self.config.tau))

    @property
    def per_epoch(self) -> int:
        return max(2, math.ceil(self.largest_share / self.config.epochs))

    @property
    def length(self) -> int:
        return self.per_epoch * self.config.epochs

    def checkpoints(
        self, run: int, searches: Searches, advance: Advance = lambda amount: None
    ) -> Iterator[Ensemble]:
        """Train, and yield the live model at each checkpoint. `advance` counts in checkpoints."""
        rng = generator(self.seed, f"offline run {run}")
        trainer = self.config.trainer(world_of(self.log), self.prefixes, self.config.tau[run], rng)
        model = Ensemble.of(trainer.factors, trainer.prefix_weights.values)
        size = _PRODUCTS_AT_ONCE // (trainer.few * self.config.negatives * self.config.factors) + 1
        for _ in range(self.config.epochs):
            for part in np.array_split(rng.permutation(len(searches.steps)), self.per_epoch):
                key = new_key(rng)
                for start in range(0, len(part), size):
                    steps = searches.steps.take(part[start : start + size], 0)
                    take_steps(trainer, searches._replace(steps=steps), skipped(key, start))
                    advance(len(steps) / len(part))
                if not np.isfinite(model.candidates).all():
                    raise RunError("training diverged: lower `rate` or `regularisation`")
                yield model


@contextlib.contextmanager
def _portion(advance: Advance, share: float, size: int) -> Iterator[Advance]:
    """Map up to `size` units of work onto `share` of the progress, and fill the rest on exit."""
    left = share

    def advance_portion(amount: float) -> None:
        nonlocal left
        left -= share * amount / size
        advance(share * amount / size)

    yield advance_portion
    advance(left)


def world_of(log: Log) -> Description:
    return Description(
        k=1,
        n_features=len(NAME_FEATURES),
        n_users=len(log.user_ids),
        n_items=len(log.names),
        max_candidates=len(log.names),
        feature_names=NAME_FEATURES,
        feedback="search",
        offers=frozenset({"catalogue"}),
    )


def prefixes_of(catalogue: Catalogue) -> Prefixes:
    return Prefixes(catalogue.prefix_ranges, catalogue.lettered)


def searches_of(log: Log) -> Searches:
    histories, users = index_log(log).histories, log.users[log.is_step]
    columns = users, histories.user_starts[users], histories.ends, histories.step_rows
    return Searches(histories.names, np.column_stack(columns))


def case_scores(model: Ensemble, cases: list[Case], prefixes: Prefixes) -> Iterator[Float32s]:
    """For each test user, the scores of all names."""
    size = max(1, _SCORES_AT_ONCE // max(model.candidates.shape))
    for block in (cases[start : start + size] for start in range(0, len(cases), size)):
        yield from model.scores(
            [one.user for one in block], [one.history for one in block], prefixes
        )


def _validation_curves(schedule: TrainingSchedule, advance: Advance) -> list[list[float]]:
    """For each run, each checkpoint's mean average precision on a split of the log."""
    split, curves = split_log(schedule.log), [[] for _ in schedule.config.tau]  # type: ignore[var-annotated]
    cases, searches = split.cases, searches_of(split.training)
    cases = [
        cases[i] for i in generator(0, "validation").permutation(len(cases))[:VALIDATION_USERS]
    ]
    for run, curve in enumerate(curves):
        with _portion(advance, 1 / len(curves), schedule.length) as advance_run:
            for model in schedule.checkpoints(run, searches, advance_run) if cases else ():
                curve.append(_mean_precision(model, cases, schedule.prefixes))
                if _best(curve, schedule.largest_share)[-1] < len(curve) - _PATIENCE:
                    break
    return curves


def _mean_precision(model: Ensemble, cases: list[Case], prefixes: Prefixes) -> float:
    """Mean average precision. Ranks are found by counting, which is far cheaper than sorting."""
    ranks = []
    for case, scores in zip(cases, case_scores(model, cases, prefixes)):
        scores[case.known] = -np.inf
        ranks.append([np.count_nonzero(scores >= scores[name]) for name in case.held_out])
    return float(average_precisions(np.array(ranks)).mean())


def _best(curve: list[float] | range, count: int) -> list[int]:
    """The indices of the `count` highest values, in index order."""
    return sorted(sorted(range(len(curve)), key=lambda place: -curve[place])[:count])
