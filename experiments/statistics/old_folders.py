"""Backward compatibility: fills in fields that result folders of earlier releases lack, in the
manifest, the settings and each run's "facts" (the metadata in its Parquet file)."""

from typing import Any

from regretlab.experiments.config.components import idea_of
from regretlab.experiments.config.finding import BUILT_IN
from regretlab.experiments.config.settings import Settings
from regretlab.experiments.statistics.columns import REGRETS
from regretlab.simulator.run_measures import RUN_MEASURES, FinishedRun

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
    learners = (one for part in manifest["experiment"]["parts"] for one in part["learner"])
    classes = {one["label"]: BUILT_IN["learner"].get(str(one["name"])) for one in learners}
    ideas = {label: idea_of(cls) for label, cls in classes.items() if cls}
    implied = {"measures": regrets, "learners": ideas}
    return manifest | {key: value for key, value in implied.items() if key not in manifest}


def upgraded_settings(settings: dict[str, Any]) -> dict[str, Any]:
    """Add the settings that an old folder lacks. Without a log, reset `ties` and `catalogue`."""
    defaults = Settings().model_dump(mode="json")
    if settings["kind"] == "log":
        return defaults | {"catalogue": "whole"} | settings
    return defaults | settings | {name: defaults[name] for name in ("ties", "catalogue")}


def upgraded_facts(facts: dict[str, Any], learners: list[dict[str, Any]]) -> dict[str, Any]:
    """Add the facts that an old run lacks. `learners` are the manifest's, for the run's part."""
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
    if "of_run" not in facts:
        facts["of_run"] = _of_run(facts)
    facts = {"log_rows": None, "bound_offset": 0.0, "bound": None} | facts
    return facts | {"is_random": is_random(facts, learners)}


def _of_run(facts: dict[str, Any]) -> dict[str, float]:
    """Compute the whole-run measures of earlier releases from the facts that they stored."""
    stored = {name: facts[name] for name in ("requests", "steps", "means", "test_curve")}
    online = facts.pop("online_ndcg", None)
    run = FinishedRun(None, {"sample": 1} | facts, **stored, discounted_ndcg=online)
    names = ("test_ndcg", "online_ndcg", "served")
    values = {name: RUN_MEASURES[name].of_run(run) for name in names}
    return {name: value for name, value in values.items() if value is not None}


def is_random(facts: dict[str, Any], learners: list[dict[str, Any]]) -> bool:
    """Whether the run's learner is randomised. If not recorded: yes, unless in `_NOT_RANDOM`."""
    names = {learner["label"]: learner["name"] for learner in learners}
    return facts.get("is_random", names.get(facts["learner"]) not in _NOT_RANDOM)
