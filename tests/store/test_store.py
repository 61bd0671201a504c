import copy
import enum
import multiprocessing
import pickle
import random
import sqlite3
from collections import Counter
from contextlib import closing
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from pathlib import Path
from uuid import UUID
from zoneinfo import ZoneInfo

import pytest

import basketry as bk
from basketry.baskets import labelled
from basketry.io.open_stores import is_open
from basketry.store import store
from tests import oracle

FORMAT_1 = Path(__file__).with_name("format-1.store")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "shop #1?.store"


def held(source):
    return Counter(source)


def sets(*words):
    return Counter(map(frozenset, words))


def test_every_kind_of_change_is_there_after_reopening(path):
    with bk.Store(path) as shop:
        shop.add(["ab", "c"])
        shop.add_many([["a", "b"], ["a", "b"], [], ["d"]])
        shop.remove(["d"])
        shop.replace(["c", "ab"], ["e"])
        shop.merge(bk.CatsTree([["f"], ["a"], ["g"]]))
        shop.subtract(bk.CatsTree([["f"]]))
        shop.remove_many([["g"]])
    assert [one.name for one in path.parent.iterdir()] == [path.name]
    with bk.Store(path) as shop:
        assert held(shop) == sets("ab", "ab", "", "e", "a")
        assert len(shop) == 5
        assert ["b", "a"] in shop


