"""From item ids to ranks: the frequent items numbered from 0, the most frequent first."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from basketry.jit import kernel
from basketry.jit.machine import at
from basketry.resources import parallel_map
from basketry.rows import Int32s, Int64s, Rows

_PIECE_CELLS = 1 << 19
_WORTH_THREADS = 1 << 21
_PIECES_PER_CHUNK = 16


class Ranking(NamedTuple):
    """`ranks[item]` is -1 for an item that is left out. `items` and `counts` are in order of rank."""

    ranks: Int32s
    items: Int32s
    counts: Int64s

    @classmethod
    def of(cls, item_counts: Int64s, min_count: int) -> Ranking:
        frequent = np.flatnonzero(item_counts >= min_count)
        items = frequent[np.argsort(-item_counts[frequent], kind="stable")].astype(np.int32)
        ranks = np.full(len(item_counts), -1, np.int32)
        ranks[items] = np.arange(len(items))
        return cls(ranks, items, item_counts[items])


def ranked(batches: Iterable[Rows], ranks: Int32s, threads: int, *, sort: bool = False) -> Rows:
    """All these rows as one, in ranks. With `sort`, every row lists its items in the same order."""
    pieces = dict(enumerate(piece for batch in batches for piece in batch.pieces(_PIECE_CELLS)))
    threads = threads if sum(len(piece.items) for piece in pieces.values()) > _WORTH_THREADS else 1
    first_rows = np.cumsum([0, *(piece.n_rows for piece in pieces.values())])
    first_cells = np.cumsum([0, *parallel_map(lambda piece: _n_ranked(piece.items, ranks), pieces.values(), threads)])
    out = Rows.empty(first_rows[-1], first_cells[-1])

    def fill(index: int) -> None:
        # Let go of each piece, so that batches which nobody else holds are freed as the copy grows.
        piece = pieces.pop(index)
        piece = piece.sorted_within() if sort else piece
        _rank_rows(piece, ranks, out, first_rows[index], first_cells[index], first_cells[index + 1])

    list(parallel_map(fill, range(len(pieces)), threads))
    return out


def ranked_chunks(batches: Iterable[Rows], nbytes: int, n_chunks: int, ranks: Int32s, threads: int) -> Iterator[Rows]:
    """The rows of batches that take `nbytes`, in ranks and in `n_chunks` parts of about equal size."""
    held: list[Rows] = []
    seen, n_done = 0, 0

    def take_held() -> Rows:
        chunk = ranked(held, ranks, threads, sort=True)
        held.clear()
        return chunk

    for batch in batches:
        for piece in batch.pieces(nbytes // (4 * n_chunks * _PIECES_PER_CHUNK) + 1):
            held.append(piece)
            seen += piece.nbytes
            if n_done + 1 < n_chunks and seen * n_chunks >= nbytes * (n_done + 1):
                n_done += 1
                yield take_held()
    if held:
        yield take_held()


@kernel
def _n_ranked(items: Int32s, ranks: Int32s) -> int:
    rank_of, total = at(ranks, 0), 0
    for cell in range(len(items)):
        total += rank_of[items[cell]] >= 0
    return total


@kernel
def _rank_rows(rows: Rows, ranks: Int32s, out: Rows, first_row: int, filled: int, full: int) -> None:
    items, rank_of, target = at(rows.items, 0), at(ranks, 0), at(out.items, 0)
    offsets, ends, cell = at(rows.offsets, 1), at(out.offsets, first_row + 1), 0
    for row in range(len(rows.counts)):
        # Each item is written before it is judged, so this must stop short of the next piece's cells.
        while cell < offsets[row] and filled < full:
            target[filled] = rank = rank_of[items[cell]]
            filled += rank >= 0
            cell += 1
        ends[row], out.counts[first_row + row] = filled, rows.counts[row]
