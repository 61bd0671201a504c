"""Workers on threads. An idle one has a busy one split its task, and what they find comes out in one fixed order."""

import heapq
import threading
from bisect import insort
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

import numpy as np

from basketry.search.trail import Trail
from basketry.search.walk import FINISHED
from basketry.search.worker import Task, Worker

_TASKS_PER_THREAD = 6
# A worker with nothing to give takes this many steps before it is asked again.
_STEPS_BETWEEN_REQUESTS = 256
_REPORT_SECONDS = 0.1


@dataclass(order=True)
class _Errand:
    order: tuple[int, ...]
    task: Task = field(compare=False)
    trails: deque[Trail] = field(default_factory=deque, compare=False)
    finished: bool = field(default=False, compare=False)


class Team:
    """Finishes the task that `first` has begun.

    `backlog` is how many bytes of trails may wait for their turn. With `in_order` off they have no turn.
    """

    def __init__(self, first: Worker, hire: Callable[[], Worker], threads: int, backlog: int, in_order: bool) -> None:
        self._first, self._hire, self._threads = first, hire, threads
        self._backlog, self._in_order = backlog, in_order
        self._changed = threading.Condition()
        self._signal = np.zeros(1, np.int64)
        self._open = [_Errand((), Task((), 0, 0))]
        self._unclaimed: list[_Errand] = []
        self._workers = [first]
        self._n_busy = 1
        self._waiting_bytes = 0
        self._stopped = False
        self._failure: BaseException | None = None

    def trails(self, report: Callable[[int], None]) -> Iterator[Trail]:
        """`report` hears, now and then, which child of the root the slowest worker has reached."""
        self._share_out(self._first)
        errands = [self._open[0], *[None] * (self._threads - 1)]
        threads = [threading.Thread(target=self._work, args=(errand,), daemon=True) for errand in errands]
        try:
            for thread in threads:
                thread.start()
            while self._open:
                trail = self._next_trail()
                report(min(worker.top_child for worker in self._workers))
                if trail is not None:
                    yield trail
        finally:
            with self._changed:
                self._stopped = True
                self._announce()
            for thread in threads:
                if thread.is_alive():
                    thread.join()

    def _next_trail(self) -> Trail | None:
        with self._changed:
            if self._failure is not None:
                raise self._failure
            for errand in self._open[: 1 if self._in_order else None]:
                if errand.trails:
                    trail = errand.trails.popleft()
                    self._waiting_bytes -= trail.cells.nbytes
                    self._changed.notify_all()
                    return trail
            if self._open[0].finished:
                del self._open[0]
                self._changed.notify_all()
            else:
                self._changed.wait(_REPORT_SECONDS)
            return None

    def _announce(self) -> None:
        self._signal[0] = self._stopped or self._n_busy + len(self._unclaimed) < self._threads
        self._changed.notify_all()

    def _share_out(self, worker: Worker) -> bool:
        """Split the worker's task if another lacks one. Returns False if that was needed and could not be done."""
        with self._changed:
            if self._n_busy + len(self._unclaimed) >= self._threads:
                return True
            tasks = worker.give_away(_TASKS_PER_THREAD * self._threads)
            for task in tasks:
                errand = _Errand(task.order, task)
                insort(self._open, errand)
                heapq.heappush(self._unclaimed, errand)
            self._announce()
            return bool(tasks)

    def _work(self, errand: _Errand | None) -> None:
        try:
            worker = self._first
            if errand is None:
                self._workers.append(worker := self._hire())
            else:
                self._run(worker, errand)
            while (errand := self._claim()) is not None:
                worker.begin(errand.task)
                self._run(worker, errand)
        except BaseException as failure:
            with self._changed:
                self._failure, self._stopped = failure, True
                self._announce()

    def _claim(self) -> _Errand | None:
        with self._changed:
            self._changed.wait_for(lambda: self._stopped or self._unclaimed or not self._n_busy)
            if self._stopped or not self._unclaimed:
                return None
            self._n_busy += 1
            return heapq.heappop(self._unclaimed)

    def _run(self, worker: Worker, errand: _Errand) -> None:
        patience = 1
        while not (errand.finished or self._stopped):
            reason = worker.advance(patience, self._signal)
            patience = 1 if reason == FINISHED or self._share_out(worker) else _STEPS_BETWEEN_REQUESTS
            trail = worker.take_trail()
            with self._changed:
                if trail is not None:
                    errand.trails.append(trail if self._in_order else trail._replace(place=errand.order))
                    self._waiting_bytes += trail.cells.nbytes
                errand.finished = reason == FINISHED
                self._n_busy -= errand.finished
                self._announce()
                self._changed.wait_for(lambda: self._may_go_on(errand))

    def _may_go_on(self, errand: _Errand) -> bool:
        """With a full backlog, only the errand whose turn it is goes on, and only as fast as its trails are taken."""
        its_turn = self._open and self._open[0] is errand and not errand.trails
        return bool(self._stopped or errand.finished or its_turn or self._waiting_bytes <= self._backlog)
