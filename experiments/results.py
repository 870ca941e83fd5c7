"""The results of an experiment, read from its folder."""

import functools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from rich.console import Console

from regretlab.experiments.config.settings import ROLES, ExecutionOptions
from regretlab.experiments.messages import unknown, validated
from regretlab.experiments.reporting.documents import as_latex, as_markdown
from regretlab.experiments.reporting.redaction import CONDITIONS, Redaction
from regretlab.experiments.reporting.unfinished import draw_unfinished, print_unfinished
from regretlab.experiments.result_folder import Content, ResultFolder
from regretlab.experiments.statistics.comparisons import comparison_table
from regretlab.experiments.statistics.data_sets import rank_table
from regretlab.experiments.statistics.extent import extent_of
from regretlab.experiments.statistics.held_out import held_out_table
from regretlab.experiments.statistics.old_folders import upgraded_manifest
from regretlab.experiments.statistics.segments import segment_table
from regretlab.experiments.statistics.studies import read_studies
from regretlab.experiments.statistics.study import Study
from regretlab.experiments.statistics.summaries import decay_table, run_table, summary_table
from regretlab.experiments.statistics.tuned import tuning_table
from regretlab.experiments.statistics.unfinished import unfinished_table
from regretlab.experiments.storage.kinds import EXPERIMENT, HELD_OUT_CURVE, REPORT
from regretlab.simulator.errors import InputError

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from regretlab.experiments.config.grid import Part, Run
    from regretlab.experiments.models.model import Model
    from regretlab.experiments.reporting.charts import Chart
    from regretlab.experiments.reporting.page import Section


