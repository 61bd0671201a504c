import random
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import basketry as bk
from basketry.cats import feline
from basketry.cats import tree as tree_module
from tests import oracle
from tests.contract import KINDS, random_baskets, words

THESIS = words("FACDGIMP, ABCFLMO, BFHJO, BCKSP, AFCELPMN")


def counted(baskets):
    return Counter(map(frozenset, baskets))


def spelled(itemsets):
    return {"".join(sorted(items)): count for items, count in itemsets.to_dict().items()}


def test_the_shape_of_the_thesis_example():
    """Figure 3.8: M has one node, and P was swapped above D."""
    one_by_one = bk.CatsTree()
    for basket in THESIS:
        one_by_one.add(basket)
    for tree in (one_by_one, bk.CatsTree(THESIS)):
        assert tree.picture().splitlines() == [
            "(root):5",
            "├─ F:4",
            "│  ├─ A C M:3",
            "│  │  ├─ P:2",
            "│  │  │  ├─ D G I:1",
            "│  │  │  └─ E L N:1",
            "│  │  └─ B L O:1",
            "│  └─ B H J O:1",
            "└─ B C K P S:1",
        ]
    assert list(tree.item_counts().values())[:6] == [4, 4, 3, 3, 3, 3]


@pytest.mark.parametrize("algorithm", ["auto", "feline"])
def test_the_itemsets_of_the_thesis_example(algorithm):
    tree = bk.CatsTree(THESIS)
    before = tree.picture()
    found = {kind: spelled(bk.mine(tree, min_count=3, kind=kind, algorithm=algorithm)) for kind in KINDS}
    assert len(found["all"]) == 18
    assert found["closed"] == {"F": 4, "C": 4, "B": 3, "CP": 3, "ACFM": 3}
    assert found["maximal"] == {"B": 3, "CP": 3, "ACFM": 3}
    without = bk.mine(tree, min_count=2, without=THESIS[:2], algorithm=algorithm)
    assert without.to_dict() == oracle.itemsets(THESIS[2:], min_count=2)
    assert tree.picture() == before


def test_split_and_merge_waits_until_the_benefit_exceeds_the_cost():
    """Section 4.3.2: with C:2 beside F:4 and C:3 below it, the benefit is 1 and so is the cost."""
    tree = bk.CatsTree(words("F, FC x2, C x2, FC"))
    assert tree.picture().splitlines()[1] == "├─ F:4"
    tree.add(["C"])
    tree.add(["F", "C"])
    assert tree.shape()["restructures"] == 1
    assert tree.picture().splitlines() == ["(root):8", "├─ C:7", "│  ├─ F:4", "│  └─ (end):3", "└─ F:1"]
    tree.check()


def test_a_path_is_in_local_order():
    tree = bk.CatsTree(words("x x9, xab, xac, xa, ya, yb, ybc, yba"))
    assert tree.item_counts()["a"] > tree.item_counts()["b"]
    assert "└─ y:4\n   ├─ b:3" in tree.picture()


def test_the_picture_is_bounded_and_keeps_labels_as_text():
    tree = bk.CatsTree([["\x1b[2J"], ["\x1b[2J"], ["a:1"], ["b"], ["c"]])
    assert tree.picture(2).splitlines() == ["(root):5", r"├─ '\x1b[2J':2", "├─ 'a:1':1", "... and 2 more nodes"]


@pytest.mark.parametrize("absent", [["a", "b"], ["a", "b", "c", "d"], [], ["unheard of"]])
def test_removing_a_basket_that_is_not_there_changes_nothing(absent):
    tree = bk.CatsTree(words("abc, d"))
    for attempt in (
        lambda: tree.remove(absent),
        lambda: tree.replace(absent, ["e"]),
        lambda: tree.remove_many([["d"], absent]),
        lambda: tree.subtract(bk.CatsTree([["d"], absent])),
    ):
        with pytest.raises(bk.InputError, match="not there"):
            attempt()
        assert counted(tree) == counted(words("abc, d"))


def test_single_baskets_mean_what_they_mean_in_a_batch():
    baskets = [["a", "a", None, float("nan"), ""], None, [], np.array([1, 2]), iter("ab"), ["a", "a"], range(600)]
    tree = bk.CatsTree()
    for basket in baskets:
        tree.add(basket)
    assert counted(tree) == counted([["a"], [], [1, 2], "ab", "a", range(600)])
    assert {type(label) for label in tree.item_counts()} == {str, int}
    tree.remove(["a", None, "a"])
    tree.remove(None)
    assert len(tree) == 5
    for mistake in ("ab", {"a": 1}, [["a"]], 3):
        with pytest.raises(bk.InputError):
            tree.add(mistake)


def test_a_source_that_fails_midway_adds_nothing():
    def failing():
        yield from THESIS
        raise OSError

    tree = bk.CatsTree(THESIS)
    with pytest.raises(OSError):
        tree.add_many(failing())
    assert counted(tree) == counted(THESIS)


def test_a_tree_merges_with_and_subtracts_itself():
    tree = bk.CatsTree(THESIS)
    copy = bk.CatsTree(tree)
    tree.merge(tree)
    assert counted(tree) == counted(THESIS * 2)
    tree.subtract(tree)
    assert (len(tree), tree.picture(), counted(copy)) == (0, "(root):0", counted(THESIS))
    assert len(bk.mine(tree, min_count=1, algorithm="feline")) == 0


