"""Writes the sentences on how one chosen learner (`--versus`) compares with each other one.

They take the place of a winner's, since its rivals are not tested against each other.
"""

from collections.abc import Callable

from regretlab.experiments.reporting.wording import listed, measure_title
from regretlab.experiments.statistics.study import grouped
from regretlab.experiments.statistics.winners import Verdict

_VERBS = {
    "ahead": "is clearly ahead of",
    "behind": "is clearly behind",
    "level": "cannot be told apart from",
    "untested": "has too few runs for a test against",
}


def standing_sentence(
    verdicts: list[Verdict], where: Callable[[list[Verdict]], str] = lambda some: ""
) -> str:
    """One sentence on one measure. `where` puts some of the verdicts' conditions into words."""
    rivals = dict.fromkeys(rival for verdict in verdicts for rival in verdict.standing)
    clauses = []
    for outcome, verb in _VERBS.items():
        own = {name: [v for v in verdicts if v.standing.get(name) == outcome] for name in rivals}
        places = {name: where(some) for name, some in own.items() if some}
        if alike := grouped(places, places.get):
            objects = (f"{listed(names)} {places[names[0]]}".strip() for names in alike)
            clauses.append(f"{verb} {f', and {verb.split()[-1]} '.join(objects)}")
    return f"In {measure_title(verdicts[0])}, {verdicts[0].versus} {'; it '.join(clauses)}."
