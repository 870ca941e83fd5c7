"""The figures of the 2013 name challenge: recall of held-out names by rank, and the model."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from regretlab.environments.names.challenge_split import DEPTH
from regretlab.experiments.models.model import Model
from regretlab.experiments.reporting.canvas import logarithmic, name_axes, panels
from regretlab.experiments.reporting.charts import Chart
from regretlab.experiments.reporting.lines import style_of
from regretlab.experiments.storage.kinds import MODEL


def charts_of(held_out: pd.DataFrame, model: Path | None) -> Iterator[Chart]:
    if len(held_out):
        caption = "The share of the held-out names that each learner ranks this high or higher."
        yield Chart("recall", "Held-out names found", caption, lambda: _recall(held_out))
    if model:
        caption = f"The model in {MODEL}. Names that lie close are recommended to the same people."
        yield Chart("model", "What BPR-FM learned", caption, Model.load(model).plot)


def _recall(held_out: pd.DataFrame) -> Figure:
    ranks = dict(list(held_out.groupby("learner", sort=False)["rank"]))
    styles = [style_of(place, str(name)) for place, name in enumerate(ranks)]
    figure, [[axes]] = panels((1, 1), list(zip(map(str, ranks), styles)), height=2.6)
    for found, style in zip(ranks.values(), styles):
        counts = np.bincount(found, minlength=DEPTH + 1)[1 : DEPTH + 1]
        axes.plot(np.arange(1, DEPTH + 1), np.cumsum(counts) / len(found), markevery=0.2, **style)
    logarithmic(axes.xaxis)
    axes.set_ylim(0, 1.02)
    name_axes(axes, "rank", "share found")
    return figure
