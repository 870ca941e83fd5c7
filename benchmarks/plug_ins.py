"""A user's own learner, plain and with --compile, against the built-in perceptron."""

from collections.abc import Iterator
from typing import Any

import regretlab
from benchmarks.inputs import Inputs
from benchmarks.measuring import Comparison, Work, rates, stored
from benchmarks.own_learners import Averaged, Mine
from benchmarks.ranking import OUR_STEPS, numpy_loop

_PLAIN_STEPS = 200_000
_BUILT_IN = "the built-in perceptron"


def compare(inputs: Inputs) -> Iterator[Comparison]:
    def on_queries(learner: Any, steps: int, **settings: Any) -> Work:
        settings |= {"data": inputs.letor, "learner": learner, "steps": steps, "seeds": 1}
        return Work(lambda: stored(regretlab.simulate, **settings), steps)

    built_in, mine, averaged, plain, loop = rates(
        on_queries("perceptron", OUR_STEPS),
        on_queries(Mine, OUR_STEPS, compile=True),
        on_queries(Averaged, OUR_STEPS, compile=True),
        on_queries(Mine, _PLAIN_STEPS),
        numpy_loop(inputs.letor),
        rounds=5,
    )
    on = inputs.letor.name
    yield Comparison(f"Mine, --compile, {on}", "steps/s", mine, _BUILT_IN, built_in, 1 / 2)
    yield Comparison(f"Averaged, --compile, {on}", "steps/s", averaged, _BUILT_IN, built_in, 1 / 4)
    yield Comparison(f"Mine, plain, {on}", "steps/s", plain, _BUILT_IN, built_in, 1 / 20)
    yield Comparison(f"Mine, plain, {on}", "steps/s", plain, "NumPy loop", loop, 2)

    built_in, mine, plain = rates(
        inputs.replay(learner="perceptron"),
        inputs.replay(learner=Mine, compile=True),
        inputs.replay(learner=Mine),
    )
    on = inputs.usual_log.name
    yield Comparison(f"Mine, --compile, {on}", "steps/s", mine, _BUILT_IN, built_in, 2 / 3)
    yield Comparison(f"Mine, plain, {on}", "steps/s", plain, _BUILT_IN, built_in, 1 / 3)
