"""Reads a result folder as studies."""

import itertools
import json
import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from regretlab.experiments.config.settings import FILES, Settings
from regretlab.experiments.statistics.layout import Entry, Facts, Study, grouped
from regretlab.experiments.statistics.old_folders import upgraded_facts
from regretlab.experiments.storage.store import Store, read_facts


def read_studies(folder: Path, manifest: dict[str, Any]) -> list[Study]:
    given = manifest["experiment"]["parts"]
    return [
        _study(folder, manifest, part, table["learner"])
        for part, table in zip(manifest["parts"], given)
    ]


def files_in(setting: str | list[str]) -> list[str]:
    """A log may be made of several."""
    return setting if isinstance(setting, list) else [setting]


def shortened(paths: set[str]) -> dict[str, str]:
    """Each path with as few of its folders as keep them all apart."""
    for kept in itertools.count(1):
        short = {path: Path(*Path(path).parts[-kept:]).as_posix() for path in paths}
        if len(set(short.values())) == len(paths):
            break
    return short


def _command(folder: Path, manifest: dict[str, Any]) -> str | None:
    from_python = "given in Python)" in json.dumps(manifest["experiment"])
    return None if from_python else f"regretlab run {shlex.quote(folder.as_posix())}"


def _pooled(
    manifest: dict[str, Any], part: dict[str, Any]
) -> Iterator[tuple[dict[str, Any], dict[str, str]]]:
    """The settings of each entry, and by fold the ids of its configurations."""
    # A folder that is older than a setting does not mention it.
    defaults = Settings().model_dump(mode="json")
    own = {name: defaults | manifest["configurations"][name] for name in part["configurations"]}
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
    """One that does not hold for all folds is given under its fold's name."""
    folds = grouped(runs, lambda run: run.get("fold"))
    notes = [dict.fromkeys(note for run in own for note in run["notes"]) for own in folds]
    for (first, *_), own in zip(folds, notes):
        for note in own:
            yield note if all(note in other for other in notes) else f"{first['fold']}: {note}"


def _study(
    folder: Path, manifest: dict[str, Any], part: dict[str, Any], learners: list[dict[str, Any]]
) -> Study:
    better = {name: measure["better"] for name, measure in manifest["measures"].items()}
    entries, notes = [], list(part["notes"])
    for settings, folds in _pooled(manifest, part):
        files = [
            Store(folder).run_file(f"{n}-{seed}") for n in folds.values() for seed in part["seeds"]
        ]
        runs: list[Facts] = [
            upgraded_facts(facts, learners) | {"file": file}
            for file in files
            if (facts := read_facts(file))
        ]
        condition = tuple((name, settings[name]) for name in part["swept"])
        notes += _notes(runs)
        if runs:
            names = list(filter(None, folds))
            entries.append(Entry(settings, condition, runs, len(files), list(better), names))
    planned = len(part["configurations"]) * len(part["seeds"])
    notes, command = list(dict.fromkeys(notes)), _command(folder, manifest)
    everyone = (one for table in manifest["experiment"]["parts"] for one in table["learner"])
    colours = dict.fromkeys(learner["label"] for learner in everyone)
    return Study(part["name"], part["swept"], entries, planned, notes, better, command, colours)
