"""Intersecting the bases that hold a candidate: as lists while many items are live, and then as bit masks."""

from basketry.cofi.workspace import (
    Choice,
    Level,
    Wanted,
    Workspace,
    absorb,
    begin_pattern,
    choose,
    forget_ids,
    keep_live,
    number_live_items,
    table_size,
    tally,
)
from basketry.jit import inlined, subroutine
from basketry.jit.machine import Pointer, at, bit_length, lowest_bit, popcount, shift_down
from basketry.rows import scramble

_MASK_BITS = 62  # Clear of the sign, so that `(1 << n) - 1` never overflows.
_WORTH_MERGING = 12
_EMPTY = -1


@inlined
def intersect_lists(space: Workspace, wanted: Wanted, depth: int, pivot: int) -> tuple[Choice, int]:
    """Leap from a level of lists to the intersection of its bases that hold `pivot`. Also returns the support."""
    level = space.levels[depth]
    header, links, bases = at(space.arena, level.header), at(space.arena, level.links), at(space.arena, level.bases)
    branch_supports, cells = at(space.arena, level.branch_supports), level.cells
    support = n_seen = effort = 0
    for link in range(header[pivot], header[pivot + 1]):
        base = links[link]
        length = bases[base + 1] - bases[base]
        n_seen = tally(space, at(space.arena, cells + bases[base]), length, branch_supports[base], n_seen)
        support, effort = support + branch_supports[base], effort + length
    space.cursor[0].effort += effort
    return choose(space, wanted, depth, pivot, support, n_seen), support


@inlined
def pass_on_lists(space: Workspace, wanted: Wanted, depth: int, pivot: int, choice: Choice) -> None:
    """Give the next level the bases that were just intersected."""
    parent, child, arena = space.levels[depth], space.levels[depth + 1], space.arena
    header, links = at(arena, parent.header), at(arena, parent.links)
    number_live_items(space, parent, child, choice.n_live, header[pivot + 1] - header[pivot])
    old_bases, old_supports, old_cells = at(arena, parent.bases), at(arena, parent.branch_supports), parent.cells
    bases, branch_supports, cells = at(arena, child.bases), at(arena, child.branch_supports), child.cells
    n_bases = bases[0] = 0
    for link in range(header[pivot], header[pivot + 1]):
        base = links[link]
        items, length = at(arena, old_cells + old_bases[base]), old_bases[base + 1] - old_bases[base]
        n_kept = keep_live(space, items, length, at(arena, cells + bases[n_bases]))
        bases[n_bases + 1], branch_supports[n_bases] = bases[n_bases] + n_kept, old_supports[base]
        n_bases += n_kept > 0
    child.n_bases = n_bases
    forget_ids(space, choice.n_live)
    prepare(space.arena, wanted, child, choice)


@subroutine
def prepare(arena: Pointer, wanted: Wanted, level: Level, choice: Choice) -> None:
    """Make a level of lists ready to leap from."""
    level.masked = choice.n_live <= _MASK_BITS
    if level.masked:
        level.pending, level.live = (1 << choice.n_candidates) - 1, (1 << choice.n_live) - 1
        _pack(arena, level)
        _merge(arena, wanted, level)
    else:
        level.pending = choice.n_candidates
        _link(arena, level)


@inlined
def _pack(arena: Pointer, level: Level) -> None:
    bases, cells = at(arena, level.bases), at(arena, level.cells)
    for base in range(level.n_bases):
        mask = 0
        for cell in range(bases[base], bases[base + 1]):
            mask |= 1 << cells[cell]
        bases[base] = mask


@inlined
def _link(arena: Pointer, level: Level) -> None:
    """A counting sort of the bases by candidate. Witnesses go to one spare slot, which saves a branch for each cell."""
    bases, cells, spare = at(arena, level.bases), at(arena, level.cells), level.pending
    n_cells = bases[level.n_bases]
    level.header = level.cells + n_cells
    level.links = level.header + spare + 1
    header, links = at(arena, level.header), at(arena, level.links)
    for item in range(spare + 1):
        header[item] = 0
    for cell in range(n_cells):
        header[min(cells[cell], spare)] += 1
    for item in range(spare):
        header[item + 1] += header[item]
    for base in range(level.n_bases - 1, -1, -1):
        for cell in range(bases[base], bases[base + 1]):
            item = min(cells[cell], spare)
            header[item] -= 1
            links[header[item]] = base
    level.end = level.links + header[spare]


