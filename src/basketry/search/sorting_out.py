"""What becomes of each item under a child, once it is counted.

The counts arrive in `values`, with two bit sets over the parent's items: `frequent`, and `everywhere` for those in
every row. Most children are defeated or have no children of their own, and those cost nothing for each item.
"""

from basketry.jit import inlined
from basketry.jit.lanes import LANES, Lanes, load, spread, store
from basketry.jit.machine import Pointer, at, lowest_bit, opaque, popcount, shift_down
from basketry.rows import sort_run
from basketry.search.frames import COUNTING, Frame, Workspace, absorb, worth_extending
from basketry.search.goal import ALL, Goal

_FEWEST_TO_SORT = 6
_MOST_TO_SORT_BY_COUNTING = 96
_PLACE_BITS = 31
_LAST_PLACE = (1 << _PLACE_BITS) - 1


@inlined
def flagged(counts: Lanes, base: int, flags: tuple[int, int], support: int, goal: Goal) -> tuple[int, int]:
    """A word each of `frequent` and `everywhere`, with the bits of the items from `base` added."""
    return flags[0] | (counts >= goal.min_count) << (base & 63), flags[1] | (counts == support) << (base & 63)


@inlined
def _first_bits(n_bits: int) -> int:
    return shift_down(-1, 64 - min(n_bits, 64)) if n_bits > 0 else 0


@inlined
def earlier_flags(base: int, space: Workspace) -> tuple[int, int]:
    """What `flagged` has to go on from at `base`."""
    earlier = (1 << (base & 63)) - 1
    return space.frequent[base >> 6] & earlier, space.everywhere[base >> 6] & earlier


@inlined
def any_live(n_items: int, space: Workspace) -> bool:
    """Whether any of the first items is frequent without being everywhere."""
    live = 0
    for word in range((n_items + 63) >> 6):
        live |= space.frequent[word] & ~space.everywhere[word] & _first_bits(n_items - 64 * word)
    return live != 0


@inlined
def judge(ranks: Pointer, n_items: int, n_before: int, item: int, child: Frame, space: Workspace, goal: Goal) -> bool:
    """Absorb what is everywhere, and leave the live items in `frequent`. Returns False if the child is defeated.

    The first `n_before` items stay candidates, and those after `item` are witnesses.
    """
    n_live = n_candidates = word = 0
    while 64 * word < n_items:
        candidates = _first_bits(n_before - 64 * word)
        witnesses = 0 if goal.kind == ALL else ~_first_bits(item + 1 - 64 * word)
        everywhere = space.everywhere[word]
        if everywhere & witnesses:
            return False
        absorb(child, at(ranks, 64 * word), everywhere & candidates, space, goal)
        space.frequent[word] = live = space.frequent[word] & ~everywhere & (candidates | witnesses)
        n_live += popcount(live)
        n_candidates += popcount(live & candidates)
        word += 1
    child.n_items = child.extensible = n_live
    child.n_children = n_candidates * worth_extending(child, n_candidates, goal)
    return True


@inlined
def _sort_candidates(n_children: int, as_bits: bool, space: Workspace) -> None:
    kept, keys = space.kept, space.keys
    for position in range(n_children):
        value = space.values[kept[position]]
        # Any order is correct, so huge counts may tie.
        count = min(popcount(value) if as_bits else value, _LAST_PLACE)
        keys[position] = (_LAST_PLACE - count) << _PLACE_BITS | kept[position]
    if n_children > _MOST_TO_SORT_BY_COUNTING:
        sort_run(keys, 0, n_children)
        for position in range(n_children):
            kept[position] = keys[position] & _LAST_PLACE
        return
    store(keys, n_children, spread(-1))
    for position in range(n_children):
        n_after = base = 0
        while base < n_children:
            n_after += popcount(load(keys, base) > keys[position])
            base = opaque(base + LANES)
        kept[n_children - 1 - n_after] = keys[position] & _LAST_PLACE


@inlined
def adopt(ranks: Pointer, as_bits: bool, child: Frame, space: Workspace) -> None:
    """Make the live items the child's, and list their old numbers in `kept`. `as_bits` values are sets of rows."""
    n_items, n_kept, word = child.n_items, 0, 0
    while n_kept < n_items:
        live = space.frequent[word]
        while live:
            space.kept[n_kept] = 64 * word + lowest_bit(live)
            n_kept += 1
            live &= opaque(live - 1)
        word += 1
    if child.n_children >= _FEWEST_TO_SORT:
        _sort_candidates(child.n_children, as_bits, space)
    new_ranks, supports, position = at(space.words, child.ranks), at(space.words, child.supports), 0
    while position < n_items:
        value = space.values[space.kept[position]]
        new_ranks[position], supports[position] = ranks[space.kept[position]], popcount(value) if as_bits else value
        position = opaque(position + 1)
    child.children = COUNTING
