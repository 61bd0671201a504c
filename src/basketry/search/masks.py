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
_LEAST_DEPTH = 4
_CANDIDATES_PER_LEVEL = 3
_MOST_ROWS = 1 << 17
_LARGEST_SUPPORT = 2**31 - 1
# A merge pays with more rows and candidates than this, once this many items have gone since the last one.
_ROWS_TO_MERGE = 12
_CANDIDATES_TO_MERGE = 3
_BITS_TO_MERGE = 2
_BITS_TO_MERGE_WITH_WITNESSES = 6
_ROWS_TO_SUBTRACT = 24


@inlined
def suits_masks(frame: Frame, words: Pointer, goal: Goal) -> bool:
    """Whether a table of columns is worth turning: the search under it must go deep, for rows to become equal."""
    if frame.n_items > MASK_BITS or frame.support > _LARGEST_SUPPORT:
        return False
    if frame.n_rows < _FEWEST_WORDS or frame.n_children < _FEWEST_CANDIDATES:
        return False
    # How many candidates would be frequent together if they were independent.
    depth, expected = 0, float(words[frame.supports])
    while expected >= goal.min_count and depth + 1 < frame.n_children:
        depth += 1
        expected *= words[frame.supports + depth] / frame.support
    return depth >= _LEAST_DEPTH and depth * _CANDIDATES_PER_LEVEL >= frame.n_children


@inlined
def _end_table(frame: Frame, n_rows: int, words: Pointer) -> None:
    """A vector may read past the last row, so empty rows follow it."""
    store(words, frame.table + n_rows, spread(0))
    store(words, frame.weights + n_rows, spread(0))
    frame.n_rows = n_rows


@inlined
def _merge(frame: Frame, space: Workspace, goal: Goal) -> None:
    """Add each row to an earlier twin, if it has one. A collision only misses a merge, so no slot needs clearing."""
    masks, weights, slots = at(space.words, frame.table), at(space.words, frame.weights), space.slots
    telling = frame.candidates | (frame.witnesses if goal.kind == MAXIMAL else 0)
    n_rows, unused_bits, row = frame.n_rows, 64 - min(bit_length(frame.n_rows) + 1, SLOT_BITS), 0
    while row < n_rows:
        mask, weight = masks[row], weights[row]
        slot = shift_down((mask & telling) * GOLDEN_RATIO, unused_bits)
        twin = min(slots[slot], row)
        slots[slot] = target = row + (twin - row) * opaque((masks[twin] ^ mask) & telling == 0)
        weights[row] = 0
        weights[target] += weight
        masks[target] &= mask
        row = opaque(row + 1)
    store(weights, n_rows, spread(0))
    n_kept = base = 0
    while base < n_rows:
        kept = load(weights, base) != 0
        store(masks, n_kept, packed(load(masks, base), kept))
        store(weights, n_kept, packed(load(weights, base), kept))
        n_kept += popcount(kept)
        base = opaque(base + LANES)
    _end_table(frame, n_kept, space.words)
    frame.merged_bits = popcount(telling)


@inlined
def _turn_word(columns: Pointer, weight: int, frame: Frame, words: Pointer, goal: Goal) -> None:
    """Append the rows of one word of columns. Only the counts of witnesses need rows that have no candidate."""
    rows, n_rows = 0, frame.n_rows
    for item in range(frame.n_items if goal.kind == MAXIMAL else frame.n_children):
        rows |= columns[item]
    while rows:
        mask = base = 0
        while base < frame.n_items:
            mask |= ((load(columns, base) & (rows & -rows)) != 0) << base
            base = opaque(base + LANES)
        words[frame.table + n_rows], words[frame.weights + n_rows] = mask, weight
        n_rows += 1
        rows &= rows - 1
    frame.n_rows = n_rows


