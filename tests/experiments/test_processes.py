"""Sweeps over real processes: workers, a Dask cluster on loopback, signals."""

import _thread
import contextlib
import json
import os
import re
import signal
import socket
import subprocess
import sys
import sysconfig
import threading
import time
import traceback
from pathlib import Path
from types import SimpleNamespace

import pandas as pd
import psutil
import pytest
import threadpoolctl

from regretlab.experiments import challenge, replay, simulate
from regretlab.experiments.execution import cluster, compiling_ahead, more_cores
from regretlab.experiments.execution.interrupts import safe_interrupts
from regretlab.experiments.execution.progress import DONE, Bar
from regretlab.simulator import InputError, RunError
from tests.experiments.plug_in import SMALL, SMALL_FLAGS, SOURCE, stamps, steps_in

SCRIPTS = Path(sysconfig.get_path("scripts"))
ENVIRONMENT = os.environ | {"PYTHONPATH": str(Path(__file__).parents[2])}
# An idle cluster would keep measuring itself.
ENVIRONMENT["DASK_DISTRIBUTED__WORKER__PROFILE__ENABLED"] = "False"
ENVIRONMENT["DASK_DISTRIBUTED__ADMIN__TICK__INTERVAL"] = "1s"
ENVIRONMENT["DASK_DISTRIBUTED__ADMIN__SYSTEM_MONITOR__INTERVAL"] = "1h"
ENVIRONMENT["DASK_DISTRIBUTED__ADMIN__SYSTEM_MONITOR__GIL__ENABLED"] = "False"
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


@pytest.fixture(autouse=True)
def hearing_ctrl_c():
    """A suite that runs in a shell's background ignores SIGINT, and so would its children."""
    earlier = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, earlier)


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


@contextlib.contextmanager
def dask_cluster(home):
    """Gives the scheduler's address and its process."""
    pytest.importorskip("distributed")
    file, dask = home / "scheduler.json", SCRIPTS / "dask"
    options = {"cwd": home, "stderr": subprocess.DEVNULL}
    shared = [*LOOPBACK, "--scheduler-file", file]
    worker = ["worker", "--nthreads", "2", "--no-nanny", "--local-directory", home]
    with (
        started([dask, "scheduler", "--port", "0", *shared], **options) as process,
        started([dask, *worker, *shared], **options),
    ):
        wait_for(lambda: file.exists() and file.read_text().endswith("}"))
        yield json.loads(file.read_text())["address"], process


@pytest.fixture(scope="module")
def cluster_home(tmp_path_factory):
    return tmp_path_factory.mktemp("cluster")


@pytest.fixture(scope="module")
def clusters():
    with contextlib.ExitStack() as stack:
        stack.running = []
        yield stack


@pytest.fixture
def scheduler(clusters, cluster_home):
    """The address of a cluster that the tests share."""
    if not clusters.running:
        (cluster_home / "scheduler.json").unlink(missing_ok=True)
        clusters.running.append(clusters.enter_context(dask_cluster(cluster_home)))
    return clusters.running[0][0]


@pytest.fixture(params=["jobs", "scheduler"])
def elsewhere(request):
    if not request.param:
        return {}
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


DRAWING = """
from dataclasses import dataclass
import numpy as np

@dataclass
class Drawing:
    rate: float = 0.5

    def start(self, world, rng):
        self.w, self.rng = np.zeros(world.n_features), rng

    def score(self, request):
        return request.features @ self.w

    def learn(self, request, feedback):
        self.w += self.rate * self.rng.random() * request.features[feedback.improved[0]]
"""


def test_a_compiled_plug_in_runs_in_workers(elsewhere):
    Path("drawing.py").write_text(DRAWING)
    assert_same_steps(simulate, elsewhere, learner="drawing.py:Drawing", compile=True, **SMALL)


def test_a_second_command_uses_the_compiled_code_after_a_comment_and_not_after_an_edit():
    def regrets(source, out):
        Path("drawing.py").write_text(source)
        flags = ["--learner", "drawing.py:Drawing", "--compile", *SMALL_FLAGS, "--out", out]
        subprocess.run([*COMMAND[:2], *flags], env=ENVIRONMENT, check=True)
        return steps_in(out)["utility_regret"].tolist()

    Path("drawing.py").write_text(DRAWING)
    first = simulate(learner="drawing.py:Drawing", compile=True, out="first", **SMALL)
    expected = steps_in(first.folder)["utility_regret"].tolist()
    assert regrets(f"{DRAWING}# A comment.\n", "commented") == expected
    assert regrets(DRAWING.replace("+=", "-="), "edited") != expected


def test_a_file_that_a_plug_in_has_left_open_is_flushed_at_exit():
    Path("noting.py").write_text("class Notes:\n file = open('notes', 'w')\n file.write('kept')")
    subprocess.run([*COMMAND[:2], "--learner", "noting.py:Notes"], env=ENVIRONMENT, check=False)
    assert Path("notes").read_text() == "kept"


