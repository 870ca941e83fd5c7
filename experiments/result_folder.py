"""The base class of every command's results: it writes their tables and report, or prints them."""

import abc
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, TypeAlias

import pandas as pd
from rich.console import Console

from regretlab.experiments.reporting.notebook import HtmlConsole
from regretlab.experiments.reporting.redaction import Redaction
from regretlab.experiments.reporting.table_formats import as_csv, plain_console
from regretlab.experiments.storage.kinds import Kind
from regretlab.experiments.storage.store import Store

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from regretlab.experiments.reporting.charts import Chart
    from regretlab.experiments.reporting.page import Section

Content: TypeAlias = pd.DataFrame | str | bytes  # of a file; a DataFrame is written as CSV


class ResultFolder(abc.ABC):
    """The results of a command, read from its folder.

    A subclass adds the tables of its command, and says what goes into the files, the report and
    the terminal. Writing those is done here, in the same way for all.
    """

    kind: ClassVar[Kind]

    def __init__(self, folder: str | Path) -> None:
        self.folder = Path(folder).expanduser()
        self._store = Store(self.folder, self.kind)
        self.manifest = self._store.read_manifest()

    @property
    def failures(self) -> list[str]:
        """A sentence for each run that failed."""
        return list(self.manifest["failures"].values())

    def figures(self) -> "dict[str, Figure]":
        """All the report's figures, by the names of their files.

        Examples
        --------
        >>> import regretlab
        >>> list(regretlab.simulate(learner="perceptron", steps=100, seeds=2).figures())[:2]
        ['mean-regret', 'recent-regret']
        """
        return {name: chart.draw() for name, chart in self._charts().items()}

    def write(self, report: bool = True) -> None:
        """Write the tables into the folder again. A file that you have changed moves to `kept/`.

        Parameters
        ----------
        report
            Also write the figures and the report.

        Examples
        --------
        >>> import regretlab
        >>> results = regretlab.simulate(learner="perceptron", steps=100, seeds=2)
        >>> results.write(report=False)
        >>> (results.folder / "summary.tex").exists()
        True
        """
        settings = self.manifest[self.kind.settings_key]
        redact = Redaction(settings, self._user_ids)
        for name, content in self._files(redact):
            self._store.write(name, as_csv(content) if hasattr(content, "columns") else content)
        if report:
            from regretlab.experiments.reporting.page import write_page

            command = self._command(redact.settings(settings))
            write_page(self._store, self.manifest, self._sections(redact), redact, command)

    def show(self) -> None:
        """Print the summary, as the command line does.

        Examples
        --------
        >>> import regretlab
        >>> results = regretlab.simulate(learner="perceptron", steps=100, seeds=2)
        >>> results.show()  # doctest: +ELLIPSIS
        Synthetic queries; the alpha user; ...
        """
        self._print(console := plain_console())
        for title, name in self._main_files().items():
            if self._store.holds(name):
                console.print(f"{title + ':':10}{self.folder / name}", soft_wrap=True)

    def _repr_html_(self) -> str:
        """What a notebook shows: the same as `show`."""
        self._print(console := HtmlConsole())
        return console.html

    def _user_ids(self) -> Collection[str]:
        """The log's user ids that occur in the results, which the report must hide."""
        return ()

    @abc.abstractmethod
    def _files(self, redact: Redaction) -> Iterator[tuple[str, Content]]:
        """The name and content of each file that is made from the runs, except the report."""

    @abc.abstractmethod
    def _main_files(self) -> dict[str, str]:
        """The files and subfolders whose paths `show` prints, by title."""

    @abc.abstractmethod
    def _charts(self) -> "dict[str, Chart]":
        """The report's charts, by file name."""

    @abc.abstractmethod
    def _sections(self, redact: Redaction) -> "Sequence[Section]":
        """The report's sections. The page redacts their texts and tables, but not their charts."""

    @abc.abstractmethod
    def _command(self, settings: dict[str, Any]) -> list[str]:
        """The command-line arguments that reproduce the results with these settings."""

    @abc.abstractmethod
    def _print(self, console: Console) -> None:
        """Print a summary of the results."""
