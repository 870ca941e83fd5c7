"""The summary as Markdown and as LaTeX: for each part of an experiment, its setup and results."""

from regretlab.experiments.reporting.findings import who_wins
from regretlab.experiments.reporting.latex import latex_table, paper_table
from regretlab.experiments.reporting.latex_layout import text_of
from regretlab.experiments.reporting.overview import (
    brief_summary,
    describe_setup,
    interval_method,
    missing_runs_note,
)
from regretlab.experiments.reporting.table_formats import laid_out, markdown_table, markdown_text
from regretlab.experiments.reporting.tuning_tables import (
    RANKS_LEGEND,
    RANKS_TITLE,
    brief_ranks,
    brief_tuning,
)
from regretlab.experiments.statistics.study import Study


def as_markdown(studies: list[Study]) -> str:
    blocks = []
    for study in studies:
        blocks += [f"## {markdown_text(study.name)}\n"] if study.name else []
        blocks.append(f"{markdown_text(_legend(study))}\n")
        if study.entries:
            blocks.append(markdown_table(brief_summary(study)))
            blocks += [f"{markdown_text(one)}\n" for one in who_wins(study, study.verdict_measures)]
            blocks += [markdown_table(tuning)] if len(tuning := brief_tuning(study)) else []
    if len(ranks := brief_ranks(studies)):
        blocks += [f"## {RANKS_TITLE}\n", f"{RANKS_LEGEND}\n", markdown_table(ranks)]
    return "\n".join(blocks)


def as_latex(studies: list[Study]) -> str:
    blocks = []
    for study in studies:
        comment = " ".join(f"{study.name}{':' * bool(study.name)} {_legend(study)}".split())
        table = text_of(paper_table(study)) if study.entries else ""
        comment = "".join(filter(str.isprintable, comment))
        blocks.append(f"% {comment}\n{table}")
    if len(ranks := brief_ranks(studies)):
        table = text_of(latex_table(laid_out(ranks)))
        blocks.append(f"% {RANKS_TITLE}. {RANKS_LEGEND}\n{table}")
    return "\n\\bigskip\n".join(blocks)


def _legend(study: Study) -> str:
    about = [describe_setup(study), interval_method(study)] if study.entries else []
    return " ".join([*about, missing_runs_note(study)]).strip()
