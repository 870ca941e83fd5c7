"""Writes the sentences on cold start: which learner is best for users without a history, and
whether the overall winner is significantly worse for them."""

from collections.abc import Iterator

from regretlab.experiments.reporting.findings import leaders, p_text
from regretlab.experiments.reporting.versus import standing_sentence
from regretlab.experiments.reporting.wording import condition_suffix, number
from regretlab.experiments.statistics.segments import segments_of
from regretlab.experiments.statistics.study import Entry, Study
from regretlab.experiments.statistics.winners import Verdict, best_first, new_user_verdict

_MOST_CONDITIONS = 3


def new_users(study: Study) -> Iterator[str]:
    for rivals in study.conditions[:_MOST_CONDITIONS] if "dcg_regret" in study.measures else ():
        segments = segments_of(rivals[0]).get("users")
        if len(rivals) < 2 or not segments or segments.labels != ["new", "returning"]:
            continue
        if verdict := new_user_verdict(rivals, study.versus):
            share = segments.steps[0] / segments.steps.sum()
            opening = f"New users make {share:.1%} of the steps{condition_suffix(rivals[0])}."
            overall = best_first(study, rivals, "dcg_regret")[0]
            yield " ".join([opening, _who_is_best(verdict), *_where_it_trails(verdict, overall)])


def _who_is_best(verdict: Verdict) -> str:
    if not verdict.tests_the_best:
        return f"For them, i{standing_sentence([verdict])[1:]}"
    if not verdict.is_testable:
        return "There are too few seeds or users to say who is best for them."
    if verdict.unbeaten:
        return f"For them, {leaders(verdict)} cannot be told apart in DCG regret."
    test = verdict.rivals[verdict.runner_up]
    return f"For them, {verdict.best} has the least DCG regret ({p_text(test.p_value)})."


def _where_it_trails(verdict: Verdict, overall: Entry) -> Iterator[str]:
    name = overall.learner
    if name in verdict.rivals and name not in verdict.unbeaten:
        test, place = verdict.rivals[name], list(verdict.rivals).index(name) + 2
        yield (
            f"{name}, which leads overall, is clearly worse there: it is number {place} of"
            f" {len(verdict.rivals) + 1}, and behind {verdict.best} by"
            f" {number(test.estimate.mean, test.margin)}."
        )
