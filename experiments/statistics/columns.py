"""The names that the summary gives its columns."""

REGRETS = ("utility_regret", "dcg_regret")
RANK_MEASURES = ("hit_rate", "mrr")
# These are worked out from a run, not recorded at each step. Higher is better for all of them.
DERIVED_MEASURES = ("test_ndcg", "online_ndcg", *RANK_MEASURES, "served")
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
    return name in (*_FIXED, *REGRETS, *DERIVED_MEASURES) or name.endswith(INTERVAL_ENDS)


def with_ends(*names: str) -> list[str]:
    """Each name, followed by those of the ends of its interval."""
    return [name + end for name in names for end in ("", *INTERVAL_ENDS)]
