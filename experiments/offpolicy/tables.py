"""The result folder of a command that gives a few tables and some sentences about them."""

import functools
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self

import pandas as pd

from regretlab.experiments.config.components import Component
from regretlab.experiments.config.settings import RunOptions
from regretlab.experiments.reporting.repeating import command_for, flags_of
from regretlab.experiments.reporting.table_formats import plain_console, print_table, write_csv
from regretlab.experiments.statistics.studies import files_in
from regretlab.experiments.storage.atomic import writing
from regretlab.experiments.storage.kinds import PLAN, Kind
from regretlab.experiments.storage.manifest import provenance
from regretlab.experiments.storage.store import Store
from regretlab.simulator.errors import InputError

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from regretlab.experiments.reporting.charts import Chart

BY_SEGMENT = "By segment"
_MOST_ROWS = 80


class Outcome(NamedTuple):
    tables: dict[str, pd.DataFrame]  # by the name of their files; the first is the summary
    setting: str
    findings: Sequence[str]
    notes: Sequence[str]
    digests: dict[str, list[str]]  # of the data, by setting
    components: Iterable[Component] = ()


class TableResults:
    kind: ClassVar[Kind]
    _about: ClassVar[str]
    _terms: ClassVar[dict[str, str]]
    _subject: ClassVar[str]  # the column that names the rows

    def __init__(self, folder: str | Path) -> None:
        self.folder = Path(folder).expanduser()
        self._store = Store(self.folder, self.kind)
        self.manifest = self._store.read_manifest()
        self._read = functools.cache(functools.partial(_read_table, self._store, self.manifest))

    @classmethod
    def _stored(cls, outcome: Outcome, settings: dict[str, Any], options: RunOptions) -> Self:
        store = Store(options.out, cls.kind)
        store.check_usable()
        manifest = {
            cls.kind.settings_key: {"name": cls.kind.settings_key} | settings,
            "parts": [],
            "configurations": {"data": {"digests": outcome.digests}},
            "tables": list(outcome.tables),
            "setting": outcome.setting,
            "findings": outcome.findings,
            "notes": list(dict.fromkeys(outcome.notes)),
        }
        with store.opened():
            store.begin(manifest | provenance(outcome.components), ())
            for name, table in outcome.tables.items():
                with writing(store.run_file(name), store.scratch) as file:
                    table.to_parquet(file, index=False)
            results = cls(options.out)
            results.write(options.report)
        return results

    @property
    def findings(self) -> list[str]:
        """The answer in a few sentences."""
        return self.manifest["findings"]

    @property
    def notes(self) -> list[str]:
        """What was assumed, and what to be careful of."""
        return self.manifest["notes"]

    @property
    def segments(self) -> pd.DataFrame:
        """The results for each value of each `segment`; empty without any."""
        return self._read("segments")

    @property
    def failures(self) -> list[str]:
        """Always empty, since a failure here leaves no results."""
        return []

    def figures(self) -> "dict[str, Figure]":
        """All the report's figures, by the names of their files."""
        return {chart.name: chart.draw() for chart in self._charts()}

    def write(self, report: bool = True) -> None:
        """Write the CSV files and, unless told otherwise, the figures and the report."""
        for name in self.manifest["tables"]:
            write_csv(self._read(name), self.folder / f"{name}.csv")
        if report:
            from regretlab.experiments.reporting.page import Section, write_page

            (_, summary), *others = self._shown().items()
            section = Section(
                findings=self.findings,
                setting=self.manifest["setting"],
                about=[self._about],
                terms=self._glossary(),
                summary=summary,
                subject=self._subject,
                notes=self.notes,
                tables=dict(others),
                charts=list(self._charts()),
            )
            write_page(self.folder, self.manifest, self.kind, [section], self._command)

    def show(self) -> None:
        """Print the summary, as the command line does."""
        console = plain_console()
        for finding in self.findings:
            console.print(finding, style="bold", soft_wrap=True)
        console.print(f"\n{self.manifest['setting']}", end="\n\n", soft_wrap=True)
        first, *_ = shown = self._shown()
        for title in (first, BY_SEGMENT)[: 1 + (BY_SEGMENT in shown)]:
            print_table(shown[title].head(_MOST_ROWS), console)
            more = len(shown[title]) - _MOST_ROWS
            console.print(f"... and {more:,} more in the CSV file.\n" if more > 0 else "")
        for note in self.notes:
            console.print(f"Note: {note}", soft_wrap=True)
        console.line()
        for title, name in (
            ("Table", f"{self.manifest['tables'][0]}.csv"),
            ("Report", "report.html"),
        ):
            if (self.folder / name).exists():
                console.print(f"{title + ':':10}{self.folder / name}", soft_wrap=True)

    def _glossary(self) -> dict[str, str]:
        return self._terms

    def _shown(self) -> dict[str, pd.DataFrame]:
        """The tables for people, by title."""
        raise NotImplementedError

    def _charts(self) -> "Iterator[Chart]":
        raise NotImplementedError

    @property
    def _command(self) -> str:
        given = self.manifest[self.kind.settings_key]
        if "parts" in given:
            return command_for(["run", "report.html"], given)
        flags = {name: value for name, value in given.items() if name != "name"}
        if "prior" in flags:
            flags["prior"] = ",".join(map(str, flags["prior"]))
        words = [self.kind.settings_key]
        if self.kind != PLAN:
            words += files_in(flags.pop("log"))
        return command_for([*words, *flags_of(flags)], given)


def _read_table(store: Store, manifest: dict[str, Any], name: str) -> pd.DataFrame:
    """Empty if the command made no such table."""
    if name not in manifest["tables"]:
        return pd.DataFrame()
    try:
        return pd.read_parquet(store.run_file(name))
    except (OSError, ValueError) as error:
        raise InputError(
            f"{store.run_file(name)} is missing or damaged. The command that made the folder "
            "writes it again."
        ) from error
