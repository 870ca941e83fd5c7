"""Sweeps over real processes: workers, a Dask cluster on loopback, signals."""

import contextlib
import json
import os
import signal
import socket
import subprocess
import sys
import sysconfig
import time
from pathlib import Path

import pandas as pd
import psutil
import pytest
import threadpoolctl

from regretlab.experiments import replay, simulate
from regretlab.experiments.execution import cluster
from regretlab.experiments.execution.interrupts import safe_interrupts
from regretlab.simulator import InputError, RunError
from tests.experiments.plug_in import SMALL, SMALL_FLAGS, SOURCE, stamps, steps_in

SCRIPTS = Path(sysconfig.get_path("scripts"))
ENVIRONMENT = os.environ | {"PYTHONPATH": str(Path(__file__).parents[2])}
LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
LEARNERS = ["perceptron", "learners.py:Waits"]
COMMAND = [
    *(SCRIPTS / "regretlab", "simulate", "--learner", LEARNERS[0], "--learner", LEARNERS[1]),
    *(*SMALL_FLAGS, "--out", "out", "--jobs", "2"),
]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("learners.py").write_text(SOURCE)


def wait_for(condition):
    deadline = time.monotonic() + 240
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def have_ended(processes):
    def has_ended(process):
        with contextlib.suppress(psutil.NoSuchProcess):
            return process.status() == psutil.STATUS_ZOMBIE
        return True

    return all(map(has_ended, processes))


@contextlib.contextmanager
def started(command, **options):
    with subprocess.Popen(command, env=ENVIRONMENT, text=True, **options) as process:
        try:
            yield process
        finally:
            if process.poll() is None:
                for one in (*psutil.Process(process.pid).children(recursive=True), process):
                    with contextlib.suppress(psutil.NoSuchProcess):
                        one.kill()


@pytest.fixture(scope="module")
def scheduler(tmp_path_factory):
    pytest.importorskip("distributed")
    home = tmp_path_factory.mktemp("cluster")
    file, dask = home / "scheduler.json", SCRIPTS / "dask"
    options = {"cwd": home, "stderr": subprocess.DEVNULL}
    shared = [*LOOPBACK, "--scheduler-file", file]
    with (
        started([dask, "scheduler", "--port", "0", *shared], **options),
        started([dask, "worker", "--nthreads", "2", "--no-nanny", *shared], **options),
    ):
        wait_for(lambda: file.exists() and file.read_text().endswith("}"))
        yield json.loads(file.read_text())["address"]


@pytest.fixture(params=["jobs", "scheduler"])
def elsewhere(request):
    return {request.param: 2 if request.param == "jobs" else request.getfixturevalue("scheduler")}


def assert_same_steps(function, elsewhere, **settings):
    function(out="here", **settings)
    function(out="there", **settings, **elsewhere)
    pd.testing.assert_frame_equal(steps_in("here"), steps_in("there"), check_exact=True)


def test_workers_give_the_same_steps_with_files_and_notebook_classes(elsewhere):
    Path("tools.py").write_text("def half():\n    return 0.5")
    Path("late.py").write_text(
        SOURCE.replace("self.w += self.rate", "import tools; self.w += tools.half()")
    )
    notebook = {"__name__": "__main__"}
    exec(SOURCE, notebook)
    learners = ["perceptron", "learners.py:Mine", "late.py:Mine", notebook["Mine"]]
    assert_same_steps(simulate, elsewhere, learner=learners, noise=0.5, delay=[0, 4], **SMALL)


def test_workers_give_the_same_steps_on_a_log(elsewhere):
    log = pd.DataFrame([(n % 7, f"name {n * n % 31}", n) for n in range(90)])
    log.columns = ["user", "item", "time"]
    settings = {"learner": ["perceptron", "markov"], "utility": False, "report": False}
    assert_same_steps(replay, elsewhere, log=log, **settings)


def test_workers_run_plug_in_worlds_and_users(elsewhere):
    file = Path(__file__).with_name("test_plug_ins.py")
    settings = SMALL | {"world": f"{file}:Line", "user": f"{file}:Best"}
    assert_same_steps(simulate, elsewhere, learner="perceptron", **settings)


def test_a_failure_on_a_worker_is_named(elsewhere):
    with pytest.raises(RunError, match=r"step 7.*as asked.*learners.py, line") as failure:
        simulate(learner=["perceptron", "learners.py:Mine,fault=raise"], **SMALL, **elsewhere)
    assert failure.value.results.runs["learner"].tolist() == ["perceptron"] * 2


