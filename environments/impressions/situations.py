"""Groups a click log's requests into *situations*: those with the same query and the same
values in the --features and --segment columns."""

import functools
import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from regretlab.environments.names.contexts import group_of
from regretlab.environments.queries.preparing import group_of_rows
from regretlab.environments.readers.columns import holds_codes
from regretlab.environments.readers.datasets import Column
from regretlab.environments.readers.impressions.cell_counts import CLEAR, numbered
from regretlab.environments.readers.impressions.dataset import Impressions
from regretlab.simulator.arithmetic import sums_by
from regretlab.simulator.errors import InputError
from regretlab.simulator.protocols import Ints

MOST_ROWS = 20_000_000


@dataclass(frozen=True)
class Situations:
    """A situation is a query with one value of each column. It has a row for each candidate.

    Without columns, the situations are the queries and the rows are the log's query-item pairs.
    """

    of_request: Ints  # each request's situation
    # By situation:
    requests: Ints  # the situation's first request
    queries: Ints
    starts: Ints  # situation s has the rows starts[s]:starts[s + 1]
    # By row:
    pairs: Ints

    @classmethod
    def of(cls, log: Impressions, columns: list[Column]) -> Self:
        of_request = log.queries
        for column in columns:
            of_request = numbered(of_request * len(column.values) + column.codes)[1]
        requests = np.empty(of_request.max() + 1, np.int64)
        requests[of_request[::-1]] = np.arange(log.n_requests)[::-1]
        queries = log.queries[requests]
        starts = np.append(0, np.diff(log.pair_starts)[queries].cumsum())
        if columns and starts[-1] > MOST_ROWS:
            raise InputError(
                f"{log.source}: the columns of --features and --segment make {len(queries):,} "
                f"kinds of request, whose candidates may add up to {MOST_ROWS:,}. Name fewer."
            )
        shifts = np.repeat(log.pair_starts[queries] - starts[:-1], np.diff(starts))
        return cls(of_request, requests, queries, starts, np.arange(starts[-1]) + shifts)

    @functools.cached_property
    def of_row(self) -> Ints:
        return group_of_rows(self.starts)

    @functools.cached_property
    def request_counts(self) -> Ints:
        """How many requests each situation has."""
        return np.bincount(self.of_request)

    def codes(self, column: Column) -> Ints:
        """Each situation's value in `column`, which must be one of those that define them."""
        return column.codes[self.requests].astype(np.int64)

    @functools.cached_property
    def shifts(self) -> Ints:
        """For each situation, the offset to add to a pair's index to get its row."""
        return self.starts[:-1] - self.pairs[self.starts[:-1]]

    def rows_of_slots(self, log: Impressions) -> Ints:
        return log.pairs + self.shifts[self.of_request][log.requests]


def grouped_context(log: Impressions) -> dict[str, Column]:
    """The columns of --features, with numbers gathered into ranges as in a replay."""
    grouped = {}
    for name, (texts, codes) in log.context.items():
        keys = texts if holds_codes(name) else [str(group_of(text)) for text in texts]
        groups, labels = pd.factorize(np.array(keys, object), sort=True)
        grouped[name] = Column(list(labels), groups[codes].astype(np.int32))
    return grouped


def with_shares_by_context(log: Impressions) -> Impressions:
    """If what was shown clearly depends on --features, estimate propensities within situations.

    With logged propensities, a dependence beyond what they explain is a leak, and is refused.
    """
    if not log.context:
        return log
    situations = Situations.of(log, list(grouped_context(log).values()))
    own = replace(
        log, pairs=situations.rows_of_slots(log), pair_queries=situations.of_row
    ).cell_counts
    if log.propensities is not None:
        if own.excess_weight() > 1:
            raise InputError(
                f"{log.source}: by the propensities, --features {','.join(log.context)} gives away "
                "which item was shown. What describes an item belongs in --items."
            )
        return log
    # Pearson's test, with a table of items and situations for each place.
    cells, shares = log.cell_counts, own.shares[own.of_slot]
    statistic = (shares / cells.shares[cells.of_slot] - 1).sum()
    places = cells.places[cells.of_slot]
    n_situations, slots = sums_by(places, 1 / own.at_place[own.of_slot]), np.bincount(places)
    freedom = (np.bincount(cells.places) - 1) * (n_situations - 1)
    expected = (freedom * slots / (slots - 1).clip(min=1)).sum()
    if statistic <= expected + CLEAR * math.sqrt(2 * max(expected, 1)):
        return log
    note = "What was shown depends on --features, so a propensity is a share among like requests."
    return replace(log, propensities=shares, notes=(*log.notes, note))
