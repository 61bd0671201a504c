"""The state of a depth-first search: a stack of frames, whose tables lie in an arena.

A frame is one itemset (the path) with the table of the baskets that hold it. The table's items are candidates, which
may extend the itemset, or witnesses, which belong to branches that answer for them. A child adds one candidate. Those
more frequent than it stay candidates, and the others become witnesses. A witness that is in every basket of a child
defeats it: nothing under that child is closed or maximal.
"""

from typing import Any, NamedTuple

import numpy as np

from basketry.jit import inlined
from basketry.jit.lanes import LANES, Lanes, lane_numbers, load, packed, store
from basketry.jit.machine import Pointer, at, opaque, popcount
from basketry.rows import sort_run
from basketry.search.goal import ALL, MAXIMAL, Goal

# The layouts of a table.
SPARSE, COLUMNS, MASKS = range(3)
# The outcomes of projecting a child. After CRAMPED, the child's `words_end` and `cells_end` say how much room it needs.
FOUND, DEFEATED, CRAMPED = range(3)
# The child that adds no item of its own. It takes every row of a sparse table, and elsewhere the rows with every
# candidate.
WHOLE = -1

_FIELDS = (
    "layout",
    "support",
    "length",  # of the path
    "required",  # items of the path that are not optional
    "n_items",
    "n_rows",  # for COLUMNS, words of 64 rows
    "n_children",
    "next",  # the children still to visit are those from `next` to `stop`
    "stop",
    "extensible",  # whether any item is frequent here without being in every basket
    "leaps",  # whether the only child is WHOLE
    "joint_support",  # the count of that child
    # Where things start in the arena:
    "children",  # the candidates
    "ranks",  # each item's rank
    "supports",  # each candidate's count, and 0 for a witness
    "table",
    "weights",
    "starts",  # SPARSE: where each child's rows are listed
    "words_end",
    "cells_end",
    # MASKS: sets of items
    "candidates",
    "witnesses",
    "merged_bits",  # how many items told rows apart when they were last merged
)
FRAME = np.dtype([(name, np.int64) for name in _FIELDS])
Frame = Any

_FEW_ITEMS = 96
_PLACE_BITS = 31


class Arena(NamedTuple):
    """Memory for tables. A worker's own has two buffers, one of each width. A root's may point into the data."""

    words: Pointer
    offsets: Pointer
    weights: Pointer
    items: Pointer
    occurrences: Pointer


class Workspace(NamedTuple):
    """What one worker writes to. Between steps `tally` is all 0 and `new_ids` all -1."""

    words: Pointer
    cells: Pointer
    n_words: int
    n_cells: int
    path: Pointer
    tally: Pointer
    new_ids: Pointer
    found: Pointer
    values: Pointer
    block_items: Pointer
    block_rows: Pointer
    slots: Pointer


@inlined
def padded(n_words: int) -> int:
    return (n_words + LANES - 1) & -LANES


@inlined
def reserve(frame: Frame, n_words: int) -> int:
    """Take aligned words from the end of the arena, with a spare vector after them. Returns where they start."""
    start = frame.words_end
    frame.words_end = start + padded(n_words) + LANES
    return start


@inlined
def fits(frame: Frame, space: Workspace) -> bool:
    return (frame.words_end <= space.n_words) & (frame.cells_end <= space.n_cells)


@inlined
def absorb(frame: Frame, rank: int, space: Workspace, goal: Goal) -> None:
    """Add to the path an item that is in every basket. Among all itemsets it is optional."""
    space.path[frame.length] = ~rank if goal.kind == ALL else rank
    frame.length += 1
    frame.required += goal.kind != ALL


@inlined
def note_frequent(base: int, counts: Lanes, values: Lanes, n_found: int, space: Workspace, goal: Goal) -> int:
    """Add those of the items from `base` that are frequent to `found`, with their values. Returns how many it has."""
    frequent = counts >= goal.min_count
    store(space.found, n_found, packed(lane_numbers() + base, frequent))
    store(space.values, n_found, packed(values, frequent))
    return n_found + popcount(frequent)


@inlined
def sort_out(
    source: Arena, parent: Frame, item: int, n_found: int, as_bits: bool, child: Frame, space: Workspace, goal: Goal
) -> bool:
    """Divide the frequent items, which are in `found` with their counts (or their rows, `as_bits`) in `values`.

    Those in every row are absorbed. The rest become the child's items, and stay in `found` and `values`. Returns False
    if a witness defeats the child. No branch here depends on the data.
    """
    words, old_ranks, old_supports = space.words, at(source.words, parent.ranks), at(source.words, parent.supports)
    ranks, supports, children = at(words, child.ranks), at(words, child.supports), at(words, child.children)
    support, length, n_live, n_children, defeated = child.support, child.length, 0, 0, False
    rival = 0 if item == WHOLE else support
    position = 0
    while position < n_found:
        other, value = space.found[position], space.values[position]
        count, rank = popcount(value) if as_bits else value, old_ranks[other]
        # Of equal counts the earlier item stays a candidate. A sparse table is in that order already.
        candidate = other < item if parent.layout == SPARSE else old_supports[other] - rival + (other < item) > 0
        everywhere = count == support
        defeated |= everywhere & (not candidate) & (other != item)
        space.path[length] = ~rank if goal.kind == ALL else rank
        length += everywhere & candidate
        space.found[n_live], space.values[n_live] = other, value
        ranks[n_live], supports[n_live], children[n_children] = rank, count * candidate, n_live
        n_live += (not everywhere) & (candidate | (goal.kind != ALL))
        n_children += (not everywhere) & candidate
        position = opaque(position + 1)
    child.required += (length - child.length) * (goal.kind != ALL)
    child.length, child.n_items, child.extensible = length, n_live, n_live
    child.n_children = n_children * worth_extending(child, n_children, goal)
    return goal.kind == ALL or not defeated


@inlined
def worth_extending(frame: Frame, n_candidates: int, goal: Goal) -> bool:
    return (n_candidates > 0) & (frame.required < goal.max_len) & (frame.length + n_candidates >= goal.min_len)


@inlined
def is_reported(frame: Frame, goal: Goal) -> bool:
    wanted = (goal.kind != MAXIMAL) | (frame.extensible == 0)
    return wanted & (frame.length >= goal.min_len) & (frame.required <= goal.max_len)


@inlined
def place_by_support(frame: Frame, words: Pointer, keys: Pointer, places: Pointer) -> None:
    """Set `places[item]` so that the candidates come first, the most frequent in front, and the witnesses after."""
    n_children, last_place = frame.n_children, (1 << _PLACE_BITS) - 1
    n_placed = n_children
    for item in range(frame.n_items):
        places[item] = n_placed
        n_placed += words[frame.supports + item] == 0
    for position in range(n_children):
        item = words[frame.children + position]
        # Any order is correct, so huge counts may tie.
        keys[position] = (last_place - min(words[frame.supports + item], last_place)) << _PLACE_BITS | item
    if n_children > _FEW_ITEMS:
        sort_run(keys, 0, n_children)
        for position in range(n_children):
            places[keys[position] & last_place] = position
        return
    for position in range(n_children):
        n_before = 0
        for base in range(0, n_children, LANES):
            present = (1 << min(n_children - base, LANES)) - 1
            n_before += popcount(present & ~(load(keys, base) >= keys[position]))
        places[keys[position] & last_place] = n_before
