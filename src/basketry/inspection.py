"""A first look at a source: what is in it, and how many itemsets some thresholds would give."""

import time
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from basketry.corpus import Corpus
from basketry.errors import LimitError
from basketry.job import Job
from basketry.options import Kind, Selection, least_count
from basketry.progress import Progress
from basketry.resources import Budget, thread_count
from basketry.vocabulary import Label

DEFAULT_SECONDS = 3.0
_SUPPORTS = (0.9, 0.8, 0.7, 0.6, 0.5, 0.4, 0.3, *(step / 10**power for power in range(1, 9) for step in (2, 1, 0.5)))
_PLENTY = 1_000_000
_MOST_ROWS = 10


class Trial(NamedTuple):
    """What one threshold gives. A number is None if it could not be counted in time."""

    min_support: float
    min_count: int
    n_items: int
    n_itemsets: int | None
    n_closed: int | None


@dataclass(frozen=True)
class Inspection:
    """`lengths` has the number of baskets of each length, shortest first."""

    n_baskets: int
    n_items: int
    lengths: dict[int, int]
    top_items: list[tuple[Label, int]]
    trials: list[Trial]

    @property
    def mean_length(self) -> float:
        return sum(length * count for length, count in self.lengths.items()) / self.n_baskets

    def length_at(self, percent: int) -> int:
        """The least length that this share of the baskets does not pass."""
        reached = 0
        for length, count in self.lengths.items():
            reached += count
            if 100 * reached >= percent * self.n_baskets:
                return length
        return 0


class _Deadline(Progress):
    """A search reports its progress several times a second, and this stops it there."""

    def __init__(self, seconds: float) -> None:
        super().__init__(False)
        self.end = time.monotonic() + seconds

    def update(self, stage: str, done: float | None = None) -> None:
        if time.monotonic() >= self.end:
            raise TimeoutError


def inspect(
    source: Any,
    *,
    top: int = 10,
    seconds: float = DEFAULT_SECONDS,
    threads: int | None = None,
    memory_limit: int | str | Budget | None = None,
    progress: bool | None = None,
) -> Inspection:
    """Read a source once, and then spend about `seconds` at most on counting itemsets at falling thresholds."""
    budget, threads = Budget.of(memory_limit), thread_count(threads)
    with Progress(progress) as bar, Corpus.read(source, None, budget=budget, threads=threads, progress=bar) as corpus:
        counts, labels = corpus.item_counts, corpus.vocabulary.labels
        commonest = [item for item in np.argsort(-counts, kind="stable")[:top].tolist() if counts[item]]
        return Inspection(
            corpus.n_baskets,
            int(np.count_nonzero(counts)),
            _lengths(corpus),
            [(labels[item], int(counts[item])) for item in commonest],
            list(_trials(corpus, seconds, threads, budget))[-_MOST_ROWS:],
        )


def _lengths(corpus: Corpus) -> dict[int, int]:
    found: Counter[int] = Counter()
    for rows in corpus:
        totals = np.zeros(rows.lengths.max(initial=0) + 1, np.int64)
        np.add.at(totals, rows.lengths, rows.counts)
        found.update({length: int(totals[length]) for length in np.flatnonzero(totals).tolist()})
    return dict(sorted(found.items()))


def _trials(corpus: Corpus, seconds: float, threads: int, budget: Budget) -> Iterator[Trial]:
    def count(source: Corpus, kind: Kind, min_count: int, deadline: _Deadline) -> int | None:
        try:
            deadline.update("Counting")
            with Job(source, Selection(kind), threads=threads, memory_limit=budget) as job:
                job.progress, total = deadline, 0
                with closing(job.run(min_count, in_order=False).trails) as trails:
                    for trail in trails:
                        total += trail.n_itemsets
                        deadline.update("Counting")
                return total
        except TimeoutError, LimitError:
            return None

    # The first search of a process may have to compile, which is not the data's fault.
    with Corpus.read([[0, 1], [0, 2], [1, 2]], None, budget=budget, threads=1, progress=Progress(False)) as toy:
        count(toy, "closed", 1, _Deadline(np.inf))
    deadline, last_count = _Deadline(seconds), None
    for support in _SUPPORTS:
        min_count = least_count(support, corpus.n_baskets)
        n_items = int(np.count_nonzero(corpus.item_counts >= min_count))
        if not n_items or min_count == last_count:
            continue
        last_count = min_count
        n_itemsets, n_closed = (count(corpus, kind, min_count, deadline) for kind in ("all", "closed"))
        yield Trial(support, min_count, n_items, n_itemsets, n_closed)
        if n_closed is None or n_closed > _PLENTY:
            return
