"""Cutting projections out of rows, and joining the pieces that were cut from different chunks."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from basketry.condensing import merge_row, slot_bits
from basketry.jit import inlined, kernel
from basketry.jit.machine import Pointer, at
from basketry.rows import Int32s, Rows, concatenate, offsets_of
from basketry.scale.partners import Partners
from basketry.search.projections import Projections
from basketry.search.roots import Occurrences
from basketry.search.sparse import prefetch_rows

_PIECE_CELLS = 1 << 19
_EVERYONE = Partners(np.empty(0, np.int64), np.empty(0, np.int32))
_CURSOR = np.dtype([("owner", np.int64), ("taken", np.int64)])


class _Cutter(NamedTuple):
    """`cursor` has the position among the owners, and how many of that owner's rows are already taken."""

    rows: Rows
    listed: Occurrences
    partners: Partners
    witnesses: bool
    cursor: np.ndarray
    wanted: NDArray[np.uint8]
    slots: Int32s


def cut(
    rows: Rows,
    listed: Occurrences,
    owners: Int32s,
    witnesses: bool,
    partners: Partners | None = None,
    piece_cells: int = _PIECE_CELLS,
) -> Iterator[Projections]:
    """The projections of these ranks, in pieces of bounded size. An owner may go on in the next piece.

    `listed` is `Occurrences.of(rows, ...)`. Equal rows merge if `rows` list their items in one order.
    """
    n_items, owners = len(listed.starts) - 1, owners[listed.starts[owners + 1] > listed.starts[owners]]
    n_rows = min(piece_cells, int((listed.starts[owners + 1] - listed.starts[owners]).sum()))
    wanted, slots = np.full(n_items, partners is None, np.uint8), np.zeros(4 * n_rows + 1, np.int32)
    cutter = _Cutter(rows, listed, partners or _EVERYONE, witnesses, np.zeros(1, _CURSOR), wanted, slots)
    while (first := int(cutter.cursor["owner"][0])) < len(owners):
        out, starts = Rows.empty(n_rows, piece_cells + n_items), np.zeros(len(owners) - first + 1, np.int64)
        n_owners = _cut(cutter, Projections(out, owners[first:], starts))
        yield Projections(out.between(0, starts[n_owners]), owners[first : first + n_owners], starts[: n_owners + 1])
        slots.fill(0)


def joined(pieces: Sequence[Projections], n_items: int) -> Projections:
    """The pieces as one, with each owner once and its equal rows merged."""
    rows = concatenate([piece.rows for piece in pieces])
    owner_of_row = np.concatenate([np.repeat(piece.owners, np.diff(piece.starts)) for piece in pieces])
    by_owner = Rows(np.arange(rows.n_rows + 1), owner_of_row, rows.counts)
    listed = Occurrences.of(by_owner, n_items, threads=1)
    (whole,) = cut(rows, listed, np.arange(n_items, dtype=np.int32), True, None, len(rows.items) + rows.n_rows)
    return whole


def restricted(piece: Projections, owners: Int32s) -> Projections:
    """The part of a piece that belongs to these owners."""
    kept, sizes = np.isin(piece.owners, owners), np.diff(piece.starts)
    if kept.all():
        return piece
    return Projections(piece.rows.take(np.repeat(kept, sizes)), piece.owners[kept], offsets_of(sizes[kept]))


@inlined
def _mark(cutter: _Cutter, owner: int, active: bool) -> None:
    """Make `wanted` true for the owner's partners alone, or put it back."""
    if not len(cutter.partners.starts):
        cutter.wanted[owner] = not active
        return
    for position in range(cutter.partners.starts[owner], cutter.partners.starts[owner + 1]):
        cutter.wanted[cutter.partners.ranks[position]] = active


@inlined
def _cut_owner(cutter: _Cutter, owner: int, listed: Pointer, n_listed: int, out: Rows, first: int) -> int:
    """Add the owner's rows to the `first` rows of `out` until it is full. Returns the new number of rows."""
    offsets, items, target = at(cutter.rows.offsets, 0), at(cutter.rows.items, 0), at(out.items, 0)
    wanted, bound = at(cutter.wanted, 0), len(cutter.wanted) if cutter.witnesses else owner
    taken, n_rows, bits = cutter.cursor[0].taken, first, slot_bits(min(n_listed, len(out.counts)))
    unweighted = cutter.listed.supports[owner] == n_listed
    while taken < n_listed and n_rows < len(out.counts) and out.offsets[n_rows] + len(cutter.wanted) <= len(out.items):
        prefetch_rows(offsets, items, listed, taken, n_listed)
        row, end = listed[taken], out.offsets[n_rows]
        cell, stop = offsets[row], offsets[row + 1]
        while cell < stop:
            target[end] = item = items[cell]
            end += wanted[item] & (item < bound)
            cell += 1
        count = 1 if unweighted else cutter.rows.counts[row]
        n_rows = merge_row(out, first, n_rows, end, count, at(cutter.slots, 0), bits)
        taken += 1
    cutter.cursor[0].taken = taken
    return n_rows


@kernel
def _cut(cutter: _Cutter, out: Projections) -> int:
    """Fill `out`, and return how many of its owners got rows."""
    cursor = cutter.cursor[0]
    for position in range(len(out.owners)):
        owner, first = out.owners[position], out.starts[position]
        start, stop = cutter.listed.starts[owner], cutter.listed.starts[owner + 1]
        _mark(cutter, owner, True)
        n_rows = _cut_owner(cutter, owner, at(cutter.listed.rows, start), stop - start, out.rows, first)
        _mark(cutter, owner, False)
        out.starts[position + 1] = n_rows
        if cursor.taken < stop - start:
            return position + (n_rows > first)
        cursor.owner += 1
        cursor.taken = 0
    return len(out.owners)
