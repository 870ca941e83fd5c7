"""The results of the 2013 name challenge, read from their folder: MAP@1000, tables and report."""

import functools
import itertools
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from rich.console import Console

from regretlab.environments.names.challenge_split import average_precisions
from regretlab.environments.readers.text import counted
from regretlab.experiments.challenge2013 import LOG_SETTINGS
from regretlab.experiments.models.model import Model
from regretlab.experiments.reporting.background import INTERVAL_TERMS
from regretlab.experiments.reporting.findings import verdict_sentences
from regretlab.experiments.reporting.redaction import Redaction
from regretlab.experiments.reporting.repeating import flags_of
from regretlab.experiments.reporting.table_formats import print_table
from regretlab.experiments.result_folder import Content, ResultFolder
from regretlab.experiments.statistics.comparisons import TEST_COLUMNS, PairedTest
from regretlab.experiments.statistics.estimates import Estimate, combined, estimate_mean
from regretlab.experiments.statistics.old_folders import is_random
from regretlab.experiments.statistics.studies import files_in, planned_runs
from regretlab.experiments.statistics.summaries import with_interval
from regretlab.experiments.statistics.winners import Verdict
from regretlab.experiments.storage.kinds import CHALLENGE, HELD_OUT, MODEL, PLAYED_ONCE, REPORT
from regretlab.experiments.storage.store import read_facts
from regretlab.simulator.errors import InputError

if TYPE_CHECKING:
    from regretlab.experiments.reporting.charts import Chart
    from regretlab.experiments.reporting.page import Section

_MAP = ["map_at_1000", "map_at_1000_low", "map_at_1000_high"]
_FLAGS = ("learner", "seeds", *LOG_SETTINGS)
_ABOUT = (
    "Each test user's last two new names are held out. A learner is trained on the rest of the log,"
    " ranks 1,000 names for her, and is scored by where the two stand."
)
_TERMS = {
    "learner": "A method that learns from a log which names to recommend.",
    "MAP@1000": "Mean average precision. A user counts 1 if her two held-out names come first, less"
    " the lower they stand, and nearly 0 if neither is in the top 1,000. MAP is their mean.",
}
_FILES = {
    "Held out": HELD_OUT,
    "Rankings": "rankings",
    "Model": MODEL,
    "Summary": "summary.csv",
    "Report": REPORT,
}


