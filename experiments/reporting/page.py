"""Writes the figures, and the one page that holds them all."""

import base64
import io
import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

import jinja2
import pandas as pd

from regretlab.experiments.reporting.charts import Chart
from regretlab.experiments.reporting.interactive import described, packed_library
from regretlab.experiments.reporting.latex import latex_table
from regretlab.experiments.reporting.repeating import is_from_python, short_paths, without_folders
from regretlab.experiments.reporting.saving import save
from regretlab.experiments.reporting.table_formats import readable, write_csv
from regretlab.experiments.reporting.wording import listed
from regretlab.experiments.storage.kinds import Kind
from regretlab.experiments.storage.store import FIGURES, Store

PAGE = "report.html"


@dataclass(frozen=True)
class Section:
    """What the page says of one part of an experiment, or of a challenge."""

    name: str = ""
    shortfall: str = ""
    findings: Sequence[str] = ()  # the first is the headline
    setting: str = ""
    about: Sequence[str] = ()  # plain sentences on the data, and on what was done with them
    learners: Mapping[str, str] = field(default_factory=dict)  # each with a line on it
    terms: Mapping[str, str] = field(default_factory=dict)  # each with its explanation
    intervals: str = ""
    summary: pd.DataFrame = field(default_factory=pd.DataFrame)
    subject: str = "learner"  # the column of the tables that names what a reader can hide
    latex: str = ""  # of the summary, if it is not simply that table
    legend: str = ""
    notes: Sequence[str] = ()
    tables: Mapping[str, pd.DataFrame] = field(default_factory=dict)  # by title
    charts: Sequence[Chart] = ()
    details: Mapping[str, pd.DataFrame] = field(default_factory=dict)  # under a chart, by its name
    file_prefix: str = ""  # of its figures
    decay: pd.DataFrame = field(default_factory=pd.DataFrame)  # under the log-log figure
    comparisons: pd.DataFrame = field(default_factory=pd.DataFrame)  # under that of differences


class _Figure(NamedTuple):
    chart: Chart
    png: Path
    plot: dict[str, Any] | None  # for the script; None if it stays a picture


def write_page(
    folder: Path, manifest: dict[str, Any], kind: Kind, sections: list[Section], command: str = ""
) -> None:
    """`command` does it all again beside the data files; `command_for` makes one."""
    short = short_paths(manifest[kind.settings_key])
    manifest = without_folders(manifest, short)
    settings = manifest[kind.settings_key]
    figures = [[_saved(chart, folder, part) for chart in part.charts] for part in sections]
    plots = [figure.plot for some in figures for figure in some if figure.plot]
    digests = (one["digests"] for one in manifest["configurations"].values())
    page = _TEMPLATES.get_template(PAGE).render(
        manifest=manifest,
        title=settings["name"] or kind.settings_key,
        description=settings.get("description"),
        parts=[replace(part, notes=without_folders(part.notes, short)) for part in sections],
        figures=figures,
        library=packed_library() if plots else "",
        learners={name: line for part in sections for name, line in part.learners.items()},
        terms={term: text for part in sections for term, text in part.terms.items()},
        has_tracebacks=bool(Store(folder, kind).tracebacks()),
        command=command,
        files=sorted(short.values()),
        is_experiment="parts" in settings,
        in_full=json.dumps({kind.settings_key: settings}, indent=1, ensure_ascii=False),
        from_python=is_from_python(settings),
        digests=sorted({(name, one) for by in digests for name in by for one in by[name]}),
    )
    (folder / PAGE).write_text(page, "utf-8")


def _saved(chart: Chart, folder: Path, part: Section) -> _Figure:
    figure, png = save(chart, folder / FIGURES / f"{part.file_prefix}{chart.name}")
    return _Figure(chart, png, described(figure))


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


def _csv(frame: pd.DataFrame) -> str:
    write_csv(frame, text := io.StringIO())
    return text.getvalue()


def _data_url(content: str | Path, media_type: str) -> str:
    data = content.read_bytes() if isinstance(content, Path) else content.encode()
    return f"data:{media_type};base64,{base64.b64encode(data).decode()}"


_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("regretlab.experiments.reporting", "templates"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters |= {"readable": readable, "csv": _csv, "latex": latex_table, "url": _data_url}
_TEMPLATES.filters["listed"] = listed
_TEMPLATES.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
