"""A source that was read once and counted, and can be searched at any threshold, from memory or from disk."""

from collections.abc import Iterable, Iterator
from contextlib import closing
from typing import Any, Self

import numpy as np

from basketry.baskets import Scan, labelled
from basketry.condensing import condensed, row_hashes
from basketry.errors import InputError
from basketry.io.repeats import recoded_as_sets
from basketry.io.sources import read, scan
from basketry.progress import Progress
from basketry.resources import Budget
from basketry.rows import Int64s, Rows, concatenate
from basketry.spool import Scratch, Spool
from basketry.vocabulary import Vocabulary

# A search in memory holds the rows, their ranked copy, an index of that, and the workers' tables.
_COPIES_IN_A_SEARCH = 4.5


class Corpus:
    """Close it to free its temporary file. Iterating over it gives its rows, a batch at a time."""

    def __init__(self, source: Scan, budget: Budget) -> None:
        self.vocabulary: Vocabulary = source.vocabulary
        self.n_baskets = 0
        self._budget = budget
        self._scratch = Scratch()
        self.batches = Spool[Rows](self._scratch, int(budget.available() / _COPIES_IN_A_SEARCH))
        self.item_counts: Int64s = np.zeros(0, np.int64)
        try:
            for batch in source.batches:
                self._add(batch)
        except BaseException:
            self.close()
            raise
        self._cover_vocabulary()

    @classmethod
    def read(cls, source: Any, without: Any, *, budget: Budget, threads: int, progress: Progress) -> Corpus:
        """Any source, less the baskets of `without`, which is None or a source too."""
        found = scan(source, memory_limit=budget, threads=threads, progress=progress)
        with closing(found.batches):  # type: ignore[type-var]
            whole = cls(found, budget)
        if without is None:
            return whole
        with whole:
            unwanted = read(without, like=whole.vocabulary, memory_limit=budget, threads=threads)
            return whole._with_batches(_subtracted(whole, unwanted.rows, unwanted.vocabulary))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._scratch.close()
        self.batches = Spool[Rows](self._scratch)

    def __iter__(self) -> Iterator[Rows]:
        return iter(self.batches)

    def holding(self, items: list[int]) -> Corpus:
        """The baskets that hold all these item ids."""
        return self._with_batches(batch.take(batch.holding(items)) for batch in self)

    def _with_batches(self, batches: Iterable[Rows]) -> Corpus:
        return Corpus(Scan(self.vocabulary, iter(batches)), self._budget)

    def _add(self, batch: Rows) -> None:
        self._cover_vocabulary()
        batch.add_item_counts(self.item_counts)
        self.n_baskets += int(batch.counts.sum())
        self.batches.append(batch, batch.nbytes)

    def _cover_vocabulary(self) -> None:
        if missing := len(self.vocabulary) - len(self.item_counts):
            self.item_counts = np.concatenate((self.item_counts, np.zeros(missing, np.int64)))


def _subtracted(corpus: Corpus, unwanted: Rows, vocabulary: Vocabulary) -> Iterator[Rows]:
    """The corpus's rows less these, which are in the ids of `vocabulary`."""
    ids = corpus.vocabulary.ids_of(vocabulary.labels)
    if (strangers := np.flatnonzero(ids[unwanted.items] < 0)).size:
        row = int(np.searchsorted(unwanted.offsets, strangers[0], side="right")) - 1
        raise _not_held(unwanted.between(row, row + 1), vocabulary)
    balance = recoded_as_sets(unwanted._replace(counts=-unwanted.counts), ids).sorted_within()
    hashes = row_hashes(balance)
    for batch in corpus:
        alike = np.isin(row_hashes(batch), hashes)
        yield batch.take(~alike)
        balance = condensed(concatenate([balance, batch.take(alike).sorted_within()]))
    if (balance.counts < 0).any():
        raise _not_held(balance.take(balance.counts < 0), corpus.vocabulary)
    yield balance.take(balance.counts > 0)


def _not_held(rows: Rows, vocabulary: Vocabulary) -> InputError:
    basket, _ = next(labelled(rows, vocabulary))
    shown = ", ".join(sorted(map(repr, basket))[:10]) + ", ..." * (len(basket) > 10)
    return InputError(f"without has the basket [{shown}] more often than the source does.")
