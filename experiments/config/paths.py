"""Keeps this machine's folders out of manifests and reports, and finds the files again.

A stored manifest writes `/home/ada/data/log.csv` as `.../log.csv`. Its table `paths` tells how to
get from the result folder to each such file, and names an entry of the user's own cache that holds
the whole path. Reading a manifest puts the whole paths back.
"""

import hashlib
import os
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping
from pathlib import Path
from typing import Any

from regretlab.experiments.config.settings import FILES
from regretlab.simulator.jit.caching import cache_folder, read_entry, write_entry

_OMITTED = ".../"
_AFTER_A_PATH = re.compile(r"(?<=\.py):\w+|,[^,=/]+=")  # in a SPEC: a class, or a parameter's name
_FOLDERS = re.compile(r"""(?<![^\s'"(\[=])(?:[A-Za-z]:)?[/\\]+(?:[^\s'"/\\]+[/\\]+)+""")


def map_texts(change: Callable[[str], str], value: Any) -> Any:
    """A copy of nested lists and dicts in which each text, be it a key or a value, is changed."""
    if isinstance(value, Mapping):
        return {map_texts(change, key): map_texts(change, one) for key, one in value.items()}
    if isinstance(value, list | tuple):
        return [map_texts(change, one) for one in value]
    return change(str(value)) if isinstance(value, str | Path) else value


def replacer(replacements: Mapping[str, str]) -> Callable[[str], str]:
    """A function that makes all the replacements at once, but none in the middle of a word."""
    if not replacements:
        return lambda text: text
    longest_first = "|".join(map(re.escape, sorted(replacements, key=len, reverse=True)))
    pattern = re.compile(rf"(?<![\w.])(?:{longest_first})(?!\w)")
    return lambda text: pattern.sub(lambda found: replacements[found[0]], text)


def without_folders(text: str) -> str:
    """Cut each absolute path in a message down to its last component."""
    return _FOLDERS.sub("", text)


def shortened(paths: Collection[str]) -> dict[str, str]:
    """Shorten the paths to as few last components as tell them apart, never with the root."""
    parts = {path: Path(path).parts[Path(path).is_absolute() :] for path in paths}
    kept = 1
    while len({one[-kept:] for one in parts.values()}) < len(set(parts.values())):
        kept += 1
    return {path: "/".join(one[-kept:]) for path, one in parts.items()}


def short_names(manifest: Any) -> dict[str, str]:
    """Map each absolute path in the settings to its file name, with folders if names clash."""
    by_name = defaultdict(list)
    for path in sorted(set(_paths_in(manifest))):
        if Path(path).is_absolute() and (name := Path(path).name):
            by_name[name].append(path)
    return {path: name for paths in by_name.values() for path, name in shortened(paths).items()}


def _paths_in(value: Any, may_be_path: bool = False) -> Iterator[str]:
    """Yield the texts that may be paths: file settings, and all in a table with a `label`."""
    if isinstance(value, Mapping):
        for name, one in value.items():
            yield from _paths_in(one, may_be_path or name in FILES or "label" in value)
    elif isinstance(value, list | tuple):
        for one in value:
            yield from _paths_in(one, may_be_path)
    elif may_be_path and isinstance(value, str | Path):
        yield from (one.rstrip("/") for one in _AFTER_A_PATH.split(str(value)))


def without_absolute_paths(manifest: dict[str, Any], folder: Path) -> dict[str, Any]:
    """The manifest as stored in `folder`: with short names, and the table `paths`."""
    short = {path: _OMITTED + name for path, name in short_names(manifest).items()}
    stored = map_texts(replacer(short), manifest)
    for table in (stored, *stored.get("parts", ())):
        for key in table.keys() & {"failures", "notes"}:
            table[key] = map_texts(without_folders, table[key])
    paths = {name: _whereabouts(path, folder) for path, name in short.items()}
    return stored | ({"paths": paths} if paths else {})


def with_absolute_paths(stored: dict[str, Any], folder: Path) -> dict[str, Any]:
    """Undo `without_absolute_paths`, with each file's path as it is found now."""
    paths = {name: _found(name, one, folder) for name, one in stored.get("paths", {}).items()}
    return map_texts(replacer(paths), {key: one for key, one in stored.items() if key != "paths"})


def _whereabouts(path: str, folder: Path) -> dict[str, str]:
    key = hashlib.sha256(os.fsencode(path)).hexdigest()[:16]
    write_entry(cache_folder() / "paths" / key, os.fsencode(path))
    if Path(path).parts[:2] != folder.resolve().parts[:2]:
        return {"cached": key}  # a relative path would pass the root, and so reveal every folder
    return {"relative": os.path.relpath(path, folder.resolve()), "cached": key}


def _found(name: str, whereabouts: dict[str, str], folder: Path) -> str:
    """Look for a file at its old path, then relative to the result folder, then inside that."""
    cached = read_entry(cache_folder() / "paths" / Path(whereabouts["cached"]).name)
    nearby = filter(None, (whereabouts.get("relative"), name.removeprefix(_OMITTED)))
    places = [os.fsdecode(cached)] if cached else []
    places += [os.path.normpath(folder.resolve() / one) for one in nearby]
    return next(filter(os.path.exists, places), places[0])
