"""Shows how a learner does for new and old users, and for rare and popular items.

Its steps are binned by the length of the user's history (the column `history_length`), or by how
often the chosen item occurs in the whole log (`name_count`). Each measure gets a `Band`: its mean
and 95% interval in each bin. An `Entry` is the runs of one learner under the same settings.
"""

import numpy as np

from regretlab.experiments.statistics.curves import Band, user_margins
from regretlab.experiments.statistics.row_groups import IdNumbering, padded, read_steps
from regretlab.experiments.statistics.study import Entry, Facts, cached
from regretlab.simulator.protocols import Floats

# Bin edges: 0, 1, 3, 10, 30, ... A bin includes its lower edge only.
EDGES = np.array([0, *(digit * 10**power for power in range(11) for digit in (1, 3))])


@cached
def breakdowns(entry: Entry) -> dict[tuple[str, str], Band]:
    """A curve per (column, measure). Its x are indices into `EDGES`, of bins that all runs have."""
    bands = {}
    for column in grouping_columns(entry):
        totals = [_totals(run, column, entry) for run in entry.runs]
        bins = sorted(set.intersection(*map(set, totals)))
        shape = len(totals), len(bins), len(entry.measures)
        sums = [one[bin_index] for one in totals for bin_index in bins]
        means = np.reshape([one[1:].sum(axis=1) / one[0].sum() for one in sums], shape)
        margins = np.reshape([user_margins(one) for one in sums], shape)
        for place, measure in enumerate(entry.measures):
            over_users = margins[..., place] if entry.resamples_users else None
            bands[column, measure] = Band.over_runs(np.array(bins), means[..., place], over_users)
    return bands


def grouping_columns(entry: Entry) -> list[str]:
    """The step columns to bin by. `name_count` needs a world whose choices come from a log."""
    if not entry.offers("catalogue"):
        return []
    return ["history_length", *(["name_count"] if entry.offers("logged_choices") else [])]


def _totals(run: Facts, column: str, entry: Entry) -> dict[int, Floats]:
    """By bin, an array with a column per user: row 0 counts steps, the rest sum the measures."""
    users = IdNumbering() if entry.resamples_users else None
    totals: dict[int, Floats] = {}
    for steps in read_steps(run["file"], [column, *entry.measures], users):
        bins = np.searchsorted(EDGES, steps[column], side="right") - 1
        who, width = steps.get("user", np.zeros_like(bins)), len(users) if users else 1
        for bin_index in np.unique(bins[~np.isnan(steps[column])]).tolist():
            inside = bins == bin_index
            weights = None, *(steps[name][inside] for name in entry.measures)
            added = np.array([np.bincount(who[inside], one, width) for one in weights], float)
            totals[bin_index] = padded(totals.get(bin_index, added[:, :0]), width) + added
    return totals
