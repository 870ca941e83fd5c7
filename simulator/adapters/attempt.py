"""Records which plug-ins a run with `--compile` has compiled, and why the others stay plain.

If the compiled run raises, it is played again from the start, as a second attempt in plain Python.
"""

import contextlib
import contextvars
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from regretlab.simulator.jit.modes import is_compiling
from regretlab.simulator.jit.objects.records import Handle
from regretlab.simulator.jit.objects.settling import Code, compile_object


@dataclass
class Attempt:
    """Plain plug-ins are compiled only inside `active`, whose caller must be ready to fall back."""

    code_of: Callable[[type], Code] | None = None  # without it, all stay plain
    say: Callable[[list[str]], None] = lambda notes: None
    notes: list[str] = field(default_factory=list)  # a line for each class that stays plain
    compiled: dict[type, tuple[Code, object]] = field(default_factory=dict)  # with its variables

    @contextlib.contextmanager
    def active(self) -> Iterator["Attempt"]:
        token = _CURRENT.set(self)
        try:
            yield self
        finally:
            _CURRENT.reset(token)

    @property
    def names(self) -> list[str]:
        """The names of the compiled classes."""
        return [cls.__name__ for cls in self.compiled]

    def code(self, component: Any) -> Code:
        """The code to compile for a component. It is empty for a built-in, or without --compile."""
        return self.code_of(type(component)) if self.code_of and is_compiling() else Code("", ())

    def compile(self, adapter: Any, calls: Any, readers: Sequence[Any] = ()) -> Handle | None:
        """Compile an adapter along with its `plug_in`, or else note why that stays plain."""
        code = self.code(adapter.plug_in)
        if not code.definitions:
            return None
        handle = compile_object(adapter, code, calls, readers)
        if isinstance(handle, str):
            self.leave_plain(type(adapter.plug_in), handle)
            return None
        self.compiled[type(adapter.plug_in)] = code, code.variables()
        return handle

    def leave_plain(self, cls: type, reason: str) -> None:
        self.compiled.pop(cls, None)
        if (note := f"{cls.__name__} runs as plain Python: {reason}.") not in self.notes:
            self.notes.append(note)
            self.say([note])

    def check_variables(self) -> None:
        """Raise if a global or a class attribute has changed, which compiled code would miss."""
        for cls, (code, variables) in self.compiled.items():
            if code.variables() != variables:
                raise RuntimeError(f"a global or a class attribute of {cls.__name__} has changed")


_CURRENT = contextvars.ContextVar[Attempt | None]("attempt", default=None)


def current_attempt() -> Attempt:
    return _CURRENT.get() or Attempt()
