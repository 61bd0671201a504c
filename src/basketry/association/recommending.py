"""Recommendations: the items that a basket lacks, from the rules whose antecedents it holds.

An offer is one item of one rule's consequent. Offers are ranked once, so the kernel compares only their ranks.
"""

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import polars as pl

from basketry.association.redundancy import non_redundant
from basketry.association.trie import ROOT, Trie, Walk, add_path, queue_children, rarest_first
from basketry.baskets import Baskets
from basketry.forks import require_polars
from basketry.io.repeats import recoded_as_sets
from basketry.io.sources import Source, read
from basketry.jit import inlined, kernel
from basketry.output.frames import item_frame, label_series, number_frame
from basketry.output.labels import common_type
from basketry.output.ordering import in_label_order
from basketry.resources import Budget, parallel_map, thread_count
from basketry.rows import Int32s, Int64s, Rows, offsets_of, sort_run
from basketry.vocabulary import Vocabulary

if TYPE_CHECKING:
    from basketry.association.table import Rules

_CELLS_PER_CALL = 1 << 18
_CELLS_PER_JOB = 1 << 14
_PICKS_PER_JOB = 1 << 20
_BYTES_PER_OFFER = 160
_BYTES_PER_PICK, _BYTES_PER_ITEM = 250, 24
_UNOFFERED, _IN_BASKET = 2**31 - 1, -1


class _Offers(NamedTuple):
    """The offers of node `n` are `ranks[starts[n]:starts[n + 1]]`, best first. `items` has the item of each rank."""

    starts: Int64s
    ranks: Int32s
    items: Int32s


class _Tally(NamedTuple):
    """For one basket: the best rank of each item, and a list of the items that have one."""

    best: Int32s
    offered: Int32s


class Recommender:
    """Rules arranged for look-up. Any number of threads may use one."""

    def __init__(self, rules: "Rules", by: str, budget: Budget) -> None:
        require_polars()
        budget.require(len(rules.consequents.items) * _BYTES_PER_OFFER, "to index these rules", "Filter them first.")
        self._rules = rules.with_measures() if by == "count" else rules.with_measures(by)
        # A copy, because the vocabulary of a tree goes on growing.
        self._vocabulary = Vocabulary(rules.vocabulary.labels)
        self._new_ids = rarest_first(rules.antecedents, len(self._vocabulary))
        self._labels = [self._vocabulary.labels[item] for item in np.argsort(self._new_ids).tolist()]
        self._pick_bytes = _BYTES_PER_PICK + _BYTES_PER_ITEM * int(rules.values("len").max(initial=0))
        self._label_type = common_type(self._labels)
        self._rule_of_rank, items = self._ranked_offers(by, budget)
        self._trie, parts = Trie.empty(), []
        for piece in rules.antecedents.take(self._rule_of_rank).pieces(_CELLS_PER_CALL):
            self._trie = self._trie.with_room(len(piece.items), budget)
            parts.append(_add_antecedents(self._trie, piece.recoded(self._new_ids).sorted_within()))
        nodes = np.concatenate(parts)
        starts = offsets_of(np.bincount(nodes, minlength=self._trie.n_nodes[0]))
        self._offers = _Offers(starts, np.argsort(nodes, kind="stable").astype(np.int32), self._new_ids[items])

    def _ranked_offers(self, by: str, budget: Budget) -> tuple[Int64s, Int32s]:
        """The rule and the item of each offer that can win, best first. Of equal rules, the shorter is better."""
        rules, n_items = self._rules, len(self._vocabulary)
        owners = np.repeat(np.arange(len(rules)), rules.consequents.lengths)
        each = Rows(np.arange(len(owners) + 1), rules.consequents.items, np.ones(len(owners), np.int64))
        keys = {
            "score": rules.merits(by)[owners],
            "count": rules.counts[owners],
            "label": in_label_order({"item": each}, self._vocabulary)[0]["item"].items,
            "length": rules.values("len")[owners],
        }
        order = pl.arg_sort_by(list(keys), descending=[True, True, False, False], maintain_order=True)
        best_first = pl.DataFrame(keys).select(order).to_series().to_numpy()
        each, owners = each.take(best_first), owners[best_first]
        # An offer never wins if a better one of the same item applies to every basket that it does.
        scores = np.arange(len(owners), 0, -1, dtype=float)
        can_win = non_redundant(rules.antecedents.take(owners), each, scores, n_items, budget)
        return owners[can_win], each.items[can_win]

    def recommend(
        self,
        source: Any,
        k: int,
        budget: Budget,
        *,
        threads: int | None = None,
        progress: bool | None = None,
        **options: Any,
    ) -> pl.DataFrame:
        require_polars()
        source = Source(source, binned_like=self._vocabulary, **options)
        baskets = read(source, memory_limit=budget, threads=threads, progress=progress)
        ids = self._vocabulary.ids_of(baskets.vocabulary.labels)
        rows = recoded_as_sets(baskets.rows, np.append(self._new_ids, np.int32(-1))[ids])
        k = min(k, max(len(self._labels), 1))
        picks, n_picks = [], 0
        for picked in parallel_map(partial(self._pick, k), _jobs(rows, k), thread_count(threads)):
            picks.append(picked)
            n_picks += len(picked.items)
            budget.require(n_picks * self._pick_bytes, "for the recommendations", "Lower k, or give fewer baskets.")
        lengths = np.concatenate([picked.lengths for picked in picks])
        keys = _key_column(baskets, np.flatnonzero(lengths), source.options.columns("basket"))
        return self._frame(keys, lengths[lengths > 0], np.concatenate([picked.items for picked in picks]))

    def _pick(self, k: int, baskets: Rows) -> Rows:
        """The ranks of each basket's best offers."""
        picks = Rows(np.zeros_like(baskets.offsets), np.empty(baskets.n_rows * k, np.int32), baskets.counts)
        tally = _Tally(np.full(len(self._labels), _UNOFFERED, np.int32), np.empty(len(self._labels), np.int32))
        _pick_best(self._trie, Walk.through(self._trie), self._offers, tally, baskets.sorted_within(), k, picks)
        return picks._replace(items=picks.items[: picks.offsets[-1]].copy())

    def _frame(self, keys: pl.Series, lengths: Int64s, ranks: Int32s) -> pl.DataFrame:
        owners = np.repeat(np.arange(len(lengths)), lengths)
        used, positions = np.unique(self._rule_of_rank[ranks], return_inverse=True)
        behind = self._rules.take(used)
        rules = item_frame(behind.item_columns(), self._vocabulary, self._label_type).hstack(number_frame(behind))
        items, places = np.unique(self._offers.items[ranks], return_inverse=True)
        labels = [self._labels[item] for item in items.tolist()]
        kind = self._label_type
        names = pl.Series(labels, dtype=pl.Object) if kind is None else label_series(labels, kind)
        rank = np.arange(len(owners)) - offsets_of(lengths)[owners] + 1
        leading = {"basket": keys.gather(owners), "rank": rank, "item": names.gather(places)}
        return pl.DataFrame(leading).hstack(rules[positions])


