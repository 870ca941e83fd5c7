"""The results of an experiment, read from its folder."""

import functools
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from experiments.store import Store, read_facts

if TYPE_CHECKING:
    from experiments.grid import Part


class Results:
    """What an experiment measured, as DataFrames and figures."""

    def __init__(self, folder: str | Path, _parts: "list[Part] | None" = None) -> None:
        self.folder = Path(folder)
        self._store, self._parts = Store(self.folder), _parts
        self.manifest = self._store.read_manifest()

    @functools.cached_property
    def runs(self) -> pd.DataFrame:
        """A row for each finished run: its settings, its means and its seconds."""
        planned = [
            f"{configuration}-{seed}"
            for part in self.manifest["parts"]
            for configuration in part["configurations"]
            for seed in part["seeds"]
        ]
        facts = (read_facts(self._store.run_file(run)) for run in planned)
        return pd.DataFrame([one for one in facts if one])

    @functools.cached_property
    def steps(self) -> pd.DataFrame:
        """A row for each step of each run."""
        return pd.read_parquet([self._store.run_file(run) for run in self.runs["run"]])

    @property
    def failures(self) -> list[str]:
        """A sentence for each run that failed."""
        return list(self.manifest["failures"].values())

    def trained(self, **which: Any) -> Any:
        """The learner as one run left it, such as `trained(learner="perceptron", seed=3)`.

        The run is played again, which gives the same numbers. The seed defaults to the first.
        """
        from experiments.training import train_again

        return train_again(self.folder, self.manifest, self._parts, which)

    def write(self, report: bool = True) -> None:
        """Write the summary and, unless told otherwise, the figures and the report."""
        if len(self.runs):
            self.runs.to_csv(self.folder / "summary.csv")
