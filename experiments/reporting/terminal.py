"""Prints an experiment's summary table, winners and notes in the terminal."""

from rich.console import Console

from regretlab.environments.readers.columns import heading_key
from regretlab.experiments.reporting.findings import who_wins
from regretlab.experiments.reporting.new_users import new_users
from regretlab.experiments.reporting.overview import (
    brief_segments,
    brief_summary,
    describe_setup,
    interval_method,
    missing_runs_note,
)
from regretlab.experiments.reporting.sweeps import changes_of_winner
from regretlab.experiments.reporting.table_formats import print_table
from regretlab.experiments.reporting.tuning_tables import (
    RANKS_LEGEND,
    RANKS_TITLE,
    TUNING_TITLE,
    brief_ranks,
    brief_tuning,
)
from regretlab.experiments.statistics.segments import segments_of
from regretlab.experiments.statistics.study import Study

_MOST_ROWS = 80


def print_results(studies: list[Study], console: Console) -> None:
    for study in studies:
        if study.name:
            console.print(study.name, style="bold")
        if study.entries:
            console.print(describe_setup(study), end="\n\n", soft_wrap=True)
            print_table(brief_summary(study), console)
            console.print(f"\n{interval_method(study)}")
            for finding in who_wins(study, study.verdict_measures):
                console.print(finding, style="bold", soft_wrap=True)
            for change in (*new_users(study), *changes_of_winner(study)):
                console.print(change, soft_wrap=True)
            _print_segments(study, console)
            if len(tuning := brief_tuning(study)):
                console.print(f"\n{TUNING_TITLE}:")
                print_table(tuning, console)
        for note in study.notes:
            console.print(f"Note: {note}", soft_wrap=True)
        if missing_runs_note(study):
            console.print(missing_runs_note(study), style="bold red")
        console.line()
    if len(ranks := brief_ranks(studies)):
        console.print(RANKS_TITLE, style="bold")
        print_table(ranks, console)
        console.print(f"\n{RANKS_LEGEND}\n")


def _print_segments(study: Study, console: Console) -> None:
    """Print a table for each split of the steps that was asked for with `--segment`."""
    asked = set(map(heading_key, study.entries[0].settings["segment"]))
    for name in segments_of(study.entries[0]) if asked else ():
        if heading_key(name) in asked:
            table = brief_segments(study, name)
            console.print(f"\nBy {name}:")
            print_table(table.head(_MOST_ROWS), console)
            more = len(table) - _MOST_ROWS
            console.print(f"... and {more:,} more in segments.csv.\n" if more > 0 else "")
