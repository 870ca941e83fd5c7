"""Features for a click log's query-item pairs, from --items, and a block-sparse matrix type."""

import re
from typing import NamedTuple

import numpy as np

from regretlab.environments.names.terms import vocabulary_of
from regretlab.environments.queries.preparing import scaled
from regretlab.environments.readers.datasets import ItemTable, QueryTable
from regretlab.environments.readers.impressions.dataset import Impressions
from regretlab.environments.readers.impressions.listed_items import table_keys
from regretlab.environments.readers.limits import MAX_FEATURE_VALUES
from regretlab.simulator.errors import InputError
from regretlab.simulator.features import add_scaled, dot
from regretlab.simulator.jit.compiling import compiled
from regretlab.simulator.protocols import Floats, Ints


class ItemFeatures(NamedTuple):
    matrix: Floats  # a row for each pair
    names: tuple[str, ...]  # empty if they are only numbered, as those of ranking data are


def item_features(log: Impressions, scale: bool = True) -> ItemFeatures | None:
    """A feature for each numeric column and each common category. Missing values get the mean."""
    columns = _columns(log.item_table) if log.item_table else {}
    if not (log.item_table and columns):
        return None
    if log.n_pairs * len(columns) > MAX_FEATURE_VALUES:
        raise InputError(f"candidates × features may be at most {MAX_FEATURE_VALUES:,}")
    rows = [log.item_table.positions.get(key, -1) for key in table_keys(log, log.item_table)]
    table = np.column_stack([np.append(values, np.nan) for values in columns.values()])
    matrix = np.where(np.isnan(table), np.nanmean(table, axis=0), table)[rows]
    if scale:
        matrix = scaled(QueryTable(matrix, np.zeros(len(rows)), log.pair_starts, [])).features
    numbers = [re.sub(r"(?i)^(f|x|feat|feature)[ _]?", "", name) for name in columns]
    are_numbered = numbers == [str(at + 1) for at in range(len(columns))]
    return ItemFeatures(matrix, () if are_numbered else tuple(columns))


def _columns(table: ItemTable) -> dict[str, Floats]:
    numbers = {name: one for name, one in table.attributes.items() if one.kind == "number"}
    others = {name: one for name, one in table.attributes.items() if name not in numbers}
    columns = {name: np.array(one.values, float) for name, one in numbers.items()}
    for term in vocabulary_of(ItemTable(table.positions, {}, others, None)).terms:
        if term.feature:
            columns[term.feature] = np.zeros(len(table.positions))
            columns[term.feature][term.rows] = term.values
    return columns


@compiled
class SparseRows(NamedTuple):
    """Rows of features that are zero but for some blocks, each a copy of one row of `values`."""

    values: Floats
    sources: Ints  # by row: its row of `values`
    offsets: Ints  # by row: the column at which each of its blocks starts
    width: int

    def rows(self, start: int, end: int) -> "SparseRows":
        return SparseRows(self.values, self.sources[start:end], self.offsets[start:end], self.width)

    def shape(self) -> tuple[int, int]:
        return len(self.sources), self.width

    def project(self, weights: Floats, scores: Floats) -> None:
        for row in range(len(scores)):
            own, scores[row] = self.values[self.sources[row]], 0.0
            for offset in self.offsets[row]:
                scores[row] += dot(own, weights[offset : offset + len(own)])

    def add_row(self, position: int, scale: float, total: Floats) -> None:
        own = self.values[self.sources[position]]
        for offset in self.offsets[position]:
            add_scaled(own, scale, total[offset : offset + len(own)])

    def matrix(self) -> Floats:
        matrix = np.zeros((len(self.sources), self.width))
        for row in range(len(self.sources)):
            self.add_row(row, 1.0, matrix[row])
        return matrix
