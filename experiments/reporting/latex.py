"""Writes result tables as LaTeX that needs no extra package, with winners marked for a paper."""

from collections.abc import Iterator

from regretlab.experiments.reporting.latex_layout import (
    Cell,
    Line,
    Row,
    breakable,
    fitted,
    footnote,
)
from regretlab.experiments.reporting.latex_text import latex_text, text_width
from regretlab.experiments.reporting.table_formats import Layout, rows_of
from regretlab.experiments.reporting.tuning_tables import budgets
from regretlab.experiments.reporting.wording import (
    decimals_for,
    listed,
    number,
    title_of,
    value_of,
)
from regretlab.experiments.statistics.samples import samples_of
from regretlab.experiments.statistics.study import Entry, Study
from regretlab.experiments.statistics.winners import best_first, verdict_on

_BEATS_ALL, _BEATEN, _BEATS = r"$^{*}$", r"$^{\downarrow}$", r"$^{\uparrow}$"


def latex_table(table: Layout) -> list[Line]:
    if not (columns := table.columns):
        return []
    rows = [
        Row([Cell(_signed(one) if of.is_number else one) for of, one in zip(columns, cells)], [at])
        for at, cells in enumerate(rows_of(columns))
    ]
    alignment = "".join("r" if column.is_number else "l" for column in columns)
    notes = [
        footnote(breakable(f"Warning {place}: {text}."), sources)
        for place, (text, sources) in enumerate(table.warnings.items(), 1)
    ]
    return [*fitted([[column.title for column in columns]], rows, alignment, table.names), *notes]


def _signed(text: str) -> str:
    return text.replace("-", "−")


def paper_table(study: Study) -> list[Line]:
    """A row for each learner, and a column for each condition or, without any, each measure."""
    titles = {name: title_of(name, study.titles) for name in study.table_measures}
    if len(study.conditions) > 1:
        head = [
            [title_of(name), *(value_of(rivals[0].settings[name]) for rivals in study.conditions)]
            for name in study.swept
        ]
        blocks = [
            (title, [_cells(study, rivals, measure) for rivals in study.conditions])
            for measure, title in titles.items()
        ]
    else:
        head = [["learner", *titles.values()]]
        blocks = [("", [_cells(study, study.entries, measure) for measure in titles])]
    rows = [
        Row(
            [Cell(name), *(column.get(name, Cell("")) for column in columns)],
            [at for at, entry in enumerate(study.entries) if entry.learner == name],
            title,
        )
        for title, columns in blocks
        for name in study.learners
    ]
    return [*fitted(head, rows, "l".ljust(len(head[0]), "r"), [0]), *_key(study)]


def _cells(study: Study, rivals: list[Entry], measure: str) -> dict[str, Cell]:
    """Each learner's cell: its mean (bold if best), significance mark and ± margin."""
    samples = samples_of(study)
    having = [entry for entry in study.entries if entry.has(measure) and measure in samples[entry]]
    decimals = decimals_for(samples[entry][measure].over_seeds().mean for entry in having)
    rivals = best_first(study, [entry for entry in rivals if entry in having], measure)
    marks, cells = _marks(study, rivals, measure), {}
    is_contest = len(rivals) > 1 and (
        measure in study.tested_measures or measure not in study.compared_measures
    )
    estimates = {entry: samples[entry][measure].estimate() for entry in rivals}
    for entry, estimate in estimates.items():
        text = _signed(number(estimate.mean, estimate.margin(), decimals))
        mean, sign, margin = text.partition(" ± ")
        is_best = is_contest and estimate.mean == estimates[rivals[0]].mean
        latex = rf"\textbf{{{latex_text(mean)}}}" if is_best else latex_text(mean)
        latex += marks.get(entry.learner, rf"\phantom{{{_BEATS_ALL}}}")
        latex += rf"{{\scriptsize\,$\pm$\,{margin}}}" if sign else ""
        # Bold type is 15% wider, and the margin's is narrower.
        width = 1.15 * text_width(mean) + 0.55 + (1.2 + 0.95 * text_width(margin)) * bool(sign)
        cells[entry.learner] = Cell(text, latex, width)
    return cells


def _marks(study: Study, rivals: list[Entry], measure: str) -> dict[str, str]:
    if len(rivals) < 2 or measure not in study.tested_measures:
        return {}
    verdict = verdict_on(study, rivals, measure)
    marks = {rival: _BEATEN for rival in verdict.rivals if rival not in verdict.unbeaten}
    if study.versus:
        arrows = {"ahead": _BEATEN, "behind": _BEATS}
        marks = {rival: arrows[one] for rival, one in verdict.standing.items() if one in arrows}
    return marks if verdict.unbeaten else marks | {verdict.best: _BEATS_ALL}


def _key(study: Study) -> Iterator[Line]:
    if len(study.learners) > 1:
        untested = [
            title_of(name, study.titles)
            for name in study.table_measures
            if name not in study.tested_measures
        ]
        arrows = f"{_BEATEN}worse than the best"
        if study.versus:
            arrows = f"{_BEATS}better or {_BEATEN}worse than {breakable(study.versus)}"
        yield footnote(
            rf"The best value is bold. {_BEATS_ALL}Better than all others, and"
            rf" {arrows} (paired, Bonferroni-corrected $p < 0.05$)."
            + (f" No test is made of {breakable(listed(untested))}." if untested else "")
            + (f" {breakable(sentence)}" if (sentence := budgets(study)) else "")
        )
