"""Rewrites a function's statements where their meaning depends on how their result is used."""

import collections
from collections.abc import Iterator
from typing import Any

from numba.core import errors, ir, ir_utils
from numba.core.analysis import compute_cfg_from_blocks
from numba.core.compiler_machinery import FunctionPass, register_pass

from regretlab.simulator.jit.objects.features import as_matrix, needs_no_matrix
from regretlab.simulator.jit.objects.python_calls import NEW

_CHANGING = ("append", "extend", "insert", "pop", "remove", "sort", "reverse", "add", "update")


@register_pass(mutates_CFG=False, analysis_only=False)
class Rewrite(FunctionPass):
    _name = "regretlab_rewrite"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        function = _Function(state.func_ir)
        for block in state.func_ir.blocks.values():
            for statement in list(block.find_insts(ir.Assign)):
                if call := function.call_in_place_of(statement):
                    _replace(block, statement, *call)
        state.func_ir._definitions = ir_utils.build_definitions(state.func_ir.blocks)
        return True


def _replace(block: Any, statement: Any, function: Any, arguments: Any, keywords: Any) -> None:
    def variable(value: Any) -> Any:
        new = block.scope.redefine("$rewritten", statement.loc)
        at = next(at for at, one in enumerate(block.body) if one is statement)
        block.body.insert(at, ir.Assign(value, new, statement.loc))
        return new

    called = variable(ir.Global("function", function, statement.loc))
    statement.value = ir.Expr.call(called, list(map(variable, arguments)), keywords, statement.loc)


class _Function:
    """One in which each variable is assigned only once."""

    def __init__(self, function: Any) -> None:
        self._ir, self._readers = function, collections.defaultdict(list)
        self._positions: dict[int, tuple[int, int]] = {}
        for label, block in function.blocks.items():
            for at, statement in enumerate(block.body):
                self._positions[id(statement)] = label, at
                for name in {variable.name for variable in statement.list_vars()}:
                    if not (isinstance(statement, ir.Assign) and statement.target.name == name):
                        self._readers[name].append(statement)

    def call_in_place_of(self, statement: Any) -> tuple[Any, list[Any], list[Any]] | None:
        """The function, the arguments and the keywords of a call, if one is needed."""
        value, uses = statement.value, list(self._uses(statement.target))
        match getattr(value, "op", None):
            case "getattr" if value.attr == "features":
                if not all(needs_no_matrix(*use[:2]) for use in uses):
                    return as_matrix, [value], []
            case "call" if self._constant(value.func) is super and not value.args:
                source = self._ir.func_id.func
                cls = source.__closure__[source.__code__.co_freevars.index("__class__")]
                own = self._ir.get_assignee(self._first_argument())
                return super, [ir.Global("class", cls.cell_contents, value.loc), own], []
            case "call" if self._constant(value.func) in NEW and not (value.args or value.kws):
                return self._new(self._constant(value.func), uses)
            case "build_map" if names := [self._constant(key) for key, _ in value.items]:
                if all(isinstance(name, str) for name in names):  # its values may differ in type
                    return NEW[dict], [], [(n, item) for n, (_, item) in zip(names, value.items)]
            case "build_list" | "build_map":
                return self._new(list if value.op == "build_list" else dict, uses, value.items)
        return None

    def _new(self, cls: type, uses: list[Any], items: Any = ()) -> Any:
        """An empty container that is only handed on gets its type from where it goes."""
        stores = [statement for how, place, statement in uses if _is_store(how, place)]
        for how, place, statement in uses:
            is_change = place == 0 and how in (*_CHANGING, "setitem")
            if is_change and any(self._precedes(store, statement) for store in stores):
                message = f"fill this {cls.__name__} before storing it, since a copy is stored"
                raise errors.TypingError(message, statement.loc)
        is_handed_on = len(uses) == 1 and uses[0][1] > 0
        return (NEW[cls], [], []) if is_handed_on and not items else None

    def _uses(self, variable: Any) -> Iterator[tuple[Any, int, Any]]:
        """For each use: the operation, the place among its operands, and the statement."""
        for statement in self._readers[variable.name]:
            value = statement.value if isinstance(statement, ir.Assign) else statement
            if isinstance(value, ir.Var):
                yield from self._uses(statement.target)
                continue
            how, operands = self._operation(value)
            names = [operand.name for operand in operands]
            yield how, names.index(variable.name) if variable.name in names else -1, statement

    def _operation(self, node: Any) -> tuple[Any, list[Any]]:
        match getattr(node, "op", type(node)):
            case "getattr":
                return node.attr, [node.value]
            case "getitem" | "static_getitem":
                return "getitem", [node.value]
            case "binop":
                return node.fn, [node.lhs, node.rhs]
            case "build_tuple":
                return tuple, node.items
            case "call":
                operands = [*node.args, *dict(node.kws).values()]
                method = getattr(self._definition(node.func), "attr", None)
                function = self._constant(node.func) or method
                is_method = method and function is method
                return function, [node.func, *operands] if is_method else operands
            case ir.SetAttr:
                return "setattr", [node.target, node.value]
            case ir.SetItem | ir.StaticSetItem:
                return "setitem", [node.target, node.value]
        return None, []

    def _precedes(self, first: Any, second: Any) -> bool:
        (block, at), (later_block, later) = (self._positions[id(one)] for one in (first, second))
        if block == later_block:
            return at < later
        return block in compute_cfg_from_blocks(self._ir.blocks).dominators()[later_block]

    def _first_argument(self) -> Any:
        entry = self._ir.blocks[min(self._ir.blocks)]
        return next(
            one.value for one in entry.find_insts(ir.Assign) if isinstance(one.value, ir.Arg)
        )

    def _definition(self, variable: Any) -> Any:
        return ir_utils.guard(ir_utils.get_definition, self._ir, variable)

    def _constant(self, variable: Any) -> Any:
        found = self._definition(variable)
        return found.value if isinstance(found, ir.Const | ir.Global | ir.FreeVar) else None


def _is_store(how: Any, place: int) -> bool:
    return place > 0 and how in ("setattr", "setitem", "append", "setdefault")
