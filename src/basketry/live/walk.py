"""Bring the held itemsets up to date with one changed basket after another.

A change touches only the subsets of its basket. They are searched depth first, rarest item first, at the moment when
the basket is present: after it is added, or before it is removed. Items in all the baskets of an itemset are its
closure, and for closed itemsets that closure lies within the changed basket, since it is one of those baskets.
Counts are assigned and never incremented, so a walk that ran out of room can simply be repeated.
"""

from typing import Any, NamedTuple

import numpy as np

from basketry.jit import inlined, kernel
from basketry.jit.machine import at
from basketry.live.index import Index, add_copies, row_of
from basketry.live.ledger import Ledger, record
from basketry.live.projection import (
    Projection,
    all_within,
    best_outsider,
    bits_of,
    count_within,
    gather,
    narrow,
    others_share_an_outsider,
    show_item,
)
from basketry.live.selecting import Selected
from basketry.live.table import FULL, entry_of
from basketry.rows import Int32s, Int64s, Rows

ALL, CLOSED, MAXIMAL = range(3)
DONE, INDEX_FULL, LEDGER_FULL, TOO_NARROW, TOO_MUCH_WORK = range(5)

# Work is counted in words of bit sets. These are the fixed costs of the steps, in that unit.
_COUNTING, _VISITING, _RECORDING = 8, 40, 100
_MOST_FREE_ITEMS = 32

_OPTION = np.dtype([("slot", np.int64), ("count", np.int64)])
_FRAME = np.dtype(
    [(name, np.int64) for name in ("count", "start", "stop", "first", "next", "last", "n_chosen", "n_implied")]
)
Frame = Any


class Stack(NamedTuple):
    """A frame is an itemset: the first `n_chosen` of `chosen`, with the first `n_implied` of `implied` as its closure.

    Its baskets are the groups from `start` to `stop`. Its `options` from `next` to `last` are the items still to try,
    rarest first. Those from `first` to `next` are witnesses: every itemset with one of them is found elsewhere.
    A witness's count is only an upper bound. `work` has one element, the work done so far.
    """

    frames: np.ndarray
    options: np.ndarray
    chosen: Int32s
    implied: Int32s
    work: Int64s

    @classmethod
    def of_width(cls, width: int) -> Stack:
        frames, options = np.zeros(width + 1, _FRAME), np.empty(32 * width, _OPTION)
        return cls(frames, options, np.empty(width, np.int32), np.empty(width, np.int32), np.zeros(1, np.int64))


class _Walk(NamedTuple):
    """Itemsets are held from a count of `floor`, and maximal ones while no superset reaches `ceiling`."""

    baskets: Index
    ledger: Ledger
    projection: Projection
    stack: Stack
    selected: Selected
    kind: int
    floor: int
    ceiling: int
    most_work: int
    row: int
    added: int
    removed: int


@inlined
def _offer(stack: Stack, frame: Frame, slot: int, count: int) -> None:
    position = frame.last
    while position > frame.next and stack.options[position - 1].count > count:
        stack.options[position] = stack.options[position - 1]
        position -= 1
    stack.options[position].slot, stack.options[position].count = slot, count
    frame.last += 1


@inlined
def _is_found_elsewhere(walk: _Walk, parent: Frame, frame: Frame) -> bool:
    """Whether the closure holds a witness. If not, the frame inherits the witnesses."""
    options = walk.stack.options
    for position in range(parent.first, parent.next - 1):
        if options[position].count >= frame.count:
            bits = bits_of(walk.baskets, walk.projection, options[position].slot)
            walk.stack.work[0] += _COUNTING
            if all_within(walk.projection, frame.start, frame.stop, bits):
                return True
        options[frame.next] = options[position]
        frame.next += 1
    return False


