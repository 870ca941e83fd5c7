"""What each kind of result folder holds."""

from typing import NamedTuple

PARQUET = ".parquet"  # the suffix of the file that every run writes
HELD_OUT, MODEL = "heldout.csv", "model.npz"
_SUMMARIES = ("summary.csv", "summary.md", "summary.tex", "comparisons.csv", "report.html")


class Kind(NamedTuple):
    name: str
    settings_key: str  # under which its manifest has the settings
    subfolders: dict[str, str]  # by suffix, where the files of a run go
    derived: tuple[str, ...]  # made from the runs, and so out of date once they change


EXPERIMENT = Kind("an experiment", "experiment", {PARQUET: "steps"}, (*_SUMMARIES, "segments.csv"))
CHALLENGE = Kind(
    "a challenge",
    "challenge",
    {PARQUET: "rankings", ".npz": "models"},
    (*_SUMMARIES, HELD_OUT, MODEL),
)
