"""Tries regretlab as it is installed, from a wheel and from a git URL, outside the checkout.

The quickstart and the last release's examples must run, with none of the optional dependencies.
"""

import shutil
import subprocess
import sys
import tempfile
import venv
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parent.parent
_CLAIMS_ONE_NAME = """
import importlib.metadata as installed
names = [name for name, of in installed.packages_distributions().items() if "regretlab" in of]
assert names == ["regretlab"], names
"""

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

    run(*install, "--force-reinstall", "--no-deps", f"git+{CHECKOUT.as_uri()}")
    run(scripts / "regretlab", "list")
    run(scripts / "python", "-c", _CLAIMS_ONE_NAME)
