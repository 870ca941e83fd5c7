"""The results of `fit`, `estimate` and `plan`, read from their folders."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, ClassVar

import pandas as pd

from regretlab.experiments.offpolicy.tables import BY_SEGMENT, TableResults
from regretlab.experiments.storage.kinds import ESTIMATE, FIT, PLAN

if TYPE_CHECKING:
    from regretlab.experiments.reporting.charts import Chart

_RANKER = "A way to order each request's items."
_CLICKS = "The mean number of clicks on a page. Higher is better."
_OF_TRIAL = {
    "gap": "By what share a ranker truly beats its blurred copy.",
    "decides": "The share of logs on which the command named one of those two as the better.",
    "wrong": "The share of logs on which it named a ranker that is truly the worse.",
    "error": "The mean error of its clicks per request, as a share of the truth.",
    "unwarned, covered": "How many intervals had no warning, and the share that held the truth.",
}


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
        models = self.models.assign(chosen=self.models["chosen"].map({True: "yes", False: ""}))
        return _filled({"Models": models, BY_SEGMENT: self.segments})

    def _each_chart(self) -> "Iterator[Chart]":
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
        "low, high": "The ends of a 95% interval.",
        "logging policy": "The ranker that made the log. Its clicks are observed, not estimated.",
        "ess": "The effective sample size: how many slots of equal weight would tell as much.",
        "item-position": "Counts a click only if the ranker puts that item at that very position.",
        "self-normalised": "The same, divided by the mean weight, which steadies it.",
        "policy-aware": "Counts every click on an item, weighted by the attention that the ranker"
        " gives it. It assumes that attention depends on the position alone.",
        "doubly-robust": "The same, with a model of the items' appeal to fill the gaps. The"
        " decision goes by it.",
    }

    @property
    def estimates(self) -> pd.DataFrame:
        """A row for each ranker and estimator: clicks per request, its interval, and warnings."""
        return self._read("estimates")

    @property
    def comparisons(self) -> pd.DataFrame:
        """Each ranker less the logging policy and less each other ranker, paired by request."""
        return self._read("comparisons")

    @property
    def decisions(self) -> pd.DataFrame:
        """For each of those pairs: "better", "worse" or "cannot tell", with any warning."""
        return self._read("decisions")

    @property
    def logged(self) -> pd.DataFrame:
        """The logging policy's own clicks per request, as a row like those of `estimates`."""
        return self._read("logged")

    @property
    def trial(self) -> pd.DataFrame:
        """Of `run estimators`: how `estimate` and `plan` did on each kind of log."""
        return self._read("trial")

    def _glossary(self) -> dict[str, str]:
        return self._terms | (_OF_TRIAL if len(self.trial) else {})

    @property
    def _with_logged(self) -> pd.DataFrame:
        return pd.concat([self.logged, self.estimates], ignore_index=True)

    def _shown(self) -> dict[str, pd.DataFrame]:
        if len(self.trial):
            return {"Trial": self.trial}
        verdicts = self.comparisons["different"].map({True: "yes", False: "no"})
        shown = {
            "Estimates": self._with_logged.round({"ess": 0}).astype({"ess": int}),
            "Decisions": self.decisions,
            BY_SEGMENT: self.segments,
            "Paired differences": self.comparisons.assign(different=verdicts),
        }
        return _filled(shown)

    def _each_chart(self) -> "Iterator[Chart]":
        from regretlab.experiments.offpolicy.charts import estimate_charts

        return estimate_charts(self._with_logged, self.comparisons)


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
        shown = {"Tests": tests.assign(pages=pages), "Rankers": self.rankers}
        return _filled(shown | {BY_SEGMENT: self.segments})

    def _each_chart(self) -> "Iterator[Chart]":
        from regretlab.experiments.offpolicy.charts import plan_charts

        return plan_charts(self.tests)


def _filled(tables: dict[str, pd.DataFrame]) -> dict[str, pd.DataFrame]:
    """The non-empty tables, with plain headings for interval ends (asymmetric, so no ±)."""
    return {title: _with_plain_ends(one) for title, one in tables.items() if len(one)}


def _with_plain_ends(table: pd.DataFrame) -> pd.DataFrame:
    first = next((name.removesuffix("_low") for name in table if name.endswith("_low")), "")
    ends = {f"difference_{end}": word for end, word in (("low", "at least"), ("high", "at most"))}
    return table.rename(columns=ends | {f"{first}_{end}": end for end in ("low", "high")})
