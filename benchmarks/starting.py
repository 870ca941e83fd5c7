"""How long the first runs take, with nothing compiled yet, against importing the libraries."""

import tempfile
from collections.abc import Iterator

from benchmarks.inputs import Inputs
from benchmarks.measuring import Cost, python

_FOUR = [f"--learner={name}" for name in ("perceptron", "pdgd", "dbgd", "choice-newton")]


def compare(inputs: Inputs) -> Iterator[Cost]:
    imports = min(python("-c", "import numba, pandas, pyarrow").seconds for _ in range(5))
    yield Cost("importing numba, pandas and pyarrow", "s", imports)
    simulate = ("simulate", "--data", inputs.letor, "--no-report")
    replay = ("replay", inputs.usual_log, "--head", 2000, "--seeds", 1, "--no-report")
    for work, arguments, limit in (
        ("the perceptron", (*simulate, "--learner", "perceptron"), 10),
        ("hybrid", (*replay, "--learner", "hybrid"), 25),
        ("four learners × three users", (*simulate, *_FOUR, "--user=alpha,labels,clicks"), None),
        ("the quickstart, with its report", ("run", "quickstart"), None),
    ):
        with tempfile.TemporaryDirectory() as cache:
            usage = python("-m", "regretlab", *arguments, variables={"REGRETLAB_CACHE": cache})
        yield Cost(f"empty cache, {work}", "imports", usage.seconds / imports, limit)
