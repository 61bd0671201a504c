"""CSV as people save it, and the inference of its layout."""

import codecs
import io
import json
import re

import pytest
import xlsxwriter

import basketry as bk

ORDERS = [("007", "café"), ("7", "tea"), ("007", "tea"), ("12", "jam"), ("7", "jam"), ("12", "tea"), ("7", "tea")]
LONG = "Order ID,Item,Price\n" + "".join(f"{order},{item},1.5\n" for order, item in ORDERS)
BY_ORDER = {"007": {"café", "tea"}, "7": {"tea", "jam"}, "12": {"jam", "tea"}}
RAGGED = "tea,café,jam\ntea\njam,tea\ncafé,jam\n" * 3


def sets(source, **options):
    return list(map(set, bk.read(source, **options)))


def by_key(source, **options):
    baskets = bk.read(source, **options)
    return dict(zip(baskets.keys, map(set, baskets), strict=True))


WAYS_TO_SAVE = {
    "semicolons": lambda text: text.replace(",", ";").replace(".", ","),
    "tabs": lambda text: text.replace(",", "\t"),
    "bars": lambda text: text.replace(",", "|"),
    "bom": lambda text: codecs.BOM_UTF8 + text.encode(),
    "utf-16": lambda text: text.replace(",", "\t").encode("utf-16"),
    "utf-32": lambda text: text.encode("utf-32"),
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "no last line end": str.rstrip,
    "spaces": lambda text: text.replace(",", " , ").replace("\n", " \n "),
    "padding": lambda text: text.replace("\n", ",,\n"),
    "blank rows": lambda text: "\n" + text.replace("\n", "\n\n,,\n  \n"),
    "quotes": lambda text: re.sub(r"[^,\n]+", r'"\g<0>"', text),
    "separate accents": lambda text: text.replace("é", "e\u0301", 1),
    "hint for Excel": lambda text: "sep=;\n" + text.replace(",", ";"),
}


@pytest.mark.parametrize("way", WAYS_TO_SAVE)
def test_a_file_as_people_save_it_reads_like_a_clean_one(saved, small_blocks, way):
    save = WAYS_TO_SAVE[way]
    assert by_key(saved(save(LONG))) == by_key(saved(save(LONG)), basket="order_id", item="ITEM ") == BY_ORDER
    assert sets(saved(save(RAGGED))) == [set(line.split(",")) for line in RAGGED.split()]
    assert sets(saved(save("tea,café\nTRUE,no\n0,0\nYes,1\n"))) == [{"tea"}, set(), {"tea", "café"}]


@pytest.mark.parametrize("title", ["Sales, by order\n\n", "Sales,,\nExported:,today,\n,,\n", "# Sales\n", "Who,,\n"])
def test_a_title_above_the_header_is_passed_over(saved, title):
    assert by_key(saved(title + LONG)) == by_key(saved(title + LONG), basket="Order ID", item="Item") == BY_ORDER


@pytest.mark.parametrize(("encoding", "label"), [("cp1252", "café"), ("gbk", "绿茶"), ("utf-16-be", "чай")])
def test_other_encodings_are_named_and_never_guessed(saved, encoding, label):
    path = saved(f"{label},b\nb\n".encode(encoding))
    assert sets(path, encoding=encoding) == [{label, "b"}, {"b"}]
    with pytest.raises(bk.InputError, match="encoding="):
        bk.read(path)


def test_cells_are_labels_as_written(saved):
    text = 'NA,NONE,?,007,7\n12" pizza,"a,b","say ""hi""","two\r\nlines","Big" box\n7,7\n'
    assert sets(saved(text)) == [
        {"NA", "NONE", "?", "007", "7"},
        {'12" pizza', "a,b", 'say "hi"', "two\nlines", '"Big" box'},
        {"7"},
    ]


