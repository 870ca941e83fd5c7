"""The results of an experiment, read from its folder."""

import functools
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from regretlab.experiments.messages import unknown
from regretlab.experiments.reporting.documents import as_latex, as_markdown
from regretlab.experiments.reporting.table_formats import write_csv
from regretlab.experiments.statistics.layout import Study, read_studies
from regretlab.experiments.statistics.summaries import comparison_table, decay_table, summary_table
from regretlab.experiments.storage.store import Store
from regretlab.simulator.errors import InputError

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from regretlab.experiments.config.grid import Part
    from regretlab.experiments.models.model import Model


class Results:
    """What an experiment measured, as DataFrames and figures."""

    def __init__(self, folder: str | Path, _parts: "list[Part] | None" = None) -> None:
        self.folder = Path(folder).expanduser()
        self.manifest = Store(self.folder).read_manifest()
        self._parts = _parts

    @functools.cached_property
    def runs(self) -> pd.DataFrame:
        """A row for each finished run: its settings, its means and its seconds."""
        runs = pd.DataFrame([run for study in self._studies for run in study.runs])
        return runs.drop(columns="file", errors="ignore")

    @functools.cached_property
    def steps(self) -> pd.DataFrame:
        """A row for each step of each run."""
        files = [run["file"] for study in self._studies for run in study.runs]
        return pd.read_parquet(files) if files else pd.DataFrame()

    @functools.cached_property
    def summary(self) -> pd.DataFrame:
        """A row for each configuration: its means, each with a 95% interval."""
        return summary_table(self._studies)

    @functools.cached_property
    def comparisons(self) -> pd.DataFrame:
        """The paired difference of each two learners, corrected for multiple comparisons."""
        return comparison_table(self._studies)

    @functools.cached_property
    def decay(self) -> pd.DataFrame:
        """For each configuration, the fitted r of mean regret ∝ T^−r."""
        return decay_table(self._studies)

    def plot(self, figure: str = "mean-regret", **only: Any) -> "Figure":
        """One of the report's figures, such as `plot("log-log", alpha=[0.1, 1], noise=0)`.

        Settings pick the configurations to draw. It is of the first part that has any such.
        """
        from regretlab.experiments.reporting.figures import charts_of

        settings = next(iter(self.manifest["configurations"].values()))
        for name in only.keys() - settings.keys():
            raise unknown("setting", name, settings)
        known: list[str] = []
        for study in self._studies:
            for chart in charts_of(study.only(only)):
                if chart.name == figure:
                    return chart.draw()
                known.append(chart.name)
        if not known:
            raise InputError(f"no finished run has {only}" if only else "no run has finished")
        raise unknown("figure", figure, dict.fromkeys(known))

    def figures(self) -> "dict[str, Figure]":
        """All the report's figures, by the names of their files."""
        from regretlab.experiments.reporting.figures import charts_of, file_prefixes

        return {
            prefix + chart.name: chart.draw()
            for study, prefix in zip(self._studies, file_prefixes(self._studies))
            for chart in charts_of(study)
        }

    @property
    def failures(self) -> list[str]:
        """A sentence for each run that failed."""
        return list(self.manifest["failures"].values())

    def trained(self, **which: Any) -> Any:
        """The learner as one run left it, such as `trained(learner="perceptron", seed=3)`.

        The run is played again, which gives the same numbers. The seed defaults to the first.
        """
        from regretlab.experiments.training import find_run, train_again

        run = find_run(self.folder, self.manifest, self._parts, which)
        return train_again(run, run.configuration.data_source.load())

    def model(self, **which: Any) -> "Model":
        """The `trained` bpr-fm of a run on names, as a model that recommends and can be saved."""
        from regretlab.experiments.training import find_run, model_of

        run = find_run(self.folder, self.manifest, self._parts, which)
        return model_of(run, run.configuration.data_source.load())

    def write(self, report: bool = True) -> None:
        """Write the summary and, unless told otherwise, the figures and the report."""
        write_csv(self.summary, self.folder / "summary.csv")
        write_csv(self.comparisons, self.folder / "comparisons.csv")
        (self.folder / "summary.md").write_text(as_markdown(self._studies), "utf-8")
        (self.folder / "summary.tex").write_text(as_latex(self._studies), "utf-8")
        if report:
            from regretlab.experiments.reporting.page import write_report

            write_report(self.folder, self.manifest, self._studies)

    def show(self) -> None:
        """Print the summary, as the command line does."""
        from regretlab.experiments.reporting.terminal import print_results

        print_results(self._studies, self.folder)

    @functools.cached_property
    def _studies(self) -> list[Study]:
        return read_studies(self.folder, self.manifest)
