"""Reads the setting `seeds`, and says which learners of a replay need more than one."""

from collections.abc import Iterable, Mapping
from typing import Any

from regretlab.experiments.config.specs import check_grid_size, listed, split_list
from regretlab.simulator.errors import InputError

FOR_RANDOM_LEARNERS = 3
_DIGITS = 18


def read_seeds(given: Any) -> list[int]:
    """A number of seeds, which count from 0, or a list of them."""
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
    """Of a part's configurations, given the facts of each one's first run.

    Only playing a learner shows whether it draws. Where each seed brings other requests, the rivals
    of such a learner need its seeds too, to be paired with it.
    """
    has_random = any(facts["is_random"] for facts in first_runs.values())
    return {
        configuration
        for configuration, facts in first_runs.items()
        if (facts["is_random"] if "fixed_requests" in facts["offers"] else has_random)
    }
