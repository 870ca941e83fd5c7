"""Turns the setting `folds` into the training and test files of each fold."""

import re
from pathlib import Path
from typing import Any

from regretlab.environments.readers.files import fold_file, is_fold
from regretlab.simulator.errors import InputError


def by_fold(picked: dict[str, Any]) -> dict[str, dict[str, Any]]:
    """Map each fold's name to the settings with its files. Without `folds`, the one name is ""."""
    if not picked.get("folds"):
        return {"": picked}
    for name in picked.keys() & {"data", "test"}:
        raise InputError(f"`folds` names the training and test files, so leave out `{name}`")
    train, test = (
        "vali" if picked.get(f"{part}_on") == "validation" else part for part in ("train", "test")
    )
    return {
        fold.name: picked | {"data": [fold_file(fold, train)], "test": fold_file(fold, test)}
        for fold in folds_in(Path(str(picked["folds"])))
    }


def folds_in(folder: Path) -> list[Path]:
    """The subfolders that hold a fold or are named like one, with Fold2 before Fold10."""
    if folder.is_file() or is_fold(folder):
        raise InputError(
            f"{folder}: --folds takes the folder that holds Fold1, Fold2 and so on."
            " For one fold or one file, use --data and --test."
        )
    if not folder.is_dir():
        raise InputError(f"{folder}: no such folder.")
    inside = [one for one in folder.iterdir() if one.is_dir() and one.name[0] != "."]
    folds = [one for one in inside if is_fold(one) or re.fullmatch(r"(?i)fold.?\d+", one.name)]
    if not folds:
        raise InputError(f"{folder}: no subfolder such as Fold1 holds a train.txt and a test.txt.")
    return sorted(folds, key=lambda fold: re.sub(r"\d+", lambda n: n[0].zfill(9), fold.name))
