"""Whole commands: how soon they answer, and what a second core gains."""

from collections.abc import Iterator

from benchmarks.inputs import Inputs
from benchmarks.measuring import Comparison, Cost, command

_SEEDS, _STEPS = 40, 500_000


def compare(inputs: Inputs) -> Iterator[Comparison | Cost]:
    small = ("simulate", "--data", inputs.letor, "--learner", "perceptron", "--no-report")
    for work, arguments, limit in (("--help", ["--help"], 0.5), ("a small cached run", small, 4)):
        yield Cost(work, "s", min(command(*arguments).seconds for _ in range(3)), limit)

    sweep = ("simulate", "--data", inputs.letor, "--learner", "choice-newton", "--no-report")
    command(*sweep)  # compiles
    sweep += ("--seeds", _SEEDS, "--steps", _STEPS)
    one, two = (_SEEDS * _STEPS / command(*sweep, "--jobs", jobs).seconds for jobs in (1, 2))
    yield Comparison("a sweep with --jobs 2", "steps/s", two, "--jobs 1", one, 1.7)
