"""numba's compiler pipeline for plug-ins, with bounds checks and errors that name a line.

Compiled functions leave no frames in a traceback. Those of a plug-in add their own on the way out.
"""

import functools
from typing import Any

from llvmlite import ir
from numba.core import callconv, cgutils, compiler, cpu, errors, lowering, typed_passes
from numba.core.compiler_machinery import register_pass
from numba.core.ir import Loc

from regretlab.simulator.jit.failures import placed
from regretlab.simulator.jit.pipeline import stock_passes
from regretlab.simulator.jit.plug_in_typing import PlugInContext


class PlugInPipeline(compiler.CompilerBase):
    def __init__(self, typing_context: Any, *arguments: Any) -> None:
        super().__init__(_plug_in_context(typing_context), *arguments)

    def define_pipelines(self) -> list[Any]:
        return [stock_passes(self.state, _Lowering)]

    def compile_extra(self, function: Any) -> Any:
        try:
            return super().compile_extra(function)
        except errors.ForceLiteralArg:  # a request to compile again
            raise
        except Exception as error:  # numba lets other kinds through too
            raise placed(error, *place_of(function, getattr(error, "loc", None))) from error


CHECKED = {"boundscheck": True, "pipeline_class": PlugInPipeline}


@functools.cache
def _plug_in_context(context: Any) -> PlugInContext:
    return context if isinstance(context, PlugInContext) else PlugInContext.of(context, CHECKED)


def place_of(function: Any, loc: Loc | None) -> tuple[str, int]:
    code = function.__code__
    if loc and loc.line and loc.filename != code.co_filename:  # an inlined helper's
        return loc.filename, loc.line
    # Code that was sent to a worker has lost its file name, but its module has not.
    file = function.__globals__.get("__file__") or code.co_filename
    return file, (loc and loc.line) or code.co_firstlineno


@register_pass(mutates_CFG=True, analysis_only=False)
class _Lowering(typed_passes.NativeLowering):
    _name = "regretlab_plug_in_lowering"

    @property
    def lowering_class(self) -> type:
        return TracingLower


class TracingLower(lowering.Lower):
    context: Any

    def lower_function_body(self) -> Any:
        stock = self.context
        self.context = stock.subtarget()
        self.context.__class__, self.context.call_conv = _Context, _Tracing(self)
        try:
            return super().lower_function_body()
        except NotImplementedError as error:
            raise errors.LoweringError(str(error), self.loc) from error
        finally:
            self.context = stock

    def _lower_call_normal(self, function: Any, call: Any, signature: Any) -> Any:
        return super()._lower_call_normal(function, call, getattr(signature, "stock", signature))


class _Context(cpu.CPUContext):
    call_conv: Any = None  # numba's own is a property that cannot be set


class _Tracing(callconv.CPUCallConv):
    """Adds the plug-in's line to errors. Skips numba's own routines, which share the context."""

    def __init__(self, lower: TracingLower) -> None:
        super().__init__(lower.context)
        self._lower, self._function = lower, lower.func_ir.func_id.func

    def return_user_exc(
        self, builder: Any, exc: Any, exc_args: Any = None, loc: Any = None, func_name: Any = None
    ) -> None:
        if builder is self._lower.builder:
            if exc is IndexError and loc is None:
                exc_args = (f"{exc_args[0]} in `{self._function.__qualname__}`",)
            loc, func_name = (
                Loc(*place_of(self._function, self._lower.loc)),
                self._function.__name__,
            )
        super().return_user_exc(builder, exc, exc_args, loc, func_name)

    def return_status_propagate(self, builder: Any, status: Any) -> None:
        """Pass a callee's error on as a Python exception, which can take a frame."""
        if builder is not self._lower.builder:
            super().return_status_propagate(builder, status)
            return
        python = self.context.get_python_api(builder)
        lock = python.gil_ensure()
        if getattr(builder, "_in_try_block", False):
            python.err_clear()
        else:
            self.raise_error(builder, python, status)
            self._add_frame(builder)
            status = status._replace(code=callconv.RETCODE_EXC)
        python.gil_release(lock)
        super().return_status_propagate(builder, status)

    def _add_frame(self, builder: Any) -> None:
        file, line = place_of(self._function, self._lower.loc)
        texts = (self._function.__name__, file)
        arguments = [self.context.insert_const_string(builder.module, text) for text in texts]
        arguments.append(cgutils.int32_t(line))
        kind = ir.FunctionType(ir.VoidType(), [argument.type for argument in arguments])
        add = cgutils.get_or_insert_function(builder.module, kind, "_PyTraceback_Add")
        builder.call(add, arguments)
