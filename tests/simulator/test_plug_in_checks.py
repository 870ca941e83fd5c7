"""Compiled code that is not ours: bounds checks, read-only inputs and short errors."""

import inspect
import traceback
from typing import NamedTuple

import numba
import numpy as np
import pytest

from regretlab import Feedback, add_row, compiled, kernel, linear_scores
from regretlab.environments.protocols import EnvironmentConfig
from regretlab.learners.perceptron import Perceptron
from regretlab.simulator.jit.calls import Callee
from regretlab.simulator.jit.failures import compile_failure
from regretlab.simulator.protocols import Arrival, Request
from regretlab.simulator.ranking import Ranking
from regretlab.simulator.truth import Truth
from tests.harness import searchers
from tests.learners.cases import clicks_on, difference, request_of, started

REQUEST = request_of(np.arange(12.0).reshape(3, 4))


def _answer(user, request, ranking, truth):
    return user.answer(request, ranking, truth)


# Stands for the compiled loop, which takes much longer to compile.
compiled_answer = Callee(lambda: None, lambda: None, built_in=True).jit(_answer)


def inputs():
    order, heap = np.empty((2, 3), np.int64)
    ranking = Ranking(np.array([1.0, 3.0, 2.0]), 0, order, heap, np.zeros(2, np.int64))
    ranking.start(order[:0], 1)
    return REQUEST, ranking, Truth(np.array([5.0, 4.0, 6.0]), np.zeros(3), np.zeros(3), 6.0, 0.0, 2)


def line_of(function, text):
    lines, first = inspect.getsourcelines(getattr(function, "py_func", function))
    return first + next(number for number, line in enumerate(lines) if text in line)


def own_frames(error):
    frames = traceback.extract_tb(error.__traceback__)
    return [(frame.name, frame.lineno) for frame in frames if frame.filename == __file__][1:]


@numba.njit("float32(float64[:], int64)")
def entry(values, index):
    return values[index] / 3


@kernel
def second_entry(values, index):
    return entry(values, index + 1)


def test_an_index_past_the_end_names_each_line_on_the_way():
    @compiled
    class User(NamedTuple):
        index: int

        def answer(self, request, ranking, truth):
            try:  # noqa: SIM105
                second_entry(truth.utilities, 9)
            except Exception:
                pass
            return second_entry(truth.utilities, self.index)

    assert compiled_answer(User(0), *inputs()) == float(np.float32(4 / 3))
    with pytest.raises(IndexError, match="out of bounds in `entry`") as raised:
        compiled_answer(User(2), *inputs())
    assert own_frames(raised.value) == [
        ("answer", line_of(User.answer, "self.index")),
        ("second_entry", line_of(second_entry, "return")),
        ("entry", line_of(entry, "return")),
    ]


@pytest.mark.parametrize("world", ["matrix", "names"])
def test_sizes_and_positions_are_checked(world):
    request = REQUEST
    if world == "names":
        episode = searchers().new_episode(EnvironmentConfig(steps=10))
        request = episode.world.request(Arrival(0, 0.0, next(iter(episode.arrivals)).user[0], 0))
    rows, columns = (3, 4) if world == "matrix" else (300, 18)
    assert len(linear_scores(request, np.ones(columns), np.empty(rows + 1))) == rows
    for wrong in (np.zeros(columns - 1), np.zeros(columns + 1)):
        with pytest.raises(ValueError, match="one weight per feature"):
            linear_scores(request, wrong, np.empty(rows))
        with pytest.raises(ValueError, match="one entry per feature"):
            add_row(request, 0, 1.0, wrong)
    with pytest.raises(ValueError, match="room for all scores"):
        linear_scores(request, np.ones(columns), np.empty(rows - 1))
    for position in (-1, rows):
        with pytest.raises(IndexError, match="no candidate's"):
            add_row(request, position, 1.0, np.zeros(columns))


@pytest.mark.parametrize("method", [Ranking.at, Ranking.rank_of])
@pytest.mark.parametrize("index", [-1, 3])
def test_a_ranking_checks_places_and_positions(method, index):
    with pytest.raises(IndexError):
        method(inputs()[1], index)


def assigns(self, request, ranking, truth):
    truth.utilities[0] = 9.0


def scales(self, request, ranking, truth):
    request.features[1][:] *= 2


def reorders(self, request, ranking, truth):
    ranking.top(2)[0] = 0


def adds_through_our_helper(self, request, ranking, truth):
    add_row(request, 0, 1.0, request.features[0])


def writes_through_a_view(self, request, ranking, truth):
    np.ascontiguousarray(truth.utilities).flat[0] = 9.0


def counts(self, request, ranking, truth):
    self.number += 1


def misspells(self, request, ranking, truth):
    return request.featurs


@pytest.mark.parametrize(
    ("method", "message", "caller"),
    [
        (assigns, "it writes to a read-only array", compiled_answer),
        (assigns, "it writes to a read-only array", _answer),
        (scales, "it writes to a read-only array", compiled_answer),
        (reorders, "it writes to a read-only array", compiled_answer),
        (adds_through_our_helper, "it writes to a read-only array", compiled_answer),
        (writes_through_a_view, "it writes to a read-only array", compiled_answer),
        (counts, "the field `number` cannot be assigned", compiled_answer),
        (misspells, "Unknown attribute 'featurs' of type Request", compiled_answer),
    ],
)
def test_what_does_not_compile_gets_one_line(method, message, caller, monkeypatch):
    @compiled
    class User(NamedTuple):
        number: int
        answer = method

    monkeypatch.setattr("regretlab.simulator.jit.compiling.is_ours", lambda name: True)
    with pytest.raises(numba.TypingError) as raised:
        caller(User(0), *inputs())
    failure = compile_failure(raised.value)
    assert failure.message.startswith(message) and len(failure.message) < 90
    assert (failure.file, failure.line) == (__file__, method.__code__.co_firstlineno + 1)


def test_a_plug_in_that_writes_only_its_own_arrays_runs():
    @compiled
    class User(NamedTuple):
        best: np.ndarray
        content: bool

        def put(self, out, value):
            out[0] = value

        def answer(self, request, ranking, truth):
            shown = ranking.top(3)
            if self.content:
                return Feedback(shown, shown[:1], shown[:0], None)
            utilities = truth.utilities[shown]
            utilities[0] = 0.0
            self.put(self.best, shown[np.argmax(utilities)])
            return Feedback(shown, self.best, self.best, None)

    for content, improved in [(True, 1), (False, 2)]:
        answer = compiled_answer(User(np.zeros(1, np.int64), content), *inputs())
        assert (list(answer.shown), list(answer.improved)) == ([1, 2, 0], [improved])
        assert answer.shown.flags.writeable


def test_a_plug_in_can_embed_a_built_in_learner():
    @compiled
    class Wrapper(NamedTuple):
        inner: tuple

        def answer(self, request: Request, feedback, nothing):
            self.inner.learn(request, feedback)
            return self.inner.score(request)

    feedback = clicks_on([0, 1, 2], [2])
    wrapper = Wrapper(started(Perceptron()))
    scores = compiled_answer(wrapper, REQUEST, feedback, None)
    assert scores == pytest.approx(REQUEST.features @ difference(REQUEST, feedback))
