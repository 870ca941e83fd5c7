"""Writes the figures, and the one page that holds them all."""

import base64
import json
import math
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd

from regretlab.experiments.reporting import overview
from regretlab.experiments.reporting.caveats import caveats
from regretlab.experiments.reporting.charts import Chart
from regretlab.experiments.reporting.effects import effects
from regretlab.experiments.reporting.figures import charts_of, file_prefixes, save
from regretlab.experiments.reporting.findings import rankings
from regretlab.experiments.reporting.segment_charts import segment_details
from regretlab.experiments.reporting.table_formats import readable
from regretlab.experiments.reporting.wording import title_of
from regretlab.experiments.statistics.comparisons import comparison_table
from regretlab.experiments.statistics.layout import Study
from regretlab.experiments.storage.kinds import EXPERIMENT, Kind
from regretlab.experiments.storage.store import FIGURES, Store

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("regretlab.experiments.reporting", "templates"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters["readable"] = readable


@dataclass(frozen=True)
class Section:
    """What the page says of one part of an experiment, or of a challenge."""

    name: str = ""
    shortfall: str = ""
    findings: Sequence[str] = ()  # the first is the headline
    setting: str = ""
    intervals: str = ""
    summary: pd.DataFrame = field(default_factory=pd.DataFrame)
    legend: str = ""
    notes: Sequence[str] = ()
    tables: Mapping[str, pd.DataFrame] = field(default_factory=dict)  # by title
    charts: Sequence[Chart] = ()
    details: Mapping[str, pd.DataFrame] = field(default_factory=dict)  # under a chart, by its name
    file_prefix: str = ""  # of its figures
    decay: pd.DataFrame = field(default_factory=pd.DataFrame)  # under the log-log figure
    comparisons: pd.DataFrame = field(default_factory=pd.DataFrame)  # under that of differences


def write_report(folder: Path, manifest: dict[str, Any], studies: list[Study]) -> None:
    sections = list(map(_section, studies, file_prefixes(studies)))
    write_page(folder, manifest, EXPERIMENT, sections)


def write_page(folder: Path, manifest: dict[str, Any], kind: Kind, sections: list[Section]) -> None:
    def saved(chart: Chart, prefix: str) -> tuple[str, str]:
        png = save(chart.draw(), folder / FIGURES / f"{prefix}{chart.name}")
        return png.stem, base64.b64encode(png.read_bytes()).decode()

    settings = manifest[kind.settings_key]
    in_full = json.dumps({kind.settings_key: settings}, indent=1, ensure_ascii=False)
    digests = (one["digests"] for one in manifest["configurations"].values())
    page = _TEMPLATES.get_template("report.html").render(
        manifest=manifest,
        title=settings["name"] or kind.settings_key,
        description=settings.get("description"),
        parts=sections,
        saved=saved,
        has_tracebacks=bool(Store(folder, kind).tracebacks()),
        folder=shlex.quote(folder.as_posix()),
        is_experiment=kind == EXPERIMENT,
        in_full=in_full,
        from_python="given in Python)" in in_full,
        digests=sorted({(name, one) for by in digests for name in by for one in by[name]}),
    )
    (folder / "report.html").write_text(page, "utf-8")


def _section(study: Study, file_prefix: str) -> Section:
    if not study.entries:
        return Section(study.name, overview.shortfall(study))
    comparisons = overview.without_constants(comparison_table([study]), study)
    return Section(
        study.name,
        overview.shortfall(study),
        findings=[
            one.replace(" ± ", "\u00a0±\u00a0") for one in (*rankings(study), *effects(study))
        ],
        setting=overview.setting_of(study),
        intervals=overview.interval_method(study),
        summary=overview.brief_summary(study),
        legend=_legend(study),
        notes=[*caveats(study), *study.notes],
        charts=charts_of(study),
        details=segment_details(study),
        file_prefix=file_prefix,
        decay=overview.brief_decay(study),
        comparisons=with_p_values(comparisons.assign(measure=comparisons["measure"].map(title_of))),
    )


def _legend(study: Study) -> str:
    legend = (
        "Regret is what a ranking loses against the best possible one, per step; lower is better."
    )
    if any(entry.offers("catalogue") for entry in study.entries):
        legend += (
            " The hit rate is the share of steps with the chosen item in the top k,"
            " and MRR the mean of 1/rank."
        )
    return legend


def with_p_values(comparisons: pd.DataFrame) -> pd.DataFrame:
    """The table with its p-values and verdicts as text."""
    return comparisons.assign(
        p_value=[_p_value(value) for value in comparisons["p_value"]],
        different=comparisons["different"].map({True: "yes", False: "no"}),
    )


def _p_value(value: float) -> str | None:
    if math.isnan(value):
        return None
    return "< 0.001" if value < 0.001 else f"{value:.3f}"
