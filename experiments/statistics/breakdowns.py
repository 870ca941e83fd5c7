"""DCG regret on names, by how much is known about the user or how common the name is."""

import numpy as np

from regretlab.experiments.statistics.curves import Band, user_margins
from regretlab.experiments.statistics.layout import Entry, Facts
from regretlab.experiments.statistics.reading import Users, padded, read_steps
from regretlab.simulator.protocols import Floats

# Each group reaches from its edge to just below the next.
EDGES = np.array([0, *(digit * 10**power for power in range(11) for digit in (1, 3))])


def breakdown(entry: Entry, column: str) -> Band:
    """Its x are places in `EDGES`: those of the groups that occur in every run."""
    totals = [_totals(run, column, entry.resamples_users) for run in entry.runs]
    groups = sorted(set.intersection(*map(set, totals)))
    means = np.array([[one[g][1].sum() / one[g][0].sum() for g in groups] for one in totals])
    margins = np.array([[user_margins(one[g])[0] for g in groups] for one in totals])
    return Band.over_runs(np.array(groups), means, margins if entry.resamples_users else None)


def _totals(run: Facts, column: str, by_user: bool) -> dict[int, Floats]:
    """For each group: each user's steps, and below them her DCG regret."""
    users = Users() if by_user else None
    totals: dict[int, Floats] = {}
    for steps in read_steps(run["file"], [column, "dcg_regret"], users):
        groups = np.searchsorted(EDGES, steps[column], side="right") - 1
        who, width = steps.get("user", np.zeros_like(groups)), len(users) if users else 1
        for group in np.unique(groups).tolist():
            inside = groups == group
            weights = None, steps["dcg_regret"][inside]
            added = np.array([np.bincount(who[inside], one, width) for one in weights])
            totals[group] = padded(totals.get(group, np.zeros((2, 0))), width) + added
    return totals
