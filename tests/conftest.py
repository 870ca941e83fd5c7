import os
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

import pytest

from regretlab.experiments.cli import main

os.environ["LOKY_MAX_CPU_COUNT"] = "1"  # the other cores are busy with other tests
# The key that signs the tests' files is not the developer's own.
os.environ["XDG_DATA_HOME"] = str(Path(tempfile.gettempdir(), "regretlab-test-data"))


@pytest.fixture(scope="session")
def real_data():
    folder = Path(os.environ.get("REGRETLAB_DATA") or Path(__file__).parents[2] / "shared" / "data")
    if not folder.is_dir():
        pytest.skip("set REGRETLAB_DATA to a folder with the public data sets")
    return folder.resolve()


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
