"""The conformance checks of a learner. Each raises a `Fault`, or returns if all is well.

They drive a `Trial`: a fresh learner and world, whose requests and feedback are played by hand.
"""

from collections.abc import Callable

import numpy as np

from regretlab.experiments.config.components import Component
from regretlab.experiments.conformance.synthetic_worlds import SyntheticWorld
from regretlab.experiments.conformance.trial import Trial
from regretlab.experiments.conformance.watching import FINITE, INPUTS, PAGE, RUNS, SHAPE, Fault

SAME_SEED, SCORE_ONLY = "same seed, same result", "score changes nothing"
UNKNOWN_USER, ONE_CANDIDATE, LATE = "unknown user", "one candidate", "late feedback"
SECONDS_FOR_A_CALL = 10.0
_SHORT = 40  # steps
FEWEST_STEPS = 2 * _SHORT  # the shortest run on which `SCENARIOS` can be checked


def ordinary_run(learner: Component, synthetic: SyntheticWorld) -> None:
    """Play a normal run. Every call is validated, so this decides all checks in `WATCHED`."""
    trial = Trial(learner, synthetic)
    for step in range(synthetic.env_config.steps):
        try:
            trial.step(step)
        except Fault as fault:
            if _is_due_to_the_user(fault, Trial(learner, synthetic), step):
                raise Fault(UNKNOWN_USER, str(fault)) from fault
            raise


def one_candidate(learner: Component, synthetic: SyntheticWorld) -> None:
    trial = Trial(learner, synthetic._replace(environment=synthetic.narrow), SECONDS_FOR_A_CALL)
    for step in range(min(_SHORT // 2, len(trial.arrivals.time))):
        trial.step(step)


def same_seed(learner: Component, synthetic: SyntheticWorld) -> None:
    """Two runs of one seed must agree. They alternate, as in the threads of a Dask worker."""
    first, second = Trial(learner, synthetic), Trial(learner, synthetic)
    for step in range(_SHORT):
        if not np.array_equal(first.step(step), second.step(step)):
            raise Fault(
                SAME_SEED,
                f"two runs of one seed differ at step {step + 1}. Draw only from the `rng` that "
                "`start` gets, and keep no state in the class or the module",
            )


def score_changes_nothing(learner: Component, synthetic: SyntheticWorld) -> None:
    """Scoring an extra request, as for held-out queries, may change nothing but the RNG."""
    alone, asked = _rewinding(learner, synthetic), _rewinding(learner, synthetic)
    source = Trial(learner, synthetic)  # asking a world for a request may change it
    for step in range(_SHORT):
        asked.score(source.request(step + _SHORT))
        if not alike(alone.step(step), asked.step(step)):
            raise Fault(SCORE_ONLY, f"scoring another request changed step {step + 1}")


def late_feedback(learner: Component, synthetic: SyntheticWorld) -> None:
    """What an answer teaches must not depend on whether its request was the last one served."""
    _answer_out_of_order(Trial(learner, synthetic))
    late, prompt = _rewinding(learner, synthetic), _rewinding(learner, synthetic)
    for step in range(0, _SHORT, 2):
        served, again = _serve_pair(late, step, True), _serve_pair(prompt, step, False)
        if not alike(served, again):
            return  # its pages depend on what it showed before, so the two cannot be compared
        if not alike(_learn_and_score(late, step), _learn_and_score(prompt, step)):
            if alike(*(_before_learning(learner, synthetic, step, way) for way in (True, False))):
                raise Fault(
                    LATE,
                    f"the answer to step {step + 1} taught something else when another request "
                    "was served first. In `learn`, use its own `request` and `feedback.memo`, "
                    "and nothing kept from the latest `score` or `present`",
                )
            return


def _is_due_to_the_user(fault: Fault, again: Trial, step: int) -> bool:
    """Whether a new user caused the fault: the step passes for a known one with a history."""
    try:
        for earlier in range(step):
            again.step(earlier)
        request = again.request(step)
        if isinstance(fault.__cause__, KeyError) and fault.__cause__.args == (request.user,):
            return True
        if request.user in again.known_users and len(request.history) > 1:
            return False
        known = min(again.known_users, default=request.user)
        again.step(step, user=known, history=request.candidates[:2])
    except Fault:
        return False
    return True


def _answer_out_of_order(trial: Trial) -> None:
    for first in range(0, _SHORT, 8):
        for step in range(first, first + 8):
            trial.serve(step)
        for step in range(first + 7, first, -1):  # the first answer is lost
            trial.deliver(step)


def _serve_pair(trial: Trial, step: int, is_late: bool) -> np.ndarray:
    """Serve a request, and after or before it another one that is never answered."""
    time, user = (column[step].item() for column in trial.arrivals)
    if not is_late:
        trial.serve(step + 1, np.inf, time=time, user=user)
    outcome = trial.serve(step)
    if is_late:
        trial.serve(step + 1, np.inf, time=time, user=user)
    return outcome


def _learn_and_score(trial: Trial, step: int) -> np.ndarray:
    request = trial.request(step)
    trial.deliver(step)
    return trial.score(request)


def _before_learning(
    learner: Component, synthetic: SyntheticWorld, last: int, is_late: bool
) -> np.ndarray:
    """The scores just before step `last`'s answer, from a new trial so as not to disturb one."""
    trial = _rewinding(learner, synthetic)
    for step in range(0, last, 2):
        _serve_pair(trial, step, is_late)
        _learn_and_score(trial, step)
    _serve_pair(trial, last, is_late)
    return trial.score(trial.request(last))


def _rewinding(learner: Component, synthetic: SyntheticWorld) -> Trial:
    trial = Trial(learner, synthetic)
    trial.rewinds = True
    return trial


def alike(first: np.ndarray, second: np.ndarray) -> bool:
    return first.shape == second.shape and np.allclose(first, second, rtol=1e-6, atol=1e-9)


WATCHED = (RUNS, SHAPE, FINITE, PAGE, INPUTS, UNKNOWN_USER)
# Checks with runs of their own. Those after `SAME_SEED` compare two runs, and so need it to pass.
SCENARIOS: dict[str, Callable[[Component, SyntheticWorld], None]] = {
    ONE_CANDIDATE: one_candidate,
    SAME_SEED: same_seed,
    SCORE_ONLY: score_changes_nothing,
    LATE: late_feedback,
}