def test_what_runs_plain_in_a_worker_is_said_once(elsewhere, capsys):
    Path("big.py").write_text(DRAWING.replace("self.rate *", "(request.id + 9) ** 18 % 7 *"))
    simulate(learner="big.py:Drawing", compile=True, out="there", **SMALL, **elsewhere)
    [line] = capsys.readouterr().err.splitlines()
    assert line.startswith("Drawing runs as plain Python") and "big.py, line 16" in line
    simulate(learner="big.py:Drawing", out="here", **SMALL)
    pd.testing.assert_frame_equal(*(steps_in(out)[["utility_regret"]] for out in ("here", "there")))


@pytest.mark.parametrize(
    ("starting", "free_bytes", "flags", "uses_workers"),
    [
        (0, 1e12, [], True),
        (1e6, 1e12, [], False),
        (0, 1e6, [], False),
        (0, 1e12, ["--jobs", 1], False),
    ],
)
def test_a_command_takes_all_cores_if_that_pays_and_memory_allows(
    regretlab, monkeypatch, starting, free_bytes, flags, uses_workers
):
    Path("pid.py").write_text("import os\nclass Pid:\n def measure(self, step): return os.getpid()")
    monkeypatch.setattr("joblib.cpu_count", lambda: 2)
    monkeypatch.setattr(
        psutil, "virtual_memory", lambda: SimpleNamespace(available=free_bytes, total=1e12)
    )
    monkeypatch.setattr(more_cores, "_STARTING", starting)
    monkeypatch.setattr(more_cores, "_WINDOW", 0)
    settings = "--learner", "perceptron", "--steps", 500, "--seeds", 4, "--no-report"
    assert (
        regretlab("simulate", *settings, "--measure", "pid.py:Pid", "--out", "out", *flags).status
        == 0
    )
    steps = steps_in("out")
    assert (steps["pid"] != os.getpid()).any() == uses_workers
    here = simulate(learner="perceptron", steps=500, seeds=4, progress=False).steps
    assert sorted(steps["utility_regret"]) == sorted(here["utility_regret"])


def test_helpers_work_and_end_quietly_with_calls_still_waiting(monkeypatch, capfd):
    monkeypatch.setattr("joblib.cpu_count", lambda: 2)
    with compiling_ahead.with_helpers():
        helpers = compiling_ahead._helpers.get()
        calls = [lambda: 1 / 0, Path("done").absolute().touch, *[lambda: time.sleep(99)] * 9]
        helpers.submit(lambda: calls)
        [process] = (psutil.Process(one.pid) for one in helpers._processes)
        wait_for(Path("done").exists)
    assert have_ended([process]) and not capfd.readouterr().err


def test_workers_give_the_same_steps_on_a_log(elsewhere):
    log = pd.DataFrame([(n % 7, f"name {n * n % 31}", n) for n in range(90)])
    log.columns = ["user", "item", "time"]
    settings = {"learner": ["perceptron", "markov"], "utility": False, "report": False}
    assert_same_steps(replay, elsewhere, log=log, **settings)


def test_workers_run_plug_in_worlds_and_users(elsewhere):
    file = Path(__file__).with_name("test_plug_ins.py")
    settings = SMALL | {"world": f"{file}:Line", "user": f"{file}:Best"}
    assert_same_steps(simulate, elsewhere, learner="perceptron", **settings)


def test_workers_give_the_same_challenge(elsewhere):
    log = Path(__file__).parents[1] / "compatibility" / "b287c29" / "log.tsv"
    settings = {"learner": ["bpr-fm,factors=2,epochs=2", "markov"], "report": False}
    here, there = challenge(log, **settings), challenge(log, **settings, **elsewhere)
    pd.testing.assert_frame_equal(here.rankings, there.rankings)
    assert (here.folder / "model.npz").read_bytes() == (there.folder / "model.npz").read_bytes()


@pytest.mark.parametrize("elsewhere", [None, "jobs", "scheduler"], indirect=True)
def test_a_failure_is_named_and_its_traceback_is_kept_and_chained(elsewhere):
    learners = ["perceptron", "learners.py:Mine,fault=raise"]
    with pytest.raises(RunError, match=r"step 7.*as asked.*learners.py, line") as failure:
        simulate(learner=learners, out="out", **SMALL, **elsewhere)
    assert failure.value.results.runs["learner"].tolist() == ["perceptron"] * 2
    assert isinstance(failure.value.__cause__, ZeroDivisionError)
    source = '        raise ZeroDivisionError("as asked")'
    line = SOURCE.splitlines().index(f"    {source}") + 1
    frame = f'learners.py", line {line}, in score\n    {source.strip()}'
    assert frame in "".join(traceback.format_exception(failure.value))
    assert [frame in file.read_text() for file in Path("out/failures").iterdir()] == [True] * 2
    simulate(learner="perceptron", out="out", **SMALL)
    assert not Path("out/failures").exists()


