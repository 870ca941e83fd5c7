"""Measures of a whole run. To add one, write its class here and list it in `RUN_MEASURES`.

How a measure is pooled follows from its method. `of_run` gives one number for each run, or None
where it does not apply, and the interval is over seeds. A plug-in measure may define it too.
`of_ranks` gives a number for each step on a catalogue, and the interval on a log is over users.

The first paragraph of a docstring explains the measure in the report. `MeasureDeclaration` lists
the attributes that a class may set.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

from regretlab.simulator.protocols import Floats
from regretlab.simulator.simulation import Simulation


class FinishedRun(NamedTuple):
    """What a measure of a whole run sees."""

    learner: Any  # as the run left it
    settings: Mapping[str, Any]
    requests: int  # how many the world had, served or not
    steps: int  # how many were recorded
    means: Mapping[str, float]  # of each measure of the steps, by column
    test_curve: list[tuple[int, float]]  # held-out NDCG@10 after some steps
    discounted_ndcg: float  # the sum that the loop keeps

    @classmethod
    def of(
        cls, played: Simulation, settings: Mapping[str, Any], steps: int, means: Mapping[str, float]
    ) -> "FinishedRun":
        requests, curve = played.timeline.issued, list(played.test_ndcg.items())
        return cls(played.learner, settings, requests, steps, means, curve, played.online_ndcg)


class HeldOutNdcg:
    """The DCG of the top ten as a share of the best possible, on queries that the learner never
    learns from. Higher is better."""

    title, better, verdict = "held-out NDCG@10", "higher", "by labels"

    def of_run(self, run: FinishedRun) -> float | None:
        return run.test_curve[-1][1] if run.test_curve else None


class OnlinePerformance:
    """The DCG of the top ten as a share of the best possible, added up over the pages that users
    were shown, with less weight for later steps. Higher is better."""

    title, better, verdict = "online NDCG", "higher", "by labels"
    suits_catalogue = False  # there, the first few thousand steps that it weighs say little
    scales_with_clicks = True

    def of_run(self, run: FinishedRun) -> float | None:
        return run.discounted_ndcg if run.settings["sample"] == 1 else None


class HitRate:
    """The share of steps with the chosen item in the top k."""

    title, better = "hit rate", "higher"

    def of_ranks(self, ranks: Floats, k: int) -> Floats:
        return (ranks <= k).astype(float)


class MeanReciprocalRank:
    """Mean reciprocal rank: the mean of 1 divided by the chosen item's place."""

    title, better = "MRR", "higher"

    def of_ranks(self, ranks: Floats, k: int) -> Floats:
        return 1 / ranks


class ShareServed:
    """The share of requests that were made before their users gave up. Higher is better."""

    # It leads, since every other measure covers only the users who stayed.
    title, better, verdict = "share served", "higher", "first"

    def of_run(self, run: FinishedRun) -> float | None:
        if not run.settings["patience"]:
            return None
        return run.steps / (run.requests - run.settings["warm_up"])


# By column, in the order of the summary.
RUN_MEASURES: dict[str, Any] = {
    "test_ndcg": HeldOutNdcg(),
    "online_ndcg": OnlinePerformance(),
    "hit_rate": HitRate(),
    "mrr": MeanReciprocalRank(),
    "served": ShareServed(),
}
