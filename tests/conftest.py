import compileall
import functools
import gc
import os
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

import pytest
import typer.main

from regretlab.experiments.cli import main

os.environ["LOKY_MAX_CPU_COUNT"] = "1"  # the other cores are busy with other tests
# The key that signs the tests' files is not the developer's own.
os.environ["XDG_DATA_HOME"] = str(Path(tempfile.gettempdir(), "regretlab-test-data"))
os.environ["OPENBLAS_NUM_THREADS"] = "1"  # for child processes, whose idle threads would spin
gc.set_threshold(200_000)  # the compiler leaves millions of objects to be scanned


def pytest_configure(config):
    """Spares each child process the parsing of our sources, where Python itself keeps none."""
    if sys.dont_write_bytecode and not hasattr(config, "workerinput"):
        for package in (config.rootpath / "regretlab").glob("[a-z]*/"):
            compileall.compile_dir(package, quiet=2)


# One worker compiles the built-ins, while another has tests that need none and so need not wait.
# The long files follow, so that no worker is left alone with one at the end.
FIRST = (
    "test_checking.py",
    "/readers/",
    "/statistics/",
    "test_compiled_objects.py",
    "test_plug_in_faults.py",
    "test_processes.py",
    "test_docs.py",
    "test_reference_figures.py",
    "/offpolicy/test_",
    "/saved/test_",
    "/compatibility/",
    "test_examples.py",
    "test_checkpoints.py",
)


def pytest_collection_modifyitems(items):
    def place(item):
        file = item.nodeid.partition("::")[0]
        return next((at for at, name in enumerate(FIRST) if name in file), len(FIRST))

    items.sort(key=place)


@pytest.fixture(scope="session", autouse=True)
def without_fixed_costs():
    """No test cuts the power, so none waits for the disk. The command line is built once."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(os, "fsync", os.fstat)
        patch.setattr(typer.main, "get_command", functools.cache(typer.main.get_command))
        yield


@pytest.fixture(scope="session")
def real_data():
    folder = Path(os.environ.get("REGRETLAB_DATA") or Path(__file__).parents[2] / "shared" / "data")
    if not folder.is_dir():
        pytest.skip("set REGRETLAB_DATA to a folder with the public data sets")
    return folder.resolve()


@pytest.fixture
def linked_loop(monkeypatch):
    """Long runs share the loop of short ones, which is quicker than compiling one of their own."""
    monkeypatch.setattr("regretlab.simulator.simulation._LONG_RUN", float("inf"))


class Finished(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def regretlab(tmp_path, monkeypatch, capsys):
    """Runs the command line in this process, in an empty folder."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "200")

    def command(*arguments):
        monkeypatch.setattr(sys, "argv", ["regretlab", *map(str, arguments)])
        with pytest.raises(SystemExit) as leaving:
            main()
        return Finished(leaving.value.code or 0, *capsys.readouterr())

    return command
