"""How long the first runs take, with nothing compiled yet, against the first release."""

import io
import subprocess
import tarfile
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.inputs import Inputs
from benchmarks.measuring import Cost, python

_RELEASE = "b287c29"
_FOUR = [f"--learner={name}" for name in ("perceptron", "pdgd", "dbgd", "choice-newton")]


def compare(inputs: Inputs) -> Iterator[Cost]:
    checkout, release = Path(__file__).parents[1], inputs.folder / "release"
    archive = subprocess.run(
        ["git", "archive", _RELEASE], cwd=checkout, capture_output=True, check=True
    )
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        files.extractall(release)

    programs = (release, "experiments"), (checkout, "regretlab")
    simulate, log = ("simulate", "--data", inputs.letor), inputs.usual_log
    for work, arguments, share in (
        ("the perceptron", (*simulate, "--learner", "perceptron"), 1 / 2),
        ("hybrid", ("replay", log, "--head", 2000, "--learner", "hybrid"), 1 / 2),
        ("four learners × three users", (*simulate, *_FOUR, "--user=alpha,labels,clicks"), 1 / 3),
        ("the quickstart", ("run", "quickstart"), 1 / 2),
    ):
        before, now = (_first_run(*program, arguments) for program in programs)
        yield Cost(f"empty cache, {work}, release {_RELEASE}", "s", before)
        yield Cost(f"empty cache, {work}", "s", now, share * before)


def _first_run(source: Path, module: str, arguments: tuple[object, ...]) -> float:
    with tempfile.TemporaryDirectory() as cache:
        variables = {"REGRETLAB_CACHE": cache, "PYTHONPATH": source}
        return python("-m", module, *arguments, variables=variables).seconds
