"""The folder of a challenge: a file of rankings for each finished run, and the models."""

import shutil
from collections.abc import Collection
from pathlib import Path

from regretlab.experiments.config.definition import MANIFEST
from regretlab.experiments.storage.store import DERIVED, Store, read_facts
from regretlab.simulator.errors import InputError

HELD_OUT, MODEL = "heldout.csv", "model.npz"


class ChallengeStore(Store):
    kind = "a challenge"
    derived = (*DERIVED, HELD_OUT, MODEL)

    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        self.steps, self.models = folder / "rankings", folder / "models"

    def model_file(self, run_id: str) -> Path:
        return self.models / f"{run_id}.npz"

    def check_usable(self) -> None:
        super().check_usable()
        if self.models.exists() and not (self.folder / MANIFEST).exists():
            raise InputError(
                f"{self.models} is not a challenge's; choose another folder with --out"
            )

    def make_current(self, run_ids: Collection[str]) -> None:
        """The models follow their runs."""
        super().make_current(run_ids)
        self.models.mkdir(exist_ok=True)
        for file in [*self.models.glob("*.npz"), *self.superseded.glob("*.npz")]:
            home = self.models if file.stem in run_ids else self.superseded
            home.mkdir(exist_ok=True)
            file.replace(home / file.name)

    def is_finished(self, run_id: str) -> bool:
        """Of a current run. One whose model is gone is not."""
        facts = read_facts(self.run_file(run_id))
        return facts is not None and (not facts["checkpoints"] or self.model_file(run_id).exists())

    def feature_model(self, run_ids: Collection[str]) -> None:
        """Copy the first model of these runs to where it is easily found."""
        files = map(self.model_file, filter(self.is_finished, run_ids))
        if file := next((file for file in files if file.exists()), None):
            with file.open("rb") as source, self.writing(self.folder / MODEL) as copy:
                shutil.copyfileobj(source, copy)
