"""Jobs that yield as they go, run side by side and read in order."""

import threading
import time
from collections import deque
from collections.abc import Iterable, Iterator
from queue import SimpleQueue

JOBS_AHEAD_PER_THREAD = 4
_SECONDS_TO_STOP = 0.9


class _Running[Result]:
    def __init__(self, job: Iterator[Result | None], most_unread: int) -> None:
        self._job, self._room, self._stopped = job, threading.Semaphore(most_unread), False
        self._results: SimpleQueue[Result | BaseException | None] = SimpleQueue()

    def run(self) -> None:
        try:
            for result in () if self._stopped else self._job:
                if result is not None:
                    self._results.put(result)
                    self._room.acquire()
                if self._stopped:
                    return
        except BaseException as error:
            self._results.put(error)
        self._results.put(None)

    def __iter__(self) -> Iterator[Result]:
        while (result := self._results.get()) is not None:
            if isinstance(result, BaseException):
                raise result
            self._room.release()
            yield result

    def stop(self) -> None:
        self._stopped = True
        self._room.release()


def in_order[Result](jobs: Iterable[Iterator[Result | None]], threads: int, most_unread: int) -> Iterator[Result]:
    """The results of each job in turn. A job yields None to let itself be stopped, and waits if it is too far ahead.

    The caller's thread runs no job, so Ctrl-C reaches it at once. A worker that is deep in a huge tree is left to stop
    by itself. The workers are daemons, so that an abandoned search cannot keep the program from ending.
    """
    waiting: SimpleQueue[_Running[Result] | None] = SimpleQueue()
    running: deque[_Running[Result]] = deque()
    workers: list[threading.Thread] = []

    def serve() -> None:
        while (each := waiting.get()) is not None:
            each.run()

    try:
        for job in jobs:
            running.append(_Running(job, most_unread))
            waiting.put(running[-1])
            if len(workers) < threads:
                workers.append(threading.Thread(target=serve, name="basketry-cofi", daemon=True))
                workers[-1].start()
            if len(running) >= JOBS_AHEAD_PER_THREAD * threads:
                yield from running[0]
                running.popleft()
        for each in running:
            yield from each
    finally:
        for each in running:
            each.stop()
        for _ in workers:
            waiting.put(None)
        deadline = time.monotonic() + _SECONDS_TO_STOP
        for worker in filter(threading.Thread.is_alive, workers):
            worker.join(max(deadline - time.monotonic(), 0))
