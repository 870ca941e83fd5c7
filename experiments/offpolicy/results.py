"""The results of `fit`, `estimate` and `plan`, read from their folders."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, ClassVar

import pandas as pd

from regretlab.experiments.offpolicy.tables import TableResults
from regretlab.experiments.storage.kinds import ESTIMATE, FIT, PLAN

if TYPE_CHECKING:
    from regretlab.experiments.reporting.charts import Chart

_RANKER = "A way to order each request's items."
_CLICKS = "The mean number of clicks on a page. Higher is better."


class FitResults(TableResults):
    """What `fit` found, as DataFrames. It takes a result folder."""

    kind, _subject = FIT, "model"
    _about = (
        "Each click model is fitted to three of every four requests, and judged on the fourth."
        " The one that predicts those best is then fitted to all."
    )
    _terms: ClassVar = {
        "click model": "A rule for how people read a page, and for what they click on it.",
        "log likelihood": "How well a model predicts each click from those above it. Higher is"
        " better, and 0 is perfect.",
        "perplexity": "How well it predicts a click with nothing else known of the page. Lower is"
        " better, and 1 is perfect.",
        "rank-ctr": "Clicks depend on the position alone.",
        "pbm, ubm": "She looks at a position with a chance of its own. In ubm, that also depends on"
        " her latest click.",
        "dcm, sdbn, dbn": "She reads from the top, and may stop after a click. That depends on the"
        " position in dcm, and on the item in the other two. In dbn she may also just give up.",
    }

    @property
    def models(self) -> pd.DataFrame:
        """A row for each click model: its `log_likelihood`, its `perplexity`, and `chosen`."""
        return self._read("models")

    @property
    def positions(self) -> pd.DataFrame:
        """For each model and position: the share examined, and the fitted and observed clicks."""
        return self._read("positions")

    @property
    def attractions(self) -> pd.DataFrame:
        """For each query and item: its showings, its clicks and its fitted attraction."""
        return self._read("attractions")

    def _shown(self) -> dict[str, pd.DataFrame]:
        return {
            "Models": self.models.assign(chosen=self.models["chosen"].map({True: "yes", False: ""}))
        }

    def _charts(self) -> "Iterator[Chart]":
        from regretlab.experiments.offpolicy.charts import fit_charts

        return fit_charts(self.positions)


class EstimateResults(TableResults):
    """What `estimate` found, as DataFrames. It takes a result folder."""

    kind, _subject = ESTIMATE, "ranker"
    _about = (
        "The log's pages come from another ranker, the logging policy. Each click is weighted"
        " by how much likelier the new ranker would have been to show its item there."
    )
    _terms: ClassVar = {
        "ranker": _RANKER,
        "value": f"Clicks per request. {_CLICKS}",
        "low, high": "The ends of a 95% interval. It covers chance, but no wrong assumption.",
        "ess": "The effective sample size: how many slots of equal weight would tell as much.",
        "item-position": "Counts a click only if the ranker puts that item at that very position.",
        "self-normalised": "The same, divided by the mean weight, which steadies it.",
        "policy-aware": "Counts every click on an item, weighted by the attention that the ranker"
        " gives it. It assumes that attention depends on the position alone.",
        "doubly-robust": "The same, with a model of the items' appeal to fill the gaps.",
    }

    @property
    def estimates(self) -> pd.DataFrame:
        """A row for each ranker and estimator: clicks per request, its interval, and warnings."""
        return self._read("estimates")

    @property
    def comparisons(self) -> pd.DataFrame:
        """Each ranker less the logging policy and less each other ranker, paired by request."""
        return self._read("comparisons")

    def _shown(self) -> dict[str, pd.DataFrame]:
        """These intervals are not symmetric, and so cannot be shown with a ±."""
        ends = {f"{name}_{end}": end for name in ("value", "difference") for end in ("low", "high")}
        verdicts = self.comparisons["different"].map({True: "yes", False: "no"})
        return {
            "Estimates": self.estimates.rename(columns=ends).round({"ess": 0}).astype({"ess": int}),
            "Paired differences": self.comparisons.rename(columns=ends).assign(different=verdicts),
        }

    def _charts(self) -> "Iterator[Chart]":
        from regretlab.experiments.offpolicy.charts import estimate_charts

        return estimate_charts(self.estimates, self.comparisons)


class PlanResults(TableResults):
    """What `plan` found, as DataFrames. It takes a result folder."""

    kind, _subject = PLAN, "test"
    _about = (
        "Both rankers, and their interleaving, are shown to the simulated user many times. The"
        " size and the spread of the difference then tell how long a live test would take."
    )
    _terms: ClassVar = {
        "ranker": _RANKER,
        "clicks per request": _CLICKS,
        "A/B test": "Half of the pages come from each ranker, and their clicks are compared.",
        "interleaving": "Each page mixes both rankings, and is won by the one whose items get more"
        " clicks. It may favour the ranker that would get fewer clicks on pages of its own.",
        "pages": "How many a test needs in all, to find its difference at the 5% level.",
        "power": "The chance that the test does so.",
        "picks wrong": "The chance that the ranker with fewer clicks is ahead when the budget of"
        " pages is spent.",
    }

    @property
    def tests(self) -> pd.DataFrame:
        """A row for each kind of test: what it favours, its pages, and how often it picks wrong."""
        return self._read("tests")

    @property
    def rankers(self) -> pd.DataFrame:
        """A row for each ranker, with its clicks per request."""
        return self._read("rankers")

    def _shown(self) -> dict[str, pd.DataFrame]:
        tests = self.tests[["test", "favours", "pages", "budget", "picks_wrong"]]
        pages = tests["pages"].map(lambda count: f"{count:,.0f}" if pd.notna(count) else "unknown")
        return {"Tests": tests.assign(pages=pages), "Rankers": self.rankers}

    def _charts(self) -> "Iterator[Chart]":
        from regretlab.experiments.offpolicy.charts import plan_charts

        return plan_charts(self.tests)
