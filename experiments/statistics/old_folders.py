"""Fills in what the folders of the first release do not say."""

from typing import Any

from regretlab.experiments.statistics.columns import REGRETS

_CATALOGUE = ["items", "catalogue", "users", "histories", "logged_choices"]
_OFFERS = {
    "query file": ["utility", "drift", "fitted_utility"],
    "synthetic queries": ["utility", "drift"],
    "log": ["utility", *_CATALOGUE, "fixed_requests", "fitted_utility"],
    "synthetic searchers": ["utility", *_CATALOGUE, "drift"],
    "plug-in world": ["utility"],
}
_BY_LABELS = ("labels", "clicks", "logged")
_NOT_RANDOM = ("perceptron", "second-order", "popularity", "markov")


def upgraded_manifest(manifest: dict[str, Any]) -> dict[str, Any]:
    regrets = {name: {"better": "lower"} for name in REGRETS}
    return manifest | {"measures": manifest.get("measures", regrets)}


def upgraded_facts(facts: dict[str, Any], learners: list[dict[str, Any]]) -> dict[str, Any]:
    """`learners` are those of the run's part, as the manifest lists them."""
    facts = dict(facts)
    if "means" not in facts:
        facts["means"] = {name: facts.pop(name) for name in (*REGRETS, "feedback_gain")}
    if "offers" not in facts:
        offers = {*_OFFERS[facts["kind"]], *(["users"] if facts["people"] else [])}
        facts["offers"] = [
            one for one in sorted(offers) if facts["utility"] or "utility" not in one
        ]
    is_by_labels = facts["user"].partition(",")[0].lower() in _BY_LABELS
    facts.setdefault("goes_by", "labels" if is_by_labels else "utility")
    facts.setdefault("online_ndcg", None)
    return facts | {"is_random": is_random(facts, learners)}


def is_random(facts: dict[str, Any], learners: list[dict[str, Any]]) -> bool:
    """Where the run does not say, its learner is, unless it is a built-in that draws nothing."""
    names = {learner["label"]: learner["name"] for learner in learners}
    return facts.get("is_random", names.get(facts["learner"]) not in _NOT_RANDOM)