@inlined
def _count_options(walk: _Walk, parent: Frame, frame: Frame) -> None:
    stack, max_len = walk.stack, walk.selected.max_len
    frame.last = frame.next
    if walk.kind == ALL and frame.n_chosen == max_len:
        return
    # A closure stands for all its subsets, which are too many to list where only the short ones are wanted.
    keeps_closure = walk.kind != ALL or frame.n_chosen + frame.n_implied + parent.last - parent.next <= max_len
    for position in range(parent.next, parent.last):
        slot = stack.options[position].slot
        count = count_within(walk.projection, frame.start, frame.stop, bits_of(walk.baskets, walk.projection, slot))
        if count == frame.count and keeps_closure:
            stack.implied[frame.n_implied] = walk.projection.item_of[slot]
            frame.n_implied += 1
        elif count >= walk.floor:
            _offer(stack, frame, slot, count)
    stack.work[0] += (parent.last - parent.next) * (frame.stop - frame.start + _COUNTING)


@inlined
def _best_insider(walk: _Walk, frame: Frame) -> int:
    """The highest count of a superset within the changed basket. Past the ceiling, any such count will do."""
    options = walk.stack.options
    best = options[frame.last - 1].count if frame.last > frame.next else 0
    for position in range(frame.next - 1, frame.first - 1, -1):
        if best - walk.removed < walk.ceiling and options[position].count > best:
            bits = bits_of(walk.baskets, walk.projection, options[position].slot)
            options[position].count = count_within(walk.projection, frame.start, frame.stop, bits)
            best = max(best, options[position].count)
            walk.stack.work[0] += frame.stop - frame.start + _COUNTING
    return best


@inlined
def _cover(walk: _Walk, frame: Frame, entry: int) -> int:
    """The highest count of a proper superset after the change. Those outside the changed basket keep their counts."""
    inside, held = _best_insider(walk, frame), entry != FULL and walk.ledger.counts[entry] > 0
    if walk.added:
        # An itemset that was not held was rare, was not closed, or had a superset above the ceiling.
        return max(inside, walk.ledger.covers[entry] if held else frame.count - walk.added)
    if held and (walk.ledger.covers[entry] > inside or walk.ledger.covers[entry] < walk.floor):
        return walk.ledger.covers[entry]
    if inside - walk.removed >= walk.ceiling or (not held and inside < walk.ceiling):
        return walk.ceiling
    outside, work = best_outsider(walk.baskets, walk.projection, frame.start, frame.stop)
    walk.stack.work[0] += work
    return max(inside - walk.removed, outside)


@inlined
def _is_selected(walk: _Walk, length: int) -> bool:
    n_included = 0
    for item in walk.selected.included:
        for position in range(length):
            n_included += walk.stack.chosen[position] == item
    return length >= walk.selected.min_len and n_included == len(walk.selected.included)


@inlined
def _judge(walk: _Walk, frame: Frame, length: int) -> int:
    """Record what becomes of the itemset `chosen[:length]`."""
    ledger, items = walk.ledger, at(walk.stack.chosen, 0)
    count, cover = frame.count - walk.removed, 0
    entry = entry_of(ledger.sets, items, length, False)
    walk.stack.work[0] += _RECORDING + length
    holds = count >= walk.floor
    if holds and walk.kind == MAXIMAL:
        cover = _cover(walk, frame, entry)
        holds = cover < min(count, walk.ceiling)
    elif holds and walk.kind == CLOSED and walk.removed == walk.baskets.copies[walk.row]:
        holds = not others_share_an_outsider(walk.baskets, walk.projection, frame.start, frame.stop, walk.row)
        walk.stack.work[0] += _RECORDING
    if holds and entry == FULL:
        entry = entry_of(ledger.sets, items, length, True)
        if entry == FULL:
            return LEDGER_FULL
    if entry != FULL:
        record(ledger, entry, count if holds else 0, cover)
    return DONE


