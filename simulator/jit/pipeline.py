"""A trimmed numba compiler pipeline for built-in functions. It changes speed, never results."""

import copy
import functools
import inspect
import secrets
from typing import Any

from numba.core import compiler, typed_passes, types, typing, untyped_passes
from numba.core.compiler_machinery import register_pass

from regretlab.simulator.jit.libraries import CalleeLibrary, OutermostLibrary
from regretlab.simulator.jit.lowering import LeanLower, only_borrows
from regretlab.simulator.jit.modes import IS_TRIED

# Few built-in kernels need these, which serve inner functions and fuse array expressions.
_LEFT_OUT = (
    untyped_passes.WithLifting,
    untyped_passes.InlineClosureLikes,
    untyped_passes.MakeFunctionToJitFunction,
    untyped_passes.InlineInlinables,
    untyped_passes.FindLiterallyCalls,
    untyped_passes.LiteralUnroll,
    untyped_passes.LiteralPropagationSubPipelinePass,
    typed_passes.NopythonRewrites,
)


class Pipeline(compiler.CompilerBase):
    def __init__(self, typing_context: Any, *arguments: Any) -> None:
        super().__init__(_remembering(typing_context), *arguments)

    def define_pipelines(self) -> list[Any]:
        has_inner_function = any(map(inspect.iscode, self.state.func_id.code.co_consts))
        return [stock_passes(self.state, _Lowering, () if has_inner_function else _LEFT_OUT)]


FAST = {"pipeline_class": Pipeline} if IS_TRIED else {}


def stock_passes(state: Any, own_lowering: type, left_out: tuple[type, ...] = ()) -> Any:
    """numba's own passes, with another one for lowering."""
    passes = compiler.DefaultPassBuilder.define_nopython_pipeline(state)
    passes.passes = [
        (own_lowering if step is typed_passes.NativeLowering else step, description)
        for step, description in passes.passes
        if step not in left_out
    ]
    passes.finalize()
    return passes


class _Remembering(typing.Context):
    """Resolves each call once. numba does so at each place, and in each round of its inference."""

    resolved: dict[Any, Any]

    def resolve_function_type(self, function: Any, arguments: Any, keywords: Any) -> Any:
        if keywords or not all(isinstance(one, types.Type) for one in arguments):
            return super().resolve_function_type(function, arguments, keywords)
        key = function, *arguments
        if self.resolved.get(key) is None:
            self.resolved[key] = super().resolve_function_type(function, arguments, keywords)
        return self.resolved[key]


@functools.cache
def _remembering(context: Any) -> _Remembering:
    """A caching copy of numba's typing context, which shares all that is registered with it."""
    own = copy.copy(context)
    own.__class__, own.resolved = _Remembering, {}
    return own


@register_pass(mutates_CFG=True, analysis_only=False)
class _Lowering(typed_passes.NativeLowering):
    _name = "regretlab_lowering"

    @property
    def lowering_class(self) -> type:
        return LeanLower

    def run_pass(self, state: Any) -> bool:
        context, name = state.targetctx, state.func_id.func_qualname
        if state.flags.no_cpython_wrapper and not state.flags.release_gil:  # nor is it linked
            state.library = CalleeLibrary(context.codegen(), name)
            state.targetctx = context.subtarget(get_executable=stand_in)
        else:
            state.library = OutermostLibrary(context.codegen(), name, state.flags.forceinline)
        make_symbol_unique(state.func_ir.func_id)
        state.metadata["borrows"] = only_borrows(state)
        super().run_pass(state)
        state.targetctx = context
        return True


def make_symbol_unique(identity: Any) -> None:
    """Give a function a random id. numba counts anew in each process, so cached ids would clash."""
    identity.unique_id = secrets.randbits(64)


def stand_in(*arguments: Any) -> Any:
    """An entry point that is never called: numba wants a built-in function, unlike any other."""
    return object().__sizeof__
