"""What a tree, a window and a store share: labelled baskets in a CATS tree, behind a lock and a feed."""

import weakref
from array import array
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from basketry.baskets import Baskets
from basketry.cats.feed import LiveHolder
from basketry.cats.inspection import check, draw, show_labels
from basketry.cats.outline import Outline
from basketry.cats.structure import Change, MissingBasket, Structure
from basketry.errors import InputError
from basketry.io.labels import PLAIN_CONTAINERS, clean_basket
from basketry.io.options import MAX_BASKET_ITEMS
from basketry.io.repeats import recoded_as_sets
from basketry.options import whole_number
from basketry.rows import Int32s, Rows
from basketry.vocabulary import Label, Vocabulary

_LABELS_NOT_WORTH_FREEING = 4096
_NODES_NOT_WORTH_FREEING = 1 << 16


def not_held(labels: Sequence[Label]) -> InputError:
    return InputError(
        f"Cannot remove the basket {{{show_labels(labels, ', ')}}}: it is not there, or not that many times. "
        "Nothing was changed."
    )


class TreeHolder(LiveHolder):
    """Methods whose names start with an underscore expect the lock to be held."""

    def __init__(self, threads: int | None = None) -> None:
        super().__init__()
        self.vocabulary = Vocabulary()
        self._structure = Structure(threads=None if threads is None else whole_number(threads, "threads"))
        self._review_labels_at = _LABELS_NOT_WORTH_FREEING
        self._handed_out: weakref.ref[Baskets] | None = None

    def __len__(self) -> int:
        with self.lock:
            self.refresh()
            return self.size_now()

    def __iter__(self) -> Iterator[frozenset[Label]]:
        """Each basket once for each copy, as held when the iteration starts."""
        return iter(self.to_baskets())

    def __contains__(self, basket: Any) -> bool:
        return self.copies_of(basket) > 0

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {len(self):,} baskets>"

    def copies_of(self, basket: Any) -> int:
        """How many baskets have exactly these items."""
        labels = clean_basket(basket)
        with self.lock:
            self.refresh()
            if labels is None or (items := self._ids_if_known(labels)) is None:
                return 0
            return int(self._structure.copies_of(Rows.of([items]))[0])

    def item_counts(self) -> dict[Label, int]:
        """The header: how many baskets hold each item, the most frequent first."""
        with self.lock:
            self.refresh()
            header, labels = self._structure.tree.header, self.vocabulary.labels
            order = np.argsort(-header, kind="stable")[: np.count_nonzero(header)]
            return dict(zip(map(labels.__getitem__, order.tolist()), header[order].tolist(), strict=True))

    @property
    def nbytes(self) -> int:
        """The memory of the nodes, their items, the header and the index, with their spare room. Labels are extra."""
        with self.lock:
            self.refresh()
            return self._structure.nbytes

    def shape(self) -> dict[str, int]:
        """The numbers of distinct baskets, of nodes, of items in those nodes, and of splits and merges so far."""
        with self.lock:
            self.refresh()
            structure = self._structure
            return {
                "distinct_baskets": int(structure.state["n_leaves"]),
                "nodes": structure.n_nodes - 1,
                "node_items": structure.n_cells(),
                "restructures": int(structure.state["n_restructures"]),
            }

    def picture(self, max_nodes: int = 200) -> str:
        """The tree as text, a node on each line, the larger branches first."""
        return draw(*self.outline(), whole_number(max_nodes, "max_nodes"))

    def check(self) -> None:
        """Raise AssertionError if an invariant of the tree is broken. It reads the whole tree."""
        with self.lock:
            self.refresh()
            check(self._structure)

    def outline(self) -> tuple[Outline, Vocabulary]:
        """A copy of the nodes, which later changes leave alone."""
        with self.lock:
            self.refresh()
            return self._structure.outline(), self.vocabulary

    def size_now(self) -> int:
        return self._structure.n_baskets

    def held_now(self) -> Baskets:
        # The rows can be far larger than the tree, so they are shared while somebody uses them, and never kept.
        held = None if self._handed_out is None else self._handed_out()
        if held is None:
            held = Baskets(self._structure.baskets(), self.vocabulary)
            self._handed_out = weakref.ref(held)
        return held

    def _known_ids(self, basket: Any) -> array[int] | None:
        """The fast way in, for a plain basket of distinct labels that have all been seen."""
        if type(basket) not in PLAIN_CONTAINERS:
            return None
        try:
            items = [*map(self.vocabulary.ids.__getitem__, basket)]
        except KeyError, TypeError:
            return None
        return array("i", items) if len(set(items)) == len(items) <= MAX_BASKET_ITEMS else None

    def _ids_if_known(self, labels: Sequence[Label]) -> array[int] | None:
        """For one basket's clean labels, however they are spelled."""
        return self._known_ids(set(self.vocabulary.translate(labels)))

    def _ids_to_add(self, basket: Any) -> array[int] | None:
        """None for a null basket. This may renumber the items, so it comes before any other use of ids."""
        if (items := self._known_ids(basket)) is not None:
            return items
        if (labels := clean_basket(basket)) is None:
            return None
        self._tidy()
        known_as = self.vocabulary.translate(labels)
        return self._ids_of(labels if known_as is labels else list(dict.fromkeys(known_as)))

    def _ids_of(self, labels: Sequence[Label]) -> array[int]:
        """New labels join the vocabulary."""
        vocabulary = self.vocabulary
        self._structure.cover(len(vocabulary.labels) + sum(label not in vocabulary.ids for label in labels))
        try:
            return array("i", map(vocabulary.add, labels))
        except BaseException:
            del vocabulary.ids  # Ctrl-C may have come between its two writes.
            raise

    def _rows_of(self, baskets: Baskets, *, to_remove: bool = False) -> Rows:
        """In this holder's ids. Only the labels in use are looked at, and a removal brings in no new one."""
        rows, labels = baskets.rows, baskets.vocabulary.labels
        is_used = np.zeros(len(labels), bool)
        is_used[rows.items] = True
        used = np.flatnonzero(is_used)
        used_labels = self.vocabulary.translate(list(map(labels.__getitem__, used.tolist())))
        if to_remove and not all(is_known := list(map(self.vocabulary.ids.__contains__, used_labels))):
            row = int(np.argmax(rows.holding([used[is_known.index(False)]])))
            raise not_held([labels[item] for item in rows.between(row, row + 1).items])
        new_ids = np.full(len(is_used), -1, np.int32)
        new_ids[used] = self._ids_of(used_labels)
        if not np.array_equal(new_ids[used], used):
            rows = recoded_as_sets(rows, new_ids)
        return rows._replace(counts=-rows.counts) if to_remove else rows

    def _commit_few(self, few: Sequence[Change]) -> None:
        self._handed_out = None
        try:
            self._structure.apply_few(few)
            if self._feed.subscribers:
                size = len(self._structure.tree.cells)
                for items, copies in few:
                    self._feed.publish_one(items, copies, size)
        except MissingBasket as missing:
            raise self._not_held(missing) from None
        except BaseException:
            self._feed.restart()
            raise

    def _commit(self, *batches: Rows) -> None:
        self._handed_out = None
        try:
            # Nobody reads the feed before the lock is free, and this way the change is the last thing that can fail.
            for rows in batches:
                self._feed.publish(rows, len(self._structure.tree.cells))
            self._structure.apply(*batches)
        except BaseException as error:
            self._feed.restart()
            if isinstance(error, MissingBasket):
                raise self._not_held(error) from None
            raise

    def _not_held(self, missing: MissingBasket) -> InputError:
        return not_held([self.vocabulary.labels[item] for item in missing.items])

    def _tidy(self, *, shrink: bool = False) -> None:
        """Start afresh once most labels, or most nodes, are no longer in use. The changes since then pay for it.

        An empty holder starts afresh too, so that its old labels give the next ones neither a type nor bins.
        """
        structure, n_labels = self._structure, len(self.vocabulary.labels)
        is_sparse = shrink and structure.state["n_free"] > max(_NODES_NOT_WORTH_FREEING, 3 * structure.n_nodes)
        if is_sparse or (n_labels and not structure.n_baskets):
            self._renew()
        elif n_labels > self._review_labels_at:
            n_live = int(np.count_nonzero(structure.tree.header))
            allowance = max(_LABELS_NOT_WORTH_FREEING, n_live, structure.n_nodes // 2)
            if n_labels - n_live > allowance:
                self._renew()
            self._review_labels_at = len(self.vocabulary) + allowance // 4

    def _renew(self) -> None:
        outline, vocabulary, new_ids = without_unused_labels(self._structure.outline(), self.vocabulary)
        self._replace_tree(outline, vocabulary, **self._renumbered(new_ids))

    def _renumbered(self, new_ids: Int32s) -> dict[str, Any]:
        """The other attributes that hold item ids, as they are to be after a renewal."""
        return {}

    def _replace_tree(self, outline: Outline, vocabulary: Vocabulary, **attributes: Any) -> None:
        structure = Structure(len(vocabulary), self._structure.threads)
        structure.plant([(outline, 0)])
        self._feed.restart()
        # One call, so that Ctrl-C finds either all that is old or all that is new.
        vars(self).update(_structure=structure, vocabulary=vocabulary, _handed_out=None, **attributes)

    def __getstate__(self) -> dict[str, Any]:
        with self.lock:
            outline, vocabulary, new_ids = without_unused_labels(*self.outline())
            return {"nodes": [*outline.runs, outline.parents], "labels": vocabulary.labels, **self._renumbered(new_ids)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        TreeHolder.__init__(self)
        offsets, items, counts, parents = map(np.array, state.pop("nodes"))
        self._replace_tree(Outline(Rows(offsets, items, counts), parents), Vocabulary(state.pop("labels")), **state)


def without_unused_labels(outline: Outline, vocabulary: Vocabulary) -> tuple[Outline, Vocabulary, Int32s]:
    """Also gives the new id of each old one, or -1."""
    is_used = np.zeros(len(vocabulary), bool)
    is_used[outline.runs.items] = True
    new_ids = np.where(is_used, np.cumsum(is_used) - 1, -1).astype(np.int32)
    labels = map(vocabulary.labels.__getitem__, np.flatnonzero(is_used).tolist())
    return outline._replace(runs=outline.runs.recoded(new_ids)), Vocabulary(labels), new_ids
