import numpy as np
import pytest

import basketry as bk
from basketry.quest import Quest


def lines(quest, threads=None):
    return b"".join(quest.text(threads)).decode().splitlines()


@pytest.mark.parametrize("basket_len", [1, 10, 24, 70])
def test_text_and_baskets_agree_and_are_sorted_sets(basket_len):
    baskets = bk.generate(2000, n_items=1001, basket_len=basket_len, seed=3)
    spelled = [" ".join(map(str, sorted(basket))) for basket in baskets]
    assert lines(Quest(2000, 1001, basket_len, seed=3)) == spelled
    assert len(spelled) == 2000 and all(spelled)


@pytest.mark.parametrize("basket_len", [10, 24, 40])
def test_mean_length_is_the_one_asked_for(basket_len):
    assert bk.generate(20_000, basket_len=basket_len).rows.lengths.mean() == pytest.approx(basket_len, rel=0.03)


def test_only_the_seed_changes_the_baskets():
    n_baskets = 2 * Quest().batch_size + 5
    whole = lines(Quest(n_baskets), threads=1)
    assert len(whole) == n_baskets
    assert lines(Quest(n_baskets), threads=3) == whole
    assert lines(Quest(100)) == whole[:100]
    assert whole[Quest().batch_size :][:100] != whole[:100]
    assert lines(Quest(100, seed=1)) != whole[:100]


def test_the_smallest_settings():
    assert list(bk.generate(0)) == []
    assert list(bk.generate(3, n_items=1, basket_len=1, pattern_len=1, n_patterns=1)) == [{0}] * 3


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_baskets": -1}, "n_baskets"),
        ({"n_items": 0}, "n_items"),
        ({"n_items": 2**31}, "n_items"),
        ({"basket_len": float("nan")}, "basket_len"),
        ({"basket_len": 2000}, "basket_len"),
        ({"pattern_len": 0.5}, "pattern_len"),
        ({"seed": 1.5}, "seed"),
        ({"n_patterns": 1, "basket_len": 50}, "Raise n_patterns"),
    ],
)
def test_bad_settings_are_named(options, message):
    with pytest.raises(bk.InputError, match=message):
        bk.generate(**options)


def test_more_than_memory_holds_is_refused():
    with pytest.raises(bk.LimitError, match="basketry generate"):
        bk.generate(10**13)


def test_lengths_and_itemsets_are_like_those_of_the_original_program(public_data):
    def shares(baskets):
        return np.bincount(baskets.rows.lengths, minlength=64) / len(baskets)

    original = bk.read(public_data / "fimi" / "quest-T10-1M.dat.gz")
    ours = bk.generate(200_000, n_items=23_890)
    assert np.abs(shares(original) - shares(ours)).sum() < 0.04
    for support in (0.0015, 0.001, 0.0005):
        assert bk.count(ours, min_support=support) == pytest.approx(bk.count(original, min_support=support), rel=0.35)
