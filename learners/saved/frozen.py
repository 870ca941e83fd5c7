"""Wrappers that freeze a learner: it scores and shows pages as before, but ignores feedback."""

from typing import Any, NamedTuple

from regretlab.simulator.jit.compiling import compiled, is_compiled
from regretlab.simulator.protocols import Feedback, Floats, Ints, Request


def frozen(state: Any) -> Any:
    if not is_compiled(state):
        return PlainFrozen(state)
    return FrozenWithPages(state) if hasattr(state, "present") else Frozen(state)


def unfrozen(state: Any) -> Any:
    return state.inner if isinstance(state, Frozen | FrozenWithPages | PlainFrozen) else state


def inner_attribute(wrapper: Any, name: str) -> Any:
    """Forward a public attribute to the wrapped learner, for measures and callers to read."""
    if name.startswith("_") or name == "inner":
        raise AttributeError(name)
    return getattr(wrapper.inner, name)


@compiled
class Frozen(NamedTuple):
    inner: Any

    def __getattr__(self, name: str) -> Any:
        return inner_attribute(self, name)

    def score(self, request: Request) -> Floats:
        return self.inner.score(request)

    def learn(self, request: Request, feedback: Feedback) -> None:
        pass


@compiled
class FrozenWithPages(NamedTuple):
    inner: Any

    def __getattr__(self, name: str) -> Any:
        return inner_attribute(self, name)

    def score(self, request: Request) -> Floats:
        return self.inner.score(request)

    def present(self, request: Request, scores: Floats) -> tuple[Ints, Floats]:
        return self.inner.present(request, scores)

    def learn(self, request: Request, feedback: Feedback) -> None:
        pass


class PlainFrozen:
    """Freezes an uncompiled learner. `score` and `present` are forwarded to it."""

    __getattr__ = inner_attribute

    def __init__(self, inner: Any) -> None:
        self.inner = inner

    def learn(self, request: Any, feedback: Feedback) -> None:
        pass
