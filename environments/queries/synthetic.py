"""Generates learning-to-rank data whose labels noisily follow a utility u = w*·x, for a
document's features x and random true weights w*."""

from typing import Self

import numpy as np
from pydantic import Field, model_validator

from regretlab.environments.queries.preparing import centred, scaled
from regretlab.environments.queries.world import Queries
from regretlab.environments.readers.datasets import QueryTable
from regretlab.simulator.protocols import Config
from regretlab.simulator.rng import generator

MAX_VALUES = 250_000_000
_LATENT_FACTORS = 5
_SHARES_BELOW_GRADE = (0.5, 0.75, 0.9, 0.97)


class SyntheticQueries(Config):
    """Synthetic queries: correlated features, a drawn w*, and labels 0–4 that follow u noisily.

    The queries depend on this `seed` alone, as a file would; a run's seed draws among them.
    """

    queries: int = Field(500, ge=1)
    documents: int = Field(20, ge=1)
    features: int = Field(30, ge=1, le=10_000)
    label_noise: float = Field(1.0, ge=0)  # in standard deviations of u
    seed: int = Field(0, ge=0)
    held_out: int = Field(0, ge=0)  # further queries, to test on

    @model_validator(mode="after")
    def _fits_in_memory(self) -> Self:
        if (self.queries + self.held_out) * self.documents * self.features > MAX_VALUES:
            raise ValueError(f"queries × documents × features may be at most {MAX_VALUES:,}")
        return self

    def draw(self) -> Queries:
        rng, count = generator(self.seed, "synthetic queries"), self.queries + self.held_out
        rows = count * self.documents
        starts = np.arange(0, rows + 1, self.documents)
        loadings = rng.standard_normal((_LATENT_FACTORS, self.features)) / np.sqrt(_LATENT_FACTORS)
        features = rng.standard_normal((rows, self.features))
        for start in starts[:-1]:
            causes = rng.standard_normal((self.documents, _LATENT_FACTORS))
            features[start : start + self.documents] += np.einsum("ij,jk->ik", causes, loadings)
        ids = [str(query + 1) for query in range(count)]
        table = scaled(QueryTable(features, np.zeros(rows), starts, ids))

        true_weights = rng.standard_normal(self.features)
        utilities = centred(np.einsum("ij,j->i", table.features, true_weights), starts)
        # This makes u about as widely spread as a fit to the labels would.
        scale = 1 / ((utilities.std() or 1.0) * np.hypot(1, self.label_noise))
        judged = utilities + self.label_noise * utilities.std() * rng.standard_normal(rows)
        table.labels[:] = np.searchsorted(np.quantile(judged, _SHARES_BELOW_GRADE), judged)
        test = _part(table, self.queries, count) if self.held_out else None
        return Queries(_part(table, 0, self.queries), true_weights * scale, test)


def _part(table: QueryTable, first: int, end: int) -> QueryTable:
    starts = table.starts[first : end + 1]
    rows = slice(starts[0], starts[-1])
    features, labels = table.features[rows], table.labels[rows]
    return QueryTable(features, labels, starts - starts[0], table.ids[first:end])
