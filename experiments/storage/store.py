"""The result folder: a manifest, and a Parquet file for each finished run."""

import contextlib
import json
import os
import shutil
import uuid
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any, BinaryIO

import filelock
import pyarrow as pa
import pyarrow.parquet as pq

from regretlab.experiments.config.definition import MANIFEST
from regretlab.simulator.errors import InputError

FORMAT = 1
RUN_FACTS = b"regretlab"  # the key of a run's own facts in its file's metadata
# What is made from the runs, and so is out of date once they change.
DERIVED = ("summary.csv", "summary.md", "summary.tex", "comparisons.csv", "report.html")
FIGURES = "figures"
OWN_FIGURES = ".written"  # lists the files there that regretlab wrote; others are the user's


class Store:
    kind = "an experiment"  # folders of different kinds are never mixed
    derived: tuple[str, ...] = DERIVED

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.steps, self.superseded = folder / "steps", folder / "superseded"
        self.scratch = folder / ".scratch"

    def run_file(self, run_id: str) -> Path:
        return self.steps / f"{run_id}.parquet"

    def has(self, run_id: str) -> bool:
        """Whether the run is finished, be it current or superseded."""
        name = self.run_file(run_id).name
        return any(read_facts(folder / name) for folder in (self.steps, self.superseded))

    def read_manifest(self) -> dict[str, Any]:
        manifest = self.read_any_manifest()
        if (kind := manifest.get("kind", Store.kind)) != self.kind:
            raise InputError(f"{self.folder} holds the results of {kind}, not of {self.kind}")
        return manifest

    def read_any_manifest(self) -> dict[str, Any]:
        file = self.folder / MANIFEST
        try:
            manifest = json.loads(file.read_text("utf-8"))
            version = manifest["regretlab_format"]
        except (OSError, ValueError, LookupError, TypeError) as error:
            raise InputError(
                f"{self.folder} is no result folder: it has no usable {MANIFEST}"
            ) from error
        if version != FORMAT:
            raise InputError(f"{file} has format {version}, which needs a newer regretlab")
        return manifest

    def write_manifest(self, manifest: dict[str, Any]) -> None:
        with self.writing(self.folder / MANIFEST) as file:
            file.write(self._as_stored(manifest))

    def _as_stored(self, manifest: dict[str, Any]) -> bytes:
        manifest = {"regretlab_format": FORMAT, "kind": self.kind} | manifest
        return json.dumps(manifest, indent=1, default=str).encode()

    def check_usable(self) -> None:
        """Refuse a folder in which somebody else's files would be overwritten."""
        ours = (MANIFEST, self.steps.name, FIGURES, *self.derived)
        if any((self.folder / name).exists() for name in ours):
            try:
                self.read_manifest()
            except InputError as error:
                raise InputError(f"{error}; choose another with --out") from error

    @contextlib.contextmanager
    def opened(self) -> Iterator[None]:
        """Hold the folder for one experiment. The lock ends with the process, however that ends."""
        lock = filelock.FileLock(self.folder / ".lock", timeout=0)
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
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
            lock.release()

    def make_current(self, run_ids: Collection[str]) -> None:
        """Leave only these runs in steps/, fetching back any that were superseded."""
        self.steps.mkdir(exist_ok=True)
        for file in list(self.steps.glob("*.parquet")):
            if file.stem not in run_ids or not read_facts(file):
                self.superseded.mkdir(exist_ok=True)
                file.replace(self.superseded / file.name)
        for file in list(self.superseded.glob("*.parquet")):
            if file.stem in run_ids and read_facts(file):
                file.replace(self.steps / file.name)

    def begin(self, manifest: dict[str, Any], run_ids: Collection[str]) -> None:
        """Make this the folder's experiment, and remove what was derived from other runs."""
        file = self.folder / MANIFEST
        is_same = file.exists() and file.read_bytes() == self._as_stored(manifest)
        if not (is_same and all(map(self.has, run_ids))):
            self._clear_derived()
        self.write_manifest(manifest)
        self.make_current(run_ids)

    def _clear_derived(self) -> None:
        for name in self.derived:
            (self.folder / name).unlink(missing_ok=True)
        listing = self.folder / FIGURES / OWN_FIGURES
        own = {OWN_FIGURES, *listing.read_text("utf-8").split("\n")} if listing.exists() else ()
        for file in [file for file in listing.parent.glob("*") if file.name in own]:
            file.unlink()

    @contextlib.contextmanager
    def writing(self, target: Path) -> Iterator[BinaryIO]:
        """A file that appears whole or not at all."""
        draft = self.scratch / uuid.uuid4().hex
        try:
            with draft.open("wb") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)


def read_facts(file: Path) -> dict[str, Any] | None:
    """What a run wrote about itself as it finished; None if the file is missing or damaged."""
    try:
        return json.loads(pq.read_metadata(file).metadata[RUN_FACTS])
    except (OSError, pa.ArrowException, LookupError, TypeError):
        return None
