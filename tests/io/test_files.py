"""FIMI files, and what all files share: gzip, pipes, globs and limits."""

import gzip
import io
import subprocess
import sys

import pytest

import basketry as bk
from basketry.io import files, sources
from basketry.vocabulary import Vocabulary


def sets(source, **options):
    return list(map(set, bk.read(source, **options)))


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_fimi_lines_are_sets_of_integers(saved, end):
    lines = [
        "# a comment",
        "3 1\t2 ",
        "",
        "  ",
        "7 007 7",
        "-5 9223372036854775807 -9223372036854775808 1000000 999999",
    ]
    expected = [{1, 2, 3}, {7}, {-5, 2**63 - 1, -(2**63), 10**6, 10**6 - 1}]
    assert sets(saved(end.join(lines), ".dat")) == expected


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("word", ["x", "1.5", "1-2", "-", "9223372036854775808", "3,4"])
def test_a_bad_word_is_named_with_its_line(saved, small_blocks, word, end):
    with pytest.raises(bk.InputError, match=f"line 101: '{word}' is not a 64-bit integer"):
        bk.read(saved(f"10 20{end}" * 99 + f"{end}5 {word} 6{end}1", ".dat"))


def test_ids_do_not_depend_on_threads(saved, small_blocks):
    lines = [[(row * 7919 + cell * 10**cell) % 30011 * 50 for cell in range(4)] for row in range(3000)]
    path = saved("".join(" ".join(map(str, line)) + "\n" for line in lines), ".dat")
    one, four = bk.read(path, threads=1), bk.read(path, threads=4)
    assert list(one) == list(four) == list(map(frozenset, lines))
    assert one.vocabulary.labels == four.vocabulary.labels


def test_spmf_names_its_items(saved):
    text = "@CONVERTED_FROM_TEXT\n@ITEM=1=green tea\n@ITEM=2= a=b, c\n@ITEM=4=green tea\n1 2\n3 1 4\n"
    assert sets(saved(text, ".txt")) == [{"green tea", "a=b, c"}, {"3", "green tea"}]


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize(
    ("text", "expected"),
    [(b"1 2\n3\n", [{1, 2}, {3}]), (b"1\n2,3\n", [{"1"}, {"2", "3"}]), (b'["a"]\n[]\n', [{"a"}, set()]), (b"", [])],
)
def test_standard_input_is_told_by_its_content(monkeypatch, pack, text, expected):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(pack(text))))
    assert sets("-") == expected


def test_a_glob_or_a_list_is_one_source(saved, tmp_path):
    paths = [saved("1 2\n", ".dat"), saved(gzip.compress(b"2 3\n"), ".dat.gz"), saved("3,1\n")]
    assert sets(paths) == sets(tmp_path / "file*") == [{1, 2}, {2, 3}, {1, 3}]


def test_text_takes_the_type_of_a_vocabulary_or_is_refused(saved):
    assert sets(saved("1,2\n3\n"), like=Vocabulary([1])) == [{1, 2}, {3}]
    assert sets(saved("1 2\n", ".dat"), like=Vocabulary(["tea"])) == [{"1", "2"}]
    with pytest.raises(bk.InputError, match="'007' is of another type"):
        bk.read(saved("007\n"), like=Vocabulary([7]))


def test_a_store_is_a_source_whether_or_not_it_is_open(tmp_path):
    with bk.Store(tmp_path / "shop.db") as store:
        store.add(["tea", "milk"])
        assert sets(tmp_path / "shop.db") == [{"tea", "milk"}]
    assert sets(tmp_path / "shop.db") == [{"tea", "milk"}]


@pytest.mark.parametrize(
    ("content", "suffix", "message"),
    [
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\1", ".dat", "binary"),
        (bytes(range(256)), ".csv", "binary"),
        ("a,b\n".encode("utf-16-le"), ".csv", "encoding="),
        ("café,b\n".encode("cp1252"), ".csv", "encoding="),
        (gzip.compress(b"1 2\n" * 999)[:-9], ".dat.gz", "incomplete gzip"),
        (b"PK\3\4 and no more", ".xlsx", "not an Excel workbook"),
        (b"PAR1 and no more", ".parquet", "Cannot read"),
        (b"milk tea\n", ".txt", "sep='space'"),
    ],
)
def test_an_unreadable_file_names_the_cause(saved, content, suffix, message):
    with pytest.raises(bk.InputError, match=message):
        bk.read(saved(content, suffix))


def test_a_missing_file_or_a_folder_is_refused(tmp_path):
    for path, message in (
        (tmp_path / "no.csv", "no file"),
        (tmp_path, "folder"),
        (tmp_path / "*.x", "No file matches"),
    ):
        with pytest.raises(bk.InputError, match=message):
            bk.read(path)


@pytest.mark.parametrize("suffix", [".dat", ".csv", ".jsonl"])
@pytest.mark.parametrize("before", ["", "1\n" * 50_000])
def test_a_line_past_the_limit_is_refused(saved, monkeypatch, suffix, before):
    monkeypatch.setattr(files, "MAX_LINE_BYTES", 1 << 17)
    before = before.replace("1", "[]") if suffix == ".jsonl" else before
    with pytest.raises(bk.LimitError, match="line of more than 128 KiB"):
        bk.read(saved(before + "1 " * (1 << 17), suffix))


def test_a_basket_past_the_limit_is_refused(saved, monkeypatch):
    monkeypatch.setattr(sources, "MAX_BASKET_ITEMS", 3)
    for source in ([[1, 2, 3, 4]], saved("1 2 3 4", ".dat"), saved("order,item\n1,a\n1,b\n1,c\n1,d\n")):
        with pytest.raises(bk.LimitError, match="4 items"):
            bk.read(source)


def test_a_row_with_too_many_cells_is_refused_before_it_is_split(saved):
    with pytest.raises(bk.LimitError, match="1,000,001 items"):
        bk.read(saved("a,b\nb\n" * 20_000 + "a," * 10**6))


def test_text_files_load_no_table_library(saved):
    paths = [str(saved("1 2\n", ".dat")), str(saved("a,b\nb\n")), str(saved("order,item\n1,a\n"))]
    code = f"import sys, basketry as bk; [*map(bk.read, {paths})]; print({{'polars', 'pandas'}} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
