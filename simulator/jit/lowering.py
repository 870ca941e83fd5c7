"""Translates ("lowers") a built-in compiled function to LLVM code, more leanly than numba does.

numba counts references to each array of each tuple that a function touches, which took two thirds
of a step. A function that makes no arrays ("borrows") needs no counts, since its caller keeps them
alive. It still adds a reference to what it returns, so its callers treat it as any other function.
"""

from typing import Any

from numba.core import cgutils, ir, lowering, types

from regretlab.simulator.jit import shortcuts

# Operations of numba's intermediate code that allocate nothing.
_VIEWING = {"getattr", "cast", "build_tuple", "exhaust_iter", "getiter", "iternext", "pair_first"}
_ON_RANGES = {
    ("getiter", types.range_state64_type): shortcuts.range_iterator,
    ("iternext", types.range_iter64_type): shortcuts.next_in_range,
}


class LeanLower(lowering.Lower):
    context: Any

    def lower_function_body(self) -> Any:
        self._counting = self.context
        if self.metadata["borrows"]:
            self.context = self.context.subtarget(enable_nrt=False)
        try:
            return super().lower_function_body()
        finally:
            self.context = self._counting
            shortcuts.keep_loops_rolled(self.function)

    def lower_inst(self, statement: ir.Stmt) -> None:
        if isinstance(statement, ir.Return) and not self.context.enable_nrt:
            name = statement.value.name
            self._counting.nrt.incref(self.builder, self.typeof(name), self.loadvar(name))
        super().lower_inst(statement)

    def delvar(self, name: str) -> None:
        model = self.context.data_model_manager[self.typeof(name)]
        if self.context.enable_nrt and model.contains_nrt_meminfo():
            super().delvar(name)

    def lower_expr(self, result: types.Type, expression: ir.Expr) -> Any:
        if expression.op in ("getiter", "iternext"):
            operand = expression.value.name
            if emit := _ON_RANGES.get((expression.op, self.typeof(operand))):
                return emit(self.builder, self.loadvar(operand))
        return super().lower_expr(result, expression)

    def lower_getitem(self, result: Any, read: Any, array: Any, index: Any, signature: Any) -> Any:
        context, builder, (kind, by) = self.context, self.builder, self._types_of(array, index)
        if shortcuts.is_entry(kind, by):
            value = context.unpack_value(builder, kind.dtype, self._address(array, index))
        elif shortcuts.is_rows(kind, by):
            at = self._cast_var(index, types.intp if isinstance(by, types.Integer) else by)
            given = self.loadvar(array.name), at, signature.return_type
            value = shortcuts.rows(context, builder, kind, *given)
            self.incref(signature.return_type, value)
        else:
            return super().lower_getitem(result, read, array, index, signature)
        return context.cast(builder, value, signature.return_type, result)

    def lower_setitem(self, array: Any, index: Any, value: Any, signature: Any) -> None:
        kind, by = self._types_of(array, index)
        if shortcuts.is_entry(kind, by):
            entry, address = self._cast_var(value, kind.dtype), self._address(array, index)
            self.context.pack_value(self.builder, kind.dtype, entry, address)
        else:
            super().lower_setitem(array, index, value, signature)

    def lower_call(self, result_type: types.Type, call: ir.Expr) -> Any:
        result = super().lower_call(result_type, call)
        if not (self.context.enable_nrt or _counts_nothing(self.typeof(call.func.name))):
            self._counting.nrt.decref(self.builder, result_type, result)
        return result

    def _types_of(self, *variables: ir.Var) -> list[Any]:
        return [self.typeof(variable.name) for variable in variables]

    def _address(self, array: ir.Var, index: ir.Var) -> Any:
        kind, by = self._types_of(array, index)
        if isinstance(by, types.BaseTuple):
            words = self._cast_var(index, types.UniTuple(types.intp, kind.ndim))
            indices = cgutils.unpack_tuple(self.builder, words)
        else:
            indices = [self._cast_var(index, types.intp)]
        given = self.loadvar(array.name), indices
        return shortcuts.entry_address(self.context, self.builder, kind, *given)


def only_borrows(state: Any) -> bool:
    """Whether every array in the function is part of an argument or a constant."""
    models = state.targetctx.data_model_manager
    return all(
        _is_borrowed(assignment.value, state)
        for block in state.func_ir.blocks.values()
        for assignment in block.find_insts(ir.Assign)
        if isinstance(assignment.value, ir.Expr)
        and models[state.typemap[assignment.target.name]].contains_nrt_meminfo()
    )


def _is_borrowed(expression: ir.Expr, state: Any) -> bool:
    if expression.op == "call":
        function = state.typemap[expression.func.name]
        return _counts_nothing(function) or _borrows(function, state.calltypes[expression])
    if expression.op in ("getitem", "static_getitem"):
        owner, signature = state.typemap[expression.value.name], state.calltypes[expression]
        if isinstance(owner, types.Array) and signature:
            indices = shortcuts.indices_in(signature.args[1])
            return all(isinstance(one, types.Integer | types.SliceType) for one in indices)
        return isinstance(owner, types.BaseTuple)
    return expression.op in _VIEWING


def _counts_nothing(function: types.Type) -> bool:
    """Whether a call builds a tuple, or is declared to return only views of existing arrays."""
    gives_views = getattr(getattr(function, "template", None), "gives_views", False)
    return gives_views or isinstance(function, types.NamedTupleClass)


def _borrows(function: Any, signature: Any) -> bool:
    """Whether a call goes to a kernel that was compiled without counts."""
    template = getattr(function, "template", None) or getattr(function, "templates", [None])[0]
    callee = getattr(template, "callee", None)
    return callee is not None and callee.result_for(signature).metadata.get("borrows", False)