@subroutine
def _merge(arena: Pointer, wanted: Wanted, level: Level) -> None:
    """Merge the masks that no later leap can tell apart. A witness of closedness must be in both to matter."""
    masks, branch_supports = at(arena, level.bases), at(arena, level.branch_supports)
    if level.n_bases >= _WORTH_MERGING:
        telling = level.live if wanted.maximal else level.pending
        table, slot_mask = at(arena, level.bases + level.n_bases), table_size(level.n_bases) - 1
        for slot in range(slot_mask + 1):
            table[slot] = _EMPTY
        n_kept = 0
        for base in range(level.n_bases):
            mask, branch_support = masks[base], branch_supports[base]
            slot = shift_down(scramble(mask & telling), 32) & slot_mask
            while table[slot] != _EMPTY and (masks[table[slot]] ^ mask) & telling:
                slot = (slot + 1) & slot_mask
            if table[slot] == _EMPTY:
                table[slot], masks[n_kept], branch_supports[n_kept] = n_kept, mask, branch_support
                n_kept += 1
            else:
                masks[table[slot]] &= mask
                branch_supports[table[slot]] += branch_support
        level.n_bases = n_kept
    level.end = level.bases + level.n_bases


@inlined
def _support_of(pattern: int, masks: Pointer, branch_supports: Pointer, n_bases: int) -> int:
    """The sum of the branch-supports of the bases that hold a pattern."""
    support = 0
    for base in range(n_bases):
        support += branch_supports[base] & -((masks[base] & pattern) == pattern)
    return support


@inlined
def intersect_masks(space: Workspace, wanted: Wanted, depth: int) -> tuple[Choice, int]:
    """Leap from a level of masks to the intersection of its bases that hold its last pending candidate."""
    parent, child = space.levels[depth], space.levels[depth + 1]
    pivot = bit_length(parent.pending) - 1
    candidates, witnesses = parent.pending ^ 1 << pivot, parent.live & ~parent.pending
    shared, support = _select(space.arena, parent, child, _next_to_hold(space.arena, wanted, parent, pivot))
    space.cursor[0].effort += parent.n_bases
    if support < wanted.min_count or (wanted.closed and shared & witnesses):
        return Choice(False, 0, 0), support

    begin_pattern(space, parent, child, pivot)
    leapt = shared & candidates
    while leapt:
        absorb(space, wanted, child, space.arena[parent.labels + lowest_bit(leapt)])
        leapt &= leapt - 1
    child.masked, child.labels = True, parent.labels
    child.pending = _frequent_among(candidates & ~shared, space, wanted, child)
    # A witness of closedness that is infrequent does no harm, so only maximality is worth the count.
    child.live = child.pending | (_frequent_among(witnesses, space, wanted, child) if wanted.maximal else witnesses)
    return Choice(True, popcount(child.pending), popcount(child.live)), support


@inlined
def _next_to_hold(arena: Pointer, wanted: Wanted, level: Level, pivot: int) -> int:
    """Take the pivot off the pending candidates. Take them all if they are frequent together: no less is maximal."""
    masks, branch_supports = at(arena, level.bases), at(arena, level.branch_supports)
    taken = 1 << pivot
    if wanted.maximal and _support_of(level.pending, masks, branch_supports, level.n_bases) >= wanted.min_count:
        taken = level.pending
    level.pending ^= taken
    return taken


@inlined
def _select(arena: Pointer, parent: Level, child: Level, held: int) -> tuple[int, int]:
    """Copy the masks that hold these bits to the next level. Returns their intersection and their support."""
    child.branch_supports, child.bases = parent.end, parent.end + parent.n_bases
    old_masks, old_supports = at(arena, parent.bases), at(arena, parent.branch_supports)
    masks, branch_supports = at(arena, child.bases), at(arena, child.branch_supports)
    n_bases = 0
    for base in range(parent.n_bases):
        masks[n_bases] = mask = old_masks[base]
        branch_supports[n_bases] = old_supports[base]
        n_bases += (mask & held) == held
    shared, support = -1, 0
    for base in range(n_bases):
        shared, support = shared & masks[base], support + branch_supports[base]
    child.n_bases = n_bases
    return shared, support


@inlined
def _frequent_among(items: int, space: Workspace, wanted: Wanted, level: Level) -> int:
    masks, branch_supports = at(space.arena, level.bases), at(space.arena, level.branch_supports)
    frequent = 0
    while items:
        bit = items & -items
        frequent |= bit & -(_support_of(bit, masks, branch_supports, level.n_bases) >= wanted.min_count)
        items ^= bit
    return frequent


@inlined
def pass_on_masks(space: Workspace, wanted: Wanted, depth: int) -> None:
    _merge(space.arena, wanted, space.levels[depth + 1])
