"""What each kind of result folder holds."""

from typing import NamedTuple

PARQUET = ".parquet"  # the suffix of the file that every run writes
LEARNER = ".npz"  # and that of its learner or model
HELD_OUT, MODEL = "heldout.csv", "model.npz"
HELD_OUT_CURVE = "held_out.csv"
PLAYED_ONCE = "played_once"  # in a manifest: the configurations that get only the first seed
_REPORT = "report.html"
_SUMMARIES = ("summary.csv", "summary.md", "summary.tex", "comparisons.csv", _REPORT)


class Kind(NamedTuple):
    name: str
    settings_key: str  # under which its manifest has the settings
    subfolders: dict[str, str]  # by suffix, where the files of a run go
    derived: tuple[str, ...]  # made from the runs, and so out of date once they change
    # The suffixes of files that are written on request, and stay put since a SPEC may name them.
    optional: tuple[str, ...] = ()

    @property
    def required(self) -> dict[str, str]:
        return {key: name for key, name in self.subfolders.items() if key not in self.optional}


EXPERIMENT = Kind(
    "an experiment",
    "experiment",
    {PARQUET: "steps", LEARNER: "learners"},
    (*_SUMMARIES, "segments.csv", HELD_OUT_CURVE),
    (LEARNER,),
)
CHALLENGE = Kind(
    "a challenge",
    "challenge",
    {PARQUET: "rankings", LEARNER: "models"},
    (*_SUMMARIES, HELD_OUT, MODEL),
)
_TABLES = {PARQUET: "tables"}
_OF_ALL = ("segments.csv", _REPORT)
_ESTIMATES = ("estimates.csv", "comparisons.csv", "decisions.csv", "logged.csv", "trial.csv")
FIT = Kind("a fit", "fit", _TABLES, ("models.csv", "positions.csv", "attractions.csv", *_OF_ALL))
ESTIMATE = Kind("an estimate", "estimate", _TABLES, (*_ESTIMATES, *_OF_ALL))
PLAN = Kind("a plan", "plan", _TABLES, ("tests.csv", "rankers.csv", *_OF_ALL))
