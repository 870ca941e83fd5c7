"""Sums an experiment up in the terminal."""

from pathlib import Path

from rich.console import Console

from regretlab.experiments.reporting.findings import rankings
from regretlab.experiments.reporting.overview import (
    brief_summary,
    interval_method,
    setting_of,
    shortfall,
)
from regretlab.experiments.reporting.table_formats import print_table
from regretlab.experiments.statistics.layout import Study


def print_results(studies: list[Study], folder: Path) -> None:
    console = Console(markup=False, highlight=False, emoji=False)
    for study in studies:
        if study.name:
            console.print(study.name, style="bold")
        if study.entries:
            console.print(setting_of(study), end="\n\n", soft_wrap=True)
            print_table(brief_summary(study), console)
            console.print(f"\n{interval_method(study)}")
            for finding in rankings(study, study.headline_measures):
                console.print(finding, style="bold", soft_wrap=True)
        for note in study.notes:
            console.print(f"Note: {note}", soft_wrap=True)
        if shortfall(study):
            console.print(shortfall(study), style="bold red")
        console.line()
    for title, name in (("Steps", "steps"), ("Summary", "summary.csv"), ("Report", "report.html")):
        if (folder / name).exists():
            console.print(f"{title + ':':9}{folder / name}", soft_wrap=True)