def test_a_scheduler_that_does_not_answer_is_bad_input(monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr(cluster, "_CONNECTING", 0.2)
    with socket.socket() as silent, pytest.raises(InputError, match="no Dask scheduler"):
        silent.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{silent.getsockname()[1]}"
        simulate(learner="perceptron", scheduler=address, out="out", **SMALL)
    assert not Path("out").exists()


def test_a_run_has_one_blas_thread():
    class Counts:
        def start(self, world, rng):
            pass

        def score(self, request):
            raise ValueError(max(pool["num_threads"] for pool in threadpoolctl.threadpool_info()))

        learn = start

    with threadpoolctl.threadpool_limits(2):
        with pytest.raises(RunError, match="ValueError: 1 "):
            simulate(learner=Counts, **SMALL)
        assert {pool["num_threads"] for pool in threadpoolctl.threadpool_info()} == {2}


def test_a_dead_workers_run_is_tried_again_and_named_if_it_always_dies():
    Path("fuse").touch()
    learners = ["learners.py:Dies", "learners.py:Mine,fault=die"]
    with pytest.raises(RunError, match=r"^[^\n]*die \(seed 0\): its worker died[^\n]*$") as failure:
        simulate(learner=learners, jobs=2, **SMALL | {"seeds": 1})
    assert failure.value.results.runs["learner"].tolist() == ["learners.py:Dies"]


@pytest.mark.skipif(sys.platform == "win32", reason="it sends POSIX signals")
@pytest.mark.parametrize("ending", ["SIGKILL", "Ctrl-C"])
def test_a_sweep_cut_off_midway_leaves_no_worker_and_resumes(ending):
    """Through the installed script, from the folder of a plug-in file called learners.py."""
    simulate(learner=LEARNERS, out="whole", **SMALL)
    Path("hold").touch()
    with started(COMMAND, stderr=subprocess.PIPE, start_new_session=True) as sweep:
        wait_for(lambda: len(list(Path().glob("*.waiting"))) == 2 or sweep.poll() is not None)
        children = psutil.Process(sweep.pid).children(recursive=True)
        if ending == "SIGKILL":
            sweep.kill()
        else:
            os.killpg(sweep.pid, signal.SIGINT)
        wait_for(lambda: have_ended(children))
        messages = [line for line in sweep.communicate()[1].splitlines() if " runs " not in line]
    if ending == "Ctrl-C":
        assert sweep.returncode == 130
        assert messages == ["regretlab: interrupted; the same command does what is left"]
    Path("hold").unlink()
    before = stamps("out")
    assert len(before) == 2
    simulate(learner=LEARNERS, out="out", **SMALL)
    assert before.items() < stamps("out").items()
    assert not Path("out/.scratch").exists()
    pd.testing.assert_frame_equal(steps_in("out"), steps_in("whole"), check_exact=True)


def test_ctrl_c_waits_until_numba_has_built_its_result():
    """A plain learner's loop gets a named tuple from compiled code at every step."""
    log = []
    as_numba = {"__name__": "numba.core.serialize", "signal": signal, "log": log}
    earlier = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt), safe_interrupts():
            exec("signal.raise_signal(signal.SIGINT); log.append('built')", as_numba)
            wait_for(lambda: False)
    finally:
        assert signal.signal(signal.SIGINT, earlier) is signal.default_int_handler
    assert log == ["built"]


def test_help_prints_in_an_ascii_locale():
    ascii_only = ENVIRONMENT | {"PYTHONIOENCODING": "ascii"}
    assert b"--alpha" in subprocess.check_output([*COMMAND[:2], "--help"], env=ascii_only)


def test_importing_changes_no_global_setting_and_minds_no_learners_py():
    script = """
import logging, os, warnings
import matplotlib, numba, numpy, pandas

def settings():
    config = {name: repr(value) for name, value in vars(numba.config).items() if name.isupper()}
    root = logging.getLogger()
    return config, repr(matplotlib.rcParams), root.level, [*root.handlers], numpy.geterr()

before = settings()
import regretlab.experiments.cli
from regretlab import experiments, environments, simulator
for package in (experiments, environments, simulator):
    for name in package.__all__:
        getattr(package, name)
assert settings() == before
experiments.check("learners.py:Mine", world="queries")
assert settings() == before
"""
    subprocess.run([sys.executable, "-c", script], env=ENVIRONMENT, check=True)
