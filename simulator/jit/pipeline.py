"""The numba pipeline for built-in kernels. It changes what they cost, never what they compute.

numba counts references to each array of each tuple that a function touches, which took two thirds
of a step. A function that only looks into its arguments needs no counts, since its caller keeps
them alive. It counts what it returns, as any other does, so callers need not know.
"""

from typing import Any

import numba
from numba.core import compiler, ir, lowering, typed_passes, types
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler_machinery import register_pass

_LOOKING = {"getattr", "cast", "build_tuple", "exhaust_iter", "getiter", "iternext", "pair_first"}
# Whether ours was tried with this version of numba. Any other keeps its stock pipeline.
IS_TRIED = numba.version_info.short in {(0, 68)}


class Pipeline(compiler.CompilerBase):
    def define_pipelines(self) -> list[Any]:
        return [stock_passes(self.state, _Lowering)]


FAST = {"pipeline_class": Pipeline} if IS_TRIED else {}


def stock_passes(state: Any, own_lowering: type) -> Any:
    """numba's own passes, with another one for lowering."""
    passes = compiler.DefaultPassBuilder.define_nopython_pipeline(state)
    passes.passes = [
        (own_lowering if step is typed_passes.NativeLowering else step, description)
        for step, description in passes.passes
    ]
    passes.finalize()
    return passes


@register_pass(mutates_CFG=True, analysis_only=False)
class _Lowering(typed_passes.NativeLowering):
    _name = "regretlab_lowering"

    @property
    def lowering_class(self) -> type:
        return _Lower

    def run_pass(self, state: Any) -> bool:
        context = state.targetctx
        if state.flags.no_cpython_wrapper and not state.flags.release_gil:  # nor is it linked
            state.library = Ingredient(context.codegen(), state.func_id.func_qualname)
            state.targetctx = context.subtarget(get_executable=_stand_in)
        elif state.flags.forceinline:
            state.library = _Flat(context.codegen(), state.func_id.func_qualname)
            state.library.enable_object_caching()
        state.metadata["borrows"] = _only_borrows(state)
        super().run_pass(state)
        state.targetctx = context
        return True


def _stand_in(*arguments: Any) -> Any:
    """An entry point that is never called: numba wants a built-in function, unlike any other."""
    return object().__sizeof__


class Ingredient(JITCodeLibrary):
    """Code that only compiled callers use. They optimise it and make its machine code."""

    def _finalize_final_module(self) -> None:
        self._finalize_dynamic_globals()
        self._finalized = True

    def _optimize_final_module(self) -> None:
        pass


class _Flat(JITCodeLibrary):
    """Code with all that it calls inlined."""

    def _optimize_final_module(self) -> None:
        for function in self._final_module.functions:
            if function.name.startswith("_ZN9regretlab") and not function.is_declaration:
                function.add_function_attribute("alwaysinline")
        super()._optimize_final_module()


class _Lower(lowering.Lower):
    context: Any

    def lower_function_body(self) -> Any:
        self._counting = self.context
        if self.metadata["borrows"]:
            self.context = self.context.subtarget(enable_nrt=False)
        try:
            return super().lower_function_body()
        finally:
            self.context = self._counting

    def lower_inst(self, statement: ir.Stmt) -> None:
        if isinstance(statement, ir.Return) and not self.context.enable_nrt:
            name = statement.value.name
            self._counting.nrt.incref(self.builder, self.typeof(name), self.loadvar(name))
        super().lower_inst(statement)

    def lower_call(self, result_type: types.Type, call: ir.Expr) -> Any:
        result = super().lower_call(result_type, call)
        if not (self.context.enable_nrt or _counts_nothing(self.typeof(call.func.name))):
            self._counting.nrt.decref(self.builder, result_type, result)
        return result


def _only_borrows(state: Any) -> bool:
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
            index = signature.args[1]
            indices = index if isinstance(index, types.BaseTuple) else [index]
            return all(isinstance(one, types.Integer | types.SliceType) for one in indices)
        return isinstance(owner, types.BaseTuple)
    return expression.op in _LOOKING


def _counts_nothing(function: types.Type) -> bool:
    """Whether a call builds a tuple, or goes through a link."""
    gives_views = getattr(getattr(function, "template", None), "gives_views", False)
    return gives_views or isinstance(function, types.NamedTupleClass)


def _borrows(function: Any, signature: Any) -> bool:
    """Whether a call goes to a kernel that was compiled without counts."""
    template = getattr(function, "template", None) or getattr(function, "templates", [None])[0]
    callee = getattr(template, "callee", None)
    return callee is not None and callee.result_for(signature).metadata.get("borrows", False)
