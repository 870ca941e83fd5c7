"""A digest of a plug-in that changes with its code and is the same in every process.

It follows what the code refers to (other functions, constants, neighbouring modules), since a
class from a notebook has no file to read. Installed libraries count by name and version.
"""

import ast
import contextlib
import dis
import importlib.util
import re
import sys
import sysconfig
import types
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from joblib.hashing import NumpyHasher
from pydantic import BaseModel

from regretlab.simulator.errors import InputError
from regretlab.simulator.jit.caching import is_ours
from regretlab.simulator.jit.dispatch import python_function

_LIBRARIES = [Path(sysconfig.get_path(name)) for name in ("stdlib", "purelib", "platlib")]
# Bookkeeping that Python and pydantic put on a class, and that says nothing of its behaviour.
_BOOKKEEPING: tuple[str, ...] = (
    "__pydantic",
    "_abc_",
    "__dataclass",
    "__firstlineno__",
    "__signature__",
    "__slotn",
)
_BOOKKEEPING += ("__annotate",)  # since Python 3.14, a function that holds the class's namespace
_RANDOM = re.compile(r"u?random|default_rng|Random(State)?|rand(n|int|perm)?|manual_seed")


class Fingerprint(NamedTuple):
    digest: str
    own_modules: frozenset[str]  # the plug-in's modules that a worker may be unable to import
    late_imports: tuple[types.ModuleType, ...]  # own modules that are imported inside functions
    definitions: tuple[Any, ...]  # its own classes and functions, in the same order everywhere


def fingerprint(maker: Any, parameters: dict[str, Any], source: bytes) -> Fingerprint:
    hasher = _CodeHasher(maker.__module__.partition(".")[0])
    try:
        digest = hasher.hash((maker, parameters, source))
    except Exception as error:
        name = getattr(maker, "__name__", type(maker).__name__)
        raise InputError(
            f"{name} holds something that cannot be copied to a run; create it in `start`: {error}"
        ) from error
    late = sorted(hasher.late_imports & hasher.own_modules & sys.modules.keys())
    modules, definitions = (sys.modules[name] for name in late), (d for _, d in hasher.met.values())
    return Fingerprint(digest, frozenset(hasher.own_modules), tuple(modules), tuple(definitions))


def mentions_randomness(code: Fingerprint) -> bool:
    """Whether the code uses a name such as `random`. A plug-in's own RNG cannot be watched."""
    functions = (one for one in code.definitions if isinstance(one, types.FunctionType))
    names = (n for one in functions for part in nested_codes(one.__code__) for n in part.co_names)
    return any(_RANDOM.fullmatch(name) for name in names)


def is_installed_or_ours(file: Path) -> bool:
    installed = "site-packages" in file.parts or any(map(file.is_relative_to, _LIBRARIES))
    return installed or is_ours(file)


def imports_in(source: bytes, package: str = "") -> Iterator[tuple[str, list[str]]]:
    """Each module that some source imports, with the names that it takes from it."""
    for node in ast.walk(ast.parse(source)):
        match node:
            case ast.Import(names):
                yield from ((alias.name, []) for alias in names)
            case ast.ImportFrom(module, names, level) if level <= len(package.split(".")):
                if package or not level:
                    name = importlib.util.resolve_name("." * level + (module or ""), package)
                    yield name, [alias.name for alias in names]
            case ast.Call(function, [ast.Constant(str(name))]):
                if ast.unparse(function).endswith("import_module"):
                    yield name, []


