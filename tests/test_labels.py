"""One rule says which item a user's label names, whatever the verb."""

from collections import Counter
from datetime import date
from decimal import Decimal

import numpy as np
import polars as pl
import pytest

import basketry as bk

# Two items as they are held, and as the user spells them.
SPELLINGS = [
    ((1, 2), ("1", "2")),
    (("1", "2"), (1, np.int64(2))),
    (("1", "2"), (1.0, 2.0)),
    ((1.0, 2.5), ("1", "2.5")),
    ((date(2025, 3, 1), Decimal("1.50")), ("2025-03-01", "1.50")),
    (("2025-03-01", "True"), (date(2025, 3, 1), True)),
]
spellings = pytest.mark.parametrize(("held", "typed"), SPELLINGS, ids=str)


@pytest.fixture(params=["tree", "window", "store"])
def holder(request, tmp_path):
    if request.param != "store":
        yield bk.CatsTree() if request.param == "tree" else bk.Window(size=100)
        return
    with bk.Store(tmp_path / "shop.store") as store:
        yield store


@spellings
def test_options_and_verbs(held, typed):
    (a, b), (x, y) = held, typed
    baskets = bk.read([[a, b], [a, b], [a]])
    sets, rules = bk.mine(baskets, min_count=1), bk.rules(baskets, min_count=1)
    assert bk.mine(baskets, min_count=1, include=y).to_dict() == {frozenset([b]): 2, frozenset(held): 2}
    assert bk.mine(baskets, min_count=1, exclude=[y]).to_dict() == {frozenset([a]): 3}
    assert bk.mine(baskets, min_count=1, without=[typed]).count_of(typed) == 1
    assert [rule.antecedent for rule in bk.rules(baskets, min_count=1, consequent=x)] == [{b}]
    assert (len(sets.filter(include=y)), len(rules.filter(antecedent=y))) == (2, 1)
    assert baskets.containing([y]) == [0, 1]
    assert rules.recommend([[x]])["item"].to_list() == [b]
    with pytest.raises(bk.InputError, match="both include and exclude"):
        bk.mine(baskets, min_count=1, include=[a], exclude=[x])


@spellings
def test_holders_make_no_second_item(holder, held, typed):
    holder.add(held)
    holder.add(typed)
    holder.add_many([typed])
    holder.add_many(bk.CatsTree([typed]))
    assert list(map(repr, holder.item_counts())) == list(map(repr, held))
    assert (holder.copies_of(typed), typed in holder) == (4, True)
    if isinstance(holder, bk.CatsTree):
        holder.remove(typed)
        holder.remove_many([typed])
        holder.replace(typed, typed[:1])
        assert Counter(holder) == {frozenset(held): 1, frozenset(held[:1]): 1}


def test_a_frame_and_a_file_follow_the_rule(holder, tmp_path):
    (tmp_path / "more.csv").write_text("1,2\n2\n")
    holder.add([1, 2])
    holder.add_many(pl.DataFrame({"items": [["1", "2"]]}))
    holder.add_many(tmp_path / "more.csv")
    assert holder.item_counts() == {2: 4, 1: 3}


def test_only_the_very_same_spelling_counts(holder):
    holder.add([1, "tea"])
    holder.add(["01", " 1", "Tea", 7])
    assert len(holder.item_counts()) == 6


def test_baskets_that_spell_a_known_item_in_two_ways_are_refused(holder):
    holder.add([1])
    for add in (lambda: holder.add([1, "1"]), lambda: holder.add_many([["1"], [1]])):
        with pytest.raises(bk.InputError, match="in two ways"):
            add()
    assert list(holder) == [{1}]


def test_items_that_one_source_tells_apart_stay_apart():
    tree = bk.CatsTree([[1], ["1"]])
    tree.add_many([["1"], ["1"], [1]])
    assert tree.item_counts() == {"1": 3, 1: 2}
    remarks = []
    bk.read([[1], ["1"]], remark=remarks.append)
    assert "1 and '1' are spelled differently" in remarks[-1]


def test_an_emptied_holder_forgets_its_types(holder):
    holder.add([1])
    if isinstance(holder, bk.Window):
        holder = bk.Window(duration=5)
        holder.add([1], time=0)
        holder.advance(100)
    else:
        holder.remove([1])
    holder.add(["1", "tea"])
    assert list(holder) == [{"1", "tea"}]


@pytest.mark.parametrize("option", [{"progress": True}, {"threads": 1}, {"memory_limit": "1GiB"}], ids=str)
def test_a_holder_takes_every_option_of_read(holder, option):
    holder.add_many(pl.DataFrame({"items": [[1, 2]]}), **option)
    assert list(holder) == [{1, 2}]
