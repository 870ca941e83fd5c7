"""The layout of each kind of result folder: experiment, challenge, fit, estimate and plan."""

from typing import NamedTuple

PARQUET = ".parquet"  # the suffix of the file that every run writes
LEARNER = ".npz"  # the suffix of a run's saved learner or model
HELD_OUT, MODEL = "heldout.csv", "model.npz"
HELD_OUT_CURVE = "held_out.csv"
PLAYED_ONCE = "played_once"  # in a manifest: the configurations that get only the first seed
REPORT = "report.html"
_SUMMARIES = ("summary.csv", "summary.md", "summary.tex", "comparisons.csv", REPORT)


class Kind(NamedTuple):
    name: str
    results: str  # the name of the class that reads it
    settings_key: str  # the manifest's key for the settings
    subfolders: dict[str, str]  # by suffix, where the files of a run go
    derived: tuple[str, ...]  # files made from the runs, which go stale when the runs change
    # Suffixes of files written only on request. They stay put, as a command may name their path.
    optional: tuple[str, ...] = ()

    @property
    def required(self) -> dict[str, str]:
        return {key: name for key, name in self.subfolders.items() if key not in self.optional}


EXPERIMENT = Kind(
    "an experiment",
    "Results",
    "experiment",
    {PARQUET: "steps", LEARNER: "learners"},
    (*_SUMMARIES, "segments.csv", HELD_OUT_CURVE, "tuning.csv", "ranks.csv"),
    (LEARNER,),
)
CHALLENGE = Kind(
    "a challenge",
    "ChallengeResults",
    "challenge",
    {PARQUET: "rankings", LEARNER: "models"},
    (*_SUMMARIES, HELD_OUT, MODEL),
)


def _of_tables(name: str, command: str, *tables: str) -> Kind:
    """The `Kind` for a command without runs: each table is stored as Parquet, with a CSV copy."""
    derived = (*(f"{table}.csv" for table in (*tables, "segments")), REPORT)
    return Kind(name, f"{command.title()}Results", command, {PARQUET: "tables"}, derived)


FIT = _of_tables("a fit", "fit", "models", "positions", "attractions")
ESTIMATE = _of_tables(
    "an estimate", "estimate", "estimates", "comparisons", "decisions", "logged", "trial"
)
PLAN = _of_tables("a plan", "plan", "tests", "rankers")
KINDS = (EXPERIMENT, CHALLENGE, FIT, ESTIMATE, PLAN)
