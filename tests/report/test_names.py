import html

import pytest
from hypothesis import given
from hypothesis import strategies as st
from rich.cells import cell_len

import basketry as bk
from basketry.report.lettering import Room
from basketry.report.names import names_of, shortened
from tests.output.samples import itemsets_of
from tests.report.browsing import LONG


def test_names_are_as_typed_unless_that_would_mislead() -> None:
    typed = ['12" pizza', "Jalapeño, sliced", " tea", "<b>"]
    assert names_of(typed) == typed
    assert names_of(["a\nb", "\u202ec", ""]) == ["a\\nb", "\\u202ec", "''"]
    assert names_of([1, "1", "milk", "milk ", 2]) == ["1", "'1'", "'milk'", "'milk '", "2"]


@pytest.mark.parametrize("width", [27, 36, 44])
def test_shortened_names_show_where_they_differ(width: int) -> None:
    kinds = [(taste, grams) for taste in ("mint", "lime") for grams in ("250 g", "500 g")]
    names = [f"Organic free-range farmhouse chocolate {taste} cookies in a family pack {end}" for taste, end in kinds]
    for short, (taste, grams) in zip(shortened(names, width), kinds, strict=True):
        assert short.startswith("Organ")
        assert taste in short
        assert short.endswith(grams)


@given(st.lists(st.tuples(*[st.text("ab 牛", max_size=2)] * 4), max_size=12), st.integers(12, 48))
def test_shortened_names_fit_and_differ(parts: list[tuple[str, ...]], width: int) -> None:
    names = sorted({" the same words ".join(words) for words in parts})
    short = shortened(names, width)
    assert len(set(short)) == len(names)
    assert all(cell_len(name) <= width for name in short)


def test_two_lines_break_between_words() -> None:
    assert Room(15, two_lines=True).fit(["tea", "whipped/sour cream"]) == ["tea", "whipped/sour<br>cream"]


@pytest.mark.parametrize(("label", "joiner"), [("Jalapeño, sliced", " + "), ("salt + pepper", " · ")])
def test_plotted_itemsets_keep_their_items_apart(label: str, joiner: str) -> None:
    (tick,) = itemsets_of({('12" pizza', label): 5}).plot("top").layout.yaxis.ticktext
    assert html.unescape(tick).split(joiner) == ['12" pizza', label]


def test_plotted_rules_keep_names_apart_and_mention_hidden_dots() -> None:
    figure = bk.rules([[name, '12" pizza'] for name in LONG], min_count=1).plot()
    scatter, _, _, *sides, _ = figure.data
    assert len(set(scatter.hovertext)) == 4
    assert all("1 more rule at this spot" in text and '12" pizza' in text for text in scatter.hovertext)
    assert "Dots hide 2 rules" in figure.layout.annotations[0].text
    assert len({text for side in sides for text in side.text}) == 3
