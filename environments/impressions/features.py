"""The features of a log's pairs: from its table of items, or else one indicator for each pair."""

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
from regretlab.simulator.jit.compiling import compiled
from regretlab.simulator.protocols import Floats


class ItemFeatures(NamedTuple):
    matrix: Floats  # a row for each pair
    names: tuple[str, ...]  # empty if they are only numbered, as those of ranking data are


def item_features(log: Impressions, scale: bool = True) -> ItemFeatures | None:
    """A number is a feature, and so is each common category. What is missing gets the mean."""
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
    columns, others = {}, {}
    for name, attribute in table.attributes.items():
        if attribute.kind != "number":
            others[name] = attribute
        elif name != "column 1":  # the row numbers that pandas writes without a heading
            columns[name] = np.array(attribute.values, float)
    for term in vocabulary_of(ItemTable(table.positions, {}, others, None)).terms:
        if term.feature:
            columns[term.feature] = np.zeros(len(table.positions))
            columns[term.feature][term.rows] = term.values
    return columns


@compiled
class Indicators(NamedTuple):
    """Some consecutive rows of an identity matrix, so that a linear learner learns each pair."""

    first: int
    height: int
    width: int

    def rows(self, start: int, end: int) -> "Indicators":
        return Indicators(self.first + start, end - start, self.width)

    def shape(self) -> tuple[int, int]:
        return self.height, self.width

    def project(self, weights: Floats, scores: Floats) -> None:
        for row in range(len(scores)):
            scores[row] = weights[self.first + row]

    def add_row(self, position: int, scale: float, total: Floats) -> None:
        total[self.first + position] += scale

    def matrix(self) -> Floats:
        matrix = np.zeros((self.height, self.width))
        for row in range(self.height):
            matrix[row, self.first + row] = 1.0
        return matrix
