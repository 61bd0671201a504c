"""Compiled kernels on disk.

Numba's own cache misses edits to a callee in another file, ignores compiler options, raises where it cannot write, and
can mix up the entries of processes that fill it at once. Here a file is named by a hash of all that its code depends
on, and is written atomically, so there is no index to go stale.
"""

import hashlib
import os
import pickle
import re
import sys
import tempfile
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
import numpy as np
import platformdirs
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.runtime import rtsys
from numba.core.serialize import dumps

_SOURCE_ROOT = Path(__file__).parents[2]
_TOP_LEVEL_IMPORT = re.compile(rb"^from (basketry[\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)


def cache_folder() -> Path:
    return Path(os.environ.get("BASKETRY_CACHE_DIR") or platformdirs.user_cache_dir("basketry"))


@cache
def _source(module: str) -> bytes:
    """The text of one of our modules, or nothing if there is no such module."""
    stem = _SOURCE_ROOT.joinpath(*module.split("."))
    for path in (stem.with_suffix(".py"), stem / "__init__.py"):
        if path.is_file():
            return path.read_bytes()
    return b""


@cache
def _fingerprint(module: str) -> str:
    """A hash of the module and of every module of ours whose globals its kernels can reach."""
    reached, waiting = {module}, [module]
    while waiting:
        for home, names in _TOP_LEVEL_IMPORT.findall(_source(waiting.pop())):
            submodules = [home + b"." + name for name in re.findall(rb"\b[a-z]\w*", names)]
            fresh = {name.decode() for name in (home, *submodules)} - reached - {"basketry"}
            reached |= fresh
            waiting += fresh
    return hashlib.sha256(b"".join(_source(name) for name in sorted(reached))).hexdigest()


@cache
def _announce_compiling() -> None:
    if sys.stderr is not None:
        sys.stderr.write("basketry: compiling for this machine. This happens once for each feature.\n")


class KernelCache(NullCache):
    """The cache of one kernel. Where the folder cannot be written, kernels are compiled in each process."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._name = f"{function.__module__}.{function.__qualname__}"
        # Taken at import, so that a file replaced under a running program cannot lend its hash to the old code.
        self._sources = _fingerprint(function.__module__)

    def _path(self, signature: Any, codegen: Any) -> Path:
        toolchain = (sys.version, numba.__version__, np.__version__, numba.config.BOUNDSCHECK, codegen.magic_tuple())
        key = repr((self._sources, [str(argument) for argument in signature], toolchain))
        return cache_folder() / f"{self._name}-{hashlib.sha256(key.encode()).hexdigest()[:32]}.nbc"

    def load_overload(self, signature: Any, target_context: Any) -> CompileResult | None:
        try:
            stored = self._path(signature, target_context.codegen()).read_bytes()
        except OSError:
            stored = b""
        digest, payload = stored[:32], stored[32:]
        if hashlib.sha256(payload).digest() != digest:
            _announce_compiling()
            return None
        # Loading needs Numba's runtime alone. Its compiler's tables would add a quarter of a second to each start.
        rtsys.initialize(target_context)
        return CompileResult._rebuild(target_context, *pickle.loads(payload))

    def save_overload(self, signature: Any, compiled: CompileResult) -> None:
        if compiled.library.has_dynamic_globals:
            return
        path = self._path(signature, compiled.codegen)
        payload = dumps(compiled._reduce())
        with suppress(OSError):
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as partial:
                partial.write(hashlib.sha256(payload).digest() + payload)
            os.replace(partial.name, path)
