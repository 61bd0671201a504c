"""All frequent itemsets and their counts from the closed ones: an itemset counts what its best closed superset does."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from basketry.errors import InputError, LimitError
from basketry.jit import inlined, kernel
from basketry.jit.machine import at
from basketry.options import MAX_COUNT, label_list, whole_number
from basketry.resources import Budget
from basketry.rows import Int32s, Int64s, Rows, concatenate, offsets_of, scramble, sort_run
from basketry.supersets import Supersets
from basketry.vocabulary import Label

if TYPE_CHECKING:
    from basketry.itemsets import Itemsets

_ROWS_PER_BATCH = 1 << 16
_ITEMS_PER_BATCH = 1 << 20
_TRIE_BYTES_PER_ITEM = 96

_indexes: "WeakKeyDictionary[Itemsets, Supersets]" = WeakKeyDictionary()


def count_of(itemsets: "Itemsets", items: Iterable[Label]) -> int:
    """The count of the itemset with these labels. It is an error if these results do not determine it."""
    labels = label_list(items, "items")
    wanted = Rows.of([itemsets.vocabulary.require(labels, "count_of")])
    count = int(counts_of(itemsets, wanted)[0])
    if count or (itemsets.min_count == 1 and _knows_every_count(itemsets)):
        return count
    if _knows_every_count(itemsets):
        raise InputError(
            f"{list(labels)} is not frequent: its count is below {itemsets.min_count:,}, and these itemsets cannot say "
            "by how much. Mine with a lower threshold."
        )
    raise InputError(f"{list(labels)} is not among these itemsets, and {_why_not(itemsets)}")


def counts_of(itemsets: "Itemsets", wanted: Rows) -> Int64s:
    """The count of each wanted row of item ids, or 0 where these results do not determine it.

    Complete results of kind all or closed know every frequent itemset. Any others know only their own members.
    """
    counts = _index_of(itemsets).highest_counts(wanted, "any" if _knows_every_count(itemsets) else "equal")
    counts[wanted.lengths == 0] = itemsets.n_baskets
    return counts


def listed_count(itemsets: "Itemsets", items: Iterable[Label]) -> int:
    """The count of the row with exactly these labels, or 0 if there is none."""
    wanted = itemsets.vocabulary.find_all(label_list(items, "An itemset"))
    return int(_index_of(itemsets).highest_counts(Rows.of([list(wanted)]), "equal")[0]) if wanted else 0


def _index_of(itemsets: "Itemsets") -> Supersets:
    if (index := _indexes.get(itemsets)) is None:
        index = _indexes[itemsets] = Supersets(itemsets.rows)
    return index


def expand(
    itemsets: "Itemsets",
    *,
    max_len: int | None = None,
    max_results: int | None = None,
    memory_limit: int | str | Budget | None = None,
) -> "Itemsets":
    """Every frequent itemset of at most `max_len` items, each once with its count."""
    if not _knows_every_count(itemsets):
        raise InputError(f"These itemsets cannot be expanded: {_why_not(itemsets)}")
    limit = MAX_COUNT if max_results is None else whole_number(max_results, "max_results")
    budget, longest = Budget.of(memory_limit), int(itemsets.rows.lengths.max(initial=0))
    depth = longest if max_len is None else min(longest, whole_number(max_len, "max_len"))

    def require_room(n_results: int, size: int) -> None:
        advice = "Keep the closed itemsets and ask count_of, or set max_len."
        if n_results > limit:
            raise LimitError(f"These expand to more than {limit:,} itemsets. max_results sets that limit. {advice}")
        budget.require(size, "to expand these itemsets", advice)

    # The subsets of the longest itemset alone may show that there is no point in starting.
    for length in range(1, depth + 1):
        require_room(math.comb(longest, length), math.comb(longest, length) * (16 + 4 * length))
    require_room(0, len(itemsets.rows.items) * _TRIE_BYTES_PER_ITEM)
    batches, n_results, size = [], 0, 0
    for batch in subsets(itemsets.rows, depth):
        batches.append(batch)
        n_results, size = n_results + batch.n_rows, size + batch.nbytes
        # Joining the batches copies them.
        require_room(n_results, size)
    return replace(itemsets, rows=concatenate(batches), kind="all", complete=depth == longest)


def _knows_every_count(itemsets: "Itemsets") -> bool:
    return itemsets.complete and itemsets.kind != "maximal"


def _why_not(itemsets: "Itemsets") -> str:
    if itemsets.kind == "maximal":
        return "maximal itemsets do not determine the counts of their subsets. Mine with kind='closed'."
    return "a filter or a constraint may have removed the ones that give the counts. Use an unfiltered result."


class _Trie(NamedTuple):
    """The rows as paths from node 0, with ranks ascending. A rank numbers the items, 0 for the one in most rows."""

    parent: Int64s
    rank: Int32s
    item_of_rank: Int32s


class _Sweep(NamedTuple):
    """A depth-first search over the subsets, which adds ever lower ranks.

    Each pending rank has a bucket: the nodes of that rank on the paths that hold the subset so far, with the highest
    count of such a path, highest first. The lowest rank goes first, so the buckets that it fills are free.
    """

    bucket_start: Int64s
    bucket_size: Int64s
    nodes: Int64s
    counts: Int64s
    last_visitor: Int64s
    pending: Int32s
    length_at: Int32s
    subset: Int32s


def subsets(rows: Rows, max_len: int) -> Iterator[Rows]:
    """Each non-empty subset of any row once, with the highest count of the rows that hold it, in bounded batches."""
    if not len(rows.items):
        return
    uses = np.bincount(rows.items)
    item_of_rank = np.argsort(-uses, kind="stable").astype(np.int32)
    ranked = rows.take(np.argsort(-rows.counts, kind="stable")).recoded(np.argsort(item_of_rank).astype(np.int32))
    n_cells, n_ranks, longest = len(rows.items), len(uses), int(rows.lengths.max())
    trie = _Trie(np.zeros(n_cells + 1, np.int64), np.zeros(n_cells + 1, np.int32), item_of_rank)
    sweep = _Sweep(
        offsets_of(uses[item_of_rank]),
        np.zeros(n_ranks, np.int64),
        np.empty(n_cells, np.int64),
        np.empty(n_cells, np.int64),
        np.zeros(n_cells + 1, np.int64),
        np.arange(n_ranks, dtype=np.int32)[::-1].copy(),
        np.ones(n_ranks, np.int32),
        np.empty(longest, np.int32),
    )
    _plant(ranked.sorted_within(), trie, sweep, np.zeros(2 << n_cells.bit_length(), np.int64))
    del ranked
    n_pending, n_found = n_ranks, 0
    items = np.empty(_ITEMS_PER_BATCH + longest, np.int32)
    out = Rows(np.zeros(_ROWS_PER_BATCH + 1, np.int64), items, np.empty(_ROWS_PER_BATCH, np.int64))
    while n_pending:
        n_pending, n_rows = _sweep(trie, sweep, n_pending, n_found, max_len, out)
        n_found += n_rows
        batch = out.between(0, n_rows)
        yield batch._replace(items=batch.items.copy(), counts=batch.counts.copy())


@inlined
def _deliver(trie: _Trie, sweep: _Sweep, node: int, count: int) -> bool:
    """Put a node in its rank's bucket. Returns whether it is the first there."""
    rank = trie.rank[node]
    place = sweep.bucket_start[rank] + sweep.bucket_size[rank]
    sweep.nodes[place], sweep.counts[place] = node, count
    sweep.bucket_size[rank] += 1
    return sweep.bucket_size[rank] == 1