def _jobs(baskets: Rows, k: int) -> Iterator[Rows]:
    return baskets.pieces(max(1, min(_CELLS_PER_JOB, _PICKS_PER_JOB // k)))


def _key_column(baskets: Baskets, positions: Int64s, names: list[Any]) -> pl.Series:
    """Order ids, as a struct if they have several columns, or else positions."""
    if baskets.keys is None:
        return pl.Series(positions)
    keys = [baskets.keys[position] for position in positions.tolist()]
    width = max((len(key) for key in keys if isinstance(key, tuple)), default=0)
    if not width:
        return pl.Series(keys, strict=False)
    fields = names if len(names) == width else [f"key_{place}" for place in range(width)]
    columns = zip(*(key or (None,) * width for key in keys), strict=True)
    return pl.DataFrame(dict(zip(map(str, fields), columns, strict=True)), strict=False).to_struct()


@kernel
def _add_antecedents(trie: Trie, antecedents: Rows) -> Int32s:
    nodes = np.empty(len(antecedents.counts), np.int32)
    for row in range(len(nodes)):
        nodes[row] = add_path(trie, ROOT, antecedents, row, 0)
    return nodes


@inlined
def _gather(offers: _Offers, nodes: Int32s, n_nodes: int, tally: _Tally, k: int) -> int:
    """Tally the offers of these nodes that could be among the best `k`. Returns the number of items offered."""
    n_offered, worst_wanted = 0, _UNOFFERED
    for position in range(n_nodes):
        n_usable = 0
        for place in range(offers.starts[nodes[position]], offers.starts[nodes[position] + 1]):
            rank = offers.ranks[place]
            if rank > worst_wanted:
                break
            item = offers.items[rank]
            if tally.best[item] == _UNOFFERED:
                tally.offered[n_offered] = item
                n_offered += 1
            n_usable += tally.best[item] != _IN_BASKET
            tally.best[item] = min(tally.best[item], rank)
            if n_usable == k:
                worst_wanted = rank
    return n_offered


@kernel
def _pick_best(trie: Trie, walk: Walk, offers: _Offers, tally: _Tally, baskets: Rows, k: int, picks: Rows) -> None:
    """Between baskets, every item of the tally is unoffered."""
    for row in range(len(baskets.counts)):
        walk.nodes[0], walk.cells[0] = ROOT, 0
        position, n_nodes = 0, 1
        while position < n_nodes:
            n_nodes = queue_children(trie, walk, position, n_nodes, baskets, row)
            position += 1
        for cell in range(baskets.offsets[row], baskets.offsets[row + 1]):
            tally.best[baskets.items[cell]] = _IN_BASKET
        n_offered = _gather(offers, walk.nodes, n_nodes, tally, k)
        for cell in range(baskets.offsets[row], baskets.offsets[row + 1]):
            tally.best[baskets.items[cell]] = _UNOFFERED
        ranks = tally.offered
        for place in range(n_offered):
            item = tally.offered[place]
            ranks[place], tally.best[item] = tally.best[item], _UNOFFERED
        sort_run(ranks, 0, n_offered)
        picks.offsets[row + 1] = picks.offsets[row] + min(k, n_offered)
        for place in range(min(k, n_offered)):
            picks.items[picks.offsets[row] + place] = ranks[place]
