"""The state of a depth-first search: a stack of frames, whose tables lie in an arena.

A frame is one itemset (the path) with the table of the baskets that hold it. The table's first items are candidates,
which may extend the itemset. The rest are witnesses, which belong to branches that answer for them. A child adds one
candidate: those before it stay candidates, and those after it become witnesses. A witness that is in every basket of a
child defeats it, since nothing under that child is closed or maximal. Any order of the candidates is correct, and the
most frequent first is fastest.
"""

from typing import Any, NamedTuple

import numpy as np

from basketry.jit import inlined
from basketry.jit.lanes import LANES
from basketry.jit.machine import Pointer, lowest_bit, opaque, popcount
from basketry.rows import Int64s
from basketry.search.goal import ALL, MAXIMAL, Goal

# The layouts of a table.
SPARSE, COLUMNS, MASKS = range(3)
# The outcomes of projecting a child. After CRAMPED, the child's `words_end` and `cells_end` say how much room it needs.
FOUND, DEFEATED, CRAMPED = range(3)
# The child that adds all the candidates at once.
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
    "supports",  # each candidate's count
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

# A worker's arena starts with the ranks of the bits of masks, which keep their items all the way down. Then comes the
# list 0, 1, 2, ..., which serves every frame whose children are its first items.
MASK_BITS = 64
BIT_RANKS, COUNTING = 0, MASK_BITS


class Arena(NamedTuple):
    """Memory for tables. A worker's own has two buffers, one of each width. A root's may point into the data."""

    words: Pointer
    offsets: Pointer
    weights: Pointer
    items: Pointer
    occurrences: Pointer


class Workspace(NamedTuple):
    """What one worker writes to. Between steps `tally` is all 0 and `new_ids` all -1.

    `values`, `frequent`, `everywhere`, `kept` and `keys` pass a child's counts through `sorting_out`.
    """

    words: Pointer
    cells: Pointer
    n_words: int
    n_cells: int
    path: Pointer
    tally: Pointer
    new_ids: Pointer
    values: Pointer
    frequent: Pointer
    everywhere: Pointer
    kept: Pointer
    keys: Pointer
    block_items: Pointer
    block_rows: Pointer
    slots: Pointer


def aligned_words(n_words: int) -> Int64s:
    words = np.empty(n_words + LANES, np.int64)
    return words[-words.ctypes.data // 8 % LANES :][:n_words]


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
def absorb(frame: Frame, ranks: Pointer, items: int, space: Workspace, goal: Goal) -> None:
    """Add to the path a set of items that are in every basket. Among all itemsets they are optional."""
    length = frame.length
    frame.length, frame.required = length + popcount(items), frame.required + popcount(items) * (goal.kind != ALL)
    while items:
        rank = ranks[lowest_bit(items)]
        space.path[length] = ~rank if goal.kind == ALL else rank
        length += 1
        items &= opaque(items - 1)


@inlined
def worth_extending(frame: Frame, n_candidates: int, goal: Goal) -> bool:
    return (n_candidates > 0) & (frame.required < goal.max_len) & (frame.length + n_candidates >= goal.min_len)


@inlined
def is_reported(frame: Frame, goal: Goal) -> bool:
    wanted = (goal.kind != MAXIMAL) | (frame.extensible == 0)
    return wanted & (frame.length >= goal.min_len) & (frame.required <= goal.max_len)