@kernel
def _plant(rows: Rows, trie: _Trie, sweep: _Sweep, slots: Int64s) -> None:
    """Rows come highest count first, so the row that makes a node has the highest count of those through it."""
    n_nodes, mask = 1, len(slots) - 1
    for row in range(len(rows.counts)):
        node = 0
        for cell in range(rows.offsets[row], rows.offsets[row + 1]):
            rank = rows.items[cell]
            slot = scramble(scramble(node) + rank) >> 16 & mask
            while slots[slot] and (trie.parent[slots[slot]] != node or trie.rank[slots[slot]] != rank):
                slot = slot + 1 & mask
            if not slots[slot]:
                slots[slot], trie.parent[n_nodes], trie.rank[n_nodes] = n_nodes, node, rank
                _deliver(trie, sweep, n_nodes, rows.counts[row])
                n_nodes += 1
            node = slots[slot]


@inlined
def _branch(trie: _Trie, sweep: _Sweep, rank: int, visitor: int, n_pending: int) -> int:
    """Make the ranks above the nodes of this rank's bucket pending. Returns how many are pending now."""
    pending, first = at(sweep.pending, 0), n_pending
    sweep.last_visitor[0] = visitor
    for place in range(sweep.bucket_start[rank], sweep.bucket_start[rank] + sweep.bucket_size[rank]):
        node = trie.parent[sweep.nodes[place]]
        while sweep.last_visitor[node] != visitor:
            sweep.last_visitor[node] = visitor
            if _deliver(trie, sweep, node, sweep.counts[place]):
                pending[n_pending] = -trie.rank[node]
                n_pending += 1
            node = trie.parent[node]
    sort_run(pending, first, n_pending)
    for position in range(first, n_pending):
        pending[position] = -pending[position]
        sweep.length_at[pending[position]] = sweep.length_at[rank] + 1
    return n_pending


@kernel
def _sweep(trie: _Trie, sweep: _Sweep, n_pending: int, n_found: int, max_len: int, out: Rows) -> tuple[int, int]:
    n_rows = 0
    while n_pending and n_rows < _ROWS_PER_BATCH and out.offsets[n_rows] < _ITEMS_PER_BATCH:
        n_pending -= 1
        rank = sweep.pending[n_pending]
        if not sweep.bucket_size[rank]:
            continue
        length, target = sweep.length_at[rank], at(out.items, out.offsets[n_rows])
        sweep.subset[length - 1] = trie.item_of_rank[rank]
        for position in range(length):
            target[position] = sweep.subset[position]
        out.counts[n_rows] = sweep.counts[sweep.bucket_start[rank]]
        out.offsets[n_rows + 1] = out.offsets[n_rows] + length
        n_rows += 1
        if length < max_len:
            n_pending = _branch(trie, sweep, rank, n_found + n_rows, n_pending)
        sweep.bucket_size[rank] = 0
    return n_pending, n_rows
