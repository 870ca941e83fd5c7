"""The entry point of `--compile`, which compiles a plain Python object with numba.

Each attribute needs one type. It begins as that of its value after the plug-in's `start`, and is
widened until every assignment in the methods fits.
"""

import contextlib
import inspect
import linecache
import pickle
from collections.abc import Callable, Iterator, Sequence
from types import CodeType, FunctionType
from typing import Any, NamedTuple

from numba.core import errors, serialize, types
from numba.core.compiler_lock import global_compiler_lock

from regretlab.simulator.jit import caching
from regretlab.simulator.jit.compiling import without_collecting
from regretlab.simulator.jit.failures import compile_failure
from regretlab.simulator.jit.linking import type_of
from regretlab.simulator.jit.objects import kinds, language  # noqa: F401
from regretlab.simulator.jit.objects.calls import typed
from regretlab.simulator.jit.objects.records import CLASSES, MISFITS, Handle, Layout, Record
from regretlab.simulator.jit.objects.resolving import prepare
from regretlab.simulator.jit.read_only import with_access
from regretlab.simulator.protocols import Description

_MOST_ROUNDS = 30
_LAMBDA = "a `lambda` that is handed on is not compiled"
# Our words for numba's phrases.
_REASONS = {
    "yield": "a generator is not compiled, whereas a list in [ ] is",
    "make_function": _LAMBDA,
    "non-constant value": _LAMBDA,
    "unify": "a variable or a result holds different kinds of value",
    "Cannot infer the type": "the type of a list's items is not known",
    "opcode": "this kind of statement is not compiled",
}


class Code(NamedTuple):
    """Identifies the code of a plug-in's class, and of all that it refers to."""

    digest: str
    definitions: tuple[Any, ...]  # its own classes and functions
    variables: Callable[[], object] = tuple  # gives a copy of its globals and class attributes


def compile_object(
    owner: Any, code: Code, calls: dict[str, tuple[Any, ...]], readers: Sequence[Any] = ()
) -> Handle | str:
    """The compiled object or, if it cannot be compiled, why and where.

    `calls` has the arguments of each method that will be called, as values or as types.
    `readers` are other functions that will use its attributes.
    """
    # A plug-in may call any of our kernels, so all their sources count.
    code = code._replace(digest=code.digest + caching.DEPENDENCIES.digest_of_all)
    prepare(code.digest, code.definitions)
    methods = {
        name: tuple(with_access(type_of(one), False) for one in arguments)
        for name, arguments in calls.items()
    }
    layout = Layout(code.digest, {}, {}, {})
    own = (member for cls in type(owner).__mro__ for member in vars(cls).values())
    names = _names_in([*code.definitions, *own, *readers])
    _observe(owner, (), layout, code, sorted(names), set())
    file = caching.code_file("layout", (layout, methods), caching.classes_in(methods))
    if (content := caching.read_entry(file)) is None:
        try:
            outcome = _settled(layout, methods)
        except errors.NumbaError as error:
            outcome = _reason(error)
        caching.write_entry(file, content := serialize.dumps(outcome))
    outcome = pickle.loads(content)
    return outcome if isinstance(outcome, str) else Handle(owner, outcome)


def _observe(
    owner: Any, path: kinds.Path, layout: Layout, code: Code, names: list[str], met: set[int]
) -> None:
    """Enter an object into the layout, with those of its attributes that the code names."""
    cls = type(owner)
    met.add(id(owner))
    number = code.definitions.index(cls) if cls in code.definitions else cls.__module__
    layout.classes[path] = f"{cls.__name__} {number} {code.digest}"
    CLASSES[layout.classes[path]] = cls
    for name in names:
        member = inspect.getattr_static(owner, name, _observe)
        is_data = not hasattr(member, "__get__") or inspect.ismemberdescriptor(member)
        if not (is_data and hasattr(owner, name)):
            continue
        value, place = getattr(owner, name), (*path, name)
        is_own = name == "plug_in" or type(value) in code.definitions
        is_object = is_own and not isinstance(value, tuple | dict | list)
        if isinstance(value, Description) or (is_object and id(value) not in met):
            _observe(value, place, layout, code, names, met)
        else:
            try:
                layout.kinds[place] = kinds.kind_of(value)
            except errors.TypingError as error:
                layout.refused[place] = error.msg


def _names_in(definitions: list[Any]) -> Iterator[str]:
    """The attribute names that the functions may use, apart from `__init__` and `start`."""
    functions = [*definitions, vars(Description)["page_size"].fget]
    waiting = [
        one.__code__
        for one in functions
        if isinstance(one, FunctionType) and one.__name__ not in ("__init__", "start")
    ]
    names: set[str] = set()
    while waiting:
        part = waiting.pop()
        names |= {*part.co_names, *(one for one in part.co_consts if isinstance(one, str))}
        waiting += [one for one in part.co_consts if isinstance(one, CodeType)]
    return (name for name in names if name.isidentifier() and not name.startswith("__"))


@global_compiler_lock
@without_collecting()
def _settled(layout: Layout, methods: dict[str, tuple[Any, ...]]) -> Layout:
    """Type the methods and widen the attributes' types, in rounds, until all assignments fit."""
    for _ in range(_MOST_ROUNDS):
        MISFITS.clear()
        record, failures = Record(layout), []
        for name, arguments in methods.items():
            try:
                typed(record.member(name), (record, *arguments), layout.code)
            except errors.NumbaError as error:
                failures.append(error)
        if not (MISFITS or failures):
            for name, arguments in methods.items():  # some faults show only in making machine code
                typed(record.member(name), (record, *arguments), layout.code).compile()
            return layout
        wider = _widened(layout.kinds)
        if wider == layout.kinds:
            raise failures[0]
        layout = layout._replace(kinds=wider)
    raise errors.TypingError(f"`{MISFITS[0][0][-1]}` holds ever deeper tuples")


def _widened(old: dict[kinds.Path, Any]) -> dict[kinds.Path, Any]:
    if not MISFITS:  # what is always None is taken for a number, so that its readers have a type
        number = types.Optional(types.float64)
        return {path: number if kind == types.none else kind for path, kind in old.items()}
    new = dict(old)
    for path, kind in MISFITS:
        with contextlib.suppress(errors.TypingError):  # the next round meets it at its line
            new[path] = kinds.widest(new.get(path), kind)
    return new


def _reason(error: Exception) -> str:
    failure = compile_failure(error)
    assert failure
    reason = next((ours for phrase, ours in _REASONS.items() if phrase in failure.message), None)
    reason = reason or failure.message
    if failure.file and failure.line:
        source = linecache.getline(failure.file, failure.line).strip()
        reason += f" ({failure.file}, line {failure.line}{': ' * bool(source)}{source})"
    return reason
