"""Stores, prints and reports the tables and findings of `fit`, `estimate` and `plan`."""

import abc
import copy
import functools
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self

import pandas as pd
from rich.console import Console

from regretlab.experiments.config.components import Component
from regretlab.experiments.config.settings import RunOptions
from regretlab.experiments.reporting.redaction import Redaction
from regretlab.experiments.reporting.repeating import flags_of
from regretlab.experiments.reporting.table_formats import print_table
from regretlab.experiments.result_folder import Content, ResultFolder
from regretlab.experiments.statistics.studies import files_in
from regretlab.experiments.storage.kinds import PLAN, REPORT
from regretlab.experiments.storage.manifest import provenance
from regretlab.experiments.storage.store import Store
from regretlab.simulator.errors import InputError

if TYPE_CHECKING:
    from regretlab.experiments.reporting.charts import Chart
    from regretlab.experiments.reporting.page import Section

BY_SEGMENT = "By segment"
_MOST_ROWS = 80


class Outcome(NamedTuple):
    """What one of these commands computed, before it is stored."""

    tables: dict[str, pd.DataFrame]  # by the name of their files; the first is the summary
    setting: str  # a sentence on the data and the conditions
    findings: Sequence[str]
    notes: Sequence[str]
    digests: dict[str, list[str]]  # of the data, by setting
    components: Iterable[Component] = ()


class TableResults(ResultFolder):
    _about: ClassVar[str]
    _terms: ClassVar[dict[str, str]]
    _subject: ClassVar[str]  # the column that names the rows

    def __init__(self, folder: str | Path) -> None:
        super().__init__(folder)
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
            store.supersede_tables()
            store.begin(manifest | provenance(outcome.components), ())
            for name, table in outcome.tables.items():
                file = store.run_file(name).relative_to(store.folder)
                store.write(file, table.to_parquet(index=False))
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

    def _files(self, redact: Redaction) -> Iterator[tuple[str, Content]]:
        return ((f"{name}.csv", self._read(name)) for name in self.manifest["tables"])

    def _main_files(self) -> dict[str, str]:
        return {"Table": f"{self.manifest['tables'][0]}.csv", "Report": REPORT}

    def _charts(self) -> "dict[str, Chart]":
        return {chart.name: chart for chart in self._each_chart()}

    def _sections(self, redact: Redaction) -> "list[Section]":
        from regretlab.experiments.reporting.page import Section

        columns = self.segments.groupby("segment", sort=False) if len(self.segments) else ()
        withheld = [name for name, rows in columns if redact.is_personal(name, set(rows["value"]))]

        def read(name: str) -> pd.DataFrame:
            table = self._read(name)
            return redact(table[~table["segment"].isin(withheld)] if "segment" in table else table)

        redacted = copy.copy(self)
        redacted._read = functools.cache(read)
        (_, summary), *others = redacted._shown().items()
        section = Section(
            findings=self.findings,
            setting=self.manifest["setting"],
            about=[self._about],
            terms=self._glossary(),
            summary=summary,
            subject=self._subject,
            notes=[*self.notes, *redact.note_on_segments(withheld)],
            tables=dict(others),
            charts=list(redacted._each_chart()),
        )
        return [section]

    def _print(self, console: Console) -> None:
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

    def _glossary(self) -> dict[str, str]:
        return self._terms

    @abc.abstractmethod
    def _shown(self) -> dict[str, pd.DataFrame]:
        """The tables as they are printed and reported, by title. The first is the summary."""

    @abc.abstractmethod
    def _each_chart(self) -> "Iterator[Chart]": ...

    def _command(self, settings: dict[str, Any]) -> list[str]:
        if "parts" in settings:
            return ["run", REPORT]
        flags = {name: value for name, value in settings.items() if name != "name"}
        if "prior" in flags:
            flags["prior"] = ",".join(map(str, flags["prior"]))
        logs = [] if self.kind == PLAN else files_in(flags.pop("log"))
        return [self.kind.settings_key, *logs, *flags_of(flags)]


def _read_table(store: Store, manifest: dict[str, Any], name: str) -> pd.DataFrame:
    """Read a stored table. It is empty if the command made none of that name."""
    if name not in manifest["tables"]:
        return pd.DataFrame()
    try:
        return pd.read_parquet(store.run_file(name))
    except (OSError, ValueError) as error:
        raise InputError(
            f"{store.run_file(name)} is missing or damaged. The command that made the folder "
            "writes it again."
        ) from error
