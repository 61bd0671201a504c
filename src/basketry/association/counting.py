"""Counting given itemsets on the baskets, with no search.

Itemsets that share their rarest item are counted together, on the baskets that hold it. For a block of those baskets
each other item is a bit set, and an itemset is the intersection of its items.
"""

from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from basketry.jit import inlined, kernel
from basketry.jit.machine import at, popcount
from basketry.resources import parallel_map
from basketry.rows import Int32s, Int64s, Rows, offsets_of

_CELLS_PER_PIECE = 1 << 21
_ITEMSETS_PER_JOB = 1 << 13
_BLOCK_WORDS = 64
_BLOCK = 64 * _BLOCK_WORDS


class _Piece(NamedTuple):
    """Some baskets, and for each item the ones that hold it. Their weights have up to `n_planes` bits."""

    baskets: Rows
    holder_offsets: Int64s
    holders: Int32s
    n_planes: int


class _Block(NamedTuple):
    """`bits` has a line for each item in use, whose number is in `lines`. Line 0 takes the bits of all other items.

    `planes` has a line for each bit of the baskets' weights, and `shared` is room for an intersection.
    """

    lines: Int32s
    bits: Int64s
    planes: Int64s
    shared: Int64s


def count_on(baskets: Rows, itemsets: Rows, n_items: int, threads: int) -> Int64s:
    """The number of baskets that hold each of these itemsets, none of which is empty."""
    item_counts = baskets.item_counts(n_items)
    counts = item_counts[itemsets.items[itemsets.offsets[:-1]]]
    longer = np.flatnonzero(itemsets.lengths > 1)
    if not len(longer):
        return counts
    wanted = itemsets.take(longer)
    used = np.flatnonzero(np.bincount(wanted.items))
    ranks = np.full(n_items, -1, np.int32)
    ranks[used[np.argsort(item_counts[used])]] = np.arange(len(used))
    wanted = wanted.recoded(ranks).sorted_within()
    by_rarest = np.argsort(wanted.items[wanted.offsets[:-1]])
    wanted = wanted.take(by_rarest)
    wanted.counts[:] = 0
    jobs = [wanted.between(start, start + _ITEMSETS_PER_JOB) for start in range(0, wanted.n_rows, _ITEMSETS_PER_JOB)]
    for piece in baskets.pieces(_CELLS_PER_PIECE):
        for _ in parallel_map(partial(_count_job, _with_holders(piece.recoded(ranks), len(used))), jobs, threads):
            pass
    counts[longer[by_rarest]] = wanted.counts
    return counts


def transposed(rows: Rows, n_items: int) -> Rows:
    """For each item, the positions of the rows that hold it."""
    offsets = offsets_of(np.bincount(rows.items, minlength=n_items))
    holders = Rows(offsets, np.empty(len(rows.items), np.int32), np.ones(n_items, np.int64))
    _list_holders(rows, holders.items, offsets.copy())
    return holders


def _with_holders(baskets: Rows, n_items: int) -> _Piece:
    holders = transposed(baskets, n_items)
    return _Piece(baskets, holders.offsets, holders.items, int(baskets.counts.max(initial=0)).bit_length())


def _count_job(piece: _Piece, itemsets: Rows) -> None:
    def words(n_lines: int) -> NDArray[np.int64]:
        return np.empty(n_lines * _BLOCK_WORDS, np.int64)

    n_items = len(piece.holder_offsets) - 1
    n_lines = min(n_items, len(itemsets.items)) + 1
    _add_counts(piece, itemsets, _Block(np.zeros(n_items, np.int32), words(n_lines), words(piece.n_planes), words(1)))


@kernel
def _list_holders(rows: Rows, listed: Int32s, ends: Int64s) -> None:
    items, holders, end_of = at(rows.items, 0), at(listed, 0), at(ends, 0)
    for basket in range(len(rows.counts)):
        for cell in range(rows.offsets[basket], rows.offsets[basket + 1]):
            holders[end_of[items[cell]]] = basket
            end_of[items[cell]] += 1


@inlined
def _fill_block(piece: _Piece, start: int, stop: int, block: _Block, n_lines: int) -> int:
    """Set the bits of `holders[start:stop]`. Returns the words in a line."""
    baskets, n_words = piece.baskets, (stop - start + 63) // 64
    items, lines, bits, planes = at(baskets.items, 0), at(block.lines, 0), at(block.bits, 0), at(block.planes, 0)
    for word in range(n_lines * n_words):
        bits[word] = 0
    for word in range(piece.n_planes * n_words):
        planes[word] = 0
    for place in range(stop - start):
        basket, word, bit = piece.holders[start + place], place >> 6, place & 63
        for cell in range(baskets.offsets[basket], baskets.offsets[basket + 1]):
            bits[lines[items[cell]] * n_words + word] |= 1 << bit
        for plane in range(piece.n_planes):
            planes[plane * n_words + word] |= (baskets.counts[basket] >> plane & 1) << bit
    return n_words


@inlined
def _weight_in_block(piece: _Piece, itemsets: Rows, row: int, block: _Block, n_words: int) -> int:
    shared = at(block.shared, 0)
    for word in range(n_words):
        shared[word] = -1
    for cell in range(itemsets.offsets[row] + 1, itemsets.offsets[row + 1]):
        line = at(block.bits, block.lines[itemsets.items[cell]] * n_words)
        for word in range(n_words):
            shared[word] &= line[word]
    total = 0
    for plane in range(piece.n_planes):
        line, n_bits = at(block.planes, plane * n_words), 0
        for word in range(n_words):
            n_bits += popcount(shared[word] & line[word])
        total += n_bits << plane
    return total


@kernel
def _add_counts(piece: _Piece, itemsets: Rows, block: _Block) -> None:
    """Add to the counts of itemsets that begin with their rarest item and are grouped by it."""
    offsets, items, first = itemsets.offsets, itemsets.items, 0
    while first < len(itemsets.counts):
        rarest, last = items[offsets[first]], first
        while last < len(itemsets.counts) and items[offsets[last]] == rarest:
            last += 1
        n_lines = 1
        for cell in range(offsets[first], offsets[last]):
            if not block.lines[items[cell]]:
                block.lines[items[cell]] = n_lines
                n_lines += 1
        stop = piece.holder_offsets[rarest + 1]
        for start in range(piece.holder_offsets[rarest], stop, _BLOCK):
            n_words = _fill_block(piece, start, min(start + _BLOCK, stop), block, n_lines)
            for row in range(first, last):
                itemsets.counts[row] += _weight_in_block(piece, itemsets, row, block, n_words)
        for cell in range(offsets[first], offsets[last]):
            block.lines[items[cell]] = 0
        first = last
