from collections import Counter
from datetime import UTC, date, datetime, timedelta, timezone

import numpy as np
import pandas as pd
import pytest

import basketry as bk


def letters(window):
    return "".join(sorted(item for basket in window for item in basket))


def test_a_late_basket_leaves_by_its_own_time():
    window = bk.Window(duration=10)
    for item, time in [("a", 100), ("b", 95), ("c", 90), ("d", 104)]:
        window.add([item], time)
    assert (letters(window), window.n_dropped) == ("abd", 1)
    window.advance(105)
    assert letters(window) == "ad"


@pytest.mark.parametrize(
    "midnight",
    [
        datetime(2024, 1, 2),
        datetime(2024, 1, 2, 1, tzinfo=timezone(timedelta(hours=1))),
        date(2024, 1, 2),
        np.datetime64("2024-01-02T00:00:00.000000000"),
        pd.Timestamp("2024-01-02"),
        1704153600,
        np.float64(1704153600),
    ],
)
def test_every_form_of_a_time_is_the_same_moment(midnight):
    window = bk.Window(duration=timedelta(days=1))
    window.add(["a"], midnight)
    window.advance(datetime(2024, 1, 2, 23, 59, 59, 999999, UTC))
    assert len(window) == 1
    window.advance(datetime(2024, 1, 3))
    assert len(window) == 0


def test_a_basket_without_a_time_arrives_now():
    window = bk.Window(duration=timedelta(hours=1))
    window.add(["a"], datetime.now(UTC) - timedelta(hours=2))
    window.add(["b"], datetime.now(UTC) - timedelta(minutes=30))
    window.add(["c"])
    assert letters(window) == "bc"


def test_times_come_from_a_column(tmp_path):
    path = tmp_path / "orders.csv"
    path.write_text("order,item,when\n1,a,2024-01-01 09:00\n2,b,2024-01-01 11:00\n3,c,2024-01-01 10:30\n")
    window = bk.Window(duration=timedelta(hours=1))
    window.add_many(path, basket="order", item="item", time="when")
    assert letters(window) == "bc"


@pytest.mark.parametrize(
    "mistake",
    [
        lambda: bk.Window(),
        lambda: bk.Window(size=3, duration=3),
        lambda: bk.Window(size=0),
        lambda: bk.Window(size=2.5),
        lambda: bk.Window(duration=-1),
        lambda: bk.Window(duration=float("nan")),
        lambda: bk.Window(duration="1h"),
        lambda: bk.Window(duration=1).add(["a"], "noon"),
        lambda: bk.Window(duration=1).add(["a"], float("inf")),
        lambda: bk.Window(duration=1).add(["a"], pd.NaT),
        lambda: bk.Window(duration=1).add(["a"], np.datetime64("NaT", "us")),
        lambda: bk.Window(duration=1).add_many([["a"]]),
        lambda: bk.Window(size=1).advance(),
        lambda: setattr(bk.Window(size=1), "duration", 5),
    ],
)
def test_mistakes(mistake):
    with pytest.raises(bk.InputError):
        mistake()


def test_a_heavy_basket_leaves_a_copy_at_a_time():
    window = bk.Window(size=3_000_000_000)
    window.add_many([["a"]], weight=[4_000_000_000])
    window.add(["b"])
    assert window.item_counts() == {"a": 2_999_999_999, "b": 1}


def test_memory_stays_flat_under_ever_new_labels():
    window, sizes = bk.Window(size=200), []
    first = None
    for step in range(30_000):
        window.add([step, step + 1, "always"])
        if step % 100 == 0:
            sizes.append((window.nbytes, len(window.vocabulary), len(window._entries)))
        if step == 5:
            first = window.to_baskets()
    assert (np.max(sizes[150:], axis=0) <= 1.2 * np.max(sizes[:150], axis=0)).all()
    assert Counter(window) == Counter(frozenset({step, step + 1, "always"}) for step in range(29_800, 30_000))
    assert Counter(first) == Counter(frozenset({step, step + 1, "always"}) for step in range(6))


def test_a_long_iterator_leaves_only_its_last_labels():
    window = bk.Window(size=10)
    window.add_many([step] for step in range(100_000))
    assert sorted(window.item_counts()) == list(range(99_990, 100_000))
    assert len(window.vocabulary) == 10
