"""Ctrl-C, SIGTERM and SIGHUP unwind the program, so that no partial file stays behind, and end it without a word."""

import _thread
import os
import signal
import sys
import threading
from functools import partial
from types import FrameType
from typing import Any, Self

KILLED_BY_SIGNAL = 128
# An exception inside an import, or in Python code that native code called, is swallowed or turned into a crash.
_FRAGILE = ("importlib._bootstrap", "llvmlite.", "numba.core.serialize", "polars.")
_RETRY_SECONDS = 0.02


def _is_fragile(frame: FrameType | None) -> bool:
    while frame is not None and frame.f_globals.get("__name__") != "basketry.cli":
        if frame.f_globals.get("__name__", "").startswith(_FRAGILE):
            return True
        frame = frame.f_back
    return False


def _relay_interrupts(main_thread: int) -> None:
    while signal.sigwait([signal.SIGINT]):
        signal.pthread_kill(main_thread, signal.SIGUSR1)


class Signals:
    """After its block, `status` is that of the signal, if one came, whatever a library made of the exception."""

    def __init__(self) -> None:
        self.status = 0
        self._received: int | None = None
        self._has_ended = False

    def __enter__(self) -> Self:
        for number in (getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)):
            if signal.getsignal(number) in (signal.SIG_DFL, signal.default_int_handler):
                signal.signal(number, self._interrupt)
        if hasattr(signal, "sigwait") and signal.getsignal(signal.SIGINT) == self._interrupt:
            # Polars puts its own handler before ours, and its threads then panic. No handler sees a blocked signal.
            signal.signal(signal.SIGUSR1, lambda _, frame: self._interrupt(signal.SIGINT, frame))
            signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
            threading.Thread(target=_relay_interrupts, args=[threading.get_ident()], daemon=True).start()
        sys.unraisablehook = self._swallowed
        return self

    def __exit__(self, *_: object) -> bool:
        self._has_ended = True
        if self._received is not None:
            self.status = KILLED_BY_SIGNAL + self._received
        return self._received is not None

    def _interrupt(self, number: int, frame: FrameType | None) -> None:
        self._received = self._received or number
        if self._has_ended:
            os._exit(KILLED_BY_SIGNAL + self._received)
        if not _is_fragile(frame):
            raise KeyboardInterrupt
        self._try_again()

    def _swallowed(self, unraisable: Any) -> None:
        """An exception in a finalizer or a callback goes nowhere. Others then are only the wake of the signal."""
        if self._received is None:
            sys.__unraisablehook__(unraisable)
        elif unraisable.exc_type is KeyboardInterrupt:
            self._try_again()

    def _try_again(self) -> None:
        # Only a real signal ends a wait, but on Windows it would end the process.
        send = partial(os.kill, os.getpid()) if os.name == "posix" else _thread.interrupt_main
        timer = threading.Timer(_RETRY_SECONDS, send, [self._received])
        timer.daemon = True
        timer.start()
