"""Each layout from each kind of table, and lists and matrices."""

import json
import random
import tempfile
from collections import Counter
from datetime import UTC, date, datetime

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse

import basketry as bk
from basketry.io import grouping, reading, sources, tables
from basketry.io.labels import clean_basket
from basketry.spool import Scratch


def sets(source, **options):
    return list(map(set, bk.read(source, **options)))


@pytest.fixture(params=["pandas", "pandas arrow", "polars", "lazy", "arrow", "duckdb", "parquet", "jsonl"])
def table(request, tmp_path):
    """Makes one kind of table from a dict of columns."""

    def make(columns):
        frame, path = pl.DataFrame(columns), tmp_path / f"table [1].{request.param}"
        if request.param in ("parquet", "jsonl"):
            (frame.write_parquet if request.param == "parquet" else frame.write_ndjson)(path)
            return path
        return {
            "pandas": lambda: pd.DataFrame(columns),
            "pandas arrow": lambda: frame.to_pandas(use_pyarrow_extension_array=True),
            "polars": lambda: frame,
            "lazy": frame.lazy,
            "arrow": frame.to_arrow,
            "duckdb": lambda: duckdb.from_arrow(frame.to_arrow()),
        }[request.param]()

    return make


def test_long_with_a_key_of_two_columns(table):
    columns = {"shop": ["a", "ab", "a", "a", "b"], "till": ["bc", "c", "bc", "d", "d"], "day": [1, 1, 1, 2, 2]}
    columns |= {"what": ["tea", "tea", "jam", None, ""], "n": [2, 1, 2, 1, 0]}
    baskets = bk.read(table(columns), basket=["shop", "till", "day"], item="what", weight="n")
    assert list(baskets) == [{"tea", "jam"}, {"tea", "jam"}, {"tea"}, set()]
    assert baskets.containing(["tea"]) == [("a", "bc", 1), ("ab", "c", 1)]


def test_integer_ids_are_long_and_never_one_hot(table):
    assert sets(table({"order_id": [0, 0, 1], "product_id": [0, 1, 2**40]})) == [{0, 1}, {2**40}]
    with pytest.raises(bk.InputError, match="basket='a', item='b'"):
        bk.read(table({"a": [1, 1, 2], "b": [5, 6, 5]}))


def test_a_list_column(table):
    baskets = bk.read(table({"id": [5, 6, 7, 8], "items": [["a", None, "a"], [], None, ["b", "a"]]}))
    assert list(baskets) == [{"a"}, set(), {"a", "b"}]
    assert list(baskets.keys) == [5, 6, 8]


def test_one_hot_flags_and_quantities(table):
    assert sets(table({"p": [True, False, None], "q": [True, False, True]})) == [{"p", "q"}, set(), {"q"}]
    assert sets(table({"p": [3, 0], "q": [2, 1]})) == [{"p", "q"}, {"q"}]
    assert sets(table({"tid": [1, 2], "p": [1.0, None], "q": ["no", "YES"]})) == [{"p"}, {"q"}]
    with pytest.raises(bk.InputError, match="column 'p': -1"):
        bk.read(table({"p": [0, -1], "q": [0, 1]}), layout="onehot")


def test_equal_values_in_two_columns_differ(table):
    found = bk.mine(bk.read(table({"home": list("xyx"), "away": list("yxz")}), layout="table"), min_count=2)
    assert found.to_dict() == {frozenset({"home=x"}): 2}


def test_numbers_are_binned_and_it_says_so(table):
    columns = {"id": list(range(100, 108)), "age": [1, 2, 3, 4, 5, 6, 7, None], "doors": [2, 4] * 4}
    with pytest.warns(UserWarning, match="numbers in 'age' were put into bins"):
        baskets = bk.read(table(columns), layout="table", bins=2)
    assert Counter(item for basket in baskets for item in basket) == {
        "age=[-inf, 4)": 3,
        "age=[4, inf)": 4,
        "doors=2": 4,
        "doors=4": 4,
    }
    assert sets(table(columns), layout="table", bins=0)[0] == {"age=1", "doors=2"}


def test_bins_of_text_agree_across_files_and_decimal_marks(saved):
    paths = [saved("zip;price\n01;0,5\n02;1,5\n03;n/a\n"), saved("zip;price\n04;2,5\n04;3,5\n")]
    with pytest.warns(UserWarning, match="numbers in 'price' were"):
        found = sets(paths, layout="table", bins=2)
    low, high = "price=[-inf, 2.5)", "price=[2.5, inf)"
    assert found == [{"zip=01", low}, {"zip=02", low}, {"zip=03", "price=n/a"}, {"zip=04", high}, {"zip=04", high}]


@pytest.mark.parametrize("form", ["{},000.5", "{}.000,5", "{}\xa0000,5 €", "${}000.50"])
def test_amounts_as_people_write_them(saved, form):
    path = saved("shop;price\n" + "".join(f"a;{form.format(row)}\n" for row in range(1, 5)))
    with pytest.warns(UserWarning, match="bins"):
        assert sets(path, layout="table", bins=2)[-1] == {"shop=a", "price=[3000.5, inf)"}


