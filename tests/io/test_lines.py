"""Baskets as their lines come."""

import io
import os
import sys

import pytest

import basketry as bk
from basketry.io.lines import follow


def arrivals(source, *arguments, **options):
    return [tuple(one) for some in follow(source, *arguments, **options) for one in some]


@pytest.mark.timeout(60)
@pytest.mark.parametrize(
    ("first", "second", "options", "expected"),
    [
        (b"1 2\n3", b" 4\n", {}, [[1, 2], [3, 4]]),
        (b"a,b\n", b"c\n", {}, [["a", "b"], ["c"]]),
        (b'["a"]\n', b'["b", 1]\n', {}, [["a"], ["b", 1]]),
        (b"order,item\n1,a\n1,b\n2,c\n", b"3,a\n", {}, [["a", "b"], ["c"]]),
        (b"p,q\n1,0\n", b"1,1\n", {}, [["p"], ["p", "q"]]),
    ],
)
def test_a_pipe_gives_each_basket_before_more_is_written(monkeypatch, first, second, options, expected):
    out, into = os.pipe()
    with open(out) as stdin, open(into, "wb", buffering=0) as pipe:
        monkeypatch.setattr(sys, "stdin", stdin)
        baskets = (one.labels for some in follow("-", **options) for one in some)
        for text, basket in zip((first, second), expected, strict=True):
            pipe.write(text)
            assert next(baskets) == basket


@pytest.mark.timeout(60)
def test_a_header_that_comes_alone_waits_for_a_row(monkeypatch):
    pieces = [b"at,p,q\n", b"1,milk,tea\n", b"2,jam,\n"]

    class Slow(io.RawIOBase):
        def readable(self):
            return True

        def readinto(self, target):
            piece = pieces.pop(0) if pieces else b""
            target[: len(piece)] = piece
            return len(piece)

    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BufferedReader(Slow())))
    assert [labels for labels, *_ in arrivals("-", time="at", item=["p", "q"])] == [["milk", "tea"], ["jam"]]


@pytest.mark.parametrize(
    ("content", "suffix"),
    [(b"1\n\nx\n2\n", ".dat"), (b"[1]\n\n[x\n[2]\n", ".jsonl"), (b"1\n\n\xff\n2\n", ".csv")],
)
def test_a_bad_line_is_reported_after_those_before_it(saved, content, suffix):
    path, errors, seen = saved(content, suffix), [], []
    assert [line for *_, line in arrivals(path, errors.append)] == [1, 4]
    with pytest.raises(bk.InputError, match="line 3") as raised:
        for some in follow(path):
            seen += some
    assert (len(seen), list(map(str, errors))) == (1, [str(raised.value)])


def test_times_and_weights_come_with_each_basket(saved):
    path = saved('{"at": 5, "items": ["a"], "n": 2}\n{"at": "1970-01-01T00:01", "items": [], "n": 1}\n', ".jsonl")
    assert arrivals(path, time="at", weight="n") == [(["a"], 5 * 10**6, 2, 1), ([], 60 * 10**6, 1, 2)]


def test_a_long_file_is_grouped_whole_and_comes_in_order_of_time(saved):
    found = arrivals(saved("order,item,at\n1,a,9\n2,b,3\n1,c,9\n"), time="at")
    assert [(set(labels), time) for labels, time, *_ in found] == [({"b"}, 3 * 10**6), ({"a", "c"}, 9 * 10**6)]
