"""Whole commands: how soon they answer, and what a second core gains."""

from collections.abc import Iterator
from functools import partial

from benchmarks.inputs import Inputs
from benchmarks.measuring import Comparison, Cost, Work, command, python, rates

_SEEDS, _STEPS = 48, 2_000_000  # a minute or more on one core


def compare(inputs: Inputs) -> Iterator[Comparison | Cost]:
    small = ("simulate", "--data", inputs.letor, "--learner", "perceptron", "--no-report")
    imports = min(python("-c", "import numba, pandas, pyarrow").seconds for _ in range(5))
    yield Cost("importing numba, pandas and pyarrow", "s", imports)
    for work, arguments, limit in (
        ("--help", ["--help"], 0.5),
        ("a small cached run", small, 1.5 * imports),
    ):
        yield Cost(work, "s", min(command(*arguments).seconds for _ in range(5)), limit)

    sweep = ("simulate", "--data", inputs.letor, "--learner", "choice-newton", "--no-report")
    command(*sweep)  # compiles
    sweep += ("--seeds", _SEEDS, "--steps", _STEPS)
    works = (Work(partial(command, *sweep, "--jobs", jobs), _SEEDS * _STEPS) for jobs in (1, 2))
    one, two = rates(*works, rounds=2)
    yield Comparison("a sweep with --jobs 2", "steps/s", two, "--jobs 1", one, 1.7)