def test_a_basket_has_the_time_of_its_earliest_row(table):
    times = [datetime(2024, 1, day) for day in (3, 2, 1)]
    baskets = bk.read(table({"order": [1, 2, 1], "item": list("abc"), "at": times}), time="at")
    assert baskets.times.astype("datetime64[us]").tolist() == [times[2], times[1]]


@pytest.mark.parametrize(
    ("written", "options"),
    [
        (["2024-02-01 15:30", "2024-02-13T00:00:00Z"], {}),
        (["2024-02-01T16:30+01:00", "2024/02/13"], {}),
        (["01/02/2024 15:30", "13/02/2024"], {}),
        (["2/1/24 3:30 PM", "2/13/24 12:00 AM"], {}),
        (["1 Feb 2024 15:30:00", "February 13 2024"], {}),
        (["1706801400", "1707782400.0"], {}),
        (["45323.645833333336", "45335"], {"time_format": "spreadsheet"}),
        (["01022024 1530", "13022024 0000"], {"time_format": "%d%m%Y %H%M"}),
    ],
)
def test_times_as_people_write_them(saved, small_blocks, written, options):
    text = "order,item,at\n" + "".join(f"{row},a,{written[row // 9]}\n" for row in range(10))
    times = bk.read(saved(text), time="at", **options).times / 1e6
    expected = [datetime(2024, 2, 1, 15, 30, tzinfo=UTC), datetime(2024, 2, 13, tzinfo=UTC)]
    assert times[-2:].tolist() == [moment.timestamp() for moment in expected]


@pytest.mark.parametrize("written", [["01/02/2024"], ["13/02/2024", "02/14/2024"], ["45323.6"], ["20240201"], ["soon"]])
def test_a_doubtful_time_asks_for_its_format(saved, written):
    with pytest.raises(bk.InputError, match="time_format"):
        bk.read(saved("order,item,at\n" + "".join(f"1,a,{time}\n" for time in written)), time="at")


def test_a_date_and_a_time_in_two_columns(saved):
    baskets = bk.read(saved("Date,Time,order,item\n1970-01-02,00:00:05,1,a\n"), time=["Date", "Time"])
    assert baskets.times.tolist() == [86_405 * 10**6]


def test_keys_come_back_in_their_types():
    frame = pl.DataFrame({"day": [date(2024, 1, 2)], "who": [17850.0], "n": [2**63], "item": [1]})
    for source in (frame, frame.to_pandas(date_as_object=True)):
        assert list(bk.read(source, basket=["day", "who", "n"], item="item").keys) == [frame.row(0)[:3]]
    assert bk.read(pd.DataFrame({"p": [True, False]}, index=["x", "y"])).containing("p") == ["x"]


@pytest.mark.parametrize("weights", [[2, 1, 2], [2, 1]])
def test_listed_weights_of_a_long_frame_are_by_row_or_by_basket(weights):
    assert sets(pd.DataFrame({"order": [1, 2, 1], "item": list("abc")}), weight=weights) == [{"a", "c"}] * 2 + [{"b"}]


@pytest.mark.parametrize("suffix", [".csv", ".parquet"])
def test_a_long_file_is_grouped_on_disk_when_memory_is_short(tmp_path, monkeypatch, suffix):
    choose = random.Random(1).randrange
    rows = [(f"order {(order := choose(3000))}", f"p{choose(40)}", order % 3) for _ in range(20_000)]
    frame, path = pl.DataFrame(rows, ["order", "item", "n"], orient="row"), tmp_path / f"orders{suffix}"
    (frame.write_csv if suffix == ".csv" else frame.write_parquet)(path)
    expected = Counter()
    for _, items, copies in frame.group_by("order").agg("item", pl.col("n").first()).rows():
        expected[frozenset(items)] += copies
    stored, put = [], Scratch.put
    monkeypatch.setattr(Scratch, "put", lambda self, arrays: stored.append(1) or put(self, arrays))
    monkeypatch.setattr(grouping, "_SHARE_OF_MEMORY", 2**60)
    monkeypatch.setattr(grouping, "_LEAST_ROOM", 60_000)
    monkeypatch.setattr(reading.Reading, "block_size", lambda self, size: 20_000)
    monkeypatch.setattr(tables, "_LARGE_DICTIONARY", 10)
    scan = sources.scan(path, weight="n")
    assert Counter(basket for rows in scan.batches for basket in bk.Baskets(rows, scan.vocabulary)) == +expected
    assert len(stored) > 64

    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "missing"))
    with pytest.raises(bk.LimitError, match="TMPDIR"):
        list(sources.scan(path).batches)