class ChallengeResults(ResultFolder):
    """What a challenge measured, as DataFrames. It takes a result folder."""

    kind = CHALLENGE

    @functools.cached_property
    def summary(self) -> pd.DataFrame:
        """A row for each learner: MAP@1000 with a 95% interval, and the mean seconds of a run."""
        rows = [
            {"learner": learner, "seeds": len(table.columns), "users": len(table)}
            | with_interval("map_at_1000", _estimate(table))
            | {"seconds": np.mean([run["seconds"] for run in self._runs_of(learner)])}
            for learner, table in self._precisions.items()
        ]
        return pd.DataFrame(rows, columns=["learner", "seeds", "users", *_MAP, "seconds"])

    @functools.cached_property
    def comparisons(self) -> pd.DataFrame:
        """Each two learners' difference, paired by user and corrected for multiple comparisons."""
        rows = [
            {"learner": first, "versus": second} | test.columns()
            for (first, second), test in self._tests.items()
        ]
        return pd.DataFrame(rows, columns=["learner", "versus", *TEST_COLUMNS])

    @functools.cached_property
    def held_out(self) -> pd.DataFrame:
        """A row for each held-out name in each run. Its rank is 1001 if the top 1000 miss it."""
        rows = [
            (run["learner"], run["seed"], *row) for run in self._runs for row in run["held_out"]
        ]
        return pd.DataFrame(rows, columns=["learner", "seed", "user", "name", "rank"])

    @functools.cached_property
    def rankings(self) -> pd.DataFrame:
        """Each test user's 1000 names in each run, a row for each."""
        files = [self._store.run_file(run["run"]) for run in self._runs]
        return pd.read_parquet(files) if files else pd.DataFrame()

    @functools.cached_property
    def checkpoints(self) -> pd.DataFrame:
        """For each τ of each bpr-fm, the epochs at which its averaged checkpoints were taken."""
        rows = [run | choice for run in self._runs for choice in run["checkpoints"]]
        return pd.DataFrame(rows, columns=["learner", "seed", "tau", "epochs", "validation_map"])

    def model(self, learner: str | None = None, seed: int | None = None) -> Model:
        """The model that a bpr-fm made from the training rows; by default the first."""
        for run in self._runs_of(learner) if learner else self._runs:
            if run["checkpoints"] and seed in (None, run["seed"]):
                return Model.load(self._store.run_file(run["run"], ".npz"))
        raise InputError(f"{self.folder} holds no such model; only bpr-fm makes one")

    def _files(self, redact: Redaction) -> Iterator[tuple[str, Content]]:
        yield from (("summary.csv", self.summary), ("comparisons.csv", self.comparisons))
        if self._runs:
            pairs = [row[:2] for row in self._runs[0]["held_out"]]
            yield HELD_OUT, pd.DataFrame(pairs, columns=["user", "name"])
        if self._first_model:  # copied to the top of the folder, where it is easily found
            yield MODEL, self._first_model.read_bytes()

    @property
    def _first_model(self) -> Path | None:
        models = (self._store.run_file(run["run"], ".npz") for run in self._runs)
        return next(filter(Path.exists, models), None)

    def _main_files(self) -> dict[str, str]:
        return _FILES

    def _user_ids(self) -> set[str]:
        return set(self.held_out["user"])

    def _charts(self, redact: Callable[[Any], Any] = lambda table: table) -> "dict[str, Chart]":
        from regretlab.experiments.challenge2013.charts import charts_of

        ranks = redact(self.held_out[["learner", "rank"]])
        return {chart.name: chart for chart in charts_of(ranks, self._first_model)}

    def _sections(self, redact: Redaction) -> "list[Section]":
        from regretlab.experiments.reporting.page import Section, with_p_values

        checkpoints = self.checkpoints.astype({"tau": float, "validation_map": float})
        checkpoints["epochs"] = [
            ", ".join(f"{x:.3g}" for x in row) for row in checkpoints["epochs"]
        ]
        section = Section(
            findings=self._findings,
            setting=self._setting,
            about=[_ABOUT],
            terms=_TERMS | INTERVAL_TERMS,
            summary=self.summary,
            legend="Higher is better. Seconds are per run.",
            notes=self._notes,
            tables={
                "Paired differences": with_p_values(self.comparisons),
                "The checkpoints that were averaged": checkpoints,
            },
            charts=list(self._charts(redact).values()),
        )
        return [section]

    def _command(self, settings: dict[str, Any]) -> list[str]:
        flags = flags_of({name: settings[name] for name in settings if name in _FLAGS})
        return ["challenge", *files_in(settings["log"]), *flags]

    def _print(self, console: Console) -> None:
        console.print(self._setting, end="\n\n")
        if len(self.summary):
            print_table(self.summary.drop(columns="users"), console)
        console.line()
        for finding in self._findings:
            console.print(finding, style="bold", soft_wrap=True)
        for note in self._notes:
            console.print(f"Note: {note}", soft_wrap=True)
        console.line()

    @property
    def _findings(self) -> list[str]:
        estimates = {name: _estimate(table) for name, table in self._precisions.items()}
        if not estimates:
            return []
        best, *others = sorted(estimates, key=lambda name: -estimates[name].mean)
        tests = self._tests | {pair[::-1]: test.reversed() for pair, test in self._tests.items()}
        rivals = {rival: tests[rival, best] for rival in others}
        return verdict_sentences(Verdict(_MAP[0], True, best, estimates[best], rivals))

    @property
    def _setting(self) -> str:
        split = self.manifest["split"]
        return (
            f"The 2013 challenge's split of {Path(self.manifest['challenge']['log']).name}: "
            f"{counted(split['test_users'], 'test user')} of {split['users']:,}, "
            f"{counted(split['names'], 'name')}, {counted(split['training_rows'], 'training row')}."
        )

    @property
    def _notes(self) -> list[str]:
        notes = [
            "± is a 95% interval over the test users, and over seeds where there are several.",
            "This split shows a learner other users' future: do not compare it with a replay.",
            *self.manifest["split"]["notes"],
        ]
        if self.checkpoints["validation_map"].isna().any():
            notes.append("Nobody is left to validate on, so bpr-fm averages its last checkpoints.")
        if unfinished := len(self._planned) - len(self._runs):
            notes.append(f"{unfinished} of {len(self._planned)} runs did not finish.")
        return notes

    @functools.cached_property
    def _tests(self) -> dict[tuple[str, str], PairedTest]:
        pairs, tests = list(itertools.combinations(self._precisions, 2)), {}
        learners = self.manifest["challenge"]["learner"]
        random = {run["learner"] for run in self._runs if is_random(run, learners)}
        seeds, tables = self.manifest["parts"][0]["seeds"], dict(self._precisions)
        for one in self.manifest.get(PLAYED_ONCE, ()):  # its one run is paired with every seed
            if (name := self.manifest["configurations"][one]["learner"]) in tables and random:
                tables[name] = pd.DataFrame(dict.fromkeys(seeds, tables[name][seeds[0]]))
        for pair in pairs:
            paired = (tables[pair[0]] - tables[pair[1]]).dropna(axis="columns")
            own = [learner for learner in pair if learner in random]
            tests[pair] = PairedTest.of(_estimate(paired), paired.mean().to_dict(), len(pairs), own)
        return tests

    @property
    def _planned(self) -> list[str]:
        [part] = self.manifest["parts"]
        return [
            run for one in part["configurations"] for run in planned_runs(self.manifest, part, one)
        ]

    @functools.cached_property
    def _runs(self) -> list[dict[str, Any]]:
        """Each finished run's stored facts. Labels come from the manifest, as a path may move."""
        labels = {key: one["learner"] for key, one in self.manifest["configurations"].items()}
        return [
            facts | {"learner": labels[run.partition("-")[0]]}
            for run in self._planned
            if (facts := read_facts(self._store.run_file(run)))
        ]

    def _runs_of(self, learner: str) -> list[dict[str, Any]]:
        return [run for run in self._runs if run["learner"] == learner]

    @functools.cached_property
    def _precisions(self) -> dict[str, pd.DataFrame]:
        """Each learner's average precisions: a row for each test user, a column for each seed."""
        by_seed: dict[str, dict[int, Any]] = {}
        for run in self._runs:
            ranks = np.array([rank for *_, rank in run["held_out"]]).reshape(-1, 2)
            by_seed.setdefault(run["learner"], {})[run["seed"]] = average_precisions(ranks)
        return {learner: pd.DataFrame(columns) for learner, columns in by_seed.items()}


def _estimate(table: pd.DataFrame) -> Estimate:
    """The mean of a table of users by seeds, with the error from both."""
    over_users, over_seeds = (estimate_mean(table.mean(axis=axis).to_numpy()) for axis in (1, 0))
    return combined(over_users, over_seeds)