@subroutine
def masks_from_columns(frame: Frame, space: Workspace, goal: Goal) -> int:
    """Turn the frame's table, unless too many of its rows differ."""
    words, as_columns = space.words, (frame.table, frame.weights, frame.n_rows, frame.words_end)
    columns, shifts, n_words = at(words, frame.table), at(words, frame.weights), frame.n_rows
    room = min(64 * n_words, _MOST_ROWS)
    frame.table, frame.weights, frame.n_rows = reserve(frame, room), reserve(frame, room), 0
    if not fits(frame, space):
        return CRAMPED
    frame.candidates = shift_down(-1, 64 - frame.n_children)
    frame.witnesses = shift_down(-1, 64 - frame.n_items) & ~frame.candidates
    for word in range(n_words):
        _turn_word(at(columns, word * padded(frame.n_items)), 1 << shifts[word], frame, words, goal)
        if word + 1 == n_words or frame.n_rows + 64 > room:
            _merge(frame, space, goal)
            if word + 1 < n_words and 2 * frame.n_rows > room:
                frame.table, frame.weights, frame.n_rows, frame.words_end = as_columns
                return FOUND
    for item in range(frame.n_items):
        words[BIT_RANKS + item] = words[frame.ranks + item]
    frame.layout, frame.ranks = MASKS, BIT_RANKS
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
def _select(old: Pointer, parent: Frame, wanted: int, inverted: bool, child: Frame, words: Pointer) -> int:
    """Copy the rows that have all the wanted items, or else the others. Returns the items in all the former."""
    masks, weights, flipped = at(old, parent.table), at(old, parent.weights), inverted * ((1 << LANES) - 1)
    new_masks, new_weights, n_old = at(words, child.table), at(words, child.weights), parent.n_rows
    n_rows, base, common = 0, 0, spread(-1)
    while base < n_old:
        block = load(masks, base)
        held = (block & wanted) == wanted
        common = choose(held, common & block, common)
        store(new_masks, n_rows, packed(block, held ^ flipped))
        store(new_weights, n_rows, packed(load(weights, base), held ^ flipped))
        n_rows += popcount(held ^ flipped)
        base = opaque(base + LANES)
    _end_table(child, n_rows, words)
    return common_bits(common)


@inlined
def _subtract_from(totals: Pointer, items: int, supports: Pointer, goal: Goal) -> int:
    """Turn counts of the rows that were left out into counts of the others. Returns the frequent items."""
    frequent = 0
    for base in range(0, bit_length(items), LANES):
        counts = load(totals, base) - load(supports, base)
        store(supports, base, counts)
        frequent |= (counts >= goal.min_count) << base
    return frequent & items


@inlined
def project_masks(source: Arena, parent: Frame, item: int, child: Frame, space: Workspace, goal: Goal) -> int:
    old, words = source.words, space.words
    child.table, child.weights = reserve(child, parent.n_rows + LANES), reserve(child, parent.n_rows + LANES)
    child.supports, child.children = reserve(child, MASK_BITS), reserve(child, MASK_BITS)
    if not fits(child, space):
        return CRAMPED
    wanted = candidates = parent.candidates
    if item != WHOLE:
        wanted = 1 << item
        # The bits are in order of their counts on entry. Only looking ahead gains from ordering them again.
        candidates &= _more_frequent(at(old, parent.supports), candidates, item) if goal.kind == MAXIMAL else wanted - 1
    witnesses = 0 if goal.kind == ALL else (parent.witnesses | parent.candidates) & ~(candidates | wanted)

    # Maximal itemsets have many items to count. Where most rows stay, it is cheaper to count those that go.
    by_difference = (
        goal.kind == MAXIMAL and parent.n_rows > _ROWS_TO_SUBTRACT and 3 * child.support > 2 * parent.support
    )
    everywhere = _select(old, parent, wanted, by_difference, child, words)
    if everywhere & witnesses:
        return DEFEATED
    absorb(child, at(old, BIT_RANKS), everywhere & candidates, space, goal)
    counted = candidates & ~everywhere | (witnesses if goal.kind == MAXIMAL else 0)
    frequent = _count(child, counted, words, goal)
    if by_difference:
        frequent = _subtract_from(at(old, parent.supports), counted, at(words, child.supports), goal)
    child.extensible, candidates = frequent, candidates & frequent
    if not worth_extending(child, popcount(candidates), goal):
        return FOUND

    if by_difference:
        _select(old, parent, wanted, False, child, words)
    child.layout, child.ranks, child.candidates = MASKS, BIT_RANKS, candidates
    child.witnesses = witnesses & frequent if goal.kind == MAXIMAL else witnesses
    child.n_children, child.merged_bits = popcount(candidates), parent.merged_bits
    for position in range(child.n_children):
        words[child.children + position] = lowest_bit(candidates)
        candidates &= opaque(candidates - 1)
    n_gone = parent.merged_bits - popcount(frequent)
    shrunk = n_gone >= (_BITS_TO_MERGE_WITH_WITNESSES if goal.kind == MAXIMAL else _BITS_TO_MERGE)
    if shrunk and child.n_rows > _ROWS_TO_MERGE and child.n_children > _CANDIDATES_TO_MERGE:
        _merge(child, space, goal)
    return FOUND
