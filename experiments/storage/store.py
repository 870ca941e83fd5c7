"""Reads and writes a result folder: a manifest of the settings, and each finished run's files. Runs
that the current experiment does not ask for move to `superseded/`, and return when one does. A file
is "whole" if it is undamaged. A run's "facts" are the metadata in its Parquet file."""

import contextlib
import json
import re
import shutil
import tempfile
import uuid
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

import filelock
from pydantic import BaseModel

from regretlab.experiments.config.definition import MANIFEST
from regretlab.experiments.config.paths import with_absolute_paths, without_absolute_paths
from regretlab.experiments.storage import integrity
from regretlab.experiments.storage.integrity import RUN_FACTS as RUN_FACTS
from regretlab.experiments.storage.kinds import EXPERIMENT, KINDS, LEARNER, PARQUET, Kind
from regretlab.experiments.storage.own_files import OwnFiles, unused_name
from regretlab.simulator.atomic import sync_and_rename
from regretlab.simulator.errors import InputError

FORMAT = 1
FIGURES = "figures"
FAILURES = "failures"
CHECKPOINTS = "checkpoints"
_RUN_ID = re.compile(r"[0-9a-f]{16}-\d+")


class NoResultFolderError(InputError):
    """The folder has neither a usable manifest nor a finished run."""


class DamagedManifestError(InputError):
    """The folder holds finished runs, but its manifest is missing or unreadable."""


class _Part(BaseModel):
    name: str
    swept: list[str]
    seeds: list[int]
    configurations: list[str]
    notes: list[str]


class _Manifest(BaseModel):
    """What every reader of a folder relies on."""

    parts: list[_Part]
    configurations: dict[str, dict[str, Any]]
    plug_ins: dict[str, Any]
    code: Any
    versions: dict[str, str]
    failures: dict[str, str]


