"""regretlab and a user's own modules of its packages' names leave each other alone."""

import subprocess
import sys
import textwrap

import pytest

LEARNER = """
import environments
from learners import RATE

class Mine:
    def start(self, world, rng): pass
    def score(self, request): return RATE * request.features[:, environments.COLUMN]
    def learn(self, request, feedback): pass
"""


def run(folder, script, **files):
    for name, text in (files | {"script.py": textwrap.dedent(script)}).items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text)
    done = subprocess.run([sys.executable, "script.py"], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_her_modules_and_ours_work_together_in_workers(tmp_path):
    script = """
        import regretlab
        import environments, learners, simulator.own
        from experiments.mine import Mine

        assert (environments.COLUMN, learners.RATE, simulator.own.VALUE) == (1, 2, 3)
        given = dict(learner=[Mine, "experiments/mine.py:Mine"], steps=20, seeds=2)
        here, there = (regretlab.simulate(jobs=jobs, **given).steps for jobs in (1, 2))
        assert len(here) == 80 and here.equals(there)
    """
    files = {
        "experiments/mine.py": LEARNER,
        "learners/__init__.py": "RATE = 2",
        "environments.py": "COLUMN = 1",
        "simulator/own.py": "VALUE = 3",
    }
    run(tmp_path, script, **files)


@pytest.mark.parametrize("files", [{}, {"experiments/notes.txt": "", "simulator/own.py": ""}])
def test_the_released_imports_work_where_she_has_no_module_of_that_name(tmp_path, files):
    script = """
        from experiments import simulate
        from simulator import InputError, compiled
        from environments import Query
        import learners, regretlab

        assert (simulate, InputError) == (regretlab.simulate, regretlab.InputError)
        assert (compiled, Query) == (regretlab.compiled, regretlab.Query)
    """
    run(tmp_path, script, **files)


def test_her_package_wins_even_if_it_comes_later_on_the_path(tmp_path):
    script = """
        import sys
        sys.path.append("elsewhere")
        import learners, regretlab

        assert learners.RATE == 2 and regretlab.Feedback
    """
    run(tmp_path, script, **{"elsewhere/learners.py": "RATE = 2"})