def test_a_basket_may_span_files_and_headers_may_repeat(saved):
    head, *lines = LONG.splitlines(keepends=True)
    parts = [head + "".join(lines[:3]), head, "", head + "".join(lines[3:])]
    assert by_key(list(map(saved, parts))) == by_key(saved("\ufeff".join(filter(None, parts)))) == BY_ORDER


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        ("Item 1,Item 2\na,b\nc,\n", {}, ["ab", "c"]),
        ("Item 1,Item 2\na,b\nc,\n", {"layout": "baskets"}, ["ab", "c"]),
        ("0,1,2\na,b,\nc,a,b\n", {}, ["ab", "abc"]),
        ("TID,Items\n1,a,b\n2,c\n3,a,c\n", {}, ["ab", "c", "ac"]),
        ("items\na\nb\n", {}, ["a", "b"]),
        ("items\na,b\nb\nc,a\n", {}, ["ab", "b", "ac"]),
        (",p,q\n0,True,False\n1,False,False\n", {}, ["p", ""]),
        ("p,q,r,\nTrue,False,False,0\nFalse,True,True,1\n", {}, ["p", "qr"]),
        (",p,q,r\n", {}, []),
        ("who,p,q\nann,1,0\nbob,1,1\n", {}, ["p", "pq"]),
        ("id,p,q\n1,x,\n2,,\n3,x,x\n", {}, ["p", "", "pq"]),
        ("p,q\n3,2\n0,1\n", {}, ["pq", "q"]),
        ("p,q\n1,\n,\n0,0\n", {}, ["p", ""]),
        ("order,item\n1,1\n2,0\n", {}, ["1", "0"]),
        ("order,item\n1,a\n2,\n", {}, ["a", ""]),
        ("p,q\np,q\np,q\n", {}, ["pq"] * 3),
        ("a,b\na,b\nc,d\n", {}, ["ab", "ab", "cd"]),
        ("1,2,3\n1,2,4\n2,3,4\n", {}, ["123", "124", "234"]),
        ("key,ticket,p\n1,,1\n0,x,0\n", {}, [["key", "p"], ["ticket"]]),
        ("a,b\nc,d\n", {}, ["ab", "cd"]),
        ("a,b\nc,d,e\nf\n", {}, ["ab", "cde", "f"]),
        ("a,b\na,c\nb,c\n", {}, ["ab", "ac", "bc"]),
        ("a b  c\nb\n", {"sep": "space"}, ["abc", "b"]),
        ("1,a\n2,b\n1,c\n", {"basket": 0, "item": 1}, ["ac", "b"]),
        ("1,a\n2,b\n1,c\n", {"basket": "column1", "item": "column2", "header": False}, ["ac", "b"]),
        ("T1,a,b\nT2,c\nT3,a\n", {"layout": "baskets", "basket": "column1"}, ["ab", "c", "a"]),
        ('tid,items\n1,"a, b"\n2,c\n', {"item": "items", "item_sep": ","}, ["ab", "c"]),
        ("items,n\na|b,2\nc,0\nb,1.0\n", {"item": "items", "item_sep": "|", "weight": "n"}, ["ab", "ab", "b"]),
        ("order,item,n\n1,a,2\n2,b,1\n1,c,2\n", {"weight": "n"}, ["ac", "ac", "b"]),
    ],
)
def test_a_plain_layout_is_inferred(saved, text, options, expected):
    assert sets(saved(text), **options) == list(map(set, expected))


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("who,what\nann,tea\nann,jam\nbob,tea\n", {}, "'who', 'what'.*basket='who', item='what'"),
        ("InvoiceNo,StockCode,Description\n1,2,a\n", {}, "basket='InvoiceNo', item='StockCode'"),
        ("a,b\n1,10\n1,11\n2,10\n", {}, "basket='a', item='b'"),
        ("1,tea\n1,jam\n2,tea\n", {}, "no header.*basket='column1', item='column2'"),
        ("1,1\n1,2\n2,1\n", {}, "no header"),
        ("ann,tea\nann,jam\nbob,tea\n", {}, "basket='"),
        ("T1,a,b\nT2,c\nT3,a\n", {}, "start with an id"),
        ("colour,size\nred,big\nred,small\nblue,big\n", {}, "layout='table'"),
        ('tid,items\n1,"a,b"\n2,"c,a"\n', {}, "item_sep=','"),
        ('"a,b"\n"c,a"\n', {}, "item_sep=','"),
        ("Sales in May\n\n" + RAGGED, {}, "skip_rows=2"),
        ("# Exported today\n" + RAGGED, {}, "skip_rows=1"),
        ("TRUE,FALSE,TRUE,TRUE\n" * 3, {}, "layout='onehot'"),
        ("a,b,c\na,,c\n,b,\n", {}, "header=True or header=False"),
        (LONG, {"basket": "Order ID", "item": "Itme"}, "Did you mean 'Item'"),
        (LONG + "9,a,b,1.5\n", {}, "line 9: there are 4 cells under 3 columns"),
        (LONG + '9,"a,1\n9,b,1\n', {}, "line 9: a cell opens a quote"),
        (LONG + '9,"a,1\n9,"b",1\n', {}, "line 9: a cell opens a quote"),
        ("p,q\n1,0\n0,maybe\n", {"layout": "onehot"}, "line 3, column 'q': 'maybe'"),
        ("p,p\n1,0\n", {}, "2 columns named 'p'"),
        ("order,item,n\n1,a,2\n1,b,3\n", {"weight": "n"}, "basket '1' has the weights"),
        ("order,item,n\n1,a,-1\n", {"weight": "n"}, "line 2, column 'n'.*'-1'"),
        ("order,item,n\n1,a,1.000\n", {"weight": "n"}, "whole number"),
        ("order,item,n\n1,a,\n", {"weight": "n"}, "line 2.*empty cell"),
        ("order,item\n1,a\n,b\n,c\n2,a\n,b\n", {}, "fill it down"),
    ],
)
def test_anything_else_is_refused_with_the_options_to_give(saved, text, options, message):
    with pytest.raises(bk.InputError, match=message):
        bk.read(saved(text), **options)


