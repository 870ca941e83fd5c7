"""Team-draft interleaving: two rankings ("teams") take turns to fill one page, and clicks vote."""

from regretlab.learners.common.pages import holds
from regretlab.simulator.jit.compiling import kernel
from regretlab.simulator.protocols import Feedback, Floats, Ints
from regretlab.simulator.rng import below

_NOBODY, _FIRST, _SECOND = -1, 0, 1


@kernel
def team_draft(rankings: Ints, coins: int, page: Ints, teams: Floats) -> None:
    """Fill `page` and `teams`. Below the shared top, a coin decides who picks first each round."""
    shared = 0
    while shared < len(page) and rankings[_FIRST, shared] == rankings[_SECOND, shared]:
        page[shared], teams[shared] = rankings[_FIRST, shared], _NOBODY
        shared += 1
    for place in range(shared, len(page)):
        pick = place - shared
        team = (below(coins, pick // 2, 2) + pick) % 2
        best = shared + pick // 2  # each earlier round used up at least one of the team's items
        while holds(page[:place], rankings[team, best]):
            best += 1
        page[place], teams[place] = rankings[team, best], team


@kernel
def lead_of_second(feedback: Feedback) -> int:
    """The second team's clicks minus the first's. `feedback.memo` holds each place's team."""
    teams, lead = feedback.memo, 0
    for place in range(min(len(teams), len(feedback.shown))):
        if holds(feedback.clicked, feedback.shown[place]):
            lead += int(teams[place] == _SECOND) - int(teams[place] == _FIRST)
    return lead
