"""The only place that sets Numba's options.

`kernel` marks a function that Python calls. `subroutine` and `inlined` mark functions that only kernels call.
"""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numba
from numba.core import serialize
from numba.core.compiler_lock import global_compiler_lock

from basketry.forks import INNERMOST_LOCKS
from basketry.jit.cache import KernelCache
from basketry.jit.linking import LinkOnlyCompiler, with_wide_integers

INNERMOST_LOCKS.append(global_compiler_lock)
# A kernel calls this to return an array or a named tuple, and crashes if Ctrl-C is raised in it. Hits run no Python.
serialize._numba_unpickle = lru_cache(None)(serialize._numba_unpickle)

BOUNDS_CHECKED = bool(numba.config.BOUNDSCHECK)

_COMMON = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
# Without Numba's runtime (`_nrt`), passing an array costs no atomic reference count. Checked builds need it for slices.
_INTERNAL = {**_COMMON, "no_cpython_wrapper": True, "_nrt": BOUNDS_CHECKED, "pipeline_class": LinkOnlyCompiler}


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile on first use, keep the result on disk, and release the GIL while running."""
    dispatcher = numba.njit(**_COMMON)(function)
    dispatcher._cache = KernelCache(function)
    return dispatcher


def subroutine[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile as part of the kernels that call it. It cannot allocate or return a new array."""
    return with_wide_integers(numba.njit(**_INTERNAL)(function))


def inlined[Function: Callable[..., Any]](function: Function) -> Function:
    """A subroutine that is copied into its callers, so that passing it a tuple of arrays costs nothing."""
    return with_wide_integers(numba.njit(**_INTERNAL, forceinline=True)(function))
