"""The table at the top of a search, which all its workers read."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from basketry.jit import kernel
from basketry.jit.lanes import LANES
from basketry.jit.machine import at, opaque, prefetch
from basketry.resources import parallel_map
from basketry.rows import Int32s, Int64s, Rows, offsets_of
from basketry.search.bit_table import BitTable
from basketry.search.frames import COLUMNS, FRAME, SPARSE, Arena, Frame, aligned_words
from basketry.search.projections import Projections
from basketry.search.sparse import LINE_CELLS

_LEAST_PIECE = 1 << 20
_LARGEST_PIECE = 1 << 24


class Root(NamedTuple):
    arena: Arena
    frame: Frame


class Occurrences(NamedTuple):
    """Item `i` is in the rows `rows[starts[i]:starts[i + 1]]`, whose counts sum to `supports[i]`."""

    rows: Int32s
    starts: Int64s
    supports: Int64s

    @classmethod
    def of(cls, rows: Rows, n_items: int, threads: int) -> Occurrences:
        size = max(min(len(rows.items) // threads + 1, _LARGEST_PIECE), _LEAST_PIECE, 4 * n_items)
        cuts = [0, *np.searchsorted(rows.offsets, range(size, len(rows.items), size)).tolist(), rows.n_rows]
        spans = list(pairwise(cuts))
        sizes, extras = np.zeros((2, len(spans), n_items), np.int64)
        pieces = range(len(spans))
        list(parallel_map(lambda piece: _tally(rows, *spans[piece], sizes[piece], extras[piece]), pieces, threads))
        totals = sizes.sum(axis=0)
        starts = offsets_of(totals)
        cursors = starts[:-1] + sizes.cumsum(axis=0) - sizes
        listed = np.empty(len(rows.items), np.int32)
        list(parallel_map(lambda piece: _deliver(rows, *spans[piece], cursors[piece], listed), pieces, threads))
        return cls(listed, starts, totals + extras.sum(axis=0))


def root_of_rows(rows: Rows, n_items: int, threads: int) -> Root:
    """Each item is a child."""
    listed = Occurrences.of(rows, n_items, threads)
    return _sparse_root(rows, listed.supports, np.arange(n_items), listed.starts, listed.rows)


def root_of_projections(work: Projections, n_items: int) -> Root:
    """Each owner is a child, with the rows that were cut out for it."""
    supports = np.zeros(n_items, np.int64)
    supports[work.owners] = np.diff(offsets_of(work.rows.counts)[work.starts])
    return _sparse_root(work.rows, supports, work.owners, work.starts, np.arange(work.rows.n_rows, dtype=np.int32))


def root_of_bit_table(table: BitTable) -> Root:
    """It takes the table's blocks over."""
    frame, words = _laid_out(table.counts, np.arange(table.n_owners), weights=[table.shifts], table=table.blocks)
    table.blocks.clear()
    frame["layout"], frame["n_rows"] = COLUMNS, len(table.shifts)
    no_cells = np.empty(0, np.int32)
    return Root(Arena(words, words, words, no_cells, no_cells), frame)


def _sparse_root(rows: Rows, supports: Int64s, children: np.ndarray, starts: Int64s, listed: Int32s) -> Root:
    frame, words = _laid_out(supports, children, starts=[starts])
    frame["layout"], frame["n_rows"] = SPARSE, rows.n_rows
    return Root(Arena(words, rows.offsets, rows.counts, rows.items, listed), frame)


def _laid_out(supports: Int64s, children: np.ndarray, **more: list[Int64s]) -> tuple[Frame, Int64s]:
    """A frame, and the words in which its fields point to these arrays."""
    frame, arrays = np.zeros(1, FRAME)[0], list[np.ndarray]()
    frame["n_items"], frame["stop"] = len(supports), len(children)
    fields = {"ranks": [np.arange(len(supports))], "supports": [supports], "children": [children], **more}
    for name, parts in fields.items():
        frame[name] = sum(map(len, arrays))
        arrays += [*parts, np.zeros(-sum(map(len, parts)) % LANES, np.int64)]
    return frame, np.concatenate(arrays, out=aligned_words(sum(map(len, arrays))))


@kernel
def _tally(rows: Rows, first: int, stop: int, sizes: Int64s, extras: Int64s) -> None:
    """For each item, its rows among these, and by how much their counts exceed 1."""
    items, counted = at(rows.items, 0), at(sizes, 0)
    for cell in range(rows.offsets[first], rows.offsets[stop]):
        counted[items[cell]] += 1
    for row in range(first, stop):
        if rows.counts[row] > 1:
            for cell in range(rows.offsets[row], rows.offsets[row + 1]):
                extras[items[cell]] += rows.counts[row] - 1


@kernel
def _deliver(rows: Rows, first: int, stop: int, cursors: Int64s, listed: Int32s) -> None:
    offsets, items, next_places, target = at(rows.offsets, 1), at(rows.items, 0), at(cursors, 0), at(listed, 0)
    cell = rows.offsets[first]
    for row in range(first, stop):
        end = offsets[row]
        while cell < end:
            place = next_places[items[cell]]
            target[place], next_places[items[cell]] = row, place + 1
            # Each list has a line of its own to wait for.
            prefetch(target, place + LINE_CELLS)
            cell = opaque(cell + 1)
