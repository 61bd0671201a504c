import pickle
import random
from collections import deque
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import pytest

import basketry as bk
from basketry.live import index, mined, walk
from tests.live.witness import KINDS, Witness

every_kind = pytest.mark.parametrize("kind", KINDS)


def afresh(baskets, **options):
    return bk.mine(baskets, **options).to_dict()


def stream(seed, n_items=12, longest=7):
    draw = random.Random(seed)
    popularity = [1 / (rank + 2) for rank in range(n_items)]
    while True:
        yield frozenset(draw.choices(range(n_items), popularity, k=draw.randint(0, longest)))


@pytest.fixture
def minings(monkeypatch):
    """The min count of each time that a watch mined."""
    calls = []

    def counted(baskets, **options):
        calls.append(options["min_count"])
        return bk.mine(baskets, **options)

    monkeypatch.setattr(mined, "mine", counted)
    return calls


@every_kind
@pytest.mark.parametrize(("size", "min_count", "n_items"), [(6, 1, 12), (40, 3, 8), (300, 6, 30)])
def test_slides_are_exact_without_mining_again(kind, size, min_count, n_items, minings):
    window, held, baskets = bk.Window(size=size), deque(maxlen=size), stream(size, n_items)
    witness = Witness(window, afresh, kind=kind, min_count=min_count)
    for step in range(3000):
        held.append(next(baskets))
        window.add(held[-1])
        witness.check_changes(held) if step % 23 < 2 else witness.watch.itemsets()
    witness.check_itemsets(held)
    assert len(minings) == 1


@every_kind
def test_a_creeping_threshold_seldom_mines_again(kind, minings):
    baskets, draw = stream(1), random.Random(2)
    held = [next(baskets) for _ in range(800)]
    tree = bk.CatsTree(held)
    witness = Witness(tree, afresh, kind=kind, min_support=0.08)
    thresholds = []
    for chance_of_adding in [0.9] * 250 + [0.1] * 400 + [0.5] * 100:
        if draw.random() < chance_of_adding:
            held.append(next(baskets))
            tree.add(held[-1])
        else:
            tree.remove(held.pop(draw.randrange(len(held))))
        thresholds.append(witness.watch.itemsets().min_count)
        if len(thresholds) % 3 == 0:
            witness.check_changes(held)
    assert sum(a != b for a, b in pairwise(thresholds)) > 50
    assert len(minings) < 15


def test_a_margin_that_would_explode_is_done_without():
    tree = bk.CatsTree([range(40)] * 31 + [["a"]] * 35)
    watch = tree.watch(min_support=0.5)
    tree.remove_many([["a"]] * 2)
    assert watch.itemsets().to_dict() == {frozenset("a"): 33}


def test_a_large_batch_is_mined_and_not_walked(minings, monkeypatch):
    tree = bk.CatsTree(bk.generate(20_000))
    watch = tree.watch(min_count=100)
    monkeypatch.delattr(walk, "follow")
    tree.add_many(bk.generate(10_000, seed=1))
    assert watch.itemsets().to_dict() == afresh(tree, min_count=100)
    assert len(minings) == 2


@pytest.mark.parametrize("kind", ["closed", "maximal"])
def test_very_long_baskets(kind):
    held = [range(300), range(100, 500), range(0, 30_000, 3), range(50_000), range(200)]
    tree = bk.CatsTree()
    witness = Witness(tree, kind=kind, min_count=2)
    for size, basket in enumerate(held, 1):
        tree.add(basket)
        witness.check_changes(held[:size])
    while held:
        tree.remove(held.pop(0))
        witness.check_changes(held)


@every_kind
def test_labels_that_keep_changing(kind):
    window, held = bk.Window(size=8), deque(maxlen=8)
    witness = Witness(window, kind=kind, min_count=2)
    for step in range(4000):
        held.append(["always", f"a{step // 3}", f"b{step // 5}", *((step, one) for one in range(3))])
        window.add(held[-1])
        witness.check_changes(held) if step % 97 == 0 else witness.watch.itemsets()


@every_kind
def test_counts_past_32_bits(kind):
    tree = bk.CatsTree([["p", "q"]])
    watch = tree.watch(min_count=3_000_000_001, kind=kind)
    tree.add_many(bk.read([["p", "q", "r"]], weight=[3_000_000_000]))
    assert watch.changes().appeared.to_dict()[frozenset("pq")] == 3_000_000_001
    tree.remove(["p", "q"])
    assert watch.changes().vanished.to_dict()[frozenset("pq")] == 3_000_000_001


def test_results_are_snapshots():
    tree = bk.CatsTree([["a", "b"]])
    watch = tree.watch(min_count=1, kind="closed")
    first = watch.itemsets()
    tree.add(["a"])
    second, appeared = watch.itemsets(), watch.changes().appeared
    tree.add(["a", "b"])
    assert not watch.changes()
    assert first.to_dict() == {frozenset("ab"): 1}
    assert second.to_dict() == appeared.to_dict() == {frozenset("ab"): 1, frozenset("a"): 2}
    assert watch.itemsets().count_of(["b"]) == 2


