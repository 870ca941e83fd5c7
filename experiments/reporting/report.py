"""Gathers what the report of an experiment says of each part."""

from pathlib import Path
from typing import Any

from regretlab.experiments.config.settings import ROLES
from regretlab.experiments.reporting import overview
from regretlab.experiments.reporting.background import about, terms
from regretlab.experiments.reporting.caveats import caveats
from regretlab.experiments.reporting.effects import effects
from regretlab.experiments.reporting.figures import charts_of, file_prefixes
from regretlab.experiments.reporting.findings import rankings
from regretlab.experiments.reporting.latex import paper_table
from regretlab.experiments.reporting.new_users import new_users
from regretlab.experiments.reporting.page import PAGE, Section, with_p_values, write_page
from regretlab.experiments.reporting.repeating import command_for, short_paths, without_folders
from regretlab.experiments.reporting.segment_charts import segment_details
from regretlab.experiments.reporting.sweeps import changes_of_winner, trends
from regretlab.experiments.reporting.wording import title_of
from regretlab.experiments.statistics.comparisons import comparison_table
from regretlab.experiments.statistics.layout import Study
from regretlab.experiments.statistics.studies import read_studies
from regretlab.experiments.storage.kinds import EXPERIMENT

_LEGEND = "Regret is per step, and lower is better. Seconds are per run."
_UNDESCRIBED = "A plug-in that gives no description of itself."


def write_report(folder: Path, manifest: dict[str, Any], studies: list[Study]) -> None:
    short = short_paths(manifest["experiment"])
    labels = [[one.settings[role] for role in ROLES] for study in studies for one in study.entries]
    if without_folders(labels, short) != labels:
        studies = read_studies(folder, without_folders(manifest, short))
    command = command_for(["run", PAGE], manifest["experiment"])
    prefixes = file_prefixes(studies)
    sections = [_section(study, prefix) for study, prefix in zip(studies, prefixes)]
    write_page(folder, manifest, EXPERIMENT, sections, command)


def _section(study: Study, file_prefix: str) -> Section:
    if not study.entries:
        return Section(study.name, overview.shortfall(study))
    comparisons = overview.without_constants(comparison_table([study]), study)
    details = segment_details(study)
    findings = [*rankings(study), *new_users(study), *changes_of_winner(study)]
    return Section(
        study.name,
        overview.shortfall(study),
        findings=[*findings, *trends(study), *effects(study)],
        setting=overview.setting_of(study),
        about=about(study),
        learners={name: study.ideas.get(name) or _UNDESCRIBED for name in study.learners},
        terms=terms(study),
        intervals=overview.interval_method(study),
        summary=overview.brief_summary(study),
        latex=paper_table(study),
        legend=_LEGEND,
        notes=[*caveats(study), *study.notes],
        tables={"New and returning users": details.pop("by-users")}
        if "by-users" in details
        else {},
        charts=charts_of(study),
        details=details,
        file_prefix=file_prefix,
        decay=overview.brief_decay(study),
        comparisons=with_p_values(comparisons.assign(measure=comparisons["measure"].map(title_of))),
    )
