"""Prepares ranking data: scales the features per query, and fits a linear utility to the labels."""

import dataclasses

import numpy as np

from regretlab.environments.readers.datasets import QueryTable
from regretlab.simulator.arithmetic import gram, solve
from regretlab.simulator.protocols import Floats, Ints

BLOCK = 2**16  # rows taken at a time, so that a big table is never held twice


def group_of_rows(starts: Ints) -> Ints:
    return np.repeat(np.arange(len(starts) - 1), np.diff(starts))


def centred(values: Floats, starts: Ints) -> Floats:
    """Each value less the mean of its query."""
    means = np.add.reduceat(values, starts[:-1]) / np.diff(starts)
    return values - means[group_of_rows(starts)]


def scaled(table: QueryTable) -> QueryTable:
    """The table with each feature min–max scaled within each query, in place where it can be."""
    features = np.require(table.features, np.float64, ["C", "W", "E"])
    for start, end in zip(table.starts, table.starts[1:]):
        rows = features[start:end]
        rows -= rows.min(axis=0)
        spans = rows.max(axis=0)
        rows /= np.where(spans > 0, spans, 1.0)
    return dataclasses.replace(table, features=features)


def ridge_fit(table: QueryTable) -> Floats:
    """The utility's weights w*, by a centred ridge regression (penalty 1) of the labels."""
    means, labels = table.features.mean(axis=0), table.labels - table.labels.mean()
    products, moments = np.eye(len(means)), np.zeros(len(means))
    for start in range(0, len(labels), BLOCK):
        block = table.features[start : start + BLOCK] - means
        products += gram(block)
        moments += np.einsum("ij,i->j", block, labels[start : start + BLOCK])
    return solve(products, moments)
