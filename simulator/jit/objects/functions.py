"""Runs numba's compiler passes on one Python function, under `--compile`.

Types are inferred at once, and machine code is made only when a caller needs it. Constructs that
numba lacks or gets wrong, such as `try`, are refused.
"""

import contextlib
import dis
from collections.abc import Iterator
from types import CodeType, FunctionType
from typing import Any

from numba.core import analysis, bytecode, compiler, errors, inline_closurecall, ir, types
from numba.core import typed_passes as typed
from numba.core import untyped_passes as untyped
from numba.core.compiler_machinery import PassManager, register_pass
from numba.core.registry import cpu_target
from numba.core.targetconfig import ConfigStack

from regretlab.simulator.jit.caching import is_built_in
from regretlab.simulator.jit.failures import placed
from regretlab.simulator.jit.libraries import CalleeLibrary
from regretlab.simulator.jit.objects.features import build_matrix_where_needed
from regretlab.simulator.jit.objects.kinds import checked_width
from regretlab.simulator.jit.objects.operations import Operation
from regretlab.simulator.jit.pipeline import make_symbol_unique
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
# These would fuse operations that are not numba's, or have numba alone compile a part.
_LEFT_OUT = (typed.NopythonRewrites, untyped.WithLifting, untyped.MakeFunctionToJitFunction)
# Bytecode instructions that numba lacks or gets wrong. An `except` would also catch the exceptions
# that compiled code raises in order to fall back to Python.
_REFUSED = {
    "PUSH_EXC_INFO": "`try` or `with`",
    "STORE_GLOBAL": "`global`",
    "STORE_DEREF": "`nonlocal`",
    "IMPORT_NAME": "`import`",
    "BUILD_SET": "a local set",
    **dict.fromkeys(("BUILD_MAP", "BUILD_CONST_KEY_MAP"), "a local dict"),
}


class TypedFunction:
    """A function whose types have been inferred for given argument types."""

    def __init__(self, context: Any, function: Any, arguments: tuple[Any, ...]) -> None:
        self._function, flags = function, compiler.Flags()
        flags.nrt = flags.enable_ssa = flags.no_compile = True
        flags.no_cpython_wrapper = flags.no_cfunc_wrapper = True
        flags.error_model, flags.boundscheck = "numpy", True
        target = cpu_target.target_context
        state = compiler.CompilerBase(context, target, None, arguments, None, flags, {}).state
        # Since Python 3.12 a comprehension has a handler, which numba would take for a `try`.
        code = function.__code__.replace(co_exceptiontable=b"")
        bare = FunctionType(code, function.__globals__, closure=function.__closure__)
        state.func_id, state.lifted = bytecode.FunctionIdentity.from_function(bare), ()
        make_symbol_unique(state.func_id)
        state.metadata["typing"], self._state = context, state

        pipeline = compiler.DefaultPassBuilder.define_nopython_pipeline(state)
        passes = [step for step, _ in pipeline.passes if step not in _LEFT_OUT]
        passes[passes.index(typed.NativeLowering)] = _Lowering
        ssa, typing = map(passes.index, (untyped.ReconstructSSA, typed.NopythonTypeInference))
        with self._naming_the_line():
            _refuse_statements(function.__code__)
            state.bc = bytecode.ByteCode(state.func_id)
            # numba would fill the array of `np.array([… for …])` without converting as NumPy does.
            inline_closurecall.enable_inline_arraycall = False
            try:
                self._run(passes[:ssa])
            finally:
                inline_closurecall.enable_inline_arraycall = True
            _refuse_unset_variables(state.func_ir)
            self._run(passes[ssa:typing])
            build_matrix_where_needed(state.func_ir)
            self._run([passes[typing]])
            _refuse_narrow_numbers(state)
        self.result, self._later_passes = state.return_type, passes[typing + 1 :]

    def emit(self, context: Any, builder: Any, values: Any) -> Any:
        compiled = self.compile()
        context.add_linking_libs([compiled.library])
        return context.call_internal(builder, compiled.fndesc, compiled.signature, values)

    def compile(self) -> Any:
        state = self._state
        if state.library is None:
            state.library = CalleeLibrary(state.targetctx.codegen(), self._function.__name__)
            with self._naming_the_line():
                self._run(self._later_passes)
        if "cr" not in state:
            raise errors.TypingError(f"`{self._function.__name__}` has failed to compile before")
        return state.cr

    def _run(self, passes: list[Any]) -> None:
        manager = PassManager("nopython")
        for step in passes:
            manager.add_pass(step)
        manager.finalize()
        with ConfigStack().enter(self._state.flags.copy()):
            manager.run(self._state)

    @contextlib.contextmanager
    def _naming_the_line(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # numba lets other kinds through too
            if is_built_in(self._function):  # the line to name is the caller's or the callee's
                raise errors.TypingError(str(error)) from error
            place = place_of(self._function, getattr(error, "loc", None))
            raise placed(error, *place) from error


def _refuse_statements(code: CodeType) -> None:
    line = code.co_firstlineno
    for step in dis.get_instructions(code):
        line = (step.positions and step.positions.lineno) or line
        is_own_cell = step.opname == "STORE_DEREF" and step.argval not in code.co_freevars
        if step.opname in _REFUSED and not is_own_cell:
            message = f"{_REFUSED[step.opname]} is not compiled"
            raise errors.TypingError(message, ir.Loc(code.co_filename, line))
        if isinstance(step.argval, CodeType):
            _refuse_statements(step.argval)


def _refuse_unset_variables(function: Any) -> None:
    """Raise if a variable may be read before it is assigned. numba would read it as zero."""
    graph = analysis.compute_cfg_from_blocks(function.blocks)
    read, assigned = analysis.compute_use_defs(function.blocks)
    waiting, met = (
        [(graph.entry_point(), name) for name in sorted(set().union(*read.values()))],
        set(),
    )
    while waiting:
        met.add(place := waiting.pop())
        block, name = place
        if name in read[block]:
            raise errors.TypingError(f"`{name}` may be read before it has a value")
        if name not in assigned[block]:
            waiting += {(later, name) for later, _ in graph.successors(block)} - met


def _refuse_narrow_numbers(state: Any) -> None:
    for block in state.func_ir.blocks.values():
        for statement in block.find_insts(ir.Assign):
            try:
                checked_width(state.typemap[statement.target.name])
            except errors.TypingError as error:
                raise errors.TypingError(error.msg, statement.loc) from None


class _Lower(TracingLower):
    """Lets each `Operation` emit its own code."""

    def lower_inst(self, statement: Any) -> None:
        operation = self.fndesc.calltypes.get(statement)
        if isinstance(operation, Operation):
            self._emit(operation, [getattr(statement, f) for f in _OPERANDS[type(statement)]])
        else:
            super().lower_inst(statement)

    def lower_print(self, statement: Any) -> None:
        raise errors.TypingError("`print` is not compiled", self.loc)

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

    def _emit(self, operation: Operation, operands: list[Any]) -> Any:
        values = []
        for operand, wanted in zip(operands, operation.args, strict=True):
            kind = self.typeof(operand.name)
            kind = kind.this if isinstance(kind, types.BoundFunction) else kind
            values.append(self.context.cast(self.builder, self.loadvar(operand.name), kind, wanted))
        return operation.emit(self.context, self.builder, values)


@register_pass(mutates_CFG=True, analysis_only=False)
class _Lowering(typed.NativeLowering):
    _name = "regretlab_object_lowering"

    @property
    def lowering_class(self) -> type:
        return _Lower
