"""The options and limits of mine, count and stream."""

import _thread
import doctest
import random
import threading

import pytest

import basketry as bk
from basketry import mining, top_k
from tests import oracle
from tests.contract import KINDS, random_baskets, words

BASKETS = words("pq x3, p, qr, pr")


def explosive():
    """Most of 60 items in each basket: more closed itemsets than any machine could list."""
    rng = random.Random(0)
    return bk.read([rng.sample(range(60), 45) for _ in range(2000)])


def as_text(itemsets):
    return {"".join(sorted(items)): count for items, count in itemsets}


@pytest.mark.parametrize(
    ("text", "options", "answer"),
    [
        ("pq x7, r x43", {"min_support": 0.14}, {"p": 7, "q": 7, "pq": 7, "r": 43}),
        ("p x5, q", {"min_support": 5 / 6}, {"p": 5}),
        ("pq x3, p, qr, pr", {"min_count": 2}, {"p": 5, "q": 4, "r": 2, "pq": 3}),
        ("pq x3, p, qr, pr", {"min_count": 2, "kind": "maximal"}, {"pq": 3, "r": 2}),
        ("ppq, pq, q", {"min_count": 3}, {"q": 3}),
        ("pq, pq, pr, r, r", {"min_count": 1, "kind": "maximal"}, {"pq": 2, "pr": 1}),
        ("pq x3", {"min_count": 1, "kind": "closed"}, {"pq": 3}),
        ("pq x3, p, qr, pr", {"top_k": 2, "min_len": 2}, {"pq": 3, "qr": 1, "pr": 1}),
        ("pq x3, p, qr, pr", {"min_count": 10**30}, {}),
    ],
)
def test_known_answers(text, options, answer):
    assert as_text(bk.mine(words(text), **options)) == answer


def test_the_docstring_example():
    assert doctest.testmod(mining) == (0, 1)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "min_support.*min_count.*top_k"),
        ({"min_count": 1, "top_k": 3}, "min_support.*min_count.*top_k"),
        *[({"min_support": bad}, "above 0 and at most 1") for bad in (0, -0.1, 1.5, float("nan"), "2%", True)],
        *[({"min_count": bad}, "whole number from 1") for bad in (0, -3, 0.5, "2")],
        ({"min_count": 1, "kind": "closd"}, "all, closed, maximal"),
        ({"min_count": 1, "algorithm": "apriori"}, "auto, feline, cofi"),
        ({"min_count": 1, "min_len": 3, "max_len": 2}, "max_len"),
        ({"min_count": 1, "threads": 0}, "threads"),
        ({"min_count": 1, "max_results": 0}, "max_results"),
        ({"min_count": 1, "memory_limit": "plenty"}, "512MiB"),
        ({"min_count": 1, "include": ["P"]}, "Did you mean 'p'"),
        ({"min_count": 1, "include": "p", "exclude": "p"}, "both"),
        ({"min_count": 1, "without": [["q", "r"]] * 2}, "more often than the source"),
        ({"min_count": 1, "without": [["z"]]}, "more often than the source"),
        ({"minsup": 1}, "not an option"),
    ],
)
def test_a_bad_option_is_named(options, message):
    with pytest.raises(bk.InputError, match=message):
        bk.mine(BASKETS, **options)


def test_exclude_keeps_the_number_of_baskets_and_without_lowers_it():
    assert bk.mine(BASKETS, min_count=1, exclude="p").n_baskets == 6
    assert bk.mine(BASKETS, min_count=1, without=[["q", "p"], ["p"]]).n_baskets == 4


def test_no_baskets():
    for kind in KINDS:
        assert bk.count([], min_support=0.5, kind=kind) == bk.count([[]], top_k=1, kind=kind) == 0
    assert [len(batch) for batch in mining.stream([], min_count=1)] == [0]


def test_max_results_is_a_limit_and_never_a_cut():
    assert len(bk.mine(BASKETS, min_count=1, max_results=6)) == 6
    with pytest.raises(bk.LimitError, match=r"max_results.*higher threshold.*closed.*max_len.*count"):
        bk.mine(BASKETS, min_count=1, max_results=5)


@pytest.mark.parametrize("kind", KINDS)
def test_an_explosion_is_refused(kind):
    with pytest.raises(bk.LimitError, match="memory_limit"):
        bk.mine(explosive(), min_count=10, kind=kind, memory_limit="32MiB")


@pytest.mark.parametrize("kind", ["all", "closed"])
def test_too_many_ties_for_top_k_are_refused(kind):
    baskets = [[item for item in range(40) if item != gap] for gap in range(40)]
    with pytest.raises(bk.LimitError, match="memory_limit"):
        bk.mine(baskets, top_k=10**9, kind=kind, memory_limit="32MiB")


def test_a_stream_is_refused_before_its_first_batch():
    with pytest.raises(bk.LimitError, match="100,000,000"):
        next(mining.stream([range(32)], min_count=1))


@pytest.mark.parametrize("kind", KINDS)
def test_a_stream_is_the_result_in_small_batches(kind, monkeypatch):
    monkeypatch.setattr(mining, "_BATCH_CELLS", 1)
    monkeypatch.setattr(mining, "_HELD_BYTES", 1000)
    baskets = bk.read([*random_baskets(5, 6000, 300, 9), list(range(1000, 1013))])
    batches = list(mining.stream(baskets, min_count=1, kind=kind, threads=3))
    assert max(len(batch.rows.items) for batch in batches) <= 1024
    assert [pair for batch in batches for pair in batch] == list(bk.mine(baskets, min_count=1, kind=kind))


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("k", [1, 7, 300, 10**6])
def test_top_k_when_tries_are_stopped_early(kind, k, monkeypatch):
    monkeypatch.setattr(top_k, "_LEAST_PATIENCE", 1)
    baskets = random_baskets(6, 150, 14, 8)
    assert bk.mine(baskets, top_k=k, kind=kind).to_dict() == oracle.itemsets(baskets, top_k=k, kind=kind)


def test_top_k_avoids_an_explosion():
    found = bk.mine(explosive(), top_k=5000, kind="closed")
    assert bk.count(explosive(), min_count=found.min_count + 1, kind="closed") < 5000 <= len(found)


@pytest.mark.parametrize("algorithm", ["auto", "feline", "cofi"])
def test_ctrl_c_stops_every_thread(algorithm):
    bk.count(BASKETS, min_count=1, kind="closed", algorithm=algorithm)
    baskets, before = explosive(), threading.active_count()
    timer = threading.Timer(0.5, _thread.interrupt_main)
    timer.start()
    with pytest.raises(KeyboardInterrupt):
        bk.count(baskets, min_count=1, kind="closed", algorithm=algorithm)
    timer.join()
    assert threading.active_count() <= before


def test_progress_goes_to_standard_error(capsys, monkeypatch):
    monkeypatch.setattr("basketry.progress._PATIENCE_SECONDS", 0)
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    bk.mine(BASKETS, min_count=1, progress=True)
    printed = capsys.readouterr()
    assert ("Mining" in printed.err, printed.out) == (True, "")
