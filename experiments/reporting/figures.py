"""Chooses the figures of a part from what it swept and measured, and saves them."""

import re
from pathlib import Path

import matplotlib
from matplotlib.figure import Figure

from regretlab.experiments.reporting.canvas import DPI
from regretlab.experiments.reporting.charts import Chart
from regretlab.experiments.reporting.dot_charts import (
    difference_charts,
    final_charts,
    one_alpha_charts,
    speed_charts,
)
from regretlab.experiments.reporting.heat_map import heat_maps
from regretlab.experiments.reporting.segment_charts import segment_charts
from regretlab.experiments.reporting.step_charts import step_charts
from regretlab.experiments.reporting.sweep_charts import (
    alpha_charts,
    breakdown_charts,
    sweep_charts,
)
from regretlab.experiments.statistics.layout import Study
from regretlab.experiments.storage.store import OWN_FIGURES

# In the order of the report: first what the experiment varied.
_KINDS = (
    final_charts,
    sweep_charts,
    step_charts,
    heat_maps,
    alpha_charts,
    one_alpha_charts,
    segment_charts,
    breakdown_charts,
    difference_charts,
    speed_charts,
)


def charts_of(study: Study) -> list[Chart]:
    return [chart for kind in _KINDS for chart in kind(study)] if study.measures else []


def file_prefixes(studies: list[Study]) -> list[str]:
    """For each part, a start for file names that is safe and its own on any file system."""
    slugs = [re.sub(r"[^a-z0-9]+", "-", study.name.lower())[:40].strip("-") for study in studies]
    if len(set(slugs)) < len(slugs):
        slugs = [f"{place}-{slug}".strip("-") for place, slug in enumerate(slugs, 1)]
    return [slug and f"{slug}-" for slug in slugs]


def save(figure: Figure, stem: Path) -> Path:
    """Write the PNG and the PDF, and return the PNG's path."""
    png, pdf = stem.with_suffix(".png"), stem.with_suffix(".pdf")
    stem.parent.mkdir(exist_ok=True)
    with (stem.parent / OWN_FIGURES).open("a", encoding="utf-8") as listing:
        listing.write(f"{png.name}\n{pdf.name}\n")
    # Publishers refuse the Type 3 fonts that matplotlib embeds by default.
    with matplotlib.rc_context({"pdf.fonttype": 42, "savefig.bbox": "standard"}):
        figure.savefig(png, dpi=DPI, pil_kwargs={"compress_level": 2})
        figure.savefig(pdf, metadata={"CreationDate": None})
    return png
