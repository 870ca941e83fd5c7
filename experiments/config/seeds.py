"""Reads the setting `seeds`, and says which learners of a replay need more than one."""

from collections.abc import Iterable, Mapping
from typing import Any

from regretlab.experiments.config.specs import check_grid_size, listed, split_list
from regretlab.simulator.errors import InputError

FOR_RANDOM_LEARNERS = 3  # seeds in a replay, by default
_DIGITS = 18


def read_seeds(given: Any) -> list[int]:
    """Parse `seeds`: a number n means the seeds 0 to n − 1, and a list names them."""
    if isinstance(given, str):
        pieces = split_list(given)
        given = pieces if len(pieces) > 1 else pieces[0]
    is_list = isinstance(given, Iterable) and not isinstance(given, str)
    texts = [str(one) for one in (listed(given) if is_list else [given])]
    if not texts or not all(text.isdecimal() for text in texts) or (not is_list and not int(given)):
        raise InputError(f"seeds = {given}: must be a number from 1, or a list of seeds from 0")
    if any(len(text) > _DIGITS for text in texts):
        raise InputError(f"seeds = {given}: a seed has at most {_DIGITS} digits")
    if is_list:
        return sorted(set(map(int, texts)))
    check_grid_size(int(given))
    return list(range(int(given)))


def needing_more_seeds(first_runs: Mapping[str, Mapping[str, Any]]) -> set[str]:
    """The ids of the configurations that need more seeds, judged by each one's first run.

    Only a run shows whether a learner is random. If the requests differ by seed, the learners that
    are compared with a random one need the same seeds, so that the comparison stays paired.
    """
    has_random = any(facts["is_random"] for facts in first_runs.values())
    return {
        configuration
        for configuration, facts in first_runs.items()
        if (facts["is_random"] if "fixed_requests" in facts["offers"] else has_random)
    }
