"""Installs the wheel into a new environment outside the checkout, and runs the quickstart there."""

import subprocess
import sys
import tempfile
import venv
from pathlib import Path

with tempfile.TemporaryDirectory() as name:
    folder, checkout = Path(name), Path(__file__).resolve().parent.parent
    pip = [sys.executable, "-m", "pip", "--quiet"]
    subprocess.run([*pip, "wheel", "--no-deps", "--wheel-dir", folder, checkout], check=True)
    venv.create(folder / "environment")
    scripts = folder / "environment" / "bin"
    wheel = next(folder.glob("*.whl"))
    subprocess.run([*pip, "--python", scripts / "python", "install", wheel], check=True)
    subprocess.run([scripts / "regretlab", "run", "quickstart"], cwd=folder, check=True)
    if not (folder / "results" / "quickstart" / "report.html").is_file():
        sys.exit("the installed wheel wrote no report")