@pytest.mark.parametrize(("limit", "basket"), [({}, range(60)), ({"max_results": 5}, range(3))])
def test_a_watch_outlives_a_limit(limit, basket):
    tree = bk.CatsTree([["a"]])
    watch = tree.watch(min_count=1, **limit)
    watch.changes()
    tree.add(basket)
    for _ in range(2):
        with pytest.raises(bk.LimitError):
            watch.changes()
    tree.replace(basket, ["b"])
    assert watch.changes().appeared.to_dict() == {frozenset("b"): 1}


def test_a_watch_without_room_for_its_index_mines_each_time(minings, monkeypatch):
    monkeypatch.setattr(index, "_BYTES_PER_CELL", 2**50)
    tree = bk.CatsTree([["a"]])
    witness = Witness(tree, min_count=1)
    tree.add(["a", "b"])
    witness.check_changes(["a", "ab"])
    assert len(minings) == 2


def test_a_watch_outlives_an_interruption(monkeypatch):
    def interrupted(*arguments, follow=walk.follow):
        follow(*arguments)
        raise KeyboardInterrupt

    tree = bk.CatsTree([["ab"], ["c"]])
    witness = Witness(tree, min_count=1)
    witness.check_changes([["ab"], "c"])
    tree.replace(["c"], ["d"])
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(walk, "follow", interrupted)
        witness.watch.changes()
    witness.check_changes([["ab"], "d"])


def test_threads_never_see_half_a_change():
    tree = bk.CatsTree([["a", "b"]] * 5)
    watch = tree.watch(min_count=1, kind="closed")

    def swap():
        for _ in range(300):
            tree.replace(["a", "b"], ["a", "c"])
            tree.replace(["a", "c"], ["a", "b"])

    with ThreadPoolExecutor(3) as pool:
        writer = pool.submit(swap)
        counts = set(pool.map(lambda _: watch.itemsets().count_of(["a"]), range(300)))
        writer.result()
    assert counts == {5}


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"min_count": 1, "min_support": 0.5},
        {"min_count": 0},
        {"min_support": 2},
        {"min_count": 1, "kind": "x"},
        {"top_k": 3},
        *({"min_count": 1} | one for one in ({"max_len": 0}, {"max_length": 2}, {"without": []})),
    ],
)
def test_bad_options(options):
    with pytest.raises(bk.InputError):
        bk.CatsTree().watch(**options)


@pytest.mark.parametrize("baskets", [[], [[1, 2]], [["1", "2"]]], ids=str)
@pytest.mark.parametrize(("include", "exclude"), [(1, "1"), ("1", 1), ([2, "1"], [3, 1.0])], ids=str)
def test_one_item_in_two_spellings_cannot_be_included_and_excluded(baskets, include, exclude):
    with pytest.raises(bk.InputError, match="both include and exclude"):
        bk.CatsTree(baskets).watch(min_count=1, include=include, exclude=exclude)


def test_two_items_that_are_written_alike_can_be_included_and_excluded():
    watch = bk.CatsTree([[1, "1"], ["1"]]).watch(min_count=1, include=1, exclude="1")
    assert watch.itemsets().to_dict() == {frozenset([1]): 1}


def test_a_watched_tree_pickles_but_its_watch_does_not():
    tree = bk.CatsTree([["a"]])
    watch = tree.watch(min_count=1)
    assert list(pickle.loads(pickle.dumps(tree))) == [{"a"}]
    with pytest.raises(bk.InputError, match="pickled"):
        pickle.dumps(watch)


@pytest.mark.parametrize(
    ("name", "size", "min_count", "kind"),
    [("retail", 5000, 10, "all"), ("BMS-WebView-2", 5000, 8, "maximal"), ("mushroom", 1000, 150, "closed")],
)
def test_public_data(public_data, name, size, min_count, kind):
    baskets = list(bk.read(public_data / "fimi" / f"{name}.dat"))[: size + 1500]
    window = bk.Window(size=size)
    window.add_many(baskets[:size])
    witness = Witness(window, afresh, kind=kind, min_count=min_count)
    for end in range(size + 1, len(baskets) + 1):
        window.add(baskets[end - 1])
        witness.check_changes(baskets[end - size : end]) if end % 500 == 0 else witness.watch.itemsets()


@every_kind
@pytest.mark.parametrize("threshold", [{"min_count": 1}, {"min_count": 3}, {"min_support": 0.08}])
@pytest.mark.parametrize(
    "selection",
    [
        {"max_len": 1},
        {"max_len": 2},
        {"min_len": 3, "max_len": 4},
        {"include": [9]},
        {"include": [0, 2], "max_len": 3},
        {"exclude": [0, 11], "min_len": 2},
        {"exclude": [1], "include": [3]},
    ],
    ids=str,
)
def test_a_selection_is_followed_without_mining_again(minings, kind, threshold, selection):
    window, held, baskets = bk.Window(size=45), deque(maxlen=45), stream(len(str(selection)))
    witness = Witness(window, kind=kind, **threshold, **selection)
    for _ in range(120):
        held.append(next(baskets))
        window.add(held[-1])
        witness.check_changes(held)
    witness.check_itemsets(held)
    assert len(minings) < 20


def test_max_len_prunes_the_subsets_of_a_long_basket(minings):
    tree = bk.CatsTree([range(60)])
    watch = tree.watch(min_count=1, max_len=2)
    assert len(watch.changes().appeared) == 60 * 61 // 2
    tree.add(range(100, 140))
    assert (len(watch.changes().appeared), len(minings)) == (40 * 41 // 2, 1)
