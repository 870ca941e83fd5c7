import contextvars
import gc
import hashlib
import itertools
import os
import pickle
import shutil
import subprocess
import sys
import time
import weakref
from pathlib import Path

import numba
import numpy as np
import pytest
from numba.core.registry import cpu_target

import regretlab
from regretlab.environments.users.alpha import Alpha
from regretlab.learners.perceptron import Perceptron
from regretlab.simulator import loop
from regretlab.simulator.features import linear_scores
from regretlab.simulator.jit import caching, pipeline
from regretlab.simulator.jit.compiling import Kernel, kernel
from regretlab.simulator.jit.dependencies import Dependencies
from regretlab.simulator.jit.linking import type_of
from regretlab.simulator.jit.modes import IS_TRIED, safe_mode
from regretlab.simulator.jit.side_by_side import Part, ask_for_help, postpone, side_by_side
from regretlab.simulator.protocols import Request
from regretlab.simulator.ranking import precedes
from regretlab.simulator.rehearsal import compile_loop_for_matrices
from regretlab.simulator.rng import fold_in, uniform
from regretlab.simulator.simulation import Conditions
from regretlab.simulator.timeline import Delivery
from tests.harness import play, searchers, small_queries
from tests.naive import Spy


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
from tests.harness import play, searchers, small_queries
from tests.naive import Spy

with event.install_recorder("numba:run_pass") as recorder:
    for learner in (Perceptron, Spy):
        play(small_queries(), Alpha(), learner(), Conditions(delivery=Delivery(9)), steps=100)
    play(searchers(), Alpha(), Perceptron(), steps=9)
gc.collect()
counts = rtsys.get_allocation_stats()
print(len(recorder.buffer), counts.mi_alloc - counts.mi_free, counts.mi_alloc > 100)
"""
    for learner in (Perceptron(), Spy()):
        play(small_queries(), Alpha(), learner, Conditions(delivery=Delivery(9)), steps=1)
    play(searchers(), Alpha(), Perceptron(), steps=9)
    output = subprocess.check_output(
        [sys.executable, "-c", script],
        cwd=Path(__file__).parents[2],
        env=os.environ | {"NUMBA_NRT_STATS": "1"},
    )
    assert output.split() == [b"0", b"0", b"True"]


@pytest.mark.parametrize(
    "damage",
    [lambda entry: b"", lambda entry: entry[:-99], lambda entry: entry[:900] + b"?" + entry[901:]],
)
def test_a_damaged_cache_entry_is_compiled_again(damage, tmp_path, monkeypatch):
    def loads():
        fresh = kernel(fold_in.function)
        assert fresh(0, 0) == 0xE220A8397B1DCDAF >> 1  # SplitMix64's first number
        return bool(fresh.dispatcher.stats.cache_hits)

    monkeypatch.setenv("REGRETLAB_CACHE", str(tmp_path))
    assert not loads()
    [file] = tmp_path.rglob("*.pickle")
    file.write_bytes(damage(file.read_bytes()))
    assert [loads(), loads()] == [False, True]


def test_the_source_digest_is_the_same_on_windows(tmp_path, monkeypatch):
    monkeypatch.setattr(caching, "_root", lambda: tmp_path)
    (tmp_path / "a").mkdir()
    for name in ("B.py", "a.py", "a/z.py"):  # Windows would sort B last
        (tmp_path / name).write_bytes(f"{name}\r\n".encode())
    expected = hashlib.sha256(b"B.py\na.py\na/z.py\n").hexdigest()[:16]
    assert caching.source_digest((".",)) == expected


@pytest.mark.parametrize(
    ("edited", "counts"),
    [
        ("learners/a.py", True),
        ("learners/common/b.py", True),  # imported by name
        ("simulator/c.py", True),  # imported by that, as a module and inside a function
        ("environments/names/d.py", True),  # in a package that exports a name
        ("learners/common/table.tsv", True),
        ("simulator/jit/pipeline.py", True),
        ("learners/other.py", False),
        ("simulator/other.py", False),
    ],
)
def test_an_entry_depends_on_all_that_its_module_imports_and_on_no_more(edited, counts):
    sources = {
        "learners/a.py": b"from regretlab.learners.common.b import (\n  f,  # g\n  h,\n)\n",
        "learners/common/b.py": b"def f():\n    from regretlab.simulator import c as see\n",
        "simulator/c.py": b"from regretlab.environments.names import World\n",
    }
    sources, modules = {edited: b""} | sources, frozenset(["regretlab.learners.a"])
    before, after = (
        Dependencies(sources | {edited: sources[edited] + more}).digest(modules)
        for more in (b"", b"x = 1\n")
    )
    assert (before != after) == counts


def test_an_edit_compiles_again_what_it_can_reach_and_leaves_the_rest(tmp_path):
    package = Path(regretlab.__file__).parent
    shutil.copytree(package, tmp_path / "regretlab", ignore=shutil.ignore_patterns("__pycache__"))
    script = """