def test_an_error_that_cannot_be_pickled_still_brings_its_traceback(elsewhere):
    odd = 'raise ValueError("odd", (one for one in ()))'
    Path("odd.py").write_text(SOURCE.replace('raise ZeroDivisionError("as asked")', odd))
    with pytest.raises(RunError, match=r"step 7.*odd") as failure:
        simulate(learner="odd.py:Mine,fault=raise", **SMALL, **elsewhere)
    assert odd in str(failure.value.__cause__)


ENDLESS = SMALL | {"learner": "perceptron", "steps": 10**8}


@pytest.fixture
def once_under_way(monkeypatch):
    """Does something as soon as the progress bar has moved in every run."""

    def arrange(action):
        def watched(console, title, counters, total):
            done = counters[DONE]
            threading.Thread(target=lambda: wait_for(done.all) or action(), daemon=True).start()
            return Bar(console, title, counters, total)

        monkeypatch.setattr("regretlab.experiments.execution.missing_runs.Bar", watched)

    return arrange


def test_progress_comes_from_inside_runs_and_ctrl_c_ends_them(
    elsewhere, once_under_way, cluster_home
):
    once_under_way(_thread.interrupt_main)
    with pytest.raises(KeyboardInterrupt):
        simulate(**ENDLESS, **elsewhere)
    if "scheduler" in elsewhere:
        with cluster.connected(elsewhere["scheduler"]) as client:
            busy = lambda dask_worker: len(dask_worker.active_threads)  # noqa: E731
            wait_for(lambda: not any(client.run(busy).values()))
        assert not list(cluster_home.rglob("regretlab-*"))


def test_a_run_comes_back_from_a_cluster_in_pieces(scheduler, monkeypatch):
    from distributed import Client

    sizes, run = [], Client.run

    def measured(*arguments, **options):
        answers = run(*arguments, **options)
        sizes.extend(len(answer or b"") for answer in answers.values())
        return answers

    monkeypatch.setattr(Client, "run", measured)
    monkeypatch.setattr(cluster, "_PIECE", 1000)
    assert_same_steps(simulate, {"scheduler": scheduler}, learner="perceptron", **SMALL)
    assert max(sizes) == 1000
    assert sum(sizes) == sum(file.stat().st_size for file in Path("there/steps").iterdir())


def test_a_run_whose_files_cannot_be_fetched_is_played_again(scheduler, cluster_home, monkeypatch):
    from distributed import Client

    run = Client.run

    def broken_once(*arguments, **options):
        monkeypatch.setattr(Client, "run", run)
        raise OSError("the worker is gone")

    monkeypatch.setattr(Client, "run", broken_once)
    assert_same_steps(simulate, {"scheduler": scheduler}, learner="perceptron", **SMALL)
    assert Client.run is run
    assert not list(cluster_home.rglob("regretlab-*"))


def test_a_scheduler_that_dies_is_named(scheduler, clusters, once_under_way):
    """It is the last to need a cluster, so that the others' can be the one to die."""
    _, process = clusters.running.pop()
    once_under_way(process.kill)
    with pytest.raises(RunError, match=f"seed 1.*scheduler at {scheduler} has died"):
        simulate(**ENDLESS, scheduler=scheduler)
    clusters.close()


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
        messages = re.findall("(?m)^(?!.* runs |.* so far: ).+", sweep.communicate()[1])
    if ending == "Ctrl-C":
        assert sweep.returncode == 130
        assert messages == ["regretlab: interrupted; the same command does what is left"]
    Path("hold").unlink()
    before = stamps("out")
    assert len(before) == 2
    simulate(learner=LEARNERS, out="out", **SMALL)
    assert before.items() < stamps("out").items()
    assert not Path("out/.regretlab/scratch").exists()
    pd.testing.assert_frame_equal(steps_in("out"), steps_in("whole"), check_exact=True)


def test_ctrl_c_waits_until_numba_has_built_its_result():
    """A plain learner's loop gets a named tuple from compiled code at every step."""
    log = []
    as_numba = {"__name__": "numba.core.serialize", "signal": signal, "log": log}
    with pytest.raises(KeyboardInterrupt), safe_interrupts():
        exec("signal.raise_signal(signal.SIGINT); log.append('built')", as_numba)
        wait_for(lambda: False)
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
    assert log == ["built"]


def test_help_prints_in_an_ascii_locale_and_loads_no_heavy_library():
    variables = ENVIRONMENT | {"PYTHONIOENCODING": "ascii", "PYTHONPROFILEIMPORTTIME": "1"}
    done = subprocess.run([*COMMAND[:2], "--help"], env=variables, capture_output=True, check=True)
    assert b"--alpha" in done.stdout and b" typer\n" in done.stderr
    assert not re.findall(b" (numpy|numba|pandas|pyarrow)\n", done.stderr)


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
