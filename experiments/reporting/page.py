"""Writes the figures, and the one page that holds them all."""

import base64
import json
import math
import shlex
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd

from regretlab.experiments.reporting import overview
from regretlab.experiments.reporting.caveats import caveats
from regretlab.experiments.reporting.effects import effects
from regretlab.experiments.reporting.figures import charts_of, file_prefixes, save
from regretlab.experiments.reporting.findings import rankings
from regretlab.experiments.reporting.table_formats import readable
from regretlab.experiments.reporting.wording import title_of
from regretlab.experiments.statistics.layout import Study
from regretlab.experiments.statistics.summaries import comparison_table, decay_table
from regretlab.experiments.storage.store import FIGURES

TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("regretlab.experiments.reporting", "templates"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def write_report(folder: Path, manifest: dict[str, Any], studies: list[Study]) -> None:
    experiment = json.dumps({"experiment": manifest["experiment"]}, indent=1, ensure_ascii=False)
    digests = (one["digests"] for one in manifest["configurations"].values())
    page = TEMPLATES.get_template("report.html").render(
        manifest=manifest,
        parts=[_part(*pair, folder / FIGURES) for pair in zip(studies, file_prefixes(studies))],
        folder=shlex.quote(folder.as_posix()),
        experiment=experiment,
        from_python="given in Python)" in experiment,
        digests=sorted({(kind, one) for by in digests for kind in by for one in by[kind]}),
    )
    (folder / "report.html").write_text(page, "utf-8")


def _part(study: Study, prefix: str, figures: Path) -> dict[str, Any]:
    part = {"name": study.name, "shortfall": overview.shortfall(study)}
    if not study.entries:
        return part | {"findings": [], "charts": []}
    charts = []
    for chart in charts_of(study):
        png = save(chart.draw(), figures / f"{prefix}{chart.name}")
        image = base64.b64encode(png.read_bytes()).decode()
        charts.append(chart._asdict() | {"image": image, "stem": png.stem})
    return part | {
        "setting": overview.setting_of(study),
        "findings": [
            one.replace(" ± ", "\u00a0±\u00a0") for one in (*rankings(study), *effects(study))
        ],
        "summary": readable(overview.brief_summary(study)),
        "intervals": overview.interval_method(study),
        "on_names": study.entries[0].on_names,
        "notes": [*caveats(study), *study.notes],
        "charts": charts,
        "decay": readable(overview.without_constants(decay_table([study]), study)),
        "comparisons": readable(_comparisons(study)),
    }


def _comparisons(study: Study) -> pd.DataFrame:
    table = overview.without_constants(comparison_table([study]), study)
    return table.assign(
        measure=table["measure"].map(title_of),
        p_value=[_p_value(value) for value in table["p_value"]],
        different=table["different"].map({True: "yes", False: "no"}),
    )


def _p_value(value: float) -> str | None:
    if math.isnan(value):
        return None
    return "< 0.001" if value < 0.001 else f"{value:.3f}"