def test_rows_with_no_basket_id_are_left_out_and_counted(saved):
    with pytest.warns(UserWarning, match="left out: 1 of 8"):
        assert by_key(saved(LONG + ",tea,1\n")) == BY_ORDER


def test_a_last_row_of_totals_is_no_basket(saved, small_blocks):
    with pytest.warns(UserWarning, match="'Total', was left out"):
        assert by_key(saved(LONG + "Total,,10.5" + "\n" * 99)) == BY_ORDER
    assert sets(saved("item,order\ntea,1\nTotal,1\n")) == [{"tea", "Total"}]


def test_labels_that_look_alike_are_pointed_out(saved):
    said = []
    assert sets(saved("green\xa0tea,Jam\ngreen tea,jam\n"), remark=said.append)[0] == {"green tea", "Jam"}
    assert "'Jam' and 'jam'" in said[1]


def test_one_line_says_what_was_read(saved):
    said = []
    bk.read(saved(LONG), remark=said.append)
    assert said == ["Read 3 baskets of 3 items (CSV, one item a row in 'Item', basket from 'Order ID')."]


def test_a_sheet_reads_like_its_csv(saved):
    data = io.BytesIO()
    with xlsxwriter.Workbook(data) as book:
        book.add_worksheet("Empty")
        sheet = book.add_worksheet("Orders")
        sheet.write("B2", "Sales")
        for row, cells in enumerate([("Order ID", "Item"), *ORDERS, (12, 5)], 3):
            sheet.write_row(row, 1, cells)
    path = saved(data.getvalue(), ".xlsx")
    assert by_key(path) == by_key(path, sheet="orders", skip_rows=3) == BY_ORDER | {"12": {"jam", "tea", "5"}}
    with pytest.raises(bk.InputError, match="sheets are 'Empty', 'Orders'"):
        bk.read(path, sheet="May")


def test_the_answers_for_real_files(public_data):
    for case in json.loads((public_data / "real" / "answers.json").read_text()):
        baskets = bk.read(public_data / "real" / case["file"], **case["read"])
        found = baskets.n_baskets, bk.count(baskets, min_count=case["min_count"])
        assert found == (case["n_baskets"], case["itemsets"]), case["file"]
