"""Types a plain function, and makes its machine code only when a caller needs that."""

import uuid
from typing import Any

from numba.core import bytecode, compiler, errors, ir, typed_passes, types, untyped_passes
from numba.core.compiler_machinery import PassManager, register_pass
from numba.core.registry import cpu_target
from numba.core.targetconfig import ConfigStack

from regretlab.simulator.jit.caching import is_built_in
from regretlab.simulator.jit.failures import placed
from regretlab.simulator.jit.modes import is_safe
from regretlab.simulator.jit.objects.boxing import PythonCall
from regretlab.simulator.jit.objects.operations import Operation
from regretlab.simulator.jit.objects.rewriting import Rewrite
from regretlab.simulator.jit.pipeline import Ingredient
from regretlab.simulator.jit.plug_in_pipeline import TracingLower, place_of

# The fields that hold the operands of each kind of expression or statement.
_OPERANDS = {
    "binop": ("lhs", "rhs"),
    "inplace_binop": ("lhs", "rhs"),
    "unary": ("value",),
    "getiter": ("value",),
    "getattr": ("value",),
    "getitem": ("value", "index"),
    "static_getitem": ("value", "index_var"),
    ir.SetItem: ("target", "index", "value"),
    ir.StaticSetItem: ("target", "index_var", "value"),
    ir.DelItem: ("target", "index"),
    ir.SetAttr: ("target", "value"),
}


class TypedFunction:
    """A function for some types of arguments."""

    def __init__(self, context: Any, function: Any, arguments: tuple[Any, ...]) -> None:
        self._function, flags = function, compiler.Flags()
        flags.nrt = flags.enable_ssa = flags.no_compile = True
        flags.no_cpython_wrapper = flags.no_cfunc_wrapper = True
        flags.error_model, flags.boundscheck = "numpy", is_safe() or not is_built_in(function)
        target = cpu_target.target_context
        state = compiler.CompilerBase(context, target, None, arguments, None, flags, {}).state
        state.func_id, state.lifted = bytecode.FunctionIdentity.from_function(function), ()
        # numba's count starts anew in each process, so cached code could have the same symbol.
        state.func_id.unique_id = uuid.uuid4().int
        state.bc = bytecode.ByteCode(state.func_id)
        state.metadata["typing"], self._state = context, state

        passes = [
            step for step, _ in compiler.DefaultPassBuilder.define_nopython_pipeline(state).passes
        ]
        passes.remove(
            typed_passes.NopythonRewrites
        )  # it would fuse operations that are not numba's
        passes.remove(untyped_passes.WithLifting)
        passes[passes.index(typed_passes.NativeLowering)] = _Lowering
        typing = passes.index(typed_passes.NopythonTypeInference)
        self._run([*passes[:typing], Rewrite, passes[typing]])
        self.result, self._later_passes = state.return_type, passes[typing + 1 :]

    def emit(self, context: Any, builder: Any, values: Any) -> Any:
        compiled = self.compile()
        context.add_linking_libs([compiled.library])
        return context.call_internal(builder, compiled.fndesc, compiled.signature, values)

    def compile(self) -> Any:
        state = self._state
        if state.library is None:
            state.library = Ingredient(state.targetctx.codegen(), self._function.__name__)
            self._run(self._later_passes)
        return state.cr

    def _run(self, passes: list[Any]) -> None:
        manager = PassManager("nopython")
        for step in passes:
            manager.add_pass(step)
        manager.finalize()
        try:
            with ConfigStack().enter(self._state.flags.copy()):
                manager.run(self._state)
        except Exception as error:  # numba lets other kinds through too
            if is_built_in(self._function):  # the line to name is the caller's or the callee's
                raise errors.TypingError(str(error)) from error
            place = place_of(self._function, getattr(error, "loc", None))
            raise placed(error, *place) from error


class _Lower(TracingLower):
    """Lets each `Operation` emit its own code."""

    def lower_inst(self, statement: Any) -> None:
        operation = self.fndesc.calltypes.get(statement)
        if isinstance(operation, Operation):
            self._emit(operation, [getattr(statement, f) for f in _OPERANDS[type(statement)]])
        else:
            super().lower_inst(statement)

    def lower_expr(self, result: Any, expression: Any) -> Any:
        operation = self.fndesc.calltypes.get(expression)
        if expression.op == "getattr":
            owner = self.typeof(expression.value.name)
            operation = self.metadata["typing"].attribute(owner, expression.attr)
        if not isinstance(operation, Operation):
            return super().lower_expr(result, expression)
        if expression.op != "call":
            operands = [getattr(expression, field) for field in _OPERANDS[expression.op]]
        elif expression.vararg:
            raise errors.TypingError("spell these arguments out, without `*`", self.loc)
        else:
            is_method = isinstance(self.typeof(expression.func.name), types.BoundFunction)
            operands = [expression.func] * is_method + [
                *expression.args,
                *dict(expression.kws).values(),
            ]
        value = self._emit(operation, operands)
        return self.context.cast(self.builder, value, operation.return_type, result)

    def lower_print(self, statement: Any) -> None:
        """numba's own needs an environment, which linked code lacks."""
        kinds = [self.typeof(one.name) for one in statement.args]
        values = [self.loadvar(one.name) for one in statement.args]
        PythonCall(self.context, self.builder).emit(print, kinds, values, types.none)

    def _emit(self, operation: Operation, operands: list[Any]) -> Any:
        values = []
        for operand, wanted in zip(operands, operation.args, strict=True):
            kind = self.typeof(operand.name)
            kind = kind.this if isinstance(kind, types.BoundFunction) else kind
            values.append(self.context.cast(self.builder, self.loadvar(operand.name), kind, wanted))
        return operation.emit(self.context, self.builder, values)


@register_pass(mutates_CFG=True, analysis_only=False)
class _Lowering(typed_passes.NativeLowering):
    _name = "regretlab_object_lowering"

    @property
    def lowering_class(self) -> type:
        return _Lower
