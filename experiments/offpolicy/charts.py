"""The figures of `fit`, `estimate` and `plan`."""

import functools
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from regretlab.experiments.offpolicy.deciding import LOGGER
from regretlab.experiments.offpolicy.power import chance_of_wrong_pick, power_of
from regretlab.experiments.reporting.canvas import INK, logarithmic, name_axes, panels
from regretlab.experiments.reporting.charts import Chart
from regretlab.experiments.reporting.dot_charts import Dot, Row, dot_chart
from regretlab.experiments.reporting.lines import style_of

_ROUND = (1, 1.2, 1.5, 1.7, 2, 2.5, 3, 3.5, 4, 5, 6, 7, 8, 9)  # so that each tick has a point


def fit_charts(positions: pd.DataFrame) -> Iterator[Chart]:
    yield Chart(
        "position-bias",
        "Position bias",
        "The share of held-out pages on which each model takes a position to be looked at.",
        functools.partial(_by_position, positions, "examined", "share examined"),
    )
    yield Chart(
        "fitted-clicks",
        "Fitted against observed clicks",
        "The share of held-out pages with a click at each position, and what each model predicts.",
        functools.partial(_by_position, positions, "fitted", "share clicked"),
    )


def _by_position(positions: pd.DataFrame, column: str, title: str) -> Figure:
    lines = [
        (rows["position"], rows[column], style_of(place, str(model)))
        for place, (model, rows) in enumerate(positions.groupby("model", sort=False))
    ]
    if column == "fitted":
        rows = positions.drop_duplicates("position")
        look = {
            "color": INK,
            "marker": "o",
            "markersize": 7,
            "markerfacecolor": "none",
            "linestyle": "",
        }
        lines.append((rows["position"], rows["observed"], look | {"label": "observed"}))
    figure, [[axes]] = panels((1, 1), [(style["label"], style) for *_, style in lines], height=2.6)
    for x, y, style in lines:
        axes.plot(x.to_numpy(), y.to_numpy(), **style)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.set_ylim(bottom=0)
    name_axes(axes, "position", title)
    return figure


def estimate_charts(estimates: pd.DataFrame, comparisons: pd.DataFrame) -> Iterator[Chart]:
    styles = {name: style_of(at, name) for at, name in enumerate(estimates["ranker"].unique())}
    hollow = "Bars are 95% intervals, and a hollow dot has a warning."
    if "truth" in estimates:
        if "seed" in estimates:
            estimates = estimates[estimates["seed"] == estimates["seed"].iloc[0]]
            hollow += " These are from the first log of each kind."
        errors = {end: estimates[end] / estimates["truth"] * 100 - 100 for end in _ends("value")}
        rows = _rows(estimates.assign(**errors), "value", "error in %", styles)
        yield dot_chart(("errors", "Estimates against the truth", hollow), rows, line_at=0)
        return
    rows = _rows(estimates, "value", "clicks per request", styles)
    logged = next(iter(estimates["value"][estimates["ranker"] == LOGGER]), None)
    caption = hollow + " The line is the logging policy's value." * (logged is not None)
    yield dot_chart(("estimates", "Clicks per request", caption), rows, line_at=logged)
    gains = comparisons[comparisons["versus"] == comparisons["versus"].iloc[0]]
    rows = _rows(gains, "difference", "extra clicks per request", styles)
    caption = f"Each ranker less the logging policy, on the same requests. {hollow}"
    yield dot_chart(("gains", "Gain over the logging policy", caption), rows, line_at=0)


def _ends(column: str) -> list[str]:
    return [column, f"{column}_low", f"{column}_high"]


def _rows(table: pd.DataFrame, column: str, title: str, styles: dict[str, Any]) -> list[Row]:
    """A dot-chart row for each ranker and estimator. Each kind of synthetic log gets a panel."""
    rows: dict[str, Row] = {}
    for row in table.to_dict("records"):
        value, low, high = (row[end] for end in _ends(column))
        label = f"{row['ranker']}: {row['estimator']}"
        panel = f"{title}, temperature {row['temperature']:g}" if "temperature" in row else title
        panel = f"{title}: {row['logger']}, {row['user']}" if "logger" in row else panel
        dots = rows.setdefault(label, Row(label, styles[row["ranker"]], {})).dots
        dots[panel] = [Dot(value, high - value, not row["warning"], value - low)]
    return list(rows.values())


def plan_charts(tests: pd.DataFrame) -> Iterator[Chart]:
    if tests["pages"].notna().any():
        caption = "The chance of a clear result, and the chance that the worse ranker is ahead."
        yield Chart("power", "As the test goes on", caption, functools.partial(_power, tests))


def _power(tests: pd.DataFrame) -> Figure:
    least, most = max(1, tests["pages"].min() / 100), tests["pages"].max() * 4
    pages = np.outer(10.0 ** np.arange(np.log10(most)), _ROUND).ravel()
    pages = pages[(pages >= least) & (pages <= most)]
    styles = [style_of(place, name) for place, name in enumerate(tests["test"])]
    figure, [row] = panels((1, 2), list(zip(tests["test"], styles)))
    for axes, chance, title in zip(row, (power_of, chance_of_wrong_pick), ("power", "picks wrong")):
        for effect, style in zip(tests["effect"], styles):
            axes.plot(pages, chance(effect, pages), markevery=0.2, **style)
        logarithmic(axes.xaxis)
        axes.set_ylim(-0.02, 1.02)
        name_axes(axes, "pages", title)
    return figure
