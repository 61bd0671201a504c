"""Values that differ stay different items, values that are equal stay one, and none is dropped in silence."""

import polars as pl
import pytest

import basketry as bk
from basketry.io.lines import follow


def followed(source, **options):
    return [set(one.labels) for some in follow(source, **options) for one in some]


@pytest.mark.parametrize("values", [("$5", "€5"), ("5%", "$5"), ("9007199254740992", "9007199254740993")])
def test_amounts_that_only_look_equal(saved, values):
    def table(n_before):
        return saved("size,price\n" + "".join(f"big,{value}\n" for value in [values[0]] * n_before + [values[1]]))

    assert list(bk.read(table(1), layout="table")) == [{"size=big", f"price={value}"} for value in values]
    assert bk.read(table(500), layout="table", bins=0).n_items == 3


@pytest.mark.parametrize("prices", [["$5"] * 500 + ["€5"], [1] * 500 + [2**53, 2**53 + 1]])
def test_such_an_amount_far_down_a_column_is_refused(prices):
    with pytest.raises(bk.InputError, match="bins=0"):
        bk.read(pl.DataFrame({"price": prices}), layout="table")


@pytest.mark.parametrize("reader", [bk.read, followed])
@pytest.mark.parametrize(
    ("usual", "late"), [('{"item1": "a", "item2": "b"}', '{"item3": "c"}'), ('{"a": 1, "b": 0}', '{"c": 1}')]
)
def test_a_late_key_that_would_be_an_item_is_refused(saved, reader, usual, late):
    with pytest.raises(bk.InputError, match=r"line 20001.*none of the first lines"):
        reader(saved(f"{usual}\n" * 20_000 + late, ".jsonl"))


@pytest.mark.parametrize("reader", [bk.read, followed])
def test_later_files_take_the_type_of_the_first(saved, reader):
    assert list(reader([saved("1 2\n", ".dat"), saved("1,2\n3\n")])) == [{1, 2}, {1, 2}, {3}]


def test_a_header_inside_a_quoted_cell_is_part_of_the_label(saved):
    baskets = bk.read(saved('order,item\n1,"a\norder,item\nb"\norder,item\n2,"c""d"\n'), basket="order", item="item")
    assert list(baskets) == [{"a\norder,item\nb"}, {'c"d'}]
