"""The command line. It listens for signals before it loads anything else."""

import gc
import os
import sys
from collections.abc import Sequence
from typing import NoReturn

from basketry.cli.signals import Signals


def run(arguments: Sequence[str]) -> int:
    """Run one command line in this process, and return its exit status."""
    from basketry.cli.app import status_of

    return status_of(arguments)


def _replace_closed_streams() -> None:
    """A scheduler may close them. Remarks then go nowhere, while reading baskets or printing results is an error."""
    for name, access, mode in (("stdin", os.O_WRONLY, "r"), ("stdout", os.O_RDONLY, "w"), ("stderr", os.O_WRONLY, "w")):
        if getattr(sys, name) is None:
            setattr(sys, name, os.fdopen(os.open(os.devnull, access), mode, encoding="utf-8", errors="replace"))


def main() -> NoReturn:
    _replace_closed_streams()
    with Signals() as signals:
        # Loading and compiling make many objects and little garbage, and nothing here needs NumPy's pool of threads.
        gc.set_threshold(100_000)
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
        if "PYTHON_CPU_COUNT" in os.environ:
            os.environ.setdefault("POLARS_MAX_THREADS", str(os.process_cpu_count()))
        signals.status = run(sys.argv[1:])
    try:
        sys.stdout.flush()
    except OSError:
        # Python would try again as it exits, and complain.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    gc.freeze()
    sys.exit(signals.status)