@pytest.mark.parametrize(
    "make",
    [
        np.array,
        lambda rows: np.array(rows, bool, order="F"),
        lambda rows: pd.DataFrame(np.array(rows), copy=False),
        sparse.csr_matrix,
        sparse.csc_array,
        sparse.coo_array,
        lambda rows: pd.DataFrame(rows),
        lambda rows: pd.DataFrame(rows).astype(pd.SparseDtype(int, 0)),
        lambda rows: pd.DataFrame(rows).astype(pd.SparseDtype(int, 1)),
        lambda rows: pd.DataFrame(rows).astype(bool).astype(pd.SparseDtype(bool, False)),
        lambda rows: pd.DataFrame.sparse.from_spmatrix(sparse.csr_array(np.array(rows, float))),
    ],
)
def test_a_matrix_has_a_column_for_each_item(make):
    assert sets(make([[3, 0, 1], [0, 0, 0], [0, 1, 1]])) == [{0, 2}, set(), {1, 2}]


def test_a_sparse_matrix_stays_sparse_and_unchanged():
    matrix = sparse.csr_array(([1, 0, 1], [7, 8, 7], [0] + [3] * 10**6), shape=(10**6, 10**5))
    baskets = bk.read(matrix)
    assert (baskets.n_baskets, baskets.rows.items.tolist(), matrix.data.tolist()) == (10**6, [7], [1, 0, 1])


def test_a_matrix_of_item_ids_is_not_taken_for_one_hot():
    ids = np.arange(1, 61).reshape(20, 3)
    assert sets(ids, layout="baskets")[0] == {1, 2, 3}
    with pytest.raises(bk.InputError, match="layout='baskets'"):
        bk.read(ids)


@pytest.mark.parametrize("stranger", [7, -3, 2**70, "7", None, 2.5, np.int64(8)])
def test_many_integers_with_a_stranger_among_them(stranger):
    lists = [[row % 50, row * 10**6] for row in range(20_000)]
    lists[9000].append(stranger)
    assert sets(lists) == sets(iter(lists)) == [set(basket) - {None} for basket in lists]


def test_python_baskets_keep_their_labels_and_lose_their_nulls():
    lists = [["a", "a", None, float("nan"), "", 1], None, (), iter([("x", 2), np.int64(1), pd.NA])]
    assert sets(lists) == [{"a", 1}, set(), {("x", 2), 1}]
    assert (clean_basket(lists[0]), clean_basket(None)) == (["a", 1], None)
    assert sets(pd.Series([["a"], None, []])) == sets(pl.Series([["a"], None, []])) == [{"a"}, set()]
    assert bk.read([["p"], ["q"]], weight=[3 * 10**9, 0]).n_baskets == 3 * 10**9


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        (["milk", "tea"], {}, "not a string"),
        ([["a"], "tea"], {}, "not the string 'tea'"),
        (pd.Series(["a,b"]), {}, "not the string"),
        ([1, 2], {}, "not 1"),
        ([[["a"]]], {}, "can be in a set"),
        ({"a": 1}, {}, "from a dict"),
        ([["a"]], {"item": "x"}, "table with columns"),
        ([["a"]], {"weight": [1.5]}, "whole number"),
        ([["a"]], {"weight": [1, 1]}, "2 values"),
        ([["a"]], {"seperator": ";"}, "not an option"),
        (np.array([[1, -1]]), {}, "has -1"),
    ],
)
def test_a_mistaken_source_is_refused(source, options, message):
    with pytest.raises(bk.InputError, match=message):
        bk.read(source, **options)


def test_results_are_no_source():
    with pytest.raises(bk.InputError, match="results, not baskets"):
        bk.read(bk.mine([["a"]], min_count=1))


def test_json_arrays_are_baskets(saved):
    baskets = [["a", 1], [], None, ["b"]]
    lines, whole = saved("\n\n".join(map(json.dumps, baskets)), ".jsonl"), saved(json.dumps(baskets, indent=1), ".json")
    assert sets(lines) == sets(whole) == [{"a", 1}, set(), {"b"}]
    with pytest.raises(bk.InputError, match="line 2: this is not JSON"):
        bk.read(saved('["a"]\n["b"\n', ".jsonl"))


def test_arff_dense_and_sparse(saved):
    head = "% note\n@RELATION shop\n@attribute 'green tea' { t}\n@attribute size {'a, b', big} % note\n@DATA\n"
    found = sets(saved(head + "t,'a, b'\n?, big % note\n?,?\n", ".arff"))
    assert found == [{"green tea", "size=a, b"}, {"size=big"}, set()]
    flags = "@relation r\n@attribute p {0,1}\n@attribute q {0,1}\n@data\n"
    assert sets(saved(flags + "{1 1}\n{}\n1,0\n", ".txt")) == [{"q"}, set(), {"p"}]
    for row in ("1,2", "1", "{2 1}", "{0 1}, {5}"):
        with pytest.raises(bk.InputError, match="line 5"):
            bk.read(saved(flags + row, ".arff"))
