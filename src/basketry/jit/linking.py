"""Subroutines are only ever linked into kernels, so they are neither optimised nor turned into machine code alone."""

from typing import Any

from numba import types
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler


class _LinkOnlyLibrary(JITCodeLibrary):
    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class LinkOnlyCompiler(Compiler):
    def compile_extra(self, function: Any) -> Any:
        context = self.state.targetctx
        self.state.flags.no_compile = True
        self.state.library = _LinkOnlyLibrary(context.codegen(), function.__qualname__)
        result = super().compile_extra(function)
        # Numba knows a compiled function by its entry point, a built-in method. Any unique one will do.
        result = result._replace(entry_point=object().__sizeof__)
        context.insert_user_function(result.entry_point, result.fndesc, [result.library])
        return result


def with_wide_integers(dispatcher: Any) -> Any:
    """Take 32-bit integers and constants as 64-bit ones, so that one compilation serves every caller."""
    resolve = dispatcher.get_call_template

    def widened(arguments: Any, keywords: Any) -> Any:
        plain = map(types.unliteral, arguments)
        return resolve(tuple(types.int64 if kind == types.int32 else kind for kind in plain), keywords)

    dispatcher.get_call_template = widened
    return dispatcher
