"""Tracks users who leave for good after several poor rankings in a row (`--patience`)."""

from typing import NamedTuple

from regretlab.simulator.jit.compiling import compiled
from regretlab.simulator.protocols import Ints


@compiled
class Patience(NamedTuple):
    """Whoever gets `limit` poor results in a row leaves for good. With a limit of 0 nobody does."""

    limit: int
    expects: float  # a result is poor if its DCG is below this share of the best possible
    poor_in_a_row: Ints  # by user

    def has_left(self, user: int) -> bool:
        return self.limit > 0 and self.poor_in_a_row[user] >= self.limit

    def judge(self, user: int, dcg: float, best_dcg: float) -> None:
        is_poor = dcg < self.expects * best_dcg
        self.poor_in_a_row[user] = self.poor_in_a_row[user] + 1 if is_poor else 0
