"""A file is what its name says, and is read as one whole."""

import bz2
import gzip
import lzma
import os
from compression import zstd

import polars as pl
import pytest

import basketry as bk
from basketry.cli import run
from basketry.io.lines import follow
from basketry.io.sources import scan

PACKERS = {".gz": gzip, ".zst": zstd, ".ZSTD": zstd, ".bz2": bz2, ".xz": lzma}


@pytest.mark.parametrize("suffix", PACKERS)
@pytest.mark.parametrize("format", ["csv", "jsonl", "parquet"])
def test_results_are_packed_as_their_name_says(tmp_path, suffix, format):
    sets = bk.mine([["tea", "jam"], ["tea"]], min_count=1)
    sets.write(tmp_path / "plain", format=format)
    sets.write(tmp_path / f"told{suffix}", format=format)
    sets.write(path := tmp_path / f"out.{format}{suffix}")
    for packed in (path, tmp_path / f"told{suffix}"):
        assert PACKERS[suffix].decompress(packed.read_bytes()) == (tmp_path / "plain").read_bytes()
    assert bk.read_itemsets(path).to_dict() == sets.to_dict()


@pytest.mark.parametrize("suffix", PACKERS)
def test_baskets_are_read_packed_and_refused_damaged(tmp_path, suffix):
    path = tmp_path / f"baskets.dat{suffix}"
    assert not run(["generate", "--n-baskets=500", "-o", str(path)])
    assert list(bk.read(path)) == list(bk.generate(500))
    whole = path.read_bytes()
    for damaged in (whole[:-9], whole[:200] + bytes(8) + whole[208:]):
        path.write_bytes(damaged)
        with pytest.raises(bk.InputError):
            bk.read(path)


@pytest.mark.parametrize("name", ["out.csv.zip", "out.csv.lz4", "out.7z", "out.tar.gz"])
def test_a_name_that_promises_another_packing_is_refused(tmp_path, name):
    with pytest.raises(bk.InputError, match=r"\.gz, \.zst"):
        bk.mine([["tea"]], min_count=1).write(tmp_path / name, format="csv")
    assert not list(tmp_path.iterdir())


def append(text):
    def change(path):
        with path.open("a") as file:
            file.write(text)

    return change


def overwrite(path):
    with path.open("r+") as file:
        file.seek(path.stat().st_size // 2)
        file.write("9")
    os.utime(path, (1, 1))


CHANGES = {
    "cut": lambda path: os.truncate(path, path.stat().st_size // 2 + 3),
    "emptied": lambda path: os.truncate(path, 0),
    "saved again, longer": lambda path: path.write_text(path.read_text().replace("1", "77")),
    "overwritten": overwrite,
    "half a line added": append("12"),
}
LINES = {".dat": "1000 2000\n", ".csv": "tea1,jam2\n", ".jsonl": "[1000, 2000]\n"}


@pytest.mark.parametrize("reader", [lambda path: scan(path, threads=1, layout="baskets").batches, follow])
@pytest.mark.parametrize("suffix", LINES)
@pytest.mark.parametrize("change", CHANGES)
def test_a_file_that_changes_while_it_is_read(saved, reader, suffix, change):
    batches = reader(path := saved(LINES[suffix] * 60_000, suffix))
    next(batches)
    CHANGES[change](path)
    with pytest.raises(bk.InputError, match="while it was being read"):
        list(batches)


def test_a_log_may_grow_by_whole_lines(saved):
    batches = scan(path := saved("1000 2000\n" * 50_000, ".dat"), threads=1).batches
    first = next(batches)
    append("3 4\n")(path)
    assert sum(rows.n_rows for rows in (first, *batches)) == 50_001


def test_a_parquet_file_that_is_cut_while_it_is_read(tmp_path, monkeypatch):
    monkeypatch.setattr("basketry.io.reading.Reading.rows_per_chunk", lambda *_: 1)
    pl.DataFrame({"items": [[number] for number in range(40_000)]}).write_parquet(path := tmp_path / "in.parquet")
    batches = scan(path, threads=1).batches
    next(batches)
    os.truncate(path, 1000)
    with pytest.raises(bk.InputError, match="cut short"):
        list(batches)