@pytest.mark.parametrize("seed", range(3))
def test_two_handles_and_a_feed_follow_random_changes(path, monkeypatch, seed):
    monkeypatch.setattr(store, "_SMALL_LOG", 2000)
    chance, expected, followed = random.Random(seed), [], Counter()
    with bk.Store(path) as first, bk.Store(path) as second:
        subscription = first.subscribe()
        for step in range(80):
            writer, reader = chance.choice([first, second]), chance.choice([first, second])
            batch = [frozenset(chance.sample(range(step // 4, step // 4 + 8), chance.randint(0, 4))) for _ in range(5)]
            if chance.random() < 0.6:
                writer.add_many(batch)
                expected += batch
            elif chance.random() < 0.7:
                writer.remove_many(expected[:7])
                del expected[:7]
            else:
                with pytest.raises(bk.InputError, match="not there"):
                    writer.replace([0, 99], [f"new {step}"])
            assert len(reader) == len(expected)
            if chance.random() < 0.4:
                reader.check()
                assert held(reader) == Counter(expected)
                update = subscription.pull()
                followed = Counter() if update.restart else followed
                for basket, copies in labelled(update.rows, update.vocabulary):
                    followed[basket] += copies
                assert followed == Counter(expected)
        assert first.info()["log_entries"] < 10


LABELS = [
    *("7", 7, "007", " spaced ", "naïve 茶", "\ud800", "a\0b", 2**80, -1, True, 2.5, float("inf"), b"\xff"),
    *(("a", (1, None)), frozenset({1, "b"}), Decimal("1.10"), UUID(int=5), date(2020, 2, 29), time(23, 59)),
    *(datetime(2020, 1, 1, 1, 1, 1, 1), datetime(2020, 1, 1, tzinfo=UTC), timedelta(-1, 2, 3)),
    datetime(2021, 6, 1, tzinfo=ZoneInfo("Europe/Oslo")),
]


@pytest.mark.parametrize("compacted", [False, True])
def test_labels_and_weights_come_back_whole(path, compacted):
    weights = [3_000_000_000 + place for place in range(len(LABELS))]
    with bk.Store(path) as shop:
        shop.add_many([[label] for label in LABELS], weight=weights)
        if compacted:
            shop.compact()
    with bk.Store(path) as shop:
        found = {repr(label): count for label, count in shop.item_counts().items()}
    assert found == dict(zip(map(repr, LABELS), weights, strict=True))


@pytest.mark.parametrize("label", [object(), enum.IntEnum("Size", "SMALL").SMALL, ("a", 1j)])
def test_a_label_that_would_not_come_back_is_refused(path, label):
    with bk.Store(path) as shop:
        shop.add(["a"])
        with pytest.raises(bk.InputError, match="cannot give back"):
            shop.add_many([["b"], [label]])
        shop.add(["c"])
        assert held(shop) == sets("a", "c")


def test_counts_cannot_overflow(path):
    with bk.Store(path) as shop:
        shop.add_many([["a"]], weight=[2**63 - 1])
        with pytest.raises(bk.LimitError):
            shop.add(["b"])
        shop.replace(["a"], ["b"])
        assert shop.item_counts() == {"a": 2**63 - 2, "b": 1}


def test_a_file_takes_the_type_of_the_labels_in_the_store(path, tmp_path):
    (tmp_path / "more.dat").write_text("7 8\n")
    with bk.Store(path) as shop:
        shop.add(["7"])
    with bk.Store(path) as shop:
        shop.add_many(tmp_path / "more.dat")
        assert shop.item_counts() == {"7": 2, "8": 1}


def test_adding_does_not_load_the_tree(path, monkeypatch):
    with bk.Store(path) as shop:
        shop.add_many([[1, 2], [3]])
        shop.compact()
    monkeypatch.delattr(store, "decode_tree")
    with bk.Store(path) as shop:
        shop.add_many([[1, 4]])
        assert len(shop) == 3


def test_the_file_shrinks_and_forgets_when_baskets_leave(path):
    baskets = [[f"secret-{number}", f"secret-{number + 1}", "kept"] for number in range(40_000)]
    with bk.Store(path) as shop:
        shop.add_many([*baskets, ["kept"]])
        full = path.stat().st_size
        shop.remove_many(baskets)
        assert held(shop) == Counter([frozenset({"kept"})])
    assert path.stat().st_size < full / 10
    assert b"secret" not in path.read_bytes()


@pytest.mark.parametrize("algorithm", ["auto", "feline"])
def test_a_store_and_its_path_are_sources(path, algorithm):
    baskets = [list(word) for word in ("abc", "ab", "ac", "ab", "d")]
    with bk.Store(path) as shop:
        shop.add_many(baskets)
        for source in (shop, path):
            found = bk.mine(source, min_count=2, algorithm=algorithm).to_dict()
            assert found == oracle.itemsets(baskets, min_count=2)


def test_a_mistyped_path_creates_nothing(path):
    for attempt in (
        lambda: bk.mine(path, min_count=1),
        lambda: bk.Store(path, create=False),
        lambda: bk.Store(path / "a"),
    ):
        with pytest.raises(bk.InputError):
            attempt()
    assert not list(path.parent.iterdir())


def test_a_closed_store_says_so(path):
    with bk.Store(path) as shop:
        assert is_open(str(path))
    assert not is_open(str(path))
    with pytest.raises(bk.InputError, match="is closed"):
        shop.add(["a"])


def test_a_lock_that_is_never_released_ends_in_an_error(path):
    with bk.Store(path, timeout=0.05) as shop, closing(sqlite3.connect(path, isolation_level=None)) as other:
        other.execute("BEGIN IMMEDIATE")
        with pytest.raises(bk.LimitError, match="locked"):
            shop.add(["a"])
        other.execute("ROLLBACK")
        shop.add(["b"])
        assert held(shop) == sets("b")


def test_a_pickled_or_forked_store_is_the_same_file(path):
    with bk.Store(path) as shop:
        for same in (pickle.loads(pickle.dumps(shop)), copy.copy(shop)):
            with same:
                same.add(["a"])
        child = multiprocessing.get_context("fork").Process(target=shop.add, args=[["b"]])
        child.start()
        child.join()
        assert held(shop) == sets("a", "a", "b")


def test_a_store_of_format_1_opens_and_takes_changes(path):
    """The fixture has a snapshot and a log. It is never written again: every later release must read it."""
    path.write_bytes(FORMAT_1.read_bytes())
    expected = sets("FACDGIMP", "ABCFLMO", "BCKSP", "AFCELPMN", "")
    expected += Counter({frozenset(LABELS): 3_000_000_000, frozenset({"F", "tea"}): 2})
    with bk.Store(path) as shop:
        assert shop.info()["log_entries"] == 2
        for _ in range(2):
            baskets = shop.to_baskets()
            assert dict(labelled(baskets.rows, baskets.vocabulary)) == expected
            assert set(map(repr, LABELS)) <= set(map(repr, shop.item_counts()))
            shop.compact()


@pytest.mark.parametrize("n_others", [0, 3, 3000])
@pytest.mark.parametrize("in_snapshot", [False, True])
@pytest.mark.parametrize("secret", ["private", "private" * 2000], ids=["short", "long"])
def test_compaction_leaves_nothing_of_a_removed_label(path, n_others, in_snapshot, secret):
    with bk.Store(path) as shop:
        shop.add_many([["tea", f"item {number}"] for number in range(n_others)])
        shop.add(["tea", secret])
        if in_snapshot:
            shop.compact()
        shop.add(["jam"])
        assert b"private" in path.read_bytes()
        shop.remove(["tea", secret])
        shop.compact()
        assert [one for one in path.parent.iterdir() if b"private" in one.read_bytes()] == []
        assert len(shop) == n_others + 1


def test_compaction_blanks_the_pages_that_another_writer_freed(path):
    with bk.Store(path) as shop:
        shop.add_many([[f"item {number}"] for number in range(9000)])
    with closing(sqlite3.connect(path, isolation_level=None)) as file:
        file.execute("PRAGMA secure_delete = OFF")
        file.execute("INSERT INTO labels VALUES (99, 0, ?)", [b"private" * 9000])
        file.execute("DELETE FROM labels WHERE number = 99")
    assert b"private" in path.read_bytes()
    with bk.Store(path) as shop:
        shop.compact()
    assert b"private" not in path.read_bytes()
