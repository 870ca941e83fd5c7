"""Shows the curves of unfinished runs, as a figure and as a table of where each stands."""

from collections.abc import Sequence
from typing import Any

import pandas as pd
from rich.console import Console

from regretlab.experiments.reporting.table_formats import print_table
from regretlab.experiments.reporting.wording import condition_of, title_of


def print_unfinished(curves: pd.DataFrame, console: Console) -> None:
    if len(curves):
        console.print("Unfinished runs, with their means so far. No verdict counts them.")
        latest = curves.drop_duplicates("run", keep="last")
        print_table(latest.drop(columns=["run", "finished"]), console)
        console.line()


def draw_unfinished(curves: pd.DataFrame, measures: list[str], onto: Sequence[Any]) -> Any:
    """A panel for each measure, with a dashed line for each run."""
    from regretlab.experiments.reporting import canvas
    from regretlab.experiments.reporting.lines import style_of

    runs = [run for _, run in curves.groupby("run", sort=False)]
    keys: list[canvas.Key] = []
    for place, run in enumerate(runs):
        settings = dict(run.iloc[0]["run":"seed"].drop("run").dropna())
        label = f"{settings.pop('learner')}, {condition_of(settings.items())}"
        keys.append((label, style_of(place, label) | {"marker": "", "linestyle": "--"}))
    if onto:
        panels = canvas.given_axes(onto, len(measures))
    else:
        _, grid = canvas.panels(canvas.grid_shape(len(measures)), keys, titled=True)
        panels = canvas.first_axes(grid, len(measures))
    for axes, measure in zip(panels, measures):
        for run, (_, style) in zip(runs, keys):
            axes.plot(run["step"], run[measure], **style)
        canvas.name_axes(axes, "step", f"mean {title_of(measure)}", "Unfinished runs")
        if not onto:
            canvas.logarithmic(axes.xaxis)
    return panels[0].figure
