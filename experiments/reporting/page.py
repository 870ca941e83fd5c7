"""Renders the self-contained HTML report, and saves each of its figures as PNG and PDF."""

import base64
import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import jinja2
import pandas as pd

from regretlab.experiments.config.definition import WITHHELD
from regretlab.experiments.reporting.charts import Chart
from regretlab.experiments.reporting.interactive import packed_library, plot_data
from regretlab.experiments.reporting.latex import latex_table
from regretlab.experiments.reporting.latex_layout import Line, text_of
from regretlab.experiments.reporting.redaction import Redaction
from regretlab.experiments.reporting.repeating import command_line, is_from_python
from regretlab.experiments.reporting.saving import rendered
from regretlab.experiments.reporting.table_formats import as_csv, laid_out
from regretlab.experiments.reporting.wording import listed
from regretlab.experiments.storage.kinds import REPORT
from regretlab.experiments.storage.store import FIGURES, Store


@dataclass(frozen=True)
class Section:
    """What the page says of one part of an experiment, or of a challenge."""

    name: str = ""
    missing_runs_note: str = ""  # a sentence on missing runs
    findings: Sequence[str] = ()  # the first is the headline
    setting: str = ""
    about: Sequence[str] = ()  # plain sentences on the data, and on what was done with them
    learners: Mapping[str, str] = field(default_factory=dict)  # name: one-line description
    terms: Mapping[str, str] = field(default_factory=dict)  # the glossary
    intervals: str = ""
    summary: pd.DataFrame = field(default_factory=pd.DataFrame)
    subject: str = "learner"  # the column of the tables that names what a reader can hide
    latex: Sequence[Line] = ()  # the summary as LaTeX, if it is not simply the `summary` table
    legend: str = ""
    notes: Sequence[str] = ()
    tables: Mapping[str, pd.DataFrame] = field(default_factory=dict)  # by title
    charts: Sequence[Chart] = ()
    details: Mapping[str, pd.DataFrame] = field(default_factory=dict)  # under a chart, by its name
    file_prefix: str = ""  # of its figures' file names
    decay: pd.DataFrame = field(default_factory=pd.DataFrame)  # under the log-log figure
    comparisons: pd.DataFrame = field(default_factory=pd.DataFrame)  # under the differences figure


class _Figure(NamedTuple):
    chart: Chart
    stem: str  # of its files
    png: bytes
    pdf: bytes
    plot: dict[str, Any] | None  # the data for the interactive version; None if there is none


def write_page(
    store: Store,
    manifest: dict[str, Any],
    sections: Sequence[Section],
    redact: Redaction,
    arguments: list[str],
) -> None:
    """Write the figures and the report. `arguments` repeat the command in the data's folder."""
    key, sections = store.kind.settings_key, [_redacted(one, redact) for one in sections]
    settings = redact.settings(manifest[key])
    figures = [[_saved(chart, store, part) for chart in part.charts] for part in sections]
    store.clear_figures(spared={figure.stem for some in figures for figure in some})
    plots = [figure.plot for some in figures for figure in some if figure.plot]
    digests = (one["digests"] for one in manifest["configurations"].values())
    page = _TEMPLATES.get_template(REPORT).render(
        manifest=redact({name: manifest[name] for name in ("code", "plug_ins", "versions")}),
        failures=list(map(redact.failure, manifest["failures"].values())),
        title=settings["name"] or key,
        description=settings.get("description"),
        parts=sections,
        figures=figures,
        library=packed_library() if plots else "",
        learners={name: line for part in sections for name, line in part.learners.items()},
        terms={term: text for part in sections for term, text in part.terms.items()},
        has_tracebacks=bool(store.tracebacks()),
        command=command_line(arguments, settings),
        files=redact(redact.files),
        is_experiment="parts" in settings,
        in_full=json.dumps({key: settings}, indent=1, ensure_ascii=False),
        from_python=is_from_python(settings),
        is_incomplete=WITHHELD in json.dumps(settings),
        digests=sorted({(name, one) for by in digests for name in by for one in by[name]}),
    )
    store.write(REPORT, page)


def _redacted(section: Section, redact: Redaction) -> Section:
    """Redact every field but the charts, so that a field which is added later is not forgotten."""
    fields = {n: redact(one) for n, one in vars(section).items() if n not in ("charts", "latex")}
    fields["notes"] = list(map(redact.note, section.notes))
    fields["latex"] = [line._replace(text=redact(line.text)) for line in section.latex]
    return replace(section, **fields)


def _saved(chart: Chart, store: Store, part: Section) -> _Figure:
    stem, (figure, png, pdf) = part.file_prefix + chart.name, rendered(chart)
    store.write(f"{FIGURES}/{stem}.png", png)
    store.write(f"{FIGURES}/{stem}.pdf", pdf)
    return _Figure(chart, stem, png, pdf, plot_data(figure))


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


def _data_url(content: str | bytes, media_type: str) -> str:
    data = content.encode() if isinstance(content, str) else content
    return f"data:{media_type};base64,{base64.b64encode(data).decode()}"


_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("regretlab.experiments.reporting", "templates"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters |= {"laid_out": laid_out, "csv": as_csv, "latex": latex_table, "url": _data_url}
_TEMPLATES.filters |= {"listed": listed, "text": text_of}
_TEMPLATES.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
