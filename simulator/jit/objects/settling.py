"""Finds a type for each attribute that holds all that the methods can put there.

It starts from the values that `start` left, and widens a type whenever a store does not fit it.
"""

import inspect
import linecache
import pickle
from collections.abc import Callable, Iterator, Sequence
from types import CodeType, FunctionType
from typing import Any, NamedTuple

from numba.core import errors, serialize
from numba.core.compiler_lock import global_compiler_lock

from regretlab.simulator.errors import InputError
from regretlab.simulator.jit import caching
from regretlab.simulator.jit.compiling import without_collecting
from regretlab.simulator.jit.failures import compile_failure
from regretlab.simulator.jit.linking import type_of
from regretlab.simulator.jit.objects import kinds, language  # noqa: F401
from regretlab.simulator.jit.objects.operations import MISFITS
from regretlab.simulator.jit.objects.records import CLASSES, Handle, Layout, Record
from regretlab.simulator.jit.objects.resolving import FUNCTIONS, typed
from regretlab.simulator.jit.read_only import with_access
from regretlab.simulator.protocols import Description

_MOST_ROUNDS = 30
_NO_LAMBDA = "a `lambda` cannot be handed on; in place of `key=`, use `np.argsort` or `np.argmax`"
# What to write instead, by a phrase of numba's.
_HINTS = {
    "yield": "write a list in [ ] in place of this generator",
    "make_function": _NO_LAMBDA,
    "non-constant value": _NO_LAMBDA,
    "unify": "give a variable or a result the same kind of value in every branch, such as an array",
    "Cannot infer the type": "start this list or dict with an item, or keep it in an attribute",
    "opcode": "this kind of statement cannot be compiled",
}


class Code(NamedTuple):
    """That of a plug-in's class, and of all that it refers to."""

    digest: str
    definitions: tuple[Any, ...]  # its own classes and functions


CodeOf = Callable[[type], Code]


def compile_object(
    owner: Any, code: Code, calls: dict[str, tuple[Any, ...]], readers: Sequence[Any] = ()
) -> Handle:
    """`calls` has the arguments of each method that will be called, as values or as types.

    `readers` are other functions that will use its attributes.
    """
    # The adapter's module imports all that goes into the machine code besides the plug-in.
    ours = caching.DEPENDENCIES.digest([type(owner).__module__])
    code = code._replace(digest=code.digest + ours)
    FUNCTIONS[code.digest] = code.definitions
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
            content = serialize.dumps(_settled(layout, methods))
        except errors.NumbaError as error:
            raise _refusal(type(owner.plug_in).__name__, error) from None
        caching.write_entry(file, content)
    return Handle(owner, pickle.loads(content))


def _observe(
    owner: Any, path: kinds.Path, layout: Layout, code: Code, names: list[str], met: set[int]
) -> None:
    """Enter an object into the layout, with those of its attributes that the code names."""
    cls = type(owner)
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
        if id(value) in met:
            layout.refused[place] = "an object that another attribute holds too cannot be used"
        elif isinstance(value, Description) or (
            is_own and not isinstance(value, tuple | dict | list)
        ):
            met |= {id(value)} if is_own else set()
            _observe(value, place, layout, code, names, met)
        else:
            try:
                layout.kinds[place] = kinds.at_place(kinds.kind_of(value), (place,))
            except errors.TypingError as error:
                layout.refused[place] = error.msg


def _names_in(definitions: list[Any]) -> Iterator[str]:
    """Those that compiled code may use, which leaves out what only `start` needs."""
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
    raise errors.TypingError(f"`{MISFITS[0][0][-1]}` holds ever deeper containers")


def _widened(old: dict[kinds.Path, Any]) -> dict[kinds.Path, Any]:
    new = dict(old) if MISFITS else {path: kinds.with_numbers(kind) for path, kind in old.items()}
    for path, kind in MISFITS:
        try:
            new[path] = kinds.widest(new.get(path), kind)
        except errors.TypingError:
            continue  # the next round meets it at its line
    return {path: kinds.at_place(kind, (path,)) for path, kind in new.items()}


def _refusal(name: str, error: Exception) -> InputError:
    failure = compile_failure(error)
    assert failure
    reason = next((hint for phrase, hint in _HINTS.items() if phrase in failure.message), None)
    reason = reason or failure.message
    if failure.file and failure.line:
        source = linecache.getline(failure.file, failure.line).strip()
        reason += f" ({failure.file}, line {failure.line}{': ' * bool(source)}{source})"
    return InputError(f"{name} cannot be compiled: {reason}. Change that, or run without --compile")