import numpy as np
from regretlab.simulator.features import linear_scores
from regretlab.simulator.protocols import Request
request = Request(0, 0.0, 0, np.arange(1), np.arange(0), np.ones((1, 1)))
print(linear_scores(request, np.full(1, 3.0), np.empty(1))[0])
print(len(linear_scores.dispatcher.stats.cache_hits))
"""

    def after_replacing(file, old, new):
        file = tmp_path / "regretlab" / file
        assert old in file.read_text()
        file.write_text(file.read_text().replace(old, new))
        command = [sys.executable, "-B", "-c", script]
        return subprocess.check_output(command, cwd=tmp_path, text=True).split()

    linear_scores(Request(0, 0.0, 0, *map(np.arange, (1, 0)), np.eye(1)), np.ones(1), np.ones(1))
    assert after_replacing("learners/pdgd.py", "import", "import ") == ["3.0", "1"]
    assert after_replacing("simulator/features.py", "left * right", "left + right")[0] == "4.0"


def test_a_part_that_another_process_has_compiled_or_claimed_is_left_to_it(tmp_path, monkeypatch):
    def build():
        return [postpone(one, types) or one.compiled(types, False) for one in kernels]

    def helper(parts):
        script = "import pickle, sys; assert pickle.load(sys.stdin.buffer)[0].compile()"
        subprocess.run([sys.executable, "-c", script], input=pickle.dumps(parts), check=True)

    monkeypatch.setenv("REGRETLAB_CACHE", str(tmp_path))
    kernels, types = (fold_in, uniform), (type_of(0), type_of(0))
    for one in kernels:
        monkeypatch.setattr(one, "_dispatchers", {})
    entry = fold_in._dispatcher(False)._cache.entry(types, cpu_target.target_context.codegen())
    with caching.claim(entry, waits=True):
        assert not Part(fold_in, types, False, False).compile()
    context = contextvars.copy_context()
    context.run(ask_for_help.set, helper)
    assert True not in context.run(side_by_side, build)
    assert [bool(one._dispatcher(False).stats.cache_hits) for one in kernels] == [False, True]


def test_the_loop_is_planned_with_the_types_that_it_then_has(monkeypatch):
    planned, context = [], contextvars.copy_context()
    monkeypatch.setattr(Kernel, "is_missing", lambda *arguments: not planned)
    context.run(ask_for_help.set, planned.extend)
    monkeypatch.setattr(Part, "compile", lambda part: False)
    context.run(play, small_queries(), Alpha(), Perceptron(), steps=9)
    assert planned[0].kernel is loop.play_compiled and len(planned) > 3
    assert planned[0].arguments in loop.play_compiled.dispatcher.overloads


def test_the_loop_that_is_compiled_before_any_data_is_the_one_that_a_run_needs(monkeypatch):
    monkeypatch.setattr(loop.play_compiled, "_dispatchers", {})
    compile_loop_for_matrices()
    play(small_queries(), Alpha(), Perceptron(), steps=9)
    assert len(loop.play_compiled.dispatcher.overloads) == 1


@pytest.mark.skipif(not IS_TRIED, reason="numba's stock pipeline keeps no callees")
def test_a_new_caller_in_a_new_process_loads_its_callees_from_the_disk(tmp_path, monkeypatch):
    script = """
