"""How the LLVM code of built-in kernels is linked and optimised.

numba optimises each function and makes machine code of it, and then does so again in each of its
callers. Here that is done once, for the outermost function and all that it calls.
"""

from collections.abc import Iterable
from typing import Any

from llvmlite import binding
from numba.core.codegen import JITCodeLibrary

from regretlab.simulator.jit.modes import IS_TRIED


class _Library(JITCodeLibrary):
    def _optimize_functions(self, module: Any) -> None:
        """Only quick passes that leave much less code. The rest run on the linked whole."""
        if not IS_TRIED:  # older versions of llvmlite have other pass managers
            super()._optimize_functions(module)
            return
        module.data_layout = self._codegen._data_layout
        passes = binding.create_new_module_pass_manager()
        passes.add_sroa_pass()
        passes.add_instruction_combine_pass()
        passes.add_simplify_cfg_pass()
        passes.run(module, self._codegen._pass_builder())


class CalleeLibrary(_Library):
    """Code that only compiled callers use. They optimise it and make its machine code."""

    pieces: list[bytes]  # the bitcode of all the functions that it calls, and lastly its own
    _shared_module: Any

    @classmethod
    def of(cls, codegen: Any, pieces: list[bytes]) -> "CalleeLibrary":
        library = cls(codegen, "cached")
        library.pieces, library._finalized = pieces, True
        return library

    def finalize(self) -> None:
        self._finalize_dynamic_globals()
        for library in self._linking_libraries:
            self._dynamic_globals += library._dynamic_globals
        for function in self._final_module.functions:
            if not function.is_declaration and function.linkage == binding.Linkage.external:
                function.linkage = "linkonce_odr"  # which is dropped once it has been inlined
        self.pieces = [*_pieces_of(self._linking_libraries), self._final_module.as_bitcode()]
        self._finalized = True

    def _get_module_for_linking(self) -> Any:
        self._ensure_finalized()
        if self._shared_module is None:
            self._shared_module = binding.parse_bitcode(self.pieces[-1])
            _link(self._shared_module, self.pieces[:-1])
        return self._shared_module


class OutermostLibrary(_Library):
    """Code that Python calls, or that is called by its address."""

    def __init__(self, codegen: Any, name: str, inlines_all: bool) -> None:
        super().__init__(codegen, name)
        self._inlines_all = inlines_all
        self.enable_object_caching()

    def finalize(self) -> None:
        _link(self._final_module, _pieces_of(self._linking_libraries))
        self._linking_libraries.clear()
        for function in self._final_module.functions if self._inlines_all else ():
            if function.name.startswith("_ZN9regretlab") and not function.is_declaration:
                function.add_function_attribute("alwaysinline")
        super().finalize()


def _pieces_of(libraries: Iterable[Any]) -> list[bytes]:
    """The libraries' bitcode modules without duplicates, each after those that it calls."""
    pieces: list[bytes] = []
    for library in dict.fromkeys(libraries):
        is_ours = isinstance(library, CalleeLibrary)
        pieces += library.pieces if is_ours else [library._get_module_for_linking().as_bitcode()]
    return list(dict.fromkeys(pieces))


def _link(module: Any, pieces: list[bytes]) -> None:
    for piece in reversed(pieces):  # the linker leaves out what nothing so far calls
        module.link_in(binding.parse_bitcode(piece))
