"""A prefix tree of sets of items, which finds those of its sets that a given set contains.

A set is the path of its items in ascending order. The edges are kept in one hash table, so a step costs the same
however many children a node has.
"""

from typing import NamedTuple

import numpy as np

from basketry.errors import LimitError
from basketry.jit import inlined, kernel
from basketry.jit.machine import at, shift_down
from basketry.resources import Budget
from basketry.rows import Int32s, Int64s, Rows, scramble

ROOT = 0

_FIRST_CAPACITY = 1 << 10
_MOST_NODES = 1 << 31
_BYTES_PER_NODE = 48


class Trie(NamedTuple):
    """For each node: its parent and item as one `edge`, a bit for the items of its `children`, and a `value`.

    `slots` holds nodes by the hash of their edge, with 0 for a free slot. `n_nodes` has one entry.
    """

    edges: Int64s
    children: Int64s
    values: np.ndarray
    slots: Int32s
    n_nodes: Int64s

    @classmethod
    def empty(cls, capacity: int = _FIRST_CAPACITY) -> Trie:
        edges, children = np.zeros(capacity, np.int64), np.zeros(capacity, np.int64)
        return cls(edges, children, np.zeros(capacity), np.zeros(2 * capacity, np.int32), np.ones(1, np.int64))

    def with_room(self, n_more: int, budget: Budget) -> Trie:
        """This trie, or a larger copy if that many more nodes would not fit."""
        used = int(self.n_nodes[0])
        if used + n_more <= len(self.edges):
            return self
        capacity = 1 << (used + n_more).bit_length()
        if capacity > _MOST_NODES:
            raise LimitError("These rules are too many to index. Filter them first.")
        budget.require(capacity * _BYTES_PER_NODE, "to index these rules", "Filter them first.")
        larger = Trie.empty(capacity)
        for old, new in ((self.edges, larger.edges), (self.children, larger.children), (self.values, larger.values)):
            new[:used] = old[:used]
        larger.n_nodes[0] = used
        _fill_slots(larger)
        return larger


class Walk(NamedTuple):
    """A queue of the nodes found inside a set, and for each the cell of the set from which it may go on."""

    nodes: Int32s
    cells: Int32s

    @classmethod
    def through(cls, trie: Trie) -> Walk:
        return cls(np.empty(len(trie.edges), np.int32), np.empty(len(trie.edges), np.int32))


@inlined
def _slot_of(trie: Trie, edge: int) -> int:
    """Where this edge is, or else the free slot where it belongs."""
    slots, edges, last = at(trie.slots, 0), at(trie.edges, 0), len(trie.slots) - 1
    slot = shift_down(scramble(edge), 32) & last
    while slots[slot] and edges[slots[slot]] != edge:
        slot = (slot + 1) & last
    return slot


@inlined
def add_path(trie: Trie, node: int, sets: Rows, row: int, first_id: int) -> int:
    """The node that a row leads to from `node`, made if need be. Its items are numbered from `first_id`."""
    for cell in range(sets.offsets[row], sets.offsets[row + 1]):
        item = sets.items[cell] + first_id
        edge = node << 32 | item
        slot = _slot_of(trie, edge)
        if not trie.slots[slot]:
            trie.slots[slot], trie.edges[trie.n_nodes[0]] = trie.n_nodes[0], edge
            trie.children[node] |= 1 << (item & 63)
            trie.n_nodes[0] += 1
        node = trie.slots[slot]
    return node


@inlined
def queue_children(trie: Trie, walk: Walk, position: int, n_queued: int, sets: Rows, row: int) -> int:
    """Queue the children of the node at `position` whose items the row holds. Returns the length of the queue."""
    node = np.int64(at(walk.nodes, 0)[position])
    children, items = at(trie.children, 0)[node], at(sets.items, sets.offsets[row])
    if children:
        for cell in range(at(walk.cells, 0)[position], sets.offsets[row + 1] - sets.offsets[row]):
            if children >> (items[cell] & 63) & 1:
                child = at(trie.slots, 0)[_slot_of(trie, node << 32 | items[cell])]
                if child:
                    at(walk.nodes, 0)[n_queued], at(walk.cells, 0)[n_queued] = child, cell + 1
                    n_queued += 1
    return n_queued


@kernel
def _fill_slots(trie: Trie) -> None:
    for node in range(ROOT + 1, trie.n_nodes[0]):
        trie.slots[_slot_of(trie, trie.edges[node])] = node


def rarest_first(sets: Rows, n_items: int) -> Int32s:
    """New item ids that put the items of the fewest sets first. A path that starts with them is soon ruled out."""
    new_ids = np.empty(n_items, np.int32)
    new_ids[np.argsort(np.bincount(sets.items, minlength=n_items), kind="stable")] = np.arange(n_items)
    return new_ids
