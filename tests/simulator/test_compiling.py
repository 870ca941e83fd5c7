import gc
import os
import subprocess
import sys
import weakref
from pathlib import Path

import numpy as np

from regretlab.environments.users.alpha import Alpha
from regretlab.learners.perceptron import Perceptron
from regretlab.simulator.features import linear_scores
from regretlab.simulator.protocols import Request
from tests.harness import play, small_queries


def test_an_array_that_a_kernel_returns_is_kept_alive_and_then_freed():
    request = Request(0, 0.0, 0, np.arange(2), np.arange(0), np.eye(2))
    space = np.empty(5)
    watched, scores = weakref.ref(space), linear_scores(request, np.array([3.0, 4.0]), space)
    del space
    gc.collect()
    assert watched() is not None and scores.tolist() == [3, 4]
    del scores
    assert watched() is None


def test_a_second_process_does_not_compile_and_a_run_frees_what_it_takes():
    script = """
import gc
from numba.core import event
from numba.core.runtime import rtsys
from regretlab.environments.users.alpha import Alpha
from regretlab.learners.perceptron import Perceptron
from regretlab.simulator.simulation import Conditions
from regretlab.simulator.timeline import Delivery
from tests.harness import play, small_queries

with event.install_recorder("numba:run_pass") as recorder:
    play(small_queries(), Alpha(), Perceptron(), Conditions(delivery=Delivery(9)), steps=100)
gc.collect()
counts = rtsys.get_allocation_stats()
print(len(recorder.buffer), counts.mi_alloc - counts.mi_free, counts.mi_alloc > 100)
"""
    play(small_queries(), Alpha(), Perceptron(), steps=1)
    output = subprocess.check_output(
        [sys.executable, "-c", script],
        cwd=Path(__file__).parents[2],
        env=os.environ | {"NUMBA_NRT_STATS": "1"},
    )
    assert output.split() == [b"0", b"0", b"True"]
