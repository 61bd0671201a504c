import polars as pl
import pytest

import basketry as bk
from tests.output.samples import awkward_itemsets, itemsets_of

SETS = itemsets_of({("tea", "milk"): 3, ("tea",): 5, ("milk",): 5, ("jam", "tea", "milk"): 2, ("jam",): 4}, 10)


def initials(sets):
    return " ".join("".join(sorted(item[0] for item in items)) for items, _ in sets)


def test_frames_have_sorted_lists_counts_and_supports():
    frame = SETS.to_polars()
    assert frame.schema == {"items": pl.List(pl.String), "count": pl.Int64, "support": pl.Float64}
    assert frame.row(3) == (["jam", "milk", "tea"], 2, 0.2)
    assert SETS.to_pandas().to_dict("records") == frame.to_dicts()
    assert SETS.head(0).to_polars().schema == frame.schema
    assert list(SETS.head(0).to_pandas()) == frame.columns


@pytest.mark.parametrize("labels", [[3, 17], [0.5, 2.5], [1, "1"], [2**70], [("size", 9)], [b"\xff"]])
def test_labels_keep_their_type_in_frames(labels):
    sets = itemsets_of({tuple(labels): 1})
    assert repr(sets.to_polars()["items"].to_list()) == repr(sets.to_pandas()["items"].to_list()) == repr([labels])


@pytest.mark.parametrize("method", ["to_polars", "to_pandas", "to_dict"])
def test_a_copy_that_the_memory_cannot_hold_is_refused(monkeypatch, method):
    sets = bk.mine([range(18)], min_count=1)
    monkeypatch.setattr("basketry.resources.free_memory", lambda: 2**20)
    with pytest.raises(bk.LimitError, match="262,143 itemsets"):
        getattr(sets, method)()


def test_sorting():
    assert initials(SETS.sort()) == "t m j mt jmt"
    assert initials(SETS.sort("items")) == "j jmt m mt t"
    assert initials(SETS.sort(["count", "items"])) == "m t j mt jmt"
    assert initials(SETS.sort("len", descending=False)) == "t m j mt jmt"
    assert initials(SETS.top(3)) == "t m j"
    assert initials(SETS.top(1, by="len")) == "jmt"


@pytest.mark.parametrize(
    ("conditions", "limits", "expected"),
    [
        ([], {"min_support": 0.3, "max_count": 4}, "mt j"),
        ([], {"min_len": 2, "exclude": "jam"}, "mt"),
        ([], {"include": ["tea", "milk"]}, "mt jmt"),
        ([], {"items": ["tea", "jam"]}, "t j"),
        ([pl.col("items").list.contains("jam"), pl.col("count") > 2], {}, "j"),
        ([[True, False, False, False, True]], {}, "mt j"),
    ],
)
def test_filtering(conditions, limits, expected):
    kept = SETS.filter(*conditions, **limits)
    assert initials(kept) == expected
    assert not kept.complete


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: SETS.sort("lift"), "count, support"),
        (lambda: SETS.filter(colour=1), "no option 'colour'"),
        (lambda: SETS.filter(include="te"), "Did you mean 'tea'"),
        (lambda: SETS.filter(min_support=5), "from 0 to 1"),
        (lambda: SETS.filter([True]), "each of the 5"),
        (lambda: SETS.filter(pl.col("absent") > 1), "cannot be used"),
    ],
)
def test_mistakes_are_explained(mistake, message):
    with pytest.raises(bk.InputError, match=message):
        mistake()


def test_a_display_puts_the_highest_counts_first_unless_sorted():
    assert repr(SETS).splitlines()[:4] == [
        "5 frequent itemsets in 10 baskets",
        "items           count  support",
        "--------------  -----  -------",
        "tea                 5   0.5000",
    ]
    assert repr(SETS.sort("items")).splitlines()[3].startswith("jam ")
    assert repr(SETS.head(0)).startswith("0 frequent itemsets")


def test_a_display_shows_labels_as_text_and_says_what_it_leaves_out():
    sets = awkward_itemsets()
    assert "the 20 with the highest counts" in repr(sets)
    assert "\\x1b[31mred" in repr(sets)
    assert "&lt;/script&gt;&lt;img" in sets._repr_html_()
    assert "<img" not in sets._repr_html_()
