"""Repeats an experiment under the second-best click model, to see whether its winner holds.

This applies where the simulated user is a click model that was fitted to an impression log.
"""

from regretlab.experiments.config.definition import Definition, is_about_impressions
from regretlab.experiments.config.grid import expand
from regretlab.experiments.config.settings import RunOptions
from regretlab.experiments.launch import run_experiment
from regretlab.experiments.reporting.wording import condition_suffix, listed
from regretlab.experiments.results import Results
from regretlab.experiments.statistics.study import Study
from regretlab.experiments.statistics.winners import verdicts
from regretlab.experiments.storage.store import Store

FOLDER = "runner-up"
_SAME = "the winner stays the same"
_CHANGES = {"click_model": "runner-up", "save_learners": False}


def run_with_runner_up(definition: Definition, options: RunOptions) -> Results:
    """Run the experiment, and repeat the parts with several learners and no named click model."""
    fitted = {
        name: part | _CHANGES
        for name, part in definition.parts.items()
        if is_about_impressions(part) and "click_model" not in part
    }
    parts = expand(Definition(definition.name, fitted)) if fitted else []
    repeated = {part.name: fitted[part.name] for part in parts if len(part.choices["learner"]) > 1}
    if not repeated:
        return run_experiment(definition, options)
    quietly = options.model_copy(update={"report": False})
    first = run_experiment(definition, quietly)
    second = run_experiment(
        Definition(definition.name, repeated),
        quietly.model_copy(update={"out": options.out / FOLDER}),
    )
    others, store = {study.name: study for study in second._studies}, Store(options.out)
    manifest = store.read_manifest()
    for study, part in zip(first._studies, manifest["parts"]):
        if study.name in others:
            part["notes"].insert(0, _sentence(study, others[study.name]))
    with store.opened():
        store.write_manifest(manifest)
        results = Results(options.out, first._parts)
        results.write(options.report)
    return results


def _sentence(study: Study, other: Study) -> str:
    """Say how the runner-up model changes the outcome. Only a clear winner is named."""
    if not study.entries or len(study.entries) != len(other.entries):
        return "Some runs failed, so nothing was checked under the runner-up click model."
    outcomes, lead = [], study.measures[0]
    for rivals, ours, theirs in zip(study.conditions, verdicts(study, lead), verdicts(other, lead)):
        if not (ours.tests_the_best and theirs.tests_the_best):
            is_same = ours.standing == theirs.standing
            outcome = f"the tests of {study.versus} come out {'alike' if is_same else 'otherwise'}"
        elif theirs.unbeaten:
            outcome = "no learner is clearly ahead" + " either" * bool(ours.unbeaten)
        elif ours.unbeaten or ours.best != theirs.best:
            outcome = f"{theirs.best} is clearly ahead"
        else:
            outcome = _SAME
        outcomes.append((outcome, condition_suffix(rivals[0])))
    kinds = {outcome for outcome, _ in outcomes}
    said = kinds if len(kinds) == 1 else [one + place for one, place in outcomes if one != _SAME]
    return f"Under the runner-up click model {listed(said)}. Those runs are in {FOLDER}/."
