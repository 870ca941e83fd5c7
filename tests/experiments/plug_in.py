"""The text of a plug-in file, and what the tests of sweeps ask of a result folder."""

from pathlib import Path

import pandas as pd

SOURCE = """
import os
import time
from pathlib import Path

import numpy as np


class Mine:
    def __init__(self, rate=1.0, fault=None):
        self.rate, self.fault = rate, fault

    def start(self, world, rng):
        self.w = rng.normal(size=world.n_features)

    def score(self, request):
        if request.id == 6 and self.fault == "raise":
            raise ZeroDivisionError("as asked")
        if request.id == 6 and self.fault == "blank":
            return np.full(len(request.candidates), np.nan)
        if request.id == 6 and self.fault == "die":
            while Path(__file__).with_name("fuse").exists():  # let `Dies` go first
                time.sleep(0.05)
            os._exit(1)
        return request.features @ self.w

    def learn(self, request, feedback):
        x, k = request.features, len(feedback.improved)
        self.w += self.rate * (x[feedback.improved] - x[feedback.shown[:k]]).sum(0)


class Waits(Mine):
    '''Waits at its tenth step while there is a file `hold`, and leaves its process id there.'''

    def score(self, request):
        hold = Path(__file__).with_name("hold")
        if request.id == 9 and hold.exists():
            hold.with_name(f"{os.getpid()}.waiting").touch()
            while hold.exists():
                time.sleep(0.05)
        return super().score(request)


class Dies(Mine):
    '''Takes its process down, once.'''

    def score(self, request):
        fuse = Path(__file__).with_name("fuse")
        if fuse.exists():
            fuse.unlink()
            os._exit(1)
        return super().score(request)
"""
SMALL = {"world": "queries,queries=40", "steps": 30, "seeds": 2, "report": False, "progress": False}
SMALL_FLAGS = ["--world", SMALL["world"], "--steps", "30", "--seeds", "2", "--no-report"]


def steps_in(folder):
    return pd.read_parquet(Path(folder) / "steps").sort_values(["run", "step"], ignore_index=True)


def stamps(folder, place="steps"):
    """Tells whether a run's file was written again."""
    files = (Path(folder) / place).glob("*.parquet")
    return {file.name: (file.stat().st_ino, file.stat().st_mtime_ns) for file in files}
