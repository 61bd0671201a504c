"""Tables of at most 64 items in which a row is one word, for dense data: rows that no longer differ are merged.

For closed itemsets it only matters whether a witness is in every row. So rows merge if their candidates agree, and keep
the witnesses that all of them have. Maximal itemsets need the witnesses' counts, so there the witnesses must agree too.
"""

from basketry.jit import inlined, subroutine
from basketry.jit.lanes import EVERY_LANE, LANES, choose, common_bits, lane_numbers, load, packed, spread, store
from basketry.jit.machine import Pointer, at, bit_length, lowest_bit, popcount, shift_down
from basketry.rows import scramble
from basketry.search.frames import (
    CRAMPED,
    DEFEATED,
    FOUND,
    MASKS,
    WHOLE,
    Arena,
    Frame,
    Workspace,
    absorb,
    fits,
    more_frequent,
    padded,
    place_by_support,
    reserve,
    worth_extending,
)
from basketry.search.goal import ALL, MAXIMAL, Goal

MAX_ITEMS = 64
"""Bits keep their items all the way down, so their ranks stand once, in this many words at the start of the arena."""
SLOT_BITS = 15

TUNE_W, TUNE_K, TUNE_R, TUNE_C = 4, 5, 16, 2


@inlined
def suits_masks(frame: Frame, words: Pointer, goal: Goal) -> bool:
    """Whether the search under a table of columns looks deep enough to repay turning it."""
    if frame.n_items > MAX_ITEMS or frame.n_rows < TUNE_W or frame.n_children < TUNE_K:
        return False
    total = 0.0
    for position in range(frame.n_children):
        total += words[frame.supports + words[frame.children + position]]
    share = total / frame.n_children / frame.support
    return share * share * frame.support >= goal.min_count


@inlined
def _merge(frame: Frame, space: Workspace, goal: Goal) -> None:
    """Merge rows, and drop those without a candidate. A collision only misses a merge, so no slot needs clearing."""
    masks, weights, slots = at(space.words, frame.table), at(space.words, frame.weights), space.slots
    telling = frame.candidates | (frame.witnesses if goal.kind == MAXIMAL else 0)
    unused_bits, n_kept = 64 - min(bit_length(frame.n_rows) + 1, SLOT_BITS), 0
    for row in range(frame.n_rows):
        mask, weight = masks[row], weights[row]
        slot = shift_down(scramble(mask & telling), unused_bits)
        masks[n_kept], weights[n_kept] = -1, 0
        twin = min(slots[slot], n_kept)
        target = twin if (masks[twin] ^ mask) & telling == 0 else n_kept
        masks[target] &= mask
        weights[target] += weight
        slots[slot] = target
        n_kept += (target == n_kept) & (mask & frame.candidates != 0)
    store(masks, n_kept, spread(0))
    frame.n_rows = n_kept


@subroutine
def masks_from_columns(frame: Frame, space: Workspace, goal: Goal) -> int:
    words, places, ordered, stride = space.words, space.found, space.values, padded(frame.n_items)
    columns, shifts, supports = at(words, frame.table), at(words, frame.weights), at(words, frame.supports)
    most = min(64 * frame.n_rows, frame.support)
    frame.table, frame.weights, new_supports = reserve(frame, most), reserve(frame, most), reserve(frame, MAX_ITEMS)
    if not fits(frame, space):
        return CRAMPED
    place_by_support(frame, words, ordered, places)
    for base in range(0, stride, LANES):
        store(words, new_supports + base, spread(0))
        store(ordered, base, spread(0))
    for item in range(frame.n_items):
        words[places[item]], words[new_supports + places[item]] = words[frame.ranks + item], supports[item]
        words[frame.children + item] = item
    n_rows = 0
    for word in range(frame.n_rows):
        rows = 0
        for item in range(frame.n_items):
            ordered[places[item]] = column = columns[word * stride + item]
            rows |= column if supports[item] else 0
        while rows:
            mask = 0
            for base in range(0, stride, LANES):
                mask |= ((load(ordered, base) & (rows & -rows)) != 0) << base
            words[frame.table + n_rows], words[frame.weights + n_rows] = mask, 1 << shifts[word]
            n_rows += 1
            rows &= rows - 1
    frame.layout, frame.n_rows, frame.ranks, frame.supports = MASKS, n_rows, 0, new_supports
    frame.candidates = shift_down(-1, 64 - frame.n_children)
    frame.witnesses = shift_down(-1, 64 - frame.n_items) & ~frame.candidates
    _merge(frame, space, goal)
    return FOUND


