"""The column names of the summary table, which a plug-in measure must not reuse."""

from regretlab.simulator.run_measures import RUN_MEASURES

REGRETS = ("utility_regret", "dcg_regret")
RANK_MEASURES = tuple(name for name, one in RUN_MEASURES.items() if hasattr(one, "of_ranks"))
INTERVAL_ENDS = ("_low", "_high")
_FIXED = (
    "part",
    "learner",
    "alpha",
    "noise",
    "seeds",
    "runs",
    "steps",
    "seconds",
    "segment",
    "value",
)


def is_reserved(name: str) -> bool:
    """Whether a plug-in measure of this name would clash with a column of the summary."""
    return name in (*_FIXED, *REGRETS, *RUN_MEASURES) or name.endswith(INTERVAL_ENDS)


def with_ends(*names: str) -> list[str]:
    """Each name followed by its interval's columns: `x`, `x_low`, `x_high`."""
    return [name + end for name in names for end in ("", *INTERVAL_ENDS)]
