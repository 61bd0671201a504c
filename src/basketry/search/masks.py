"""Tables of at most 64 items in which a row is one word, for dense data: rows that no longer differ are merged.

For closed itemsets it only matters whether a witness is in every row. So rows merge if their candidates agree, and keep
the witnesses that all of them have. Maximal itemsets need the witnesses' counts, so there the witnesses must agree too.
"""

from basketry.jit import inlined, subroutine
from basketry.jit.lanes import LANES, add_to_set_bits, choose, common_bits, load, packed, spread, store, store_counters
from basketry.jit.machine import Pointer, at, bit_length, lowest_bit, opaque, popcount, shift_down
from basketry.rows import GOLDEN_RATIO
from basketry.search.frames import (
    BIT_RANKS,
    CRAMPED,
    DEFEATED,
    FOUND,
    MASK_BITS,
    MASKS,
    WHOLE,
    Arena,
    Frame,
    Workspace,
    absorb,
    fits,
    padded,
    reserve,
    worth_extending,
)
from basketry.search.goal import ALL, MAXIMAL, Goal

SLOT_BITS = 15

_FEWEST_WORDS = 2
_FEWEST_CANDIDATES = 6
_LARGEST_SUPPORT = 2**31 - 1
# A merge pays with more rows and candidates than this, once this many items have gone since the last one.
_ROWS_TO_MERGE = 12
_CANDIDATES_TO_MERGE = 3
_BITS_TO_MERGE = 4


@inlined
def suits_masks(frame: Frame, words: Pointer, goal: Goal) -> bool:
    """Whether the search under a table of columns looks deep enough to repay turning it."""
    if frame.n_items > MASK_BITS or frame.support > _LARGEST_SUPPORT:
        return False
    if frame.n_rows < _FEWEST_WORDS or frame.n_children < _FEWEST_CANDIDATES:
        return False
    total = 0.0
    for position in range(frame.n_children):
        total += words[frame.supports + position]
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
        slot = shift_down((mask & telling) * GOLDEN_RATIO, unused_bits)
        twin = slots[slot]
        if twin < n_kept and (masks[twin] ^ mask) & telling == 0:
            masks[twin] &= mask
            weights[twin] += weight
        else:
            masks[n_kept], weights[n_kept], slots[slot] = mask, weight, n_kept
            n_kept += mask & frame.candidates != 0
    frame.merged_bits = popcount(telling)
    store(masks, n_kept, spread(0))
    frame.n_rows = n_kept


@subroutine
def masks_from_columns(frame: Frame, space: Workspace, goal: Goal) -> int:
    words, stride = space.words, padded(frame.n_items)
    columns, shifts, most = at(words, frame.table), at(words, frame.weights), min(64 * frame.n_rows, frame.support)
    frame.table, frame.weights = reserve(frame, most), reserve(frame, most)
    if not fits(frame, space):
        return CRAMPED
    for item in range(frame.n_items):
        words[BIT_RANKS + item] = words[frame.ranks + item]
    n_rows = 0
    for word in range(frame.n_rows):
        rows = 0
        for item in range(frame.n_children):
            rows |= columns[word * stride + item]
        while rows:
            mask = base = 0
            while base < stride:
                mask |= ((load(columns, word * stride + base) & (rows & -rows)) != 0) << base
                base = opaque(base + LANES)
            words[frame.table + n_rows], words[frame.weights + n_rows] = mask, 1 << shifts[word]
            n_rows += 1
            rows &= rows - 1
    frame.layout, frame.n_rows, frame.ranks = MASKS, n_rows, BIT_RANKS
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
    """Count these items into the frame's supports, sixteen at a time, and return the frequent ones."""
    masks, weights, frequent, waiting = at(words, frame.table), at(words, frame.weights), 0, items
    while waiting:
        base, low, high, row = lowest_bit(waiting) & -16, spread(0), spread(0), 0
        waiting &= ~(0xFFFF << base)
        while row < frame.n_rows:
            low = add_to_set_bits(low, masks, weights, row, base)
            high = add_to_set_bits(high, masks, weights, row, base | 8)
            row = opaque(row + 1)
        frequent |= store_counters(words, frame.supports + base, low, goal.min_count) << base
        frequent |= store_counters(words, frame.supports + base + 8, high, goal.min_count) << (base + 8)
    return frequent & items


@inlined
def _more_frequent(supports: Pointer, candidates: int, item: int) -> int:
    """The items that are more frequent than `item`. Of equal counts, the earlier item does."""
    above = level = base = 0
    while base < bit_length(candidates):
        for _ in range(4):
            above |= (load(supports, base) > supports[item]) << base
            level |= (load(supports, base) == supports[item]) << base
            base += LANES
    return above | level & ((1 << item) - 1)


@inlined
def project_masks(source: Arena, parent: Frame, item: int, child: Frame, space: Workspace, goal: Goal) -> int:
    old, words = source.words, space.words
    child.table, child.weights = reserve(child, parent.n_rows), reserve(child, parent.n_rows)
    child.supports, child.children = reserve(child, MASK_BITS), reserve(child, MASK_BITS)
    if not fits(child, space):
        return CRAMPED
    wanted = candidates = parent.candidates
    if item != WHOLE:
        wanted = 1 << item
        # The bits are in order of their counts on entry. Only looking ahead gains from ordering them again.
        candidates &= _more_frequent(at(old, parent.supports), candidates, item) if goal.kind == MAXIMAL else wanted - 1
    witnesses = 0 if goal.kind == ALL else (parent.witnesses | parent.candidates) & ~(candidates | wanted)

    n_rows, base, common = 0, 0, spread(-1)
    while base < parent.n_rows:
        masks = load(old, parent.table + base)
        held = (masks & wanted) == wanted
        common = choose(held, common & masks, common)
        store(words, child.table + n_rows, packed(masks, held))
        store(words, child.weights + n_rows, packed(load(old, parent.weights + base), held))
        n_rows += popcount(held)
        base = opaque(base + LANES)
    everywhere = common_bits(common)
    if everywhere & witnesses:
        return DEFEATED
    absorb(child, at(old, BIT_RANKS), everywhere & candidates, space, goal)
    candidates &= ~everywhere

    child.n_rows = n_rows
    child.extensible = frequent = _count(child, candidates | (witnesses if goal.kind == MAXIMAL else 0), words, goal)
    candidates &= frequent
    if not worth_extending(child, popcount(candidates), goal):
        return FOUND
    child.layout, child.ranks, child.candidates = MASKS, BIT_RANKS, candidates
    child.witnesses = witnesses & frequent if goal.kind == MAXIMAL else witnesses
    child.n_children = popcount(candidates)
    for position in range(child.n_children):
        words[child.children + position] = lowest_bit(candidates)
        candidates &= opaque(candidates - 1)
    store(words, child.table + n_rows, spread(0))
    child.merged_bits = parent.merged_bits
    shrunk = popcount(frequent) + _BITS_TO_MERGE <= parent.merged_bits
    if shrunk and n_rows > _ROWS_TO_MERGE and child.n_children > _CANDIDATES_TO_MERGE:
        _merge(child, space, goal)
    return FOUND
