"""Looking inside a tree: a picture for people, and a check of the invariants for tests."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from basketry.cats.nodes import NONE, ROOT
from basketry.cats.outline import Outline
from basketry.cats.structure import Structure
from basketry.rows import Rows
from basketry.vocabulary import Label, Vocabulary

_LABELS_SHOWN = 20


def show_labels(labels: Sequence[Label], separator: str) -> str:
    """Sorted, and quoted unless plain, so that no label can pass for a count or steer a terminal."""
    shown = sorted(label if isinstance(label, str) and label.isidentifier() else f"{label!r:.60}" for label in labels)
    if len(shown) > _LABELS_SHOWN:
        shown[_LABELS_SHOWN:] = [f"and {len(shown) - _LABELS_SHOWN:,} more"]
    return separator.join(shown)


def draw(outline: Outline, vocabulary: Vocabulary, max_nodes: int) -> str:
    runs, parents = outline
    by_parent = np.argsort(parents[1:], kind="stable") + 1
    first_child = np.searchsorted(parents[by_parent], np.arange(len(parents) + 1))

    def text(node: int) -> str:
        labels = [vocabulary.labels[item] for item in runs.between(node, node + 1).items]
        return f"{show_labels(labels, ' ') or ('(root)' if node == ROOT else '(end)')}:{runs.counts[node]}"

    lines: list[str] = []
    waiting = [(ROOT, "", "")]
    while waiting and len(lines) <= max_nodes:
        node, stem, indent = waiting.pop()
        lines.append(stem + text(node))
        children = by_parent[first_child[node] : first_child[node + 1]].tolist()
        for place, child in enumerate(sorted(children, key=lambda one: (-runs.counts[one], text(one)), reverse=True)):
            waiting.append((child, indent + ("├─ " if place else "└─ "), indent + ("│  " if place else "   ")))
    if waiting:
        lines.append(f"... and {len(parents) - len(lines):,} more nodes")
    return "\n".join(lines)


def _require(condition: object, invariant: str) -> None:
    if not condition:
        raise AssertionError(f"The tree is broken. It must hold that {invariant}.")


def check(structure: Structure) -> None:
    tree, state = structure.tree, structure.state
    nodes = tree.nodes[: state["nodes_used"]]
    live = np.flatnonzero(nodes["count"][1:]) + 1
    _require(len(live) + 1 == structure.n_nodes and (nodes["count"] >= 0).all(), "a node is free or has a count")
    _check_links(structure, live.tolist())

    parents, is_leaf = nodes["parent"][live], nodes["first_child"][live] == NONE
    below = np.zeros(len(nodes), np.int64)
    np.add.at(below, parents, nodes["count"][live])
    inner = np.append(live[~is_leaf], ROOT)
    _require((below[inner] == nodes["count"][inner]).all(), "an inner node's count is the sum of its children's")
    _require((np.bincount(parents, minlength=len(nodes))[live[~is_leaf]] >= 2).all(), "an inner node branches")
    _require((nodes["length"][live[~is_leaf]] > 0).all(), "only a leaf has no items")
    _require(is_leaf.sum() == state["n_leaves"], "the leaves are counted")
    _require(not tree.marks.any(), "no item stays marked")

    # Before `baskets`, which trusts this sum to size its arrays.
    n_cells, node = 0, live[is_leaf]
    while len(node := node[node != ROOT]):
        n_cells, node = n_cells + nodes["length"][node].sum(), nodes["parent"][node]
    _require(n_cells == state["basket_cells"], "the baskets' lengths are counted")
    rows = structure.baskets()
    _check_baskets(rows)
    _require(np.array_equal(rows.item_counts(len(tree.header)), tree.header), "the header has each item's count")
    _require(np.array_equal(structure.copies_of(rows), rows.counts), "the index finds every basket")

    entries = tree.slots[tree.slots != 0]
    _require(len(entries) == state["n_entries"], "the index's entries are counted")
    is_child_entry, indexed = (entries >> 32) % 2 == 1, entries & 0xFFFFFFFF
    _require(np.array_equal(np.sort(indexed[~is_child_entry]), live[is_leaf]), "each leaf is indexed once")
    under_wide = live[tree.is_wide[parents]]
    _require(np.isin(indexed[is_child_entry], under_wide).all(), "only the children of wide nodes are indexed")


def _check_links(structure: Structure, live: list[int]) -> None:
    nodes = structure.tree.nodes
    parent, first_child, following, previous = (
        nodes[field].tolist() for field in ("parent", "first_child", "next", "previous")
    )
    children = defaultdict(set)
    for node in live:
        children[parent[node]].add(node)
    waiting, reached = [ROOT], 0
    while waiting:
        node = waiting.pop()
        child, last = first_child[node], NONE
        while child != NONE:
            _require(child in children[node] and previous[child] == last, "children and parents name each other")
            children[node].remove(child)
            waiting.append(child)
            child, last, reached = following[child], child, reached + 1
    _require(reached == len(live), "every node is below the root")


def _check_baskets(rows: Rows) -> None:
    items, offsets = rows.items.tolist(), rows.offsets.tolist()
    baskets = {frozenset(items[offsets[row] : offsets[row + 1]]) for row in range(rows.n_rows)}
    _require(len(baskets) == rows.n_rows, "a basket has one leaf")
    _require(sum(map(len, baskets)) == len(items), "no path holds an item twice")
