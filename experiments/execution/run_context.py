"""The context in which a run executes, and the check whether a stored run is out of date.

A run's `RunContext` isolates its plug-ins' global state, and records which files they read.
"""

import contextlib
from collections.abc import Iterator
from typing import Any

from regretlab.experiments.config.grid import Configuration
from regretlab.experiments.plugins.fingerprint import mentions_randomness
from regretlab.experiments.plugins.isolation import SharedState
from regretlab.experiments.plugins.opened_files import OpenedFiles, have_changed
from regretlab.experiments.plugins.trust import trusting
from regretlab.simulator.jit.modes import is_safe, processor, safe_mode


class RunContext:
    def __init__(self, configuration: Configuration) -> None:
        self.configuration = configuration
        self.shared, self.opened = SharedState(configuration.plug_in_definitions), OpenedFiles()
        self.plug_ins = [one for one in configuration.components.values() if one.code]

    @contextlib.contextmanager
    def entered(self) -> Iterator[None]:
        """Set safe mode and trust, isolate the plug-ins, and record the files that they read."""
        with safe_mode(self.configuration.execution.safe), contextlib.ExitStack() as held:
            if self.plug_ins:
                held.enter_context(trusting(self.configuration.execution.trust))
                held.enter_context(self.shared.isolated())
                held.enter_context(self.opened.watching())
            yield

    def facts(self, has_drawn: bool) -> dict[str, Any]:
        """Metadata to store with the run. `has_drawn`: its learner drew random numbers."""
        code, maker = self.configuration.learner.code, self.configuration.learner.maker
        says_so = getattr(maker, "is_random", False) is True
        return {
            "inputs": self.opened.digests,
            "safe": is_safe(),
            "processor": processor(),
            "is_random": has_drawn or says_so or bool(code and mentions_randomness(code)),
        }


@contextlib.contextmanager
def run_context(configuration: Configuration) -> Iterator[RunContext]:
    with (context := RunContext(configuration)).entered():
        context.opened.note_paths_in([one.defaults | one.parameters for one in context.plug_ins])
        yield context


def why_outdated(configuration: Configuration, facts: dict[str, Any]) -> str | None:
    """Why a finished run with these facts must be played again, if it must."""
    if have_changed(facts.get("inputs", {})):
        return "a file that a plug-in read has changed"
    if configuration.execution.safe and not facts.get("safe"):
        return "they were not played with --safe"
    if configuration.execution.save_learners and not facts["learner_file"]:
        return None if facts.get("cannot_be_saved") else "their learners' files are missing"
    return None
