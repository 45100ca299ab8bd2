"""numba's compiler, without the work that kernels have no use for."""

from typing import Any

from numba.core import codegen, compiler


class _Library(codegen.JITCodeLibrary):  # type: ignore[misc]
    def _optimize_functions(self, module: Any) -> None:
        """numba would set its passes up for each declaration too. The whole module's passes do this work."""
        module.data_layout = self._codegen._data_layout


class _Piece(_Library):
    """Code that runs only inside kernels, where it is optimized. It needs no machine code of its own."""

    def _optimize_final_module(self) -> None:
        self._shared_module = self._final_module.clone()
        linkages = (self._shared_module, "linkonce_odr"), (self._final_module, "available_externally")
        for module, linkage in linkages:
            for function in module.functions:
                if not function.is_declaration:
                    function.linkage = linkage


class LeanCompiler(compiler.Compiler):  # type: ignore[misc]
    def compile_extra(self, function: Any) -> Any:
        kind = _Piece if self.state.flags.forceinline else _Library
        self.state.library = kind(self.state.targetctx.codegen(), function.__qualname__)
        self.state.library.enable_object_caching()
        return super().compile_extra(function)
