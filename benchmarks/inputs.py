"""The files that the benchmarks read. Synthetic ones are written when first asked for."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import regretlab
from benchmarks.measuring import Work, command, stored
from regretlab.environments.readers.logs import read_log

NAMELING_ROWS, NAMELING_USERS, NAMELING_NAMES = 515_848, 60_922, 17_000


@dataclass(frozen=True)
class Inputs:
    folder: Path
    given_letor: Path | None
    given_log: Path | None
    given_baskets: Path | None
    where: list[str]  # for the baskets

    @property
    def letor(self) -> Path:
        """The given file, or synthetic queries in the shape of MQ2008's S1.txt."""
        return self.given_letor or self.queries(157, 19, 46)

    @property
    def usual_log(self) -> Path:
        """The given file, or a synthetic log of Wikispeedia's size."""
        return self.given_log or self.log(116_388, 11_485, 4_061)[0]

    def replay(self, log: Path | None = None, **settings: Any) -> Work:
        """One seed of a whole replay without utility regret, by default of the usual log."""
        file, settings = log or self.usual_log, settings | {"utility": False, "seeds": 1}
        steps = int(read_log(file).is_step.sum())
        steps = min(steps, settings.get("head", steps))
        return Work(lambda: stored(regretlab.replay, file, **settings), steps)

    def queries(self, queries: int, documents: int, features: int) -> Path:
        file = self.folder / f"synthetic-{queries}x{documents}x{features}.txt"
        if not file.exists():
            shape = f"queries={queries},documents={documents},features={features}"
            command("generate", file, "--world", f"queries,{shape}")
        return file

    def log(
        self, rows: int = NAMELING_ROWS, users: int = NAMELING_USERS, names: int = NAMELING_NAMES
    ) -> tuple[Path, Path]:
        """A synthetic log, and its name list."""
        file = self.folder / f"synthetic-{rows}x{users}x{names}.tsv"
        name_list = file.with_suffix(".csv")
        if not file.exists():
            sizes = ("--rows", rows, "--users", users, "--names", names)
            command("generate", file, *sizes, "--name-list", name_list)
        return file, name_list
