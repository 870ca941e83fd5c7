"""Describes the setup of one part of an experiment (a `Study`) in a line of text, and cuts its
result tables down to the columns that the terminal and the report show."""

from pathlib import PurePath

import numpy as np
import pandas as pd

from regretlab.environments.readers.in_memory import ENDING
from regretlab.environments.readers.text import counted
from regretlab.experiments.config.settings import FILES, Settings
from regretlab.experiments.reporting.wording import capitalised, condition_of, listed, title_of
from regretlab.experiments.statistics.columns import RANK_MEASURES, REGRETS, with_ends
from regretlab.experiments.statistics.fit_errors import has_fit_errors
from regretlab.experiments.statistics.segments import segment_table
from regretlab.experiments.statistics.studies import files_in
from regretlab.experiments.statistics.study import Entry, Study
from regretlab.experiments.statistics.summaries import decay_table, summary_table
from regretlab.simulator.run_measures import RUN_MEASURES

_READING = ("encoding", "names_encoding", "columns", "dates", "time_format")
_SAID_ELSEWHERE = (*FILES, *_READING, "steps", "utility", "segment", "test_at", "test_every")


def data_of(entry: Entry) -> str:
    settings = entry.settings
    if entry.folds:
        return f"the {counted(len(entry.folds), 'fold')} of {PurePath(settings['folds']).name}"
    if settings["data"] and settings["data"][0].endswith(ENDING):
        return f"queries {settings['data'][0]}"
    if settings["data"]:
        return "the queries of " + listed(PurePath(file).name for file in settings["data"])
    if entry.offers("fixed_requests") or entry.offers("click_model"):
        first, *others = files_in(settings["log"] or "")
        more = f" and {counted(len(others), 'more file')}" if others else ""
        log = f"the log {PurePath(first).name}{more}" if first else "a log"
        played, whole = entry.runs[0]["log_rows"] or (0, 0)
        return f"the first {played:,} of {whole:,} rows of {log}" if played < whole else log
    if not entry.is_synthetic:
        return f"the world {settings['world']}"
    _, _, parameters = settings["world"].partition(",")
    return f"{settings['kind']} ({parameters})" if parameters else settings["kind"]


def describe_setup(study: Study) -> str:
    """One line on the data and the settings that all runs share. Most defaults are left out."""
    first = study.entries[0]
    data = listed(dict.fromkeys(map(data_of, study.entries)))
    user = [] if "user" in study.swept else [f"the {first.settings['user']} user"]
    fixed = [
        (name, first.settings[name])
        for name, field in Settings.model_fields.items()
        if name not in (*_SAID_ELSEWHERE, *study.swept)
        and (name == "k" or first.settings[name] != field.default)
        and (first.settings[name] or name in ("noise", "scale"))
    ]
    lengths = {run["steps"] for run in study.runs}
    steps = [counted(min(lengths), "step")] if len(lengths) == 1 else []
    data += (
        f" with {PurePath(items).name}"
        if (items := first.settings["items"]) and "items" not in study.swept
        else ""
    )
    counts = {entry.planned // max(1, len(entry.folds)) for entry in study.entries}
    seeds = counted(max(counts), "seed") + " in each fold" * bool(first.folds)
    seeds += ", or 1 for a learner that draws nothing" * (len(counts) > 1)
    text = "; ".join([data, *user, condition_of(fixed), *steps, seeds])
    return f"{capitalised(text)}."


def interval_method(study: Study) -> str:
    """How to read the summary: which way the plug-in measures point, and what ± is."""
    sentences = []
    compared = study.compared_measures
    own = [name for name in compared if name not in (*REGRETS, *RUN_MEASURES)]
    for better in ("higher", "lower"):
        names = (name for name in own if study.declarations[name].better == better)
        if titles := [title_of(name, study.titles) for name in names]:
            sentences.append(f"{better.title()} is better for {listed(titles)}.")
    if study.versus:
        sentences.append(f"Only {study.versus} is tested against each other learner.")
    has_seeds = any(len(entry.runs) > 1 for entry in study.entries)
    methods = (_interval_method(entry, has_seeds) for entry in study.entries)
    return " ".join([*sentences, *dict.fromkeys(methods)])


def _interval_method(entry: Entry, has_seeds: bool) -> str:
    if not entry.resamples_users:
        over = "the runs of all folds" if entry.folds else "seeds"
        over += ", widened by the error of the fitted user" * has_fit_errors(entry)
        return f"± is a 95% interval over {over}." if len(entry.runs) > 1 else _NO_INTERVAL
    seeds = ", widened by the spread over seeds" if has_seeds else ""
    return f"± is a 95% interval from a bootstrap over users{seeds}."


_NO_INTERVAL = "A single run gives no interval: add seeds."


def missing_runs_note(study: Study) -> str:
    """A sentence on how many planned runs are missing; empty if none is."""
    missing = study.planned - len(study.runs)
    if not missing:
        return ""
    if not study.runs:
        return f"No run has finished, of {study.planned:,} that were planned."
    return f"{missing:,} of {study.planned:,} runs failed or are missing, and count nowhere."


def without_constants(table: pd.DataFrame, study: Study) -> pd.DataFrame:
    return table.drop(columns={"part", "alpha", "noise"} - set(study.swept), errors="ignore")


def brief_summary(study: Study) -> pd.DataFrame:
    """The part's summary without the columns that `describe_setup` covers, leading regret first."""
    table = summary_table([study])
    keys = [name for name in table if name in ("learner", *study.swept)]
    keys += ["trials"] * ("trials" in table)
    if np.ptp([run["steps"] for run in study.runs]):
        keys.append("steps")
    if missing_runs_note(study):
        keys.append("runs" if "runs" in table else "seeds")
    of_runs = [
        name
        for name in study.run_measures
        if name in table
        and (study.declarations[name].suits_catalogue or name in study.compared_measures)
    ]
    if "realised_alpha" in table and {"alpha", "noise", "corrupt"} & {*study.swept}:
        of_runs.append("realised_alpha")
    measures = with_ends(*study.measures, *of_runs)
    return _with_titles(table[list(dict.fromkeys([*keys, *measures, "seconds"]))], study)


def _with_titles(table: pd.DataFrame, study: Study) -> pd.DataFrame:
    """Attach display titles for `readable` to use. The column names stay, for CSV files."""
    table.attrs["titles"] = study.titles
    return table


def brief_segments(study: Study, name: str) -> pd.DataFrame:
    """The results by segment for one split of the steps, such as "users", ordered by segment."""
    table = segment_table([study])
    table = table[table["segment"] == name]
    table = table.iloc[np.argsort(pd.factorize(table["value"])[0], kind="stable")]
    keys = [name for name in table if name in ("learner", *study.swept) and name != "steps"]
    measures = with_ends(
        *study.headline_measures, *(one for one in RANK_MEASURES if one in study.table_measures)
    )
    return _with_titles(table[["value", *keys, "steps", *measures]], study)


def brief_decay(study: Study) -> pd.DataFrame:
    titles = {
        old: new
        for name in study.measures
        for old, new in zip(
            with_ends(f"{name}_rate"), with_ends(f"r of {title_of(name, study.titles)}")
        )
    }
    titles |= dict(zip(with_ends("alpha_exponent"), with_ends("q of utility regret")))
    return without_constants(decay_table([study]), study).rename(columns=titles)
