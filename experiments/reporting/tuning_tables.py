"""Cuts down, for display, the table of what tuning chose and the table over several data sets."""

import pandas as pd

from regretlab.experiments.reporting.wording import listed, title_of
from regretlab.experiments.statistics.data_sets import rank_table
from regretlab.experiments.statistics.study import Study, grouped
from regretlab.experiments.statistics.tuned import tuning_table

TUNING_TITLE, RANKS_TITLE = "What tuning chose", "Over all data sets"
RANKS_LEGEND = (
    "Rank 1 is the best, and a learner that is missing on a data set has no mean rank. The ratio is"
    " a geometric mean, of DCG where a log's choices are replayed, and above 1 is better."
)


def brief_tuning(study: Study) -> pd.DataFrame:
    """The choices of the learners that had any. A value at the edge asks for a wider range."""
    table = tuning_table([study]).drop(columns="part", errors="ignore")
    table = table[table["trials"] > 1]
    table.attrs["titles"] = {"at_edge": "at the edge of what was tried"}
    idle = {"chosen": table["chosen"].equals(table["learner"]), "failed": not table["failed"].any()}
    if all(idle.values()) and not any(table["at_edge"]):
        return table.head(0)  # the summary says it all
    return table.drop(columns=[name for name, is_idle in idle.items() if is_idle])


def budgets(study: Study) -> str:
    """A sentence on how many settings each learner tried; empty if none was tuned."""
    trials = {one.learner: one.settings["trials"] for one in study.entries if one.tuned}
    if not trials:
        return ""
    most, *others = sorted(grouped(trials, trials.get), key=len, reverse=True)
    exceptions = "".join(f"; {trials[some[0]]} for {listed(some)}" for some in others)
    who = listed(most) if others and len(most) < 3 else "most" if others else "each learner"
    return f"Settings tried in tuning: {trials[most[0]]} for {who}{exceptions}."


def brief_ranks(studies: list[Study]) -> pd.DataFrame:
    table = rank_table(studies)
    table.attrs["titles"] = {"ratio_to_best_rival": "× best rival"}
    return table.assign(measure=[title_of(name, studies[0].titles) for name in table["measure"]])
