"""`Store`: a CATS tree that lives in a file."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any, Self

import numpy as np

from basketry.baskets import Baskets
from basketry.cats.holder import without_unused_labels
from basketry.cats.structure import Structure
from basketry.cats.tree import CatsTree, one_basket
from basketry.errors import BasketryError, InputError
from basketry.io.weights import too_heavy, total_of
from basketry.options import MAX_COUNT, flag
from basketry.rows import Rows
from basketry.store.chunks import decode_changes, decode_tree, encode_changes, encode_tree
from basketry.store.file import FORMAT, Damage, DiskFull, Head, StoreFile
from basketry.store.labels import decode_labels, encode_labels
from basketry.vocabulary import Vocabulary

# Sizes count rows and items. Replaying a log is several times slower than reading a snapshot of the same size.
_SIZE_OF_A_CHUNK = 256
_SMALL_LOG = 1 << 17
_SNAPSHOT_TO_LOG = 4


class Store(CatsTree):
    """A `CatsTree` in one SQLite file. A change is on the disk when its call returns, and every reader then sees it.

    The file is made if it is missing, unless `create` is false. A call waits `timeout` seconds for other programs.
    Adding only writes to the log; the tree is loaded when something needs it, and then kept up to date.
    """

    def __init__(
        self, path: str | os.PathLike[str], *, create: bool = True, timeout: float = 300, threads: int | None = None
    ) -> None:
        if not isinstance(path, str | os.PathLike) or not os.fspath(path):
            raise InputError(f"A store needs the path of its file, not {path!r:.60}.")
        if not isinstance(timeout, int | float) or not timeout >= 0:
            raise InputError(f"timeout must be a number of seconds, not {timeout!r}.")
        super().__init__(threads=threads)
        self._timeout = timeout
        with self.lock:
            self._file = StoreFile(path, create=flag(create, "create"), timeout=timeout)
        # The states of the file that the vocabulary and the tree in memory stand for.
        self._labels_at: Head | None = None
        self._tree_at: Head | None = None

    @property
    def path(self) -> Path:
        return self._file.path

    def close(self) -> None:
        """Let go of the file and of the tree in memory. Nothing is written: every change already is."""
        with self.lock:
            self._file.close()
            self._forget()

    def abandon(self) -> None:
        super().abandon()
        if hasattr(self, "_file"):
            self._file.abandon()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __len__(self) -> int:
        with self.lock, self._file.reading() as head:
            return head.n_baskets

    def __repr__(self) -> str:
        return f"<Store: {self._file.name!r}>"

    def __reduce__(self) -> tuple[Any, ...]:
        """A pickled store is the same file, opened again."""
        return partial(Store, create=False, timeout=self._timeout), (self.path,)

    def add(self, basket: Any) -> None:
        self._change(added=one_basket(basket))

    def remove(self, basket: Any) -> None:
        self._change(removed=one_basket(basket))

    def compact(self) -> None:
        """Fold the log into the snapshot now, and leave nothing in the file of the baskets that were removed."""
        with self.lock:
            self._write(None, None, compact=True)
            self._file.shrink(free_share=0)

    def info(self) -> dict[str, int]:
        """The numbers of baskets, distinct baskets, items and nodes, and the file's format, size and log."""
        with self.lock, self._transaction(writes=False) as head:
            self._load_tree(head)
            return {
                "baskets": head.n_baskets,
                "distinct_baskets": int(self._structure.state["n_leaves"]),
                "items": int(np.count_nonzero(self._structure.tree.header)),
                "nodes": self._structure.n_nodes - 1,
                "format": FORMAT,
                "file_bytes": self.path.stat().st_size,
                "log_entries": head.log,
            }

    def refresh(self) -> None:
        with self.lock, self._transaction(writes=False) as head:
            self._load_tree(head)

    def _labels_in_use(self) -> Vocabulary | None:
        with self.lock, self._transaction(writes=False) as head:
            self._load_labels(head)
            return self.vocabulary if head.n_baskets else None

    def _change(self, *, removed: Baskets | None = None, added: Baskets | None = None) -> None:
        try:
            self._write(removed, added, compact=None)
        except DiskFull:
            # There may be room for the batch, though there is none for a new snapshot.
            self._write(removed, added, compact=False)

    def _write(self, removed: Baskets | None, added: Baskets | None, *, compact: bool | None) -> None:
        """One transaction. `compact=None` compacts if that is due."""
        with self.lock:
            with self._transaction(writes=True) as head:
                # A removal needs the tree, which alone knows whether the baskets are there.
                self._load_labels(head) if removed is None else self._load_tree(head)
                batches = [rows for rows in self._batches_of(removed, added) if rows.n_rows]
                n_baskets = head.n_baskets + sum(total_of(abs(r.counts)) * int(np.sign(r.counts[0])) for r in batches)
                if n_baskets > MAX_COUNT:
                    raise too_heavy()
                log_size = head.log_size + sum(_size_of(rows) + _SIZE_OF_A_CHUNK for rows in batches)
                if compact is None:
                    is_emptied = bool(batches) and not n_baskets
                    compact = is_emptied or log_size > max(_SMALL_LOG, head.snapshot_size // _SNAPSHOT_TO_LOG)
                if not (batches or compact):
                    return
                if changes_tree := compact or removed is not None:
                    self._load_tree(head)
                    self._commit(*batches)
                head = self._write_snapshot(head) if compact else self._write_log(head, batches, log_size)
                head = head._replace(n_baskets=n_baskets, n_labels=len(self.vocabulary))
                self._file.save(head)
                self._labels_at, self._tree_at = head, head if changes_tree else self._tree_at
            if compact:
                with suppress(BasketryError):  # The change is made, and the space is an extra.
                    self._file.shrink(free_share=0.5)

    def _write_log(self, head: Head, batches: list[Rows], log_size: int) -> Head:
        head = self._file.append(head, "labels", encode_labels(self.vocabulary.labels[head.n_labels :]))
        for rows in batches:
            head = self._file.append(head, "log", encode_changes(rows))
        return head._replace(log_size=log_size)

    def _write_snapshot(self, head: Head) -> Head:
        outline = self._structure.outline()
        if np.count_nonzero(self._structure.tree.header) < len(self.vocabulary):
            outline, vocabulary, _ = without_unused_labels(outline, self.vocabulary)
            self._replace_tree(outline, vocabulary)
        head = self._file.append(self._file.cleared(head), "labels", encode_labels(self.vocabulary.labels))
        return self._file.append(head, "snapshot", encode_tree(outline))._replace(snapshot_size=_size_of(outline.runs))

    @contextmanager
    def _transaction(self, *, writes: bool) -> Iterator[Head]:
        """After a failure, what is in memory may be ahead of the file or half loaded, so it is read again."""
        structure, n_labels = self._structure, len(self.vocabulary.labels)
        before = (self._labels_at, self._tree_at, structure.rows_applied[0], n_labels)
        try:
            with self._file.writing() if writes else self._file.reading() as head:
                yield head
        except BaseException:
            now = (self._labels_at, self._tree_at, structure.rows_applied[0], len(self.vocabulary.labels))
            if now != before or self._structure is not structure:
                self._forget()
            raise

    def _forget(self) -> None:
        self._labels_at = self._tree_at = None
        self._feed.restart()
        self._structure, self.vocabulary = Structure(threads=self._structure.threads), Vocabulary()
        self._handed_out = None

    def _load_labels(self, head: Head) -> None:
        if (known := self._labels_at) == head:
            return
        if known is None or known.generation != head.generation or known.labels > head.labels:
            self._forget()
            known = Head()
        self._labels_at = None
        for chunk in self._file.chunks(head, "labels", known.labels):
            self.vocabulary.add_all(decode_labels(chunk))
        if len(self.vocabulary) != head.n_labels:
            raise Damage("it has not as many labels as it states")
        self._labels_at = head

    def _load_tree(self, head: Head) -> None:
        if self._tree_at == head:
            return
        self._load_labels(head)
        known, self._tree_at = self._tree_at, None
        if known is None:
            self._replace_tree(decode_tree(self._file.chunks(head, "snapshot"), head.n_labels), self.vocabulary)
        self._structure.cover(head.n_labels)
        if head.log > (start := 0 if known is None else known.log):
            rows = decode_changes(self._file.chunks(head, "log", start), head.n_labels)
            try:
                self._commit(rows)
            except InputError:
                raise Damage("its log removes a basket that is not there") from None
        if self._structure.n_baskets != head.n_baskets:
            raise Damage("it has not as many baskets as it states")
        self._tree_at = head


def open_existing(path: str | os.PathLike[str]) -> Store:
    """For reading a path as a source: a mistyped one makes no file."""
    return Store(path, create=False)


def _size_of(rows: Rows) -> int:
    return rows.n_rows + len(rows.items)
