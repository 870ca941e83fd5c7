"""Loads a result folder as one `Study` per part of the experiment: the metadata ("facts") of its
finished runs, grouped by learner and settings, with cross-validation folds pooled."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from regretlab.experiments.config.measures import MeasureDeclaration, built_in_run_measures
from regretlab.experiments.config.paths import shortened
from regretlab.experiments.config.settings import FILES
from regretlab.experiments.statistics.old_folders import upgraded_facts, upgraded_settings
from regretlab.experiments.statistics.study import Entry, Facts, Study, grouped
from regretlab.experiments.storage.kinds import PLAYED_ONCE
from regretlab.experiments.storage.store import Store, read_facts


def read_studies(folder: Path, manifest: dict[str, Any]) -> list[Study]:
    given = manifest["experiment"]["parts"]
    return [_study(folder, manifest, part, table) for part, table in zip(manifest["parts"], given)]


def files_in(setting: str | list[str]) -> list[str]:
    """A file setting as a list, since a log may consist of several files."""
    return setting if isinstance(setting, list) else [setting]


def planned_runs(manifest: dict[str, Any], part: dict[str, Any], configuration: str) -> list[str]:
    """The ids of the runs that a configuration should have."""
    is_played_once = configuration in manifest.get(PLAYED_ONCE, ())
    return [f"{configuration}-{seed}" for seed in part["seeds"][: 1 if is_played_once else None]]


def _pooled(
    manifest: dict[str, Any], part: dict[str, Any]
) -> Iterator[tuple[dict[str, Any], dict[str, str]]]:
    """Group configurations that differ only in fold. Yield the settings, and the ids by fold."""
    own = {
        one: upgraded_settings(manifest["configurations"][one]) for one in part["configurations"]
    }
    swept = [name for name in part["swept"] if name in FILES]
    short = shortened({file for one in own.values() for n in swept for file in files_in(one[n])})

    def entry_of(name: str) -> str:
        return (
            repr([own[name][key] for key in ("learner", *part["swept"])])
            if "fold" in own[name]
            else name
        )

    for ids in grouped(own, entry_of):
        folds, given = {own[name].pop("fold", ""): name for name in ids}, own[ids[0]]
        files = {name: " + ".join(short[file] for file in files_in(given[name])) for name in swept}
        yield given | files, folds


def _notes(runs: list[Facts]) -> Iterator[str]:
    """The runs' notes. A note that only some folds have is prefixed with the fold's name."""
    folds = grouped(runs, lambda run: run.get("fold"))
    notes = [dict.fromkeys(note for run in own for note in run["notes"]) for own in folds]
    for (first, *_), own in zip(folds, notes):
        for note in own:
            yield note if all(note in other for other in notes) else f"{first['fold']}: {note}"


def _tuned(settings: dict[str, Any], learners: list[dict[str, Any]]) -> dict[str, dict[str, Any]]:
    """What `tune` recorded of the learner under these settings, by fold."""
    return {
        one.get("in_fold", ""): one["as_tuned"]
        for one in learners
        if one["label"] == settings["learner"] and "as_tuned" in one
        if all(settings[name] == value for name, value in one["as_tuned"]["condition"].items())
    }


def _study(
    folder: Path, manifest: dict[str, Any], part: dict[str, Any], given: dict[str, Any]
) -> Study:
    declarations = {name: MeasureDeclaration(**one) for name, one in manifest["measures"].items()}
    of_steps = [name for name, one in declarations.items() if one.pooled == "steps"]
    declarations = built_in_run_measures() | declarations
    entries, notes, planned = [], list(part["notes"]), 0
    for settings, folds in _pooled(manifest, part):
        ids = [run for one in folds.values() for run in planned_runs(manifest, part, one)]
        files, planned = list(map(Store(folder).run_file, ids)), planned + len(ids)
        runs: list[Facts] = [
            upgraded_facts(facts, given["learner"]) | {"file": file}
            for file in files
            if (facts := read_facts(file))
        ]
        condition = tuple((name, settings[name]) for name in part["swept"])
        notes += _notes(runs)
        if runs:
            names = list(filter(None, folds))
            tuned = _tuned(settings, given["learner"])
            if tuned:
                settings["trials"] = next(iter(tuned.values()))["trials"]
            entries.append(Entry(settings, condition, runs, len(files), of_steps, names, tuned))
    notes, ideas = list(dict.fromkeys(notes)), manifest["learners"]
    everyone = (one for table in manifest["experiment"]["parts"] for one in table["learner"])
    colours = dict.fromkeys(learner["label"] for learner in everyone)
    return Study(
        part["name"],
        part["swept"],
        entries,
        planned,
        notes,
        declarations,
        of_steps,
        ideas,
        colours,
        versus=given.get("versus", ""),
        fit_window=tuple(given.get("fit_window", ())),
    )