class _CodeHasher(NumpyHasher):
    """joblib's hasher, extended to hash a plug-in's functions and classes by their code."""

    def __init__(self, package: str) -> None:
        super().__init__(hash_name="sha1")
        self._package = package  # the plug-in's, whose code is followed even if it is installed
        self.met: dict[int, tuple[int, Any]] = {}
        self.own_modules: set[str] = set()
        self.late_imports: set[str] = set()

    def save(self, thing: Any) -> None:
        thing = python_function(thing)
        if isinstance(thing, types.ModuleType):
            thing = self._module_state(thing.__name__)
        elif isinstance(thing, types.CodeType):
            thing = (thing.co_code, thing.co_consts, thing.co_names, thing.co_varnames)
        elif isinstance(thing, frozenset):
            thing = set(thing)  # which joblib puts in order
        elif isinstance(thing, staticmethod | classmethod):
            thing = (thing.__func__,)
        elif isinstance(thing, property):
            thing = (thing.fget, thing.fset)
        elif isinstance(thing, type | types.FunctionType):
            thing = self._definition_state(thing)
        elif callable(thing) and hasattr(thing, "cache_info"):
            thing = (thing.__wrapped__,)
        super().save(thing)

    def _definition_state(self, definition: Any) -> Any:
        if not self._is_own(definition.__module__):
            return definition.__qualname__, self._version(definition.__module__)
        if id(definition) in self.met:
            return self.met[id(definition)][0]
        self.met[id(definition)] = len(self.met), definition
        return (
            _class_state(definition)
            if isinstance(definition, type)
            else self._function_state(definition)
        )

    def _function_state(self, function: types.FunctionType) -> Any:
        codes = nested_codes(function.__code__)
        names = sorted({name for code in codes for name in code.co_names})
        used = {name: function.__globals__[name] for name in names if name in function.__globals__}
        instructions = (one for code in codes for one in dis.get_instructions(code))
        imported = [one.argval for one in instructions if one.opname == "IMPORT_NAME"]
        self.late_imports.update(imported)
        members = [
            vars(module)[name]
            for module in (*used.values(), *map(self._own_module, imported))
            if isinstance(module, types.ModuleType) and self._is_own(module.__name__)
            for name in names
            if name in vars(module)
        ]
        imports = list(map(self._module_state, imported))
        cells = [cell.cell_contents for cell in function.__closure__ or ()]
        defaults = function.__defaults__, function.__kwdefaults__
        return function.__code__, defaults, cells, used, members, imports

    def _own_module(self, name: str) -> types.ModuleType | None:
        with contextlib.suppress(ImportError):
            return importlib.import_module(name) if name and self._is_own(name) else None
        return None

    def _module_state(self, name: str, inside: tuple[str, ...] = ()) -> Any:
        file = _file_of(name)
        if name in inside or not self._is_own(name) or file is None or file.suffix != ".py":
            return name
        source = file.read_bytes()
        imports = imports_in(source, getattr(sys.modules.get(name), "__package__", None) or "")
        return source, [self._module_state(other, (*inside, name)) for other, _ in imports]

    def _is_own(self, module_name: str) -> bool:
        file, package = _file_of(module_name), module_name.partition(".")[0]
        if file and is_ours(file):
            return False
        if file is None:
            return package in (self._package, "__main__") or package.startswith("namedtuple_")
        if is_installed_or_ours(file):
            return package == self._package
        self.own_modules.add(module_name)
        return True

    @staticmethod
    def _version(module_name: str) -> tuple[str, str]:
        package = sys.modules.get(module_name.partition(".")[0])
        return module_name, str(getattr(package, "__version__", ""))


def members_of(cls: type) -> dict[str, Any]:
    """The attributes and methods that the class's author wrote, without generated ones."""
    return {
        name: member
        for name, member in vars(cls).items()
        if not name.startswith(_BOOKKEEPING) and _shapes_behaviour(cls, name, member)
    }


def _class_state(cls: type) -> Any:
    members = members_of(cls)
    if issubclass(cls, BaseModel):
        members["fields"] = {name: field.default for name, field in cls.model_fields.items()}
    return cls.__qualname__, cls.__bases__, members


def _shapes_behaviour(cls: type, name: str, member: Any) -> bool:
    if isinstance(member, types.FunctionType):
        return not (issubclass(cls, tuple) and name.startswith("_"))
    return not name.startswith("__") and not isinstance(member, types.MemberDescriptorType)


def nested_codes(code: types.CodeType) -> list[types.CodeType]:
    inner = [constant for constant in code.co_consts if isinstance(constant, types.CodeType)]
    return [code, *(nested for one in inner for nested in nested_codes(one))]


def _file_of(module_name: str) -> Path | None:
    if module_name in sys.modules:
        file = getattr(sys.modules[module_name], "__file__", None)
    else:
        spec = importlib.util.find_spec(module_name.partition(".")[0]) if module_name else None
        file = spec.origin if spec and spec.has_location else None
    return Path(file) if file else None