@inlined
def joint_support_in_masks(words: Pointer, frame: Frame) -> int:
    masks, weights, candidates, support = at(words, frame.table), at(words, frame.weights), frame.candidates, 0
    for row in range(frame.n_rows):
        support += weights[row] if masks[row] & candidates == candidates else 0
    return support


@inlined
def _count(frame: Frame, items: int, words: Pointer, goal: Goal) -> int:
    """Count these items into the frame's supports, and return the frequent ones."""
    masks, weights, frequent = at(words, frame.table), at(words, frame.weights), 0
    for base in range(0, bit_length(items), LANES):
        counts, wanted = spread(0), shift_down(items, base) & EVERY_LANE
        if wanted:
            bits = spread(1) << (lane_numbers() + base)
            for row in range(frame.n_rows):
                counts = choose((bits & masks[row]) != 0, counts + weights[row], counts)
        store(words, frame.supports + base, counts)
        frequent |= ((counts >= goal.min_count) & wanted) << base
    return frequent


@inlined
def project_masks(source: Arena, parent: Frame, item: int, child: Frame, space: Workspace, goal: Goal) -> int:
    old, words = source.words, space.words
    child.table, child.weights = reserve(child, parent.n_rows), reserve(child, parent.n_rows)
    child.supports, child.children = reserve(child, MAX_ITEMS), reserve(child, MAX_ITEMS)
    if not fits(child, space):
        return CRAMPED
    wanted = candidates = parent.candidates
    if item != WHOLE:
        wanted, ahead = 1 << item, 0
        for base in range(0, bit_length(candidates), LANES):
            ahead |= more_frequent(at(old, parent.supports), base, item, child.support) << base
        candidates &= ahead
    witnesses = 0 if goal.kind == ALL else (parent.witnesses | parent.candidates) & ~(candidates | wanted)

    n_rows, common = 0, spread(-1)
    for base in range(0, parent.n_rows, LANES):
        masks = load(old, parent.table + base)
        held = (masks & wanted) == wanted
        common = choose(held, common & masks, common)
        store(words, child.table + n_rows, packed(masks, held))
        store(words, child.weights + n_rows, packed(load(old, parent.weights + base), held))
        n_rows += popcount(held)
    everywhere = common_bits(common)
    if everywhere & witnesses:
        return DEFEATED
    absorbed, candidates = everywhere & candidates, candidates & ~everywhere
    while absorbed:
        absorb(child, old[lowest_bit(absorbed)], space, goal)
        absorbed &= absorbed - 1

    child.n_rows = n_rows
    child.extensible = frequent = _count(child, candidates | (witnesses if goal.kind == MAXIMAL else 0), words, goal)
    candidates &= frequent
    if not worth_extending(child, popcount(candidates), goal):
        return FOUND
    child.layout, child.ranks, child.candidates = MASKS, 0, candidates
    child.witnesses = witnesses & frequent if goal.kind == MAXIMAL else witnesses
    for base in range(0, bit_length(candidates), LANES):
        block = shift_down(candidates, base) & EVERY_LANE
        store(words, child.children + child.n_children, packed(lane_numbers() + base, block))
        child.n_children += popcount(block)
    store(words, child.table + n_rows, spread(0))
    if n_rows > TUNE_R and child.n_children > TUNE_C:
        _merge(child, space, goal)
    return FOUND
