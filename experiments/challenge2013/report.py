"""Writes the figures of a challenge, and the page that holds them."""

import base64
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from regretlab.environments.names.challenge_split import DEPTH
from regretlab.experiments.challenge2013.folder import MODEL
from regretlab.experiments.models.model import Model
from regretlab.experiments.reporting.canvas import logarithmic, name_axes, panels
from regretlab.experiments.reporting.charts import Chart
from regretlab.experiments.reporting.figures import save
from regretlab.experiments.reporting.lines import style_of
from regretlab.experiments.reporting.page import TEMPLATES
from regretlab.experiments.reporting.table_formats import readable
from regretlab.experiments.storage.store import FIGURES

if TYPE_CHECKING:
    from regretlab.experiments.challenge2013.results import ChallengeResults


def write_report(results: "ChallengeResults", setting: str, notes: list[str]) -> None:
    figures, charts = results.folder / FIGURES, []
    for chart in _charts(results):
        png = save(chart.draw(), figures / chart.name)
        charts.append(chart._asdict() | {"image": base64.b64encode(png.read_bytes()).decode()})
    checkpoints = results.checkpoints.astype({"tau": float, "validation_map": float})
    checkpoints["epochs"] = [", ".join(f"{x:.3g}" for x in row) for row in checkpoints["epochs"]]
    tables = {
        "MAP@1000": results.summary,
        "Paired differences": results.comparisons.drop(columns=["p_value", "different"]),
        "The checkpoints that were averaged": checkpoints,
    }
    page = TEMPLATES.get_template("challenge.html").render(
        setting=setting,
        notes=notes,
        tables={title: readable(table) for title, table in tables.items() if len(table)},
        charts=charts,
        manifest=results.manifest,
    )
    (results.folder / "report.html").write_text(page, "utf-8")


def _charts(results: "ChallengeResults") -> Iterator[Chart]:
    if len(results.held_out):
        caption = "The share of the held-out names that each learner ranks this high or higher."
        yield Chart("recall", "Held-out names found", caption, lambda: _recall(results.held_out))
    if (results.folder / MODEL).exists():
        caption = f"The model in {MODEL}. Names that lie close are recommended to the same people."
        yield Chart("model", "What BPR-FM learned", caption, Model.load(results.folder).plot)


def _recall(held_out: pd.DataFrame) -> Figure:
    ranks = dict(list(held_out.groupby("learner", sort=False)["rank"]))
    styles: list[dict[str, Any]] = [style_of(place) | {"marker": ""} for place in range(len(ranks))]
    figure, [[axes]] = panels((1, 1), list(zip(map(str, ranks), styles)), height=2.6)
    for found, style in zip(ranks.values(), styles):
        counts = np.bincount(found, minlength=DEPTH + 1)[1 : DEPTH + 1]
        axes.plot(np.arange(1, DEPTH + 1), np.cumsum(counts) / len(found), **style)
    logarithmic(axes.xaxis)
    axes.set_ylim(0, 1.02)
    name_axes(axes, "rank", "share found")
    return figure
