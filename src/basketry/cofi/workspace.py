"""One worker's state. It lives in arrays, so that a kernel can stop after any leap and carry on in its next call.

The search is a stack of levels. A level is a pattern with the bases that hold it, cut down to the items that are still
live. Those are numbered afresh: first the candidates that may yet join the pattern, most frequent first, then the
witnesses, which may not join it but can show that it is not closed or not maximal.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from basketry.jit import inlined
from basketry.jit.machine import Pointer, at
from basketry.rows import Int32s, Int64s, sort_run
from basketry.search.goal import ALL, MAXIMAL, Goal

Level = Any
"""One record of `LEVEL`."""

LEVEL = np.dtype(
    [
        (field, np.int64)
        for field in (
            "length",  # How much of `Workspace.pattern` is this level's.
            "n_required",  # How many of those items are not optional.
            "n_bases",
            "masked",  # Whether each base is a bit mask. Otherwise it is a list of items.
            "pending",  # The candidates not yet tried: their bits if masked, else their number.
            "live",  # The bits of the live items, if masked.
            "labels",  # From here on, places in the arena. The rank of each live item.
            "branch_supports",
            "bases",  # Each base's mask, or where its list starts among the cells.
            "cells",
            "header",  # For lists: `links[header[item]:header[item + 1]]` are the bases that hold a candidate.
            "links",
            "end",
        )
    ]
)
CURSOR = np.dtype([(field, np.int64) for field in ("projection", "depth", "effort", "arena_wanted", "kept")])

DROPPED = -1
_SHARE_STEPS = 1 << 30
_ITEM_BITS = 32


class Wanted(NamedTuple):
    min_count: int
    min_len: int
    max_len: int
    closed: bool  # Also true for maximal itemsets, which are closed.
    maximal: bool

    @classmethod
    def of(cls, goal: Goal) -> Wanted:
        return cls(goal.min_count, goal.min_len, goal.max_len, goal.kind != ALL, goal.kind == MAXIMAL)


class Workspace(NamedTuple):
    """Between leaps `supports` is all zeros and `new_ids` is all `DROPPED`."""

    cursor: NDArray[np.void]
    levels: NDArray[np.void]
    arena: Int64s
    pattern: Int32s
    supports: Int64s
    seen: Int64s
    chosen: Int64s
    new_ids: Int64s

    @classmethod
    def of(cls, n_items: int, longest_row: int, arena_size: int) -> Workspace:
        """Level 0 is the empty pattern, whose labels are the ranks themselves. Those of level 1 always fit too."""
        levels, arena = np.zeros(longest_row + 3, LEVEL), np.empty(2 * n_items + arena_size, np.int64)
        levels["end"][0], arena[:n_items] = n_items, np.arange(n_items)
        pattern = np.empty(longest_row + 1, np.int32)
        seen, chosen = np.empty((2, n_items + 1), np.int64)
        supports, new_ids = np.zeros(n_items, np.int64), np.full(n_items, DROPPED)
        return cls(np.zeros(1, CURSOR), levels, arena, pattern, supports, seen, chosen, new_ids)


class Choice(NamedTuple):
    """What an intersection found. It is not `new` if it holds a witness: that pattern belongs to another branch."""

    new: bool
    n_candidates: int
    n_live: int


@inlined
def has_room(space: Workspace, end: int) -> bool:
    if end > len(space.arena):
        space.cursor[0].arena_wanted = end
        return False
    return True


@inlined
def begin_pattern(space: Workspace, parent: Level, child: Level, item: int) -> None:
    space.pattern[parent.length] = space.arena[parent.labels + item]
    child.length, child.n_required = parent.length + 1, parent.n_required + 1
    space.cursor[0].kept = min(space.cursor[0].kept, parent.length)


@inlined
def absorb(space: Workspace, wanted: Wanted, level: Level, rank: int) -> None:
    """Take in an item that all the pattern's bases hold. With or without it, the support is the same."""
    space.pattern[level.length] = rank if wanted.closed else ~rank
    level.length += 1
    level.n_required += wanted.closed


@inlined
def tally(space: Workspace, items: Pointer, length: int, branch_support: int, n_seen: int) -> int:
    """Add one list to the supports of its items. Returns how many different items have now been seen."""
    supports, seen = at(space.supports, 0), at(space.seen, 0)
    for cell in range(length):
        seen[n_seen] = item = items[cell]
        n_seen += supports[item] == 0
        supports[item] += branch_support
    return n_seen


@inlined
def choose(space: Workspace, wanted: Wanted, depth: int, pivot: int, support: int, n_seen: int) -> Choice:
    """Turn the tally of the lists that hold `pivot` into the pattern of level `depth + 1`, and list its live items."""
    parent, child = space.levels[depth], space.levels[depth + 1]
    supports, seen, chosen = at(space.supports, 0), at(space.seen, 0), at(space.chosen, 0)
    begin_pattern(space, parent, child, pivot)
    new, n_candidates, n_witnesses = support >= wanted.min_count, 0, 0
    for position in range(n_seen):
        item = seen[position]
        count, supports[item] = supports[item], 0
        if count < wanted.min_count or item == pivot:
            continue
        if item < pivot and count == support:
            absorb(space, wanted, child, space.arena[parent.labels + item])
        elif item < pivot:
            chosen[n_candidates] = int((1 - count / support) * _SHARE_STEPS) << _ITEM_BITS | item
            n_candidates += 1
        elif wanted.closed:
            new &= count < support
            seen[n_witnesses] = item
            n_witnesses += 1
    if new:
        sort_run(chosen, 0, n_candidates)
        for position in range(n_candidates):
            chosen[position] &= (1 << _ITEM_BITS) - 1
        for position in range(n_witnesses):
            chosen[n_candidates + position] = seen[position]
    return Choice(new, n_candidates, n_candidates + n_witnesses)


@inlined
def number_live_items(space: Workspace, parent: Level, child: Level, n_live: int, n_bases: int) -> None:
    """Give the chosen items their new ids, and lay out a level of at most `n_bases` lists."""
    child.labels = parent.end
    child.branch_supports = child.labels + n_live
    child.bases = child.branch_supports + n_bases
    child.cells = child.bases + n_bases + 1
    chosen, new_ids = at(space.chosen, 0), at(space.new_ids, 0)
    old_labels, labels = at(space.arena, parent.labels), at(space.arena, child.labels)
    for item in range(n_live):
        new_ids[chosen[item]], labels[item] = item, old_labels[chosen[item]]


@inlined
def forget_ids(space: Workspace, n_live: int) -> None:
    chosen, new_ids = at(space.chosen, 0), at(space.new_ids, 0)
    for item in range(n_live):
        new_ids[chosen[item]] = DROPPED


@inlined
def keep_live(space: Workspace, items: Pointer, length: int, kept: Pointer) -> int:
    """Copy the live items of a list under their new ids, and return their number. `kept` needs one spare cell."""
    new_ids, n_kept = at(space.new_ids, 0), 0
    for cell in range(length):
        kept[n_kept] = item = new_ids[items[cell]]
        n_kept += item != DROPPED
    return n_kept


@inlined
def table_size(n_keys: int) -> int:
    """The slots of a hash table that stays at most half full: under four for each key."""
    size = 2
    while size < 2 * n_keys:
        size *= 2
    return size
