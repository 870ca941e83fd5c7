"""Writes result tables as LaTeX that needs no extra package, with winners marked for a paper."""

import re
import unicodedata
from collections.abc import Iterator

import pandas as pd

from regretlab.experiments.reporting.table_formats import readable, rows_of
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

_GREEK = (
    "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi - pi rho varsigma"
    " sigma tau upsilon phi chi psi omega"
)
_MATHS = {chr(ord("α") + at): name for at, name in enumerate(_GREEK.split()) if name != "-"}
_MATHS |= {sign.upper(): _MATHS[sign].title() for sign in "γδθλξπσφψω"}
_MATHS |= {"±": "pm", "×": "times", "≤": "leq", "≥": "geq", "→": "rightarrow", "∞": "infty"}
_ESCAPES = (
    {sign: "\\" + sign for sign in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "*": "{*}"}
    | {'"': r'\texttt{"}', "`": r"\textasciigrave{}", "−": "$-$"}
    | {sign: f"$\\{name}$" for sign, name in _MATHS.items()}
)
# Besides ASCII, what pdfLaTeX sets without a package.
_KNOWN = (
    "ÀÁÂÃÄÅÆÇÈÉÊËÌÍÎÏÑÒÓÔÕÖØÙÚÛÜÝßàáâãäåæçèéêëìíîïñòóôõöøùúûüýÿ"
    "ĆćČčĚěĞğİıŁłŃńŐőŒœŘřŚśŞşŠšŰűŹźŻżŽž–—‘’“”…°²³µ€£§"
)
_MOST_COLUMNS = 4  # of numbers, which fit the width of a page
_BEATS_ALL, _BEATEN, _BEATS = r"$^{*}$", r"$^{\downarrow}$", r"$^{\uparrow}$"


def latex_text(text: str) -> str:
    escaped = "".join(map(_letter, unicodedata.normalize("NFC", " ".join(text.split()))))
    return re.sub(r"-(?=-)", "-{}", escaped)


def _letter(letter: str) -> str:
    """Escape a character. One that pdfLaTeX cannot set appears there as its code point."""
    if letter in _ESCAPES or letter in _KNOWN or " " <= letter <= "~":
        return _ESCAPES.get(letter, letter)
    code = f"{{[}}U+{ord(letter):04X}]"
    return rf"\ifdefined\Uchar {letter}\else {code}\fi{{}}" if letter.isprintable() else code


def _number(text: str) -> str:
    return latex_text(text.replace("-", "−"))


def _tabular(alignment: str, *blocks: list[list[str]]) -> str:
    """A `tabular` environment with a rule above and below each block of rows."""
    lines = [rf"\begin{{tabular}}{{{alignment}}}", r"\hline"]
    for block in blocks:
        lines += [*(" & ".join(row) + r" \\" for row in block), r"\hline"]
    return "\n".join([*lines, r"\end{tabular}", ""])


def latex_table(frame: pd.DataFrame) -> str:
    columns = readable(frame)
    escapes = [_number if column.is_number else latex_text for column in columns]
    body = [[escape(cell) for escape, cell in zip(escapes, row)] for row in rows_of(columns)]
    alignment = "".join("r" if column.is_number else "l" for column in columns)
    return _tabular(alignment, [[latex_text(column.title) for column in columns]], body)


def paper_table(study: Study) -> str:
    """A row for each learner, and a column for each condition or, without any, each measure."""
    tables = _by_condition(study) if len(study.conditions) > 1 else _by_measure(study)
    return "\n\\medskip\n".join([*tables, *_key(study)])


def _by_measure(study: Study) -> Iterator[str]:
    for measures in _pieces(study.table_measures):
        columns = [_cells(study, study.entries, measure) for measure in measures]
        head = ["learner", *(latex_text(title_of(measure, study.titles)) for measure in measures)]
        yield _tabular("l" + "r" * len(columns), [head], _rows(study, columns))


def _by_condition(study: Study) -> Iterator[str]:
    for conditions in _pieces(study.conditions):
        head = [
            [title_of(name), *(value_of(rivals[0].settings[name]) for rivals in conditions)]
            for name in study.swept
        ]
        blocks = [[list(map(latex_text, row)) for row in head]]
        for measure in study.table_measures:
            title = latex_text(title_of(measure, study.titles))
            heading = rf"\multicolumn{{{len(conditions) + 1}}}{{l}}{{\textit{{{title}}}}}"
            columns = [_cells(study, rivals, measure) for rivals in conditions]
            blocks.append([[heading], *_rows(study, columns)])
        yield _tabular("l" + "r" * len(conditions), *blocks)


def _pieces(columns: list) -> list[list]:
    count = -(-len(columns) // _MOST_COLUMNS)
    size = -(-len(columns) // max(1, count)) or 1
    return [columns[at : at + size] for at in range(0, len(columns), size)]


def _rows(study: Study, columns: list[dict[str, str]]) -> list[list[str]]:
    return [[latex_text(name), *(one.get(name, "") for one in columns)] for name in study.learners]


def _cells(study: Study, rivals: list[Entry], measure: str) -> dict[str, str]:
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
        mean, sign, margin = number(estimate.mean, estimate.margin(), decimals).partition(" ± ")
        is_best = is_contest and estimate.mean == estimates[rivals[0]].mean
        mean = rf"\textbf{{{_number(mean)}}}" if is_best else _number(mean)
        interval = rf"{{\scriptsize\,$\pm$\,{margin}}}" if sign else ""
        cells[entry.learner] = (
            mean + marks.get(entry.learner, rf"\phantom{{{_BEATS_ALL}}}") + interval
        )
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


def _key(study: Study) -> Iterator[str]:
    if len(study.learners) > 1:
        untested = [
            title_of(name, study.titles)
            for name in study.table_measures
            if name not in study.tested_measures
        ]
        arrows = f"{_BEATEN}worse than the best"
        if study.versus:
            arrows = f"{_BEATS}better or {_BEATEN}worse than {latex_text(study.versus)}"
        yield (
            rf"{{\footnotesize The best value is bold. {_BEATS_ALL}Better than all others, and"
            rf" {arrows} (paired, Bonferroni-corrected $p < 0.05$)."
            + (f" No test is made of {latex_text(listed(untested))}." if untested else "")
            + (f" {latex_text(sentence)}" if (sentence := budgets(study)) else "")
            + "\\par}\n"
        )
