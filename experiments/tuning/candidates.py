"""Lists the settings that each learner tries: a grid of values, or points of its search space."""

import contextlib
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from regretlab.experiments.config.components import Component
from regretlab.experiments.config.naming import labels_meant, stem_of
from regretlab.experiments.config.spaces import Space, declared_space, is_whole
from regretlab.experiments.config.specs import Spec, read_value, split_list, varied
from regretlab.experiments.config.tuning import Tuning
from regretlab.experiments.statistics.study import grouped
from regretlab.simulator.errors import InputError
from regretlab.simulator.search_space import Choice, LogRange, Range

_TRIALS_WITH_A_RANGE = 20
_LEAST_POINTS = 4096  # to draw from, so that every setting of a small space comes up


@dataclass(frozen=True)
class Contender:
    """A learner that gets one row in the results, and the candidates that compete for that row."""

    name: str
    labels: list[str]  # of the learners that the user listed
    learner: Component  # the first of those
    candidates: list[Spec]
    space: Space  # empty for a grid

    def edges(self, best: Spec) -> list[str]:
        """The numbers in which `best` is the lowest or highest tried, and that could go further."""
        found = []
        for name, default in self.learner.defaults.items():
            values = [one.parameters.get(name, default) for one in self.candidates]
            tried = sorted({one for one in values if type(one) in (int, float)})
            span, value = self.space.get(name), best.parameters.get(name, default)
            if len(tried) < 3 or value not in (tried[0], tried[-1]):
                continue
            ends = (span.low, span.high) if isinstance(span, Range) else (tried[0], tried[-1])
            side, end, step = (
                ("lowest", ends[0], -1) if value == tried[0] else ("highest", ends[1], 1)
            )
            whole = is_whole(self.learner, name, *ends)
            if _accepts(
                self.learner,
                {name: int(end) + step if whole else math.nextafter(end, step * math.inf)},
            ):
                found.append(f"{side} {name}")
        return found


def trials_of(tuning: Tuning) -> int | None:
    """How many settings each learner tries, or None if it tries a whole grid."""
    has_range = any(isinstance(one, Range) for one in read_vary(tuning.vary).values())
    return tuning.trials or (_TRIALS_WITH_A_RANGE if has_range else None)


def contenders_of(
    specs: list[Spec], learners: list[Component], tuning: Tuning
) -> tuple[list[Contender], set[str]]:
    """The contenders of one part, and the keys of `vary` that reached any of them."""
    vary, trials, reached = read_vary(tuning.vary), trials_of(tuning), set[str]()
    listed = []
    for spec, learner in {one[0].label: one for one in zip(specs, learners)}.values():
        if learner.as_tuned:
            raise InputError(f"{spec.label} is tuned already; tune the experiment that chose it")
        keys = _keys_for(spec, learner, specs, vary)
        reached.update(keys)
        own = {key.rpartition(".")[2]: vary[key] for key in keys}
        lists = {name: list(one.values) for name, one in own.items() if isinstance(one, Choice)}
        space = _space_of(learner, own) if trials else {}
        candidates = (
            _points(spec, learner, space, trials, not own) if trials else varied([spec], lists)
        )
        listed.append(Contender(spec.label, [spec.label], learner, candidates, space))
    return (listed if trials else _merged(listed)), reached


def _merged(listed: list[Contender]) -> list[Contender]:
    """In a grid, learners of one class compete if their labels differ only in parameters."""

    def family(one: Contender) -> tuple[Any, str]:
        maker = one.learner.maker
        return maker if isinstance(maker, type) else type(maker), stem_of(one.name)

    return [
        Contender(
            stem_of(some[0].name),
            [one.name for one in some],
            some[0].learner,
            list({spec.label: spec for one in some for spec in one.candidates}.values()),
            {},
        )
        for some in grouped(listed, family)
    ]


def read_vary(vary: Mapping[str, Any], prefix: str = "") -> Space:
    """Parse the values. A table inside, as TOML makes of `vary.pdgd.rate`, gives dotted keys."""
    space: Space = {}
    for key, given in vary.items():
        if isinstance(given, Mapping):
            space |= read_vary(given, f"{prefix}{key}.")
        else:
            space[prefix + key] = _values(prefix + key, given)
    return space


def _values(key: str, given: Any) -> Range | Choice:
    if isinstance(given, Range | Choice):
        return given
    if isinstance(given, str):
        ends = [read_value(one.strip()) for one in given.split("..")]
        if len(ends) == 2 and all(type(one) in (int, float) for one in ends):
            return (LogRange if 0 < 10 * ends[0] <= ends[1] * (1 + 1e-9) else Range)(*ends)
        given = list(map(read_value, split_list(given)))
    given = given.tolist() if hasattr(given, "tolist") else given
    values = list(given) if isinstance(given, list | tuple | range) else [given]
    if not values:
        raise InputError(f"{key} is an empty list")
    return Choice(*values)


def _keys_for(spec: Spec, learner: Component, specs: list[Spec], vary: Space) -> list[str]:
    """The keys of `vary` that apply to this learner. Those that name it come last, and prevail."""
    keys = []
    for key in sorted(vary, key=lambda key: "." in key):
        owner, _, name = key.rpartition(".")
        is_meant = not owner or spec.label in labels_meant(owner, specs)
        if is_meant and name in learner.defaults and name not in spec.parameters:
            keys.append(key)
    return keys


def _space_of(learner: Component, own: Space) -> Space:
    """The declared space, less what the user fixed, with her own values. Those are checked."""
    for name, one in own.items():
        if isinstance(one, Choice):
            values = one.values
        elif is_whole(learner, name, one.low, one.high):
            values = (math.ceil(one.low), math.floor(one.high))
            if values[0] > values[1]:
                raise InputError(f"{learner.label}: {name} is a whole number, and {one} has none")
        else:
            values = (one.low or math.nextafter(0, 1), one.high)  # a rate above 0 may go in 0..1
        for value in values:
            learner.make(**{name: value})
    declared = declared_space(learner)
    return {name: one for name, one in declared.items() if name not in learner.parameters} | own


def _points(
    spec: Spec, learner: Component, space: Space, trials: int, with_defaults: bool
) -> list[Spec]:
    """So many different settings, or all that there are. More trials only add to the list."""
    found = [spec] * with_defaults
    seen = [{name: learner.defaults[name] for name in space}] * with_defaults
    for point in _quasi_random(learner, space, trials) if space else ():
        if len(found) == trials:
            break
        if point not in seen:
            seen.append(point)
            if _accepts(learner, point):
                found += varied([spec], {name: [value] for name, value in point.items()})
    if not found:
        raise InputError(f"{spec.label} accepts no setting of its search space")
    return found


def _quasi_random(learner: Component, space: Space, trials: int) -> Iterator[dict[str, Any]]:
    """A Sobol sequence, which fills the space evenly however soon it is cut off."""
    from scipy.stats import qmc

    whole = {
        name: isinstance(one, Range) and is_whole(learner, name, one.low, one.high)
        for name, one in space.items()
    }
    exponent = math.ceil(math.log2(max(_LEAST_POINTS, 4 * trials)))
    for shares in qmc.Sobol(len(space), seed=0).random_base2(exponent).tolist():
        yield {name: space[name].at(share, whole[name]) for name, share in zip(space, shares)}


def _accepts(learner: Component, parameters: dict[str, Any]) -> bool:
    with contextlib.suppress(InputError):
        learner.make(**parameters)
        return True
    return False