class Results(ResultFolder):
    """What an experiment measured, as DataFrames and figures.

    `simulate`, `replay`, `run` and `tune` return one.

    Parameters
    ----------
    folder
        A result folder.

    Examples
    --------
    >>> import regretlab
    >>> results = regretlab.simulate(learner="perceptron", steps=100, seeds=2)
    >>> len(regretlab.Results(results.folder).steps)
    200
    """

    kind = EXPERIMENT

    def __init__(self, folder: str | Path, _parts: "list[Part] | None" = None) -> None:
        super().__init__(folder)
        self.manifest = upgraded_manifest(self.manifest)
        self._parts = _parts

    @functools.cached_property
    def runs(self) -> pd.DataFrame:
        """A row for each finished run: its settings, its means and its seconds.

        If any learner has been saved, `learner_file` says where.
        """
        table = run_table(self._studies)
        ids = (run["file"].stem for study in self._studies for run in study.runs)
        files = [file and str(file) for file in map(self._store.learner_file, ids)]
        return table.assign(learner_file=files) if any(files) else table

    @functools.cached_property
    def steps(self) -> pd.DataFrame:
        """A row for each step of each run."""
        files = [run["file"] for study in self._studies for run in study.runs]
        if not files:
            return pd.DataFrame()
        # The files' columns can differ, since only some parts may be traced.
        return pd.read_parquet(files, schema=pa.unify_schemas(list(map(pq.read_schema, files))))

    @property
    def unfinished(self) -> pd.DataFrame:
        """The curves of the runs that are under way or were cut off, read anew each time.

        A row has a run's means up to its `step`. No other table counts these runs.
        """
        return unfinished_table(self.folder, self.manifest, self._studies[0].step_measures)

    @functools.cached_property
    def summary(self) -> pd.DataFrame:
        """A row for each configuration: its means, each with a 95% interval."""
        return summary_table(self._studies)

    @functools.cached_property
    def comparisons(self) -> pd.DataFrame:
        """The paired difference of each two learners, corrected for multiple comparisons."""
        return comparison_table(self._studies)

    @functools.cached_property
    def segments(self) -> pd.DataFrame:
        """On a catalogue, the means for new users, new items, each period and each `segment`."""
        return segment_table(self._studies)

    @functools.cached_property
    def held_out(self) -> pd.DataFrame:
        """Held-out NDCG@10 with its interval, for each configuration and each step of a test."""
        return held_out_table(self._studies)

    @functools.cached_property
    def decay(self) -> pd.DataFrame:
        """For each configuration, the fitted r of each measure's mean ∝ T^−r.

        A sweep of α adds `alpha_exponent`, the q of utility regret ∝ α^−q.
        """
        return decay_table(self._studies)

    @functools.cached_property
    def tuning(self) -> pd.DataFrame:
        """For each tuned learner: what was chosen, of how many trials, and what lies at an edge."""
        return tuning_table(self._studies)

    @functools.cached_property
    def ranks(self) -> pd.DataFrame:
        """Over several data sets, each learner's mean rank and its ratio to the best rival."""
        return rank_table(self._studies)

    def plot(
        self,
        figure: str = "mean-regret",
        *,
        measure: str | list[str] | None = None,
        ax: "Axes | Sequence[Axes] | None" = None,
        colors: Mapping[str, Any] | Sequence[Any] | None = None,
        fit_window: Sequence[int] = (),
        **settings: Any,
    ) -> "Figure":
        """One of the report's figures, of the first part that has the configurations asked for.

        Parameters
        ----------
        figure
            Its name, such as "log-log" or "differences". "unfinished" draws the curves so far,
            and so does the default while no run has finished.
        measure
            The measures to draw; all by default, or the leading one if `ax` is a single axes.
        ax
            Your own axes to draw on, or a list with one for each panel. They keep their style, and
            `ax.legend()` names the lines.
        colors
            Matplotlib colours: a dict by learner, or a list in the order of the learners.
        fit_window
            The first and the last step of the slopes that "log-log" shows.
        **settings
            Draw only the configurations with this `part`, `learner`, `alpha` or any other setting.
            A list allows any of its values.

        Examples
        --------
        >>> import regretlab
        >>> results = regretlab.simulate(learner="perceptron", alpha=[0.1, 1], steps=100, seeds=2)
        >>> figure = results.plot("log-log", measure="dcg_regret", alpha=1)
        >>> [axes.get_ylabel() for axes in figure.axes]
        ['mean DCG regret']
        """
        from regretlab.experiments.reporting.figures import charts_of, coloured

        columns = [n for n in next(iter(self.manifest["configurations"].values())) if n != "fold"]
        for name in settings.keys() - columns:
            raise unknown("setting", name, columns)
        recorded = dict.fromkeys(self._studies[0].step_measures)
        measures = [measure] if isinstance(measure, str) else list(measure or recorded)
        for name in set(measures) - recorded.keys():
            raise unknown("measure", name, recorded)
        onto: list[Any] = [] if ax is None else list(np.ravel(np.array(ax, object)))
        has_none = not any(study.runs for study in self._studies)
        if figure == "unfinished" or (
            figure == "mean-regret" and has_none and len(self.unfinished)
        ):
            curves = self._unfinished_with(settings)
            drawn = [name for name in measures if curves[name].notna().any()]
            return draw_unfinished(curves, drawn[:1] if len(onto) == 1 else drawn, onto)
        known: list[str] = []
        window = validated(ExecutionOptions, {"fit_window": fit_window}).fit_window
        for whole in self._studies:
            drawn = whole.measures[:1] if len(onto) == 1 and not measure else measures
            study = whole.only(settings).only_measures(drawn)
            study = replace(study, fit_window=window or study.fit_window)
            for chart in charts_of(coloured(study, colors or {})):
                if chart.name == figure:
                    return chart.draw(onto=onto)
                known.append(chart.name)
        if not known:
            asked = settings | ({"measure": measure} if measure else {})
            raise InputError(f"no finished run has {asked}" if asked else "no run has finished")
        raise unknown("figure", figure, dict.fromkeys(known))

    def trained(
        self, *, learner: str | None = None, seed: int | None = None, **settings: Any
    ) -> Any:
        """The learner as one run left it. The run is played again, which gives the same numbers.

        Parameters
        ----------
        learner
            Its label, if there are several.
        seed
            The run's seed; the first by default.
        **settings
            Enough others, such as `alpha` or `part`, to leave exactly one run.

        Examples
        --------
        >>> import regretlab
        >>> results = regretlab.simulate(learner="perceptron", steps=100, seeds=2)
        >>> results.trained(seed=1).weights.shape
        (30,)
        """
        from regretlab.experiments.training import train_again

        run = self._run(learner, seed, settings)
        return train_again(run, run.configuration.data_source.load())

    def model(
        self, *, learner: str | None = None, seed: int | None = None, **settings: Any
    ) -> "Model":
        """The `trained` learner of a run on names, as a model that recommends and can be saved.

        Parameters
        ----------
        learner, seed, **settings
            Pick one run, as in `trained`.

        Examples
        --------
        >>> import regretlab
        >>> model = regretlab.replay(learner="bpr-fm", steps=100, utility=False).model()
        >>> len(model.recommend(model.names[:1], top=3))
        3
        """
        from regretlab.experiments.training import model_of

        run = self._run(learner, seed, settings)
        return model_of(run, run.configuration.data_source.load())

    def _files(self, redact: Redaction) -> Iterator[tuple[str, Content]]:
        yield from (("summary.csv", self.summary), ("comparisons.csv", self.comparisons))
        optional = {"segments.csv": self.segments, HELD_OUT_CURVE: self.held_out}
        optional |= {"tuning.csv": self.tuning, "ranks.csv": self.ranks}
        yield from ((name, table) for name, table in optional.items() if len(table))
        studies = self._redacted_studies(redact)
        yield from (("summary.md", as_markdown(studies)), ("summary.tex", as_latex(studies)))

    def _main_files(self) -> dict[str, str]:
        tables = {"Summary": "summary.csv", "Segments": "segments.csv"}
        return {"Steps": "steps"} | tables | {"Report": REPORT}

    def _charts(self) -> "dict[str, Chart]":
        from regretlab.experiments.reporting.figures import charts_of, file_prefixes

        parts = zip(self._studies, file_prefixes(self._studies))
        return {prefix + one.name: one for study, prefix in parts for one in charts_of(study)}

    def _sections(self, redact: Redaction) -> "list[Section]":
        from regretlab.experiments.reporting.report import sections_of

        return sections_of(self._redacted_studies(redact), redact)

    def _command(self, settings: dict[str, Any]) -> list[str]:
        return ["run", REPORT]

    def _print(self, console: Console) -> None:
        from regretlab.experiments.reporting.terminal import print_results

        print_results(self._studies, console)
        if any(len(study.runs) < study.planned for study in self._studies):
            print_unfinished(self.unfinished, console)

    def _user_ids(self) -> set[str]:
        entries = (entry for study in self._studies for entry in study.entries)
        on_logs = (entry for entry in entries if entry.offers("fixed_requests"))
        return {user for entry in on_logs for user in extent_of(entry).users}

    def _redacted_studies(self, redact: Redaction) -> list[Study]:
        """The studies with redacted settings. Reread only if those differ: statistics are slow."""
        entries = (entry for study in self._studies for entry in study.entries)
        shown = [[one.settings[name] for name in (*ROLES, *CONDITIONS)] for one in entries]
        if redact(shown) == shown:
            return self._studies
        return read_studies(self.folder, redact(self.manifest))

    def _unfinished_with(self, settings: dict[str, Any]) -> pd.DataFrame:
        lists = {n: one if isinstance(one, list | tuple) else [one] for n, one in settings.items()}
        ids = tuple(
            id_
            for id_, own in self.manifest["configurations"].items()
            if all(own[name] in values for name, values in lists.items())
        )
        curves = self.unfinished
        if not len(curves := curves[curves["run"].astype(str).str.startswith(ids)]):
            raise InputError(f"no unfinished run has {settings or 'a curve'}")
        return curves

    def _run(self, learner: str | None, seed: int | None, settings: dict[str, Any]) -> "Run":
        from regretlab.experiments.training import find_run

        named = {"learner": learner, "seed": seed}
        which = {name: value for name, value in named.items() if value is not None} | settings
        return find_run(self.folder, self.manifest, self._parts, which)

    @functools.cached_property
    def _studies(self) -> list[Study]:
        return read_studies(self.folder, self.manifest)