@inlined
def _judge_frame(walk: _Walk, frame: Frame) -> int:
    """A frame stands for its closure or, among all itemsets, for its chosen items with any part of the closure."""
    stack, n_free = walk.stack, frame.n_implied if walk.kind == ALL else 0
    if n_free > _MOST_FREE_ITEMS or stack.work[0] + (_RECORDING << n_free) > walk.most_work:
        return TOO_MUCH_WORK
    for left_out in range(1 << n_free):
        length = frame.n_chosen
        for position in range(frame.n_implied):
            if position >= n_free or not left_out >> position & 1:
                stack.chosen[length] = stack.implied[position]
                length += 1
        if _is_selected(walk, length) and _judge(walk, frame, length) != DONE:
            return LEDGER_FULL
    return DONE


@inlined
def _search(walk: _Walk) -> int:
    stack, projection, depth = walk.stack, walk.projection, 0
    while depth >= 0:
        parent = stack.frames[depth]
        if parent.next == parent.last:
            depth -= 1
            continue
        frame, option = stack.frames[depth + 1], stack.options[parent.next]
        parent.next += 1
        frame.count, frame.start = option.count, parent.stop
        if depth:
            frame.stop = narrow(projection, parent.start, parent.stop, bits_of(walk.baskets, projection, option.slot))
        else:
            frame.stop = gather(walk.baskets, projection, option.slot)
        if frame.stop < 0 or 2 * parent.last - parent.first > len(stack.options):
            return TOO_NARROW
        stack.work[0] += _VISITING + frame.stop - parent.start + parent.next - parent.first
        frame.first = frame.next = parent.last
        if walk.kind != ALL and _is_found_elsewhere(walk, parent, frame):
            continue
        stack.chosen[parent.n_chosen] = projection.item_of[option.slot]
        frame.n_chosen, frame.n_implied = parent.n_chosen + 1, parent.n_implied
        _count_options(walk, parent, frame)
        if frame.n_chosen + frame.n_implied > walk.selected.max_len:
            continue
        status = _judge_frame(walk, frame)
        if status != DONE:
            return status
        depth += 1
    return DONE


@inlined
def _walk_subsets(walk: _Walk) -> int:
    index, projection, root = walk.baskets, walk.projection, walk.stack.frames[0]
    root.next = root.last = 0
    for cell in range(index.baskets.offsets[walk.row], index.baskets.offsets[walk.row + 1]):
        item = index.baskets.items[cell]
        if index.columns[item].total >= walk.floor:
            if root.last == len(projection.item_of):
                return TOO_NARROW
            projection.item_of[root.last] = item
            _offer(walk.stack, root, root.last, index.columns[item].total)
    for slot in range(root.last):
        walk.stack.work[0] += 2 * show_item(index, projection, slot, True)
    status = _search(walk)
    for slot in range(root.last):
        show_item(index, projection, slot, False)
    return status


@kernel
def follow(
    index: Index,
    ledger: Ledger,
    projection: Projection,
    stack: Stack,
    selected: Selected,
    changes: Rows,
    span: tuple[int, int],
    bounds: tuple[int, int, int, int],
) -> tuple[int, int, int]:
    """Apply a span of the changes. `bounds` are the kind, the floor, the ceiling and the most work.

    Returns why it stopped, the first change that is not applied, and the work done.
    """
    kind, floor, ceiling, most_work = bounds
    stack.work[0] = 0
    for change in range(span[0], span[1]):
        start, copies = changes.offsets[change], changes.counts[change]
        row = row_of(index, at(changes.items, start), changes.offsets[change + 1] - start)
        if row == FULL:
            return INDEX_FULL, change, stack.work[0]
        added, removed = max(copies, 0), max(-copies, 0)
        add_copies(index, row, added)
        stack.work[0] += _RECORDING
        walk = _Walk(index, ledger, projection, stack, selected, kind, floor, ceiling, most_work, row, added, removed)
        status = _walk_subsets(walk) if copies else DONE
        add_copies(index, row, -removed if status == DONE else -added)
        if status != DONE:
            return status, change, stack.work[0]
    return DONE, span[1], stack.work[0]
