"""Plays every built-in learner in other modes and for other processors, and compares the steps.

Each variant compiles everything anew, which takes minutes. Name some to run only those:
`python .ci/same_numbers.py safe haswell`.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pandas as pd
from numpy._core._multiarray_umath import __cpu_dispatch__ as NUMPY_EXTENSIONS

import regretlab
from regretlab.simulator.jit.modes import safe_mode


def _processor(numba: str, blas: str, numpy_without: list[str]) -> dict[str, str]:
    """NumPy and BLAS pick their code by processor too."""
    return {
        "NUMBA_CPU_NAME": numba,
        "NUMBA_CPU_FEATURES": "",
        "OPENBLAS_CORETYPE": blas,
        "NPY_DISABLE_CPU_FEATURES": " ".join(numpy_without),
    }


AVX512 = [name for name in NUMPY_EXTENSIONS if name.startswith(("AVX512", "X86_V4"))]
VARIANTS = {
    "safe": {},
    "python": {"NUMBA_DISABLE_JIT": "1"},
    "haswell": _processor("haswell", "Haswell", AVX512),
    "x86-64": _processor("x86-64", "Nehalem", NUMPY_EXTENSIONS),
}
LINEAR = ["perceptron", "second-order", "perturbed-perceptron", "dbgd", "pdgd", "choice-newton"]
ON_NAMES = ["bpr-fm", "hybrid", "markov", "popularity", "sequential-rules", "session-knn"]


def generated(file: Path, *flags: str) -> Path:
    command = [sys.executable, "-m", "regretlab", "generate", file, *flags]
    subprocess.run(command, check=True, capture_output=True)
    return file


def play(folder: Path) -> pd.DataFrame:
    common = {"steps": 300, "seeds": 1, "delay": 3, "jobs": 1, "report": False}
    queries = generated(folder / "queries.txt", "--world", "queries,queries=50")
    log = generated(folder / "log.tsv", "--rows", "300", "--names", "150")
    on_queries = [*LINEAR, "mgd", "pairrank", "cascade-lin-ts", "bpr-fm", "random"]
    results = [
        regretlab.simulate(data=queries, learner=on_queries, clicks="navigational", **common),
        regretlab.simulate(world="queries", learner="perceptron", noise=1, drift=1, **common),
        regretlab.replay(world="names,names=150", learner=ON_NAMES, **common),
        regretlab.replay(log, learner="markov", jobs=1, report=False),
    ]
    steps = pd.concat([one.steps for one in results], keys=range(len(results)), names=["part"])
    return steps.drop(columns="run").set_index(["learner", "step"], append=True).droplevel(1)


def played(variant: str) -> pd.DataFrame:
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, __file__, "--play", variant, folder]
        subprocess.run(command, env=os.environ | VARIANTS.get(variant, {}), check=True)
        return pd.read_pickle(Path(folder, "steps.pickle")).sort_index()


def main(variants: list[str]) -> None:
    fast, failed = played("fast"), False
    for variant in variants:
        differences = fast.compare(played(variant))
        print(f"{variant}: {len(differences):,} of {len(fast):,} steps differ", flush=True)
        if len(differences):
            print(differences.groupby(["part", "learner"], observed=True).count().to_string())
            failed = True
    sys.exit(failed)


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["--play", variant, folder]:
            with safe_mode(variant == "safe"):
                play(Path(folder)).to_pickle(Path(folder, "steps.pickle"))
        case variants:
            main(variants or list(VARIANTS))
