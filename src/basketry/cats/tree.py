"""`CatsTree`: baskets that can be added, removed and mined in any order."""

from collections.abc import Iterator
from typing import Any

from basketry.baskets import Baskets, Scan
from basketry.cats.holder import TreeHolder, not_held
from basketry.cats.structure import CELLS_PER_ROUND, Structure
from basketry.io.labels import clean_basket
from basketry.io.sources import scan
from basketry.progress import Progress
from basketry.resources import Budget
from basketry.rows import Rows, concatenate
from basketry.vocabulary import Vocabulary


class CatsTree(TreeHolder):
    """A Compressed Arranged Transaction Sequences tree. It keeps every item, so it can be mined at any threshold.

    `source` is read in one pass, with the options of `basketry.read`; `memory_limit` bounds that first build. Every
    change is all or nothing, leaves its argument as it was, and may come from any thread.
    """

    def __init__(
        self,
        source: Any = None,
        *,
        threads: int | None = None,
        memory_limit: int | str | None = None,
        progress: bool | None = None,
        **options: Any,
    ) -> None:
        super().__init__(threads)
        if source is not None:
            self._structure.budget = budget = Budget.of(memory_limit)
            with Progress(progress) as bar:
                batches = scan(source, memory_limit=budget, threads=threads, progress=bar, **options)
                build(batches, self._structure)
            self._structure.budget = None
            self.vocabulary = Vocabulary(batches.vocabulary.labels[: len(self._structure.tree.header)])

    def add(self, basket: Any) -> None:
        """Add one basket: a list or set of items."""
        with self.lock:
            if (items := self._ids_to_add(basket)) is not None:
                self._commit_few(((items, 1),))

    def remove(self, basket: Any) -> None:
        """Remove one copy of the basket that has exactly these items. It is an error if there is none."""
        with self.lock:
            if (items := self._known_ids(basket)) is None:
                if (labels := clean_basket(basket)) is None:
                    return
                if (items := self._ids_if_known(labels)) is None:
                    raise not_held(labels)
            self._commit_few(((items, -1),))

    def replace(self, old: Any, new: Any) -> None:
        """Remove one basket and add another, in one step."""
        self._change(removed=one_basket(old), added=one_basket(new))

    def add_many(self, source: Any, **options: Any) -> None:
        """Add every basket of a source, read with the options of `basketry.read`."""
        self._change(added=self._gather(source, options))

    def remove_many(self, source: Any, **options: Any) -> None:
        """Remove every basket of a source. If one is not there, none is removed."""
        self._change(removed=self._gather(source, options))

    def merge(self, tree: Any) -> None:
        """MEOW together: add the baskets of another tree, whatever its vocabulary."""
        self.add_many(tree)

    def subtract(self, tree: Any) -> None:
        """MEOW apart: remove the baskets of another tree."""
        self.remove_many(tree)

    def _labels_in_use(self) -> Vocabulary | None:
        """The vocabulary whose type the labels of a file must take."""
        with self.lock:
            return self.vocabulary if self.size_now() else None

    def _gather(self, source: Any, options: dict[str, Any]) -> Baskets:
        """A whole source, read before the lock is taken. A long one is condensed in a tree of its own on the way."""
        threads, budget = self._structure.threads, Budget.of(options.pop("memory_limit", None))
        with Progress(options.pop("progress", None)) as bar:
            options = {"like": self._labels_in_use(), "threads": threads, **options}
            batches = scan(source, memory_limit=budget, progress=bar, **options)
            rounds = _rounds(batches.batches)
            first = next(rounds)
            if (second := next(rounds, None)) is None:
                return Baskets(first, batches.vocabulary)
            staged = Structure(len(batches.vocabulary), threads, budget)
            staged.apply(first, second)
            del first, second
            build(Scan(batches.vocabulary, rounds), staged)
        return Baskets(staged.baskets(), batches.vocabulary)

    def _change(self, *, removed: Baskets | None = None, added: Baskets | None = None) -> None:
        with self.lock:
            self._tidy(shrink=True)
            self._commit(*self._batches_of(removed, added))

    def _batches_of(self, removed: Baskets | None, added: Baskets | None) -> list[Rows]:
        batches = [] if removed is None else [self._rows_of(removed, to_remove=True)]
        return batches if added is None else [*batches, self._rows_of(added)]


def one_basket(basket: Any) -> Baskets:
    labels = clean_basket(basket)
    return Baskets(Rows.of([] if labels is None else [range(len(labels))]), Vocabulary(labels or ()))


def build(source: Scan, structure: Structure) -> None:
    """The CATS tree builder: one pass, which holds no more than a round of rows beside the tree."""
    for rows in _rounds(source.batches):
        structure.cover(len(source.vocabulary))
        structure.apply(rows)


def _rounds(batches: Iterator[Rows]) -> Iterator[Rows]:
    """The batches, joined until they are worth building in pieces. There is always at least one round."""
    waiting: list[Rows] = []
    size = 0
    for rows in batches:
        if waiting and size + len(rows.items) + rows.n_rows > CELLS_PER_ROUND:
            full, waiting, size = concatenate(waiting), [], 0
            yield full
        waiting.append(rows)
        size += len(rows.items) + rows.n_rows
    last, waiting = concatenate(waiting), []
    yield last
