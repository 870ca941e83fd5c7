"""Team-draft interleaving: rankings ("teams") take turns to fill one page, and clicks vote."""

from regretlab.learners.common.pages import holds
from regretlab.simulator.jit.compiling import kernel
from regretlab.simulator.protocols import Feedback, Floats, Ints
from regretlab.simulator.rng import below

_NOBODY = -1


@kernel
def team_draft(rankings: Ints, coins: int, page: Ints, teams: Floats) -> None:
    """Fill `page` and `teams`. Below the top that all share, each round has a random order."""
    shared, n_teams = 0, len(rankings)
    while shared < len(page) and _all_agree(rankings, shared):
        page[shared], teams[shared] = rankings[0, shared], _NOBODY
        shared += 1
    for place in range(shared, len(page)):
        rounds, turn = divmod(place - shared, n_teams)
        lot = below(coins, rounds * (n_teams - 1) + turn, n_teams - turn)
        team = _waiting_team(teams[place - turn : place], lot)
        best = shared + rounds  # each earlier round used up at least one of the team's items
        while holds(page[:place], rankings[team, best]):
            best += 1
        page[place], teams[place] = rankings[team, best], team


@kernel
def clicks_of(team: int, feedback: Feedback) -> int:
    """The clicks on a team's picks. `feedback.memo` holds each place's team."""
    teams, clicks = feedback.memo, 0
    for place in range(min(len(teams), len(feedback.shown))):
        if teams[place] == team:
            clicks += holds(feedback.clicked, feedback.shown[place])
    return clicks


@kernel
def _all_agree(rankings: Ints, place: int) -> bool:
    agree = True
    for team in range(1, len(rankings)):
        agree &= rankings[team, place] == rankings[0, place]
    return agree


@kernel
def _waiting_team(done: Floats, number: int) -> int:
    """Of the teams that are not `done`, the one with this number, counting from 0."""
    team = -1
    while number >= 0:
        team += 1
        number -= 1
        for other in done:
            number += other == team
    return team
