"""The table at the top of a search, which all its workers read."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from basketry.jit import kernel
from basketry.jit.machine import at, opaque, prefetch
from basketry.resources import parallel_map
from basketry.rows import Int32s, Int64s, Rows, offsets_of
from basketry.search.frames import FRAME, SPARSE, Arena, Frame
from basketry.search.projections import Projections
from basketry.search.sparse import LINE_CELLS

_LEAST_PIECE = 1 << 16
_LARGEST_PIECE = 1 << 24


class Root(NamedTuple):
    """`path` is the itemset that `frame` stands for."""

    arena: Arena
    frame: Frame
    path: Int32s


class Occurrences(NamedTuple):
    """Item `i` is in the rows `rows[starts[i]:starts[i + 1]]`, whose counts sum to `supports[i]`."""

    rows: Int32s
    starts: Int64s
    supports: Int64s

    @classmethod
    def of(cls, rows: Rows, n_items: int, threads: int) -> "Occurrences":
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
    return _sparse_root(work.rows, supports, work.owners, work.starts, _every_row(work.rows))


def root_of_whole(rows: Rows, n_items: int) -> Root:
    """The only child is the table itself, in whichever layout suits it."""
    starts = np.array([0, rows.n_rows])
    root = _sparse_root(rows, np.zeros(n_items, np.int64), np.zeros(1, np.int64), starts, _every_row(rows))
    root.frame["leaps"], root.frame["joint_support"] = True, rows.counts.sum()
    return root


def _every_row(rows: Rows) -> Int32s:
    return np.arange(rows.n_rows, dtype=np.int32)


def _sparse_root(rows: Rows, supports: Int64s, children: np.ndarray, starts: Int64s, listed: Int32s) -> Root:
    parts = {"ranks": np.arange(len(supports)), "supports": supports, "children": children, "starts": starts}
    frame = np.zeros(1, FRAME)[0]
    for name, start in zip(parts, np.cumsum([0, *map(len, parts.values())]), strict=False):
        frame[name] = start
    frame["layout"], frame["n_items"], frame["n_rows"] = SPARSE, len(supports), rows.n_rows
    frame["stop"] = len(children)
    words = np.concatenate(list(parts.values()), dtype=np.int64)
    return Root(Arena(words, rows.offsets, rows.counts, rows.items, listed), frame, np.empty(0, np.int32))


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