class Store:
    """One result folder. It holds one kind of results, and perhaps files of the user's."""

    def __init__(self, folder: Path, kind: Kind = EXPERIMENT) -> None:
        self.folder, self.kind, self._own = folder, kind, OwnFiles(folder)
        self.superseded, self.scratch = folder / "superseded", self._own.scratch

    def write(self, name: str | Path, content: str | bytes) -> None:
        """Write a file, by its path within the folder."""
        data = content.encode(errors="backslashreplace") if isinstance(content, str) else content
        self._own.write(self.folder / name, data)

    def holds(self, name: str) -> bool:
        """Whether the folder has this subfolder, or this file as regretlab wrote it."""
        path = self.folder / name
        return path.is_dir() or self._own.is_own(path) or (self._is_earlier and path.exists())

    def run_file(self, run_id: str, suffix: str = PARQUET) -> Path:
        return self.folder / self.kind.subfolders[suffix] / f"{run_id}{suffix}"

    def checkpoint_files(self, run_id: str) -> tuple[Path, Path]:
        """The paths of an unfinished run's saved state and of its steps so far."""
        state = self.folder / CHECKPOINTS / f"{run_id}.state"
        return state, state.with_suffix(".steps")

    def curve_file(self, run_id: str) -> Path:
        """The path of an unfinished run's means so far."""
        return self.folder / CHECKPOINTS / f"{run_id}.curve"

    def facts(self, run_id: str) -> dict[str, Any]:
        """A finished run's metadata, current or superseded, plus its `learner_file`."""
        file = self.run_file(run_id)
        facts = integrity.facts_in(
            file if integrity.is_whole(file) else self.superseded / file.name
        )
        return (facts or {}) | {"learner_file": self.learner_file(run_id)}

    def learner_file(self, run_id: str) -> Path | None:
        """The path of the run's saved learner; None if that is missing or damaged."""
        file = self.run_file(run_id, LEARNER)
        return file if integrity.is_whole(file) else None

    def retire(self, run_id: str) -> None:
        """Move an outdated run's files to `superseded/`, renamed so that they are never reused."""
        mark = uuid.uuid4().hex[:8]
        for current in (self.run_file(run_id, suffix) for suffix in self.kind.subfolders):
            for file in filter(Path.exists, (self.superseded / current.name, current)):
                self._own.move(file, self.superseded / f"{run_id}-outdated-{mark}{file.suffix}")

    def has(self, run_id: str) -> bool:
        """Whether the run is finished and all its files are whole, be it current or superseded."""
        files = [self.run_file(run_id, suffix) for suffix in self.kind.required]
        recorded = self._own.recorded_checksum
        files = [one for one in files if one.suffix == PARQUET or recorded(one) is not None]
        return all(any(map(integrity.is_whole, (one, self.superseded / one.name))) for one in files)

    def read_manifest(self) -> dict[str, Any]:
        file = self.folder / MANIFEST
        try:
            manifest = json.loads(file.read_text("utf-8-sig"))
            version, kind = manifest["regretlab_format"], manifest.get("kind", EXPERIMENT.name)
            if (version, kind) == (FORMAT, self.kind.name):
                self._check_shape(manifest)
                return with_absolute_paths(manifest, self.folder)
        except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
            if not any(map(integrity.facts_in, self._files_of_runs(PARQUET))):
                cause = f"it has no usable {MANIFEST}"
                raise NoResultFolderError(f"{self.folder} is no result folder: {cause}") from error
            raise DamagedManifestError(
                f"{file} is {'damaged' if file.exists() else 'missing'}. No finished run is lost: "
                "the command that made the folder writes it again, and keeps them."
            ) from error
        if version != FORMAT:
            raise InputError(f"{file} has format {version}, which needs a newer regretlab")
        raise InputError(f"{self.folder} holds the results of {kind}, not of {self.kind.name}")

    def _check_shape(self, manifest: dict[str, Any]) -> None:
        listed = {one for part in _Manifest(**manifest).parts for one in part.configurations}
        if self.kind.settings_key not in manifest or listed - manifest["configurations"].keys():
            raise ValueError("some settings are missing")

    def write_manifest(self, manifest: dict[str, Any]) -> None:
        self.write(MANIFEST, self._as_stored(manifest))

    def _as_stored(self, manifest: dict[str, Any]) -> bytes:
        manifest = {"regretlab_format": FORMAT, "kind": self.kind.name} | manifest
        stored = without_absolute_paths(manifest, self.folder)
        return json.dumps(stored, indent=1, default=str).encode()

    def check_usable(self) -> list[str]:
        """Refuse a folder in which somebody else's files would be overwritten. Returns notes."""
        if any(one.is_file() for one in (self.folder, *self.folder.parents)):
            raise InputError(f"{self.folder}: cannot write results: a file is in the way")
        ours = (MANIFEST, FIGURES, *self.kind.required.values(), *self.kind.derived)
        if any((self.folder / name).exists() for name in ours):
            try:
                self.read_manifest()
            except DamagedManifestError:
                return [f"{self.folder / MANIFEST} is damaged or missing, and is written again."]
            except InputError as error:
                raise InputError(f"{error}; choose another with --out") from error
        return []

    @contextlib.contextmanager
    def opened(self) -> Iterator[None]:
        """Lock the folder for one experiment. The lock ends with the process, however that ends."""
        lock = filelock.FileLock(self._own.hidden / "lock", timeout=0)
        try:
            self._own.hidden.mkdir(parents=True, exist_ok=True)
            lock.acquire()
        except filelock.Timeout as error:
            raise InputError(f"{self.folder} is in use by another experiment") from error
        except OSError as error:
            raise InputError(f"{self.folder}: cannot write results: {error.strerror}") from error
        try:
            shutil.rmtree(self.scratch, ignore_errors=True)  # what a killed process left
            self.scratch.mkdir(exist_ok=True)
            yield
        finally:
            shutil.rmtree(self.scratch, ignore_errors=True)
            with contextlib.suppress(OSError):  # it is not there, or some run is unfinished
                (self.folder / CHECKPOINTS).rmdir()
            lock.release()

    def begin(self, manifest: dict[str, Any], run_ids: Collection[str]) -> None:
        """Make this the folder's experiment, and remove what was derived from other runs."""
        file = self.folder / MANIFEST
        is_same = file.exists() and file.read_bytes() == self._as_stored(manifest)
        if not (is_same and all(map(self.has, run_ids))):
            self._clear_derived()
        self.write_manifest(manifest)
        self.make_current(run_ids)

    def make_current(self, run_ids: Collection[str]) -> None:
        """Keep only these runs' whole files in place, fetching back any that were superseded."""
        for suffix in self.kind.required:
            for file in self._files_of_runs(suffix):
                if file.stem not in run_ids:
                    self._own.move(file, self.superseded / file.name)
                elif not integrity.is_whole(file):
                    self._own.set_aside(file)
            for file in list(self.superseded.glob(f"*{suffix}")):
                if file.stem in run_ids and integrity.is_whole(file):
                    self._own.move(file, self.run_file(file.stem, suffix))
        (self.folder / self.kind.subfolders[PARQUET]).mkdir(exist_ok=True)

    def supersede_tables(self) -> None:
        """Move the tables of a command without runs to a result folder within `superseded/`."""
        names = (Path(name).stem for name in self.kind.derived if name.endswith(".csv"))
        if tables := list(filter(Path.exists, map(self.run_file, names))):
            folder = unused_name(self.superseded / self.kind.settings_key)
            Store(folder, self.kind).write_manifest(self.read_manifest())
            for file in tables:
                self._own.move(file, folder / file.relative_to(self.folder))

    @contextlib.contextmanager
    def adding(self, run_id: str) -> Iterator[Path]:
        """Yield a temporary folder for a run's files. On success they move into place by suffix."""
        with tempfile.TemporaryDirectory(dir=self.scratch, ignore_cleanup_errors=True) as draft:
            yield Path(draft)
            # The Parquet file comes last, since with it the run counts as finished.
            for file in sorted(Path(draft).iterdir(), key=lambda file: file.suffix == PARQUET):
                sync_and_rename(file, self.run_file(run_id, file.suffix), self._own.make_way)
        for file in (*self.checkpoint_files(run_id), self.curve_file(run_id)):
            file.unlink(missing_ok=True)

    def keep_traceback(self, run_id: str, text: str) -> None:
        self.write(f"{FAILURES}/{run_id}.txt", text)

    def tracebacks(self) -> list[Path]:
        return _named_after_runs(self.folder / FAILURES, ".txt")

    def _files_of_runs(self, suffix: str) -> list[Path]:
        return _named_after_runs(self.folder / self.kind.subfolders[suffix], suffix)

    @property
    def _is_earlier(self) -> bool:
        """Whether the folder is from a release that kept no checksums of reports and summaries."""
        return self._own.recorded_checksum(self.folder / MANIFEST) is None

    def clear_figures(self, spared: Collection[str] = ()) -> None:
        """Take regretlab's figures out of `figures/`, apart from those with these stems."""
        listing = self.folder / FIGURES / ".written"  # an earlier release's, which has no checksums
        listed = listing.read_text("utf-8").split("\n") if listing.exists() else ()
        for file in sorted(self.folder.glob(f"{FIGURES}/*")):
            if file.suffix in (".png", ".pdf") and file.stem not in spared:
                self._own.remove(file)
                if file.name in listed:
                    self._own.set_aside(file)
        self._own.set_aside(listing)

    def _clear_derived(self) -> None:
        for file in (*(self.folder / name for name in self.kind.derived), *self.tracebacks()):
            self._own.remove(file)
            if self._is_earlier:  # it is out of date, and there is no telling whose it is
                self._own.set_aside(file)
        self.clear_figures()
        with contextlib.suppress(OSError):  # it is not there, or holds the user's files
            (self.folder / FAILURES).rmdir()


def _named_after_runs(subfolder: Path, suffix: str) -> list[Path]:
    return sorted(file for file in subfolder.glob(f"*{suffix}") if _RUN_ID.fullmatch(file.stem))


def kind_of(folder: Path) -> Kind:
    """The kind of results in the folder; else `EXPERIMENT`, whose `read_manifest` says why not."""
    for kind in KINDS:
        try:
            Store(folder, kind).read_manifest()
        except DamagedManifestError:
            raise
        except InputError:
            continue
        return kind
    return EXPERIMENT


def read_facts(file: Path) -> dict[str, Any] | None:
    """A finished run's metadata; None if it has no file. Raises if the file is damaged."""
    if not file.exists():
        return None
    if not integrity.is_whole(file):
        raise InputError(
            f"{file} is damaged. The command that made the folder plays this run again; "
            "or remove the file, to read the other runs."
        )
    return integrity.facts_in(file)
