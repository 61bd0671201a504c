"""The depth-first walk. It can stop between any two steps and go on later."""

from typing import NamedTuple

import numpy as np

from basketry.jit import inlined, kernel
from basketry.jit.machine import at
from basketry.rows import Int32s, Int64s
from basketry.search.columns import joint_support_in_columns, project_columns
from basketry.search.frames import (
    COLUMNS,
    CRAMPED,
    DEFEATED,
    FOUND,
    MASKS,
    SPARSE,
    WHOLE,
    Arena,
    Frame,
    Workspace,
    is_reported,
)
from basketry.search.goal import ALL, MAXIMAL, Goal
from basketry.search.masks import joint_support_in_masks, masks_from_columns, project_masks, suits_masks
from basketry.search.sparse import project_sparse
from basketry.search.trail import HEADER_CELLS, write_record

# Why a walk stops.
FINISHED, PAUSED, OUTPUT_FULL, ARENA_FULL = range(4)

POSITION = np.dtype([(name, np.int64) for name in ("depth", "kept", "filled")])


class Walker(NamedTuple):
    """`position` holds the depth, how much of the path the last record shares, and the cells of output written."""

    position: np.ndarray
    frames: np.ndarray
    space: Workspace
    output: Int32s


@inlined
def _pointers(arena: Arena) -> Arena:
    words, offsets, weights, items, occurrences = arena
    return Arena(at(words, 0), at(offsets, 0), at(weights, 0), at(items, 0), at(occurrences, 0))


@inlined
def _pointed(space: Workspace) -> Workspace:
    return Workspace(
        at(space.words, 0),
        at(space.cells, 0),
        space.n_words,
        space.n_cells,
        at(space.path, 0),
        at(space.tally, 0),
        at(space.new_ids, 0),
        at(space.values, 0),
        at(space.frequent, 0),
        at(space.everywhere, 0),
        at(space.kept, 0),
        at(space.keys, 0),
        at(space.block_items, 0),
        at(space.block_rows, 0),
        at(space.slots, 0),
    )


@inlined
def _look_ahead(frame: Frame, space: Workspace, goal: Goal) -> None:
    """If all the candidates together are frequent, no smaller choice of them is maximal: go straight to the whole."""
    if frame.layout == COLUMNS:
        frame.joint_support = joint_support_in_columns(space.words, frame)
    else:
        frame.joint_support = joint_support_in_masks(space.words, frame)
    frame.leaps = frame.joint_support >= goal.min_count


@inlined
def _project(source: Arena, parent: Frame, child: Frame, space: Workspace, goal: Goal) -> int:
    """Make `child` the frame of the parent's next child."""
    child.length, child.required = parent.length, parent.required
    child.words_end, child.cells_end = parent.words_end, parent.cells_end
    child.n_children = child.extensible = child.leaps = 0
    item, child.support = WHOLE, parent.joint_support
    if not parent.leaps:
        item = source.words[parent.children + parent.next]
        child.support = source.words[parent.supports + item]
        space.path[child.length] = source.words[parent.ranks + item]
        child.length += 1
        child.required += 1
        if child.support < goal.min_count:
            return DEFEATED
        if goal.kind == ALL and child.required == goal.max_len:
            return FOUND
    if parent.layout == MASKS:
        outcome = project_masks(source, parent, item, child, space, goal)
    elif parent.layout == COLUMNS:
        outcome = project_columns(source, parent, item, child, space, goal)
    else:
        outcome = project_sparse(source, parent, item, child, space, goal)
    if outcome != FOUND or child.n_children < 2:
        return outcome
    if goal.kind == MAXIMAL and child.layout != SPARSE:
        _look_ahead(child, space, goal)
    if child.layout == COLUMNS and not child.leaps and suits_masks(child, space.words, goal):
        return masks_from_columns(child, space, goal)
    return FOUND


@kernel
def walk(root: Arena, walker: Walker, goal: Goal, patience: int, signal: Int64s) -> int:
    """Visit the children that the frames still owe. After `patience` steps, pause as soon as `signal[0]` is set."""
    shared, space = _pointers(root), _pointed(walker.space)
    own = Arena(space.words, space.words, space.words, space.cells, space.cells)
    position, frames, output = walker.position[0], walker.frames, at(walker.output, 0)
    depth, kept, filled, reason = position.depth, position.kept, position.filled, FINISHED
    while depth >= 0:
        parent, child = frames[depth], frames[depth + 1]
        if parent.next >= parent.stop:
            depth -= 1
            continue
        if patience <= 0 and signal[0]:
            reason = PAUSED
            break
        kept = min(kept, parent.length)
        outcome = _project(own if depth else shared, parent, child, space, goal)
        if outcome == CRAMPED:
            reason = ARENA_FULL
            break
        parent.next += 1
        patience -= 1
        child.next = child.stop = 0
        if outcome == FOUND:
            child.stop = 1 if child.leaps else child.n_children
            depth += child.stop > 0
            if is_reported(child, goal):
                filled = write_record(output, filled, space.path, kept, child.length, child.support)
                kept = child.length
                if filled + HEADER_CELLS + len(walker.space.path) > len(walker.output):
                    reason = OUTPUT_FULL
                    break
    position.depth, position.kept, position.filled = depth, kept, filled
    return reason
