"""Drift detection: notices that tastes have changed, and replaces the model with a fresh one.

When the loss rises, a fresh model (the challenger) is tried beside the old. It takes over only if
it predicts clearly better, so a false alarm costs some time and changes no ranking.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from regretlab.learners.choice_newton.choice_model import ChoiceModel
from regretlab.simulator.jit.compiling import compiled, kernel
from regretlab.simulator.protocols import Ints, Request

# Page's CUSUM test on the answers' losses, in standard deviations above their recent mean.
_SLACK, _MOST_SURPRISE, _ALARM = 0.3, 3.0, 8.0
_FEWEST_ANSWERS, _RECENT_ANSWERS, _LEAST_VARIANCE = 20, 500, 0.01
# A trial ends at one of these leads in log-likelihood, or after so many answers.
_WINS, _LOSES, _LONGEST_TRIAL = 10.0, -60.0, 1000
_WORST_LOSS = 3.0  # cap on a pick's loss above a uniform guess's, so no single pick decides

# How far the model and the challenger each believe that an answer was meant, from 0 to 1.
Trusts = tuple[float, float]
FULL_TRUST = 1.0, 1.0

_TALLY = np.dtype(
    [
        ("loss", float),  # summed over the present answer's picks
        ("picks", int),
        ("answers", int),  # since the model took over
        ("mean", float),  # of an answer's loss
        ("variance", float),
        ("surprise", float),  # the cumulative sum
        ("answers_left", int),  # of the trial; 0 if there is none
        ("lead", float),  # the challenger's advantage in log-likelihood
    ]
)


@compiled
class Watch(NamedTuple):
    challenger: ChoiceModel
    tally: Any  # its one entry is a `_TALLY`

    def teach(
        self, model: ChoiceModel, request: Request, options: Ints, pick: int, trusts: Trusts
    ) -> float:
        """Train the model and any challenger on one pick. Returns the challenger's lead on it."""
        if len(options) < 2:
            return 0.0
        worst = math.log(len(options)) + _WORST_LOSS
        loss = min(model.learn(request, options, pick, trusts[0]), worst)
        self.add_loss(loss)
        if not self.is_on_trial():
            return 0.0
        return loss - min(self.challenger.learn(request, options, pick, trusts[1]), worst)

    def add_loss(self, loss: float) -> None:
        tally = self.tally[0]
        tally.loss, tally.picks = tally.loss + loss, tally.picks + 1

    def is_on_trial(self) -> bool:
        return self.tally[0].answers_left > 0

    def end_answer(self, model: ChoiceModel, lead: float) -> None:
        """Update the drift test after an answer, and start or end the challenger's trial.

        `lead` is the challenger's on this answer. An answer without picks has the loss 0.
        """
        tally = self.tally[0]
        _add_surprise(tally, tally.loss / max(1, tally.picks))
        tally.loss, tally.picks = 0.0, 0
        if self.is_on_trial():
            tally.lead += lead
            tally.answers_left, tally.surprise = tally.answers_left - 1, 0.0
            if tally.lead > _WINS:
                model.copy_from(self.challenger)
                tally.answers = 0
            if not _LOSES <= tally.lead <= _WINS:
                tally.answers_left = 0
        elif tally.surprise > _ALARM:
            self.challenger.reset()
            tally.answers_left, tally.lead = _LONGEST_TRIAL, 0.0


def start_watch(challenger: ChoiceModel) -> Watch:
    return Watch(challenger, np.zeros(1, (np.record, _TALLY)))


@kernel
def _add_surprise(tally: Any, loss: float) -> None:
    excess = loss - tally["mean"]  # as an attribute, NumPy would give its own method
    if tally.answers > _FEWEST_ANSWERS:
        surprise = min(excess / math.sqrt(tally.variance + _LEAST_VARIANCE), _MOST_SURPRISE)
        tally.surprise = max(0.0, tally.surprise + surprise - _SLACK)
    tally.answers += 1
    share = 1 / min(tally.answers, _RECENT_ANSWERS)
    tally["mean"] += share * excess
    tally.variance += share * ((1 - share) * excess * excess - tally.variance)
