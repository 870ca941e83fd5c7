"""Assembles the HTML report's content: for each part of an experiment, a `Section` of findings,
tables and charts."""

from dataclasses import replace

from regretlab.experiments.reporting import overview
from regretlab.experiments.reporting.background import about, terms
from regretlab.experiments.reporting.caveats import caveats
from regretlab.experiments.reporting.effects import effects
from regretlab.experiments.reporting.figures import charts_of, file_prefixes
from regretlab.experiments.reporting.findings import who_wins
from regretlab.experiments.reporting.latex import paper_table
from regretlab.experiments.reporting.new_users import new_users
from regretlab.experiments.reporting.page import Section, with_p_values
from regretlab.experiments.reporting.redaction import Redaction
from regretlab.experiments.reporting.segment_charts import segment_details
from regretlab.experiments.reporting.sweeps import changes_of_winner, trends
from regretlab.experiments.reporting.tuning_tables import (
    RANKS_LEGEND,
    RANKS_TITLE,
    TUNING_TITLE,
    brief_ranks,
    brief_tuning,
)
from regretlab.experiments.reporting.wording import title_of
from regretlab.experiments.statistics.comparisons import comparison_table
from regretlab.experiments.statistics.segments import segments_of
from regretlab.experiments.statistics.study import Study

_LEGEND = "Regret is per step, and lower is better. Seconds are per run."
_UNDESCRIBED = "A plug-in that gives no description of itself."


def sections_of(studies: list[Study], redact: Redaction) -> list[Section]:
    sections = [_section(*one, redact) for one in zip(studies, file_prefixes(studies))]
    if len(ranks := brief_ranks(studies)):
        sections.append(Section(RANKS_TITLE, summary=ranks, legend=RANKS_LEGEND))
    return sections


def _personal_segments(study: Study, redact: Redaction) -> tuple[str, ...]:
    """The log's columns that may identify users, which the report must not split results by."""
    found = (
        name
        for entry in study.entries
        for name, one in segments_of(entry).items()
        if one.is_column and (one.is_by_user or redact.is_personal(name, one.labels))
    )
    return tuple(dict.fromkeys(found))


def _section(study: Study, file_prefix: str, redact: Redaction) -> Section:
    if not study.entries:
        return Section(study.name, overview.missing_runs_note(study))
    if withheld := _personal_segments(study, redact):
        study = replace(study, withheld=withheld)
    comparisons = overview.without_constants(comparison_table([study]), study)
    titles = [title_of(name, study.titles) for name in comparisons["measure"]]
    details = segment_details(study)
    findings = [*who_wins(study), *new_users(study), *changes_of_winner(study)]
    return Section(
        study.name,
        overview.missing_runs_note(study),
        findings=[*findings, *trends(study), *effects(study)],
        setting=overview.describe_setup(study),
        about=about(study),
        learners={name: study.ideas.get(name) or _UNDESCRIBED for name in study.learners},
        terms=terms(study),
        intervals=overview.interval_method(study),
        summary=overview.brief_summary(study),
        latex=paper_table(study),
        legend=_LEGEND,
        notes=[*caveats(study), *study.notes, *redact.note_on_segments(withheld)],
        tables={TUNING_TITLE: brief_tuning(study)}
        | ({"New and returning users": details.pop("by-users")} if "by-users" in details else {}),
        charts=charts_of(study),
        details=details,
        file_prefix=file_prefix,
        decay=overview.brief_decay(study),
        comparisons=with_p_values(comparisons.assign(measure=titles)),
    )
