"""A run that is played by hand, against one that `simulate` plays."""

from collections.abc import Iterator
from typing import Any

import numpy as np

import regretlab
from benchmarks.inputs import Inputs
from benchmarks.measuring import Comparison, Work, rates, stored
from benchmarks.own_learners import Mine
from benchmarks.ranking import OUR_STEPS

_SLOW_STEPS = 200_000


def compare(inputs: Inputs) -> Iterator[Comparison]:
    def simulated(learner: Any, steps: int) -> Work:
        settings = {"data": inputs.letor, "learner": learner, "steps": steps, "seeds": 1}
        return Work(lambda: stored(regretlab.simulate, **settings), steps)

    def play() -> None:
        regretlab.start(data=inputs.letor, steps=OUR_STEPS).play(OUR_STEPS)

    def show() -> None:
        run, page = regretlab.start(data=inputs.letor, steps=_SLOW_STEPS), np.arange(5)
        for _ in range(_SLOW_STEPS):
            run.show(page)

    whole, played, plain, shown = rates(
        simulated("perceptron", OUR_STEPS),
        Work(play, OUR_STEPS),
        simulated(Mine, _SLOW_STEPS),
        Work(show, _SLOW_STEPS),
        rounds=5,
    )
    on = inputs.letor.name
    yield Comparison(f"play(n), {on}", "steps/s", played, "simulate", whole, 1)
    yield Comparison(f"show(page), {on}", "steps/s", shown, "a plain learner", plain, 1)