def test_counts_are_exact_up_to_64_bits():
    tree = bk.CatsTree([["p", "q"]], weight=[2**63 - 2])
    with pytest.raises(bk.LimitError):
        tree.add_many([["p"], ["q"]])
    tree.add(["p"])
    with pytest.raises(bk.LimitError):
        tree.add(["p"])
    assert spelled(bk.mine(tree, min_count=1, algorithm="feline")) == {"p": 2**63 - 1, "q": 2**63 - 2, "pq": 2**63 - 2}


def test_a_file_takes_the_type_of_the_labels_in_the_tree(tmp_path):
    (tmp_path / "more.dat").write_text("7 8\n")
    tree = bk.CatsTree([["7"]])
    tree.add_many(tmp_path / "more.dat")
    assert tree.item_counts() == {"7": 2, "8": 1}


def test_a_deep_tree_needs_no_recursion():
    tree = bk.CatsTree(range(length) for length in range(1, 1500))
    tree.check()
    assert len(tree.picture(5000).splitlines()) == 2 * 1499
    assert bk.count(tree, min_count=1490, kind="closed", algorithm="feline") == 10


def drifting(seed, size):
    """The popular items change, so that branches have to move."""
    chance = random.Random(seed)
    for place in range(size):
        hot = place * 8 // size
        likely = [item for item in range(8) if chance.random() < (0.95 if item >= hot else 0.6)]
        yield frozenset([*likely, *chance.sample(range(8, 60), chance.randint(0, 3))])


def test_a_tree_that_drifts_restructures_and_stays_exact():
    baskets, tree = list(drifting(1, 6000)), bk.CatsTree()
    for start in range(0, len(baskets), 500):
        tree.add_many(baskets[start : start + 500])
        tree.remove_many(baskets[max(0, start - 1000) : max(0, start - 500)])
        tree.check()
    assert counted(tree) == counted(baskets[-1000:])
    assert tree.shape()["restructures"] > 10
    assert tree.shape()["nodes"] < 2 * tree.shape()["distinct_baskets"]


def test_building_in_pieces_and_rounds_gives_one_tree_whatever_the_threads(small_limits, monkeypatch):
    monkeypatch.setattr(tree_module, "CELLS_PER_ROUND", 2000)
    monkeypatch.setattr(bk.io.sources, "_CELLS_PER_BATCH", 700)
    baskets = bk.read([*drifting(2, 700), *random_baskets(3, 700, 300, 8)])
    alone, together = bk.CatsTree(baskets, threads=1), bk.CatsTree(baskets, threads=3)
    assert alone.picture(10**4) == together.picture(10**4)
    together.add_many(baskets)
    together.check()
    assert counted(together) == counted(baskets) + counted(baskets)
    together.remove_many(baskets)
    assert counted(together) == counted(alone) == counted(baskets)


@pytest.mark.parametrize("kind", KINDS)
def test_feline_in_many_batches(kind, monkeypatch):
    monkeypatch.setattr(feline, "_CELLS_PER_BATCH", 50)
    baskets = random_baskets(4, 300, 40, 8)
    found = bk.mine(bk.CatsTree(baskets), min_count=4, kind=kind, algorithm="feline", threads=2)
    assert found.to_dict() == oracle.itemsets(baskets, min_count=4, kind=kind)


def test_freed_nodes_are_used_again():
    baskets, tree, sizes = random_baskets(5, 2000, 100, 10), bk.CatsTree(), []
    for _ in range(8):
        tree.add_many(baskets)
        sizes.append(tree.nbytes)
        tree.remove_many(baskets)
    assert max(sizes) < 1.3 * sizes[0]


def test_a_build_respects_memory_limit():
    rows = bk.generate(n_baskets=100_000, n_items=1000, basket_len=10, seed=1)
    with pytest.raises(bk.LimitError, match="for the tree"):
        bk.CatsTree(rows, memory_limit="2MiB")


def test_threads_change_and_mine_one_tree():
    tree = bk.CatsTree()

    def work(seed):
        for step, basket in enumerate(random_baskets(seed, 300, 30, 6)):
            tree.add_many([[*basket, "left"], [*basket, "right"]])
            tree.add([f"own {seed} {step}"])
            tree.replace([f"own {seed} {step}"], basket)
            if step % 30 == 0:
                counts = bk.mine(tree, min_count=1, max_len=1, algorithm="feline" if seed else "auto").to_dict()
                assert counts[frozenset({"left"})] == counts[frozenset({"right"})]
            tree.remove_many([[*basket, "left"], [*basket, "right"]])

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(3) as pool:
            list(pool.map(work, range(3)))
    finally:
        sys.setswitchinterval(interval)
    tree.check()
    assert counted(tree) == counted(basket for seed in range(3) for basket in random_baskets(seed, 300, 30, 6))


@pytest.mark.parametrize(
    ("field", "invariant"), [("count", "count"), ("previous", "name each other"), ("length", "lengths")]
)
def test_the_check_notices_a_broken_tree(field, invariant):
    tree = bk.CatsTree(THESIS)
    tree._structure.tree.nodes[field][2] -= 1
    with pytest.raises(AssertionError, match=invariant):
        tree.check()
