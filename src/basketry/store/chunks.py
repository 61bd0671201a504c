"""Rows and trees as chunks of bytes. What is read is checked before any other kernel sees it."""

import struct
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from basketry.cats.nodes import ROOT
from basketry.cats.outline import Outline
from basketry.cats.structure import Structure
from basketry.io.repeats import as_sets
from basketry.io.weights import total_of
from basketry.jit import kernel
from basketry.jit.machine import at
from basketry.options import MAX_COUNT
from basketry.rows import Bools, Int64s, Rows, offsets_of, scramble
from basketry.store.file import Damage

_CELLS_PER_CHUNK = 1 << 18
_ARRAY_HEADER = struct.Struct("<BI")
_TYPES = {width: np.dtype(f"<i{width}") for width in (1, 2, 4, 8)}

Integers = NDArray[np.signedinteger[Any]]


def _pack(*arrays: Integers) -> bytes:
    """Each array as its width, its length and its numbers, in the narrowest width that holds them."""
    parts = []
    for values in arrays:
        largest = max(int(values.max(initial=0)), ~int(values.min(initial=0)))
        width = next(width for width in _TYPES if largest.bit_length() < 8 * width)
        parts += [_ARRAY_HEADER.pack(width, len(values)), values.astype(_TYPES[width]).tobytes()]
    return b"".join(parts)


def _unpack(chunk: bytes, n_arrays: int) -> list[Integers]:
    arrays, position = [], 0
    try:
        for _ in range(n_arrays):
            width, length = _ARRAY_HEADER.unpack_from(chunk, position)
            arrays.append(np.frombuffer(chunk, _TYPES[width], length, position + _ARRAY_HEADER.size))
            position += _ARRAY_HEADER.size + width * length
    except struct.error, KeyError, ValueError:
        position = -1
    if position != len(chunk):
        raise Damage("one of its parts does not have the size that it states")
    return arrays


def _joined(chunks: Iterable[bytes], n_arrays: int, n_labels: int) -> tuple[Rows, list[Integers]]:
    """The rows in these chunks, and any further columns, which have a number for each row."""
    parts = [_unpack(chunk, n_arrays) for chunk in chunks] or [[np.zeros(0, np.int64)] * n_arrays]
    items, lengths, counts, *others = (np.concatenate(column) for column in zip(*parts, strict=True))
    if (
        any(len(column) != len(lengths) for column in (counts, *others))
        or lengths.min(initial=0) < 0
        or lengths.max(initial=0) > len(items)
        or lengths.sum() != len(items)
    ):
        raise Damage("the lengths of its rows do not add up")
    if len(items) and (items.min() < 0 or items.max() >= n_labels):
        raise Damage("it has an item without a label")
    return Rows(offsets_of(lengths), items.astype(np.int32, copy=False), counts.astype(np.int64, copy=False)), others


def encode_changes(rows: Rows) -> Iterator[bytes]:
    return (_pack(piece.items, piece.lengths, piece.counts) for piece in rows.pieces(_CELLS_PER_CHUNK))


def decode_changes(chunks: Iterable[bytes], n_labels: int) -> Rows:
    rows, _ = _joined(chunks, 3, n_labels)
    n_cells = len(rows.items)
    rows = as_sets(rows.offsets, rows.items, n_labels, rows.counts)
    if len(rows.items) != n_cells or not rows.counts.all() or rows.counts.min(initial=0) < -MAX_COUNT:
        raise Damage("its log has a change that cannot be")
    return rows


def encode_tree(outline: Outline) -> Iterator[bytes]:
    """An inner node's count follows from the leaves', and is left out."""
    n_children, start = outline.child_counts(), 0
    runs = outline.runs._replace(counts=np.where(n_children, 0, outline.runs.counts))
    for piece in runs.pieces(_CELLS_PER_CHUNK):
        yield _pack(piece.items, piece.lengths, piece.counts, n_children[start : start + piece.n_rows])
        start += piece.n_rows


def decode_tree(chunks: Iterable[bytes], n_labels: int) -> Outline:
    """No chunks at all are an empty tree."""
    runs, (n_children,) = _joined(chunks, 4, n_labels)
    if not runs.n_rows:
        return Outline(Rows.of([()], [0]), np.zeros(1, np.int32))
    n_children = n_children.astype(np.int64)
    is_leaf, is_inner, lengths = n_children[1:] == 0, n_children[1:] >= 2, runs.lengths
    is_sound = (
        lengths[ROOT] == runs.counts[ROOT] == 0
        and np.where(is_leaf, runs.counts[1:] > 0, is_inner & (runs.counts[1:] == 0) & (lengths[1:] > 0)).all()
        and total_of(runs.counts) <= MAX_COUNT
    )
    outline, hashes = Outline(runs, np.zeros(runs.n_rows, np.int32)), np.zeros(runs.n_rows, np.int64)
    if not (is_sound and _connect(outline, n_children, hashes, np.zeros(n_labels, bool))):
        raise Damage("its snapshot is not a tree")
    hashes = np.sort(hashes[1:][is_leaf])
    if (hashes[1:] == hashes[:-1]).any() and _repeats_a_basket(outline, n_labels):
        raise Damage("its snapshot has a basket twice")
    return outline


def _repeats_a_basket(outline: Outline, n_labels: int) -> bool:
    planted = Structure(n_labels)
    planted.plant([(outline, 0)])
    rows = planted.baskets()
    return Structure.of(rows, n_labels).state["n_leaves"] != rows.n_rows


@kernel
def _connect(outline: Outline, unmet_children: Int64s, hashes: Int64s, is_on_path: Bools) -> bool:
    """Fill in the parents, the inner counts and each path's hash. False unless this is one tree of sets."""
    offsets, items, counts = outline.runs.offsets, at(outline.runs.items, 0), outline.runs.counts
    parents, open_node = outline.parents, ROOT
    for node in range(1, len(parents)):
        if unmet_children[open_node] <= 0:
            return False
        unmet_children[open_node] -= 1
        parents[node], hash_sum = open_node, hashes[open_node]
        for cell in range(offsets[node], offsets[node + 1]):
            if is_on_path[items[cell]]:
                return False
            is_on_path[items[cell]] = True
            hash_sum += scramble(items[cell])
        hashes[node], open_node = hash_sum, node
        while open_node != ROOT and unmet_children[open_node] == 0:
            for cell in range(offsets[open_node], offsets[open_node + 1]):
                is_on_path[items[cell]] = False
            counts[parents[open_node]] += counts[open_node]
            open_node = parents[open_node]
    return open_node == ROOT and unmet_children[ROOT] == 0
