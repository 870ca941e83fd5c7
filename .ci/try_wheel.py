"""Tries regretlab as it is installed, from a wheel and from a git URL, outside the checkout.

The quickstart, the tests of the old import names, and each released manual's examples must run.
"""

import shutil
import subprocess
import sys
import tempfile
import venv
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parent.parent

with tempfile.TemporaryDirectory() as name:
    folder = Path(name)
    scripts = folder / "environment" / "bin"

    def run(*command: str | Path) -> None:
        subprocess.run(command, cwd=folder, check=True)

    pip = [sys.executable, "-m", "pip", "--quiet"]
    install = [*pip, "--python", str(scripts / "python"), "install"]
    pytest = [str(scripts / "pytest"), "-q", "--import-mode=importlib"]
    run(*pip, "wheel", "--no-deps", "--wheel-dir", folder, CHECKOUT)
    venv.create(folder / "environment")
    run(*install, next(folder.glob("*.whl")), "pytest")

    run(scripts / "regretlab", "run", "quickstart")
    if not (folder / "results" / "quickstart" / "report.html").is_file():
        sys.exit("the installed wheel wrote no report")

    for examples in (CHECKOUT / "tests" / "compatibility").glob("*/examples"):
        release = folder / examples.parent.name
        for subfolder in ("docs", "tests"):
            (release / subfolder).mkdir(parents=True)
        for page in examples.iterdir():
            place = release if page.stem == "README" else release / "docs"
            shutil.copy(page, place / f"{page.stem}.md")
        for file in ("conftest.py", "test_docs.py"):
            shutil.copy(CHECKOUT / "tests" / file, release / "tests")
        run(*pytest, release / "tests", "-k", "examples_run")

    shutil.copy(CHECKOUT / "tests" / "test_old_names.py", folder)
    run(*pytest, "test_old_names.py")
    run(*install, "--force-reinstall", "--no-deps", f"git+{CHECKOUT.as_uri()}")
    run(*pytest, "test_old_names.py")