import sys
from regretlab.simulator import rng
print(getattr(rng, sys.argv[1])(*map(int, sys.argv[2:])))
print(sum(len(one.stats.cache_hits) for one in rng.fold_in.callee._by_source.values()))
"""
    monkeypatch.setenv("REGRETLAB_CACHE", str(tmp_path))
    first, second = (
        subprocess.check_output([sys.executable, "-c", script, *call.split()], text=True).split()
        for call in ("uniform 1 2", "below 1 2 1000000")
    )
    assert int(second[0]) == int(float(first[0]) * 1000000)
    assert (first[1], second[1]) == ("0", "1")


def test_our_short_code_for_indices_and_ranges_does_what_python_does():
    def use(table, first, last, step):
        total = 0
        for number in range(first, last, step):
            total = 3 * total + number
        row = table[first % 7 - 3]
        row[-1], table[-2, first % 3 - 3] = total, table.T[1, -1] + row[0]
        return table[first:last], table[:last], table[first:], table[1][first:last], row

    compiled_use = numba.njit(**pipeline.FAST)(use)
    for given in itertools.product(range(-6, 7), range(-6, 7), (1, 2, -3)):
        ours, python = (one(np.arange(12).reshape(4, 3), *given) for one in (compiled_use, use))
        for found, expected in zip(ours, python):
            np.testing.assert_array_equal(found, expected, strict=True)


def test_a_built_in_kernel_may_hold_a_comprehension():
    squares = numba.njit(**pipeline.FAST)(lambda size: sum([i * i for i in range(size)]))
    assert squares(4) == 14


def test_entries_are_pruned_when_long_unused_or_too_many(tmp_path, monkeypatch):
    monkeypatch.setattr(caching, "_MOST_BYTES", 250)
    for name, days in {"a": 1, "b": 2, "c": 3, "used": 40, "old": 40, "hers": 40}.items():
        file = tmp_path / ("hers.lock" if name == "hers" else f"{name}-{'0' * 16}.pickle")
        file.write_bytes(bytes(0 if name == "old" else 80))
        os.utime(file, (0, time.time() - days * 24 * 3600))
    caching.read_entry(tmp_path / f"used-{'0' * 16}.pickle")
    caching.prune(tmp_path)
    assert sorted(file.stem.split("-")[0] for file in tmp_path.iterdir()) == [
        "a",
        "b",
        "hers",
        "used",
    ]


def test_our_files_are_known_by_any_path(monkeypatch):
    ours = [Path(regretlab.__file__), Path(caching.__file__), Path(caching.__file__).resolve()]
    assert all(map(caching.is_ours, ours))
    monkeypatch.chdir(ours[-1].parent)
    assert not any(map(caching.is_ours, [Path(__file__), Path("<stdin>"), Path()]))


def test_safe_mode_checks_our_own_code_and_then_ends():
    scores = np.arange(4.0)[:2]  # what lies past its end is known
    assert precedes(scores, 0, 3, 0)
    with safe_mode(), pytest.raises(IndexError):
        precedes(scores, 0, 3, 0)
    assert precedes(scores, 0, 3, 0)


def test_safe_mode_and_plain_python_give_the_same_numbers():
    script = """
import sys
from tests.simulator.test_compiling import *
sys.stdout.buffer.write(play(small_queries(), Alpha(noise=1), Perceptron(), steps=200).tobytes())
"""
    fast = play(small_queries(), Alpha(noise=1), Perceptron(), steps=200)
    with safe_mode():
        safe = play(small_queries(), Alpha(noise=1), Perceptron(), steps=200)
    plain = subprocess.check_output(
        [sys.executable, "-W", "error::RuntimeWarning", "-c", script],
        cwd=Path(__file__).parents[2],
        env=os.environ | {"NUMBA_DISABLE_JIT": "1"},
    )
    assert fast.tobytes() == safe.tobytes() == plain
