"""Kills, rival writers and full disks. Batch `n` is baskets that all hold item `n`, so a part of one would show."""

import multiprocessing
import os
import random
import resource
import signal
import time
from collections import Counter

import pytest

import basketry as bk
from basketry.store import file, store

FORK = multiprocessing.get_context("fork")
BATCH_SIZE = 20


def batch(number):
    return [frozenset({number, f"x{place}", f"y{place % 3}"}) for place in range(BATCH_SIZE)]


def whole_batches(source):
    """The numbers of the batches in a source, which must hold each of them exactly once and whole."""
    found = Counter(source)
    numbers = sorted({item for basket in found for item in basket if isinstance(item, int)})
    assert found == Counter(basket for number in numbers for basket in batch(number))
    return numbers


@pytest.fixture
def path(tmp_path, monkeypatch):
    """An empty store that compacts often. Using it here first loads the kernels, which the children inherit."""
    monkeypatch.setattr(store, "_SMALL_LOG", 1000)
    with bk.Store(tmp_path / "shop.store") as shop:
        shop.add_many(batch(0))
        shop.compact()
        shop.remove_many(batch(0))
    whole_batches(bk.Store(shop.path))
    return shop.path


def write_until_killed(path, first, last_returned, phase):
    with bk.Store(path) as shop:
        for number in range(first, 10**6):
            shop.add_many(batch(number))
            last_returned.value = number
            if phase == "compacting":
                shop.compact()


@pytest.mark.parametrize("phase", ["adding", "compacting"])
def test_a_call_that_returned_survives_a_kill(path, phase):
    chance, count, last_returned = random.Random(1), 0, FORK.RawValue("q", -1)
    for _ in range(25):
        last_returned.value = count - 1
        writer = FORK.Process(target=write_until_killed, args=(path, count, last_returned, phase))
        writer.start()
        while last_returned.value < count and writer.is_alive():
            time.sleep(0.001)
        time.sleep(chance.random() * 0.02)
        writer.kill()
        writer.join()
        assert writer.exitcode == -signal.SIGKILL
        with bk.Store(path) as shop:
            numbers = whole_batches(shop)
        count = len(numbers)
        assert numbers == list(range(count))
        assert count - 1 in (last_returned.value, last_returned.value + 1)


def die_at_statement(path, place, compacts):
    run = file.StoreFile._run
    with bk.Store(path) as shop:
        # With so small a cache, pages reach the file before the commit, and the next reader has to take them back.
        shop._file._run("PRAGMA cache_size = 1")
        countdown = iter(range(place, -1, -1))

        def run_or_die(*arguments):
            if not next(countdown):
                os.kill(os.getpid(), signal.SIGKILL)
            return run(*arguments)

        file.StoreFile._run = run_or_die
        shop._write(None, bk.read(batch(500)), compact=compacts)


@pytest.mark.parametrize("compacts", [False, True])
def test_a_kill_between_any_two_statements_leaves_all_or_nothing(path, compacts):
    with bk.Store(path) as shop:
        shop.add_many([basket for number in range(500) for basket in batch(number)])
    original, outcomes = path.read_bytes(), []
    for place in range(100):
        path.write_bytes(original)
        writer = FORK.Process(target=die_at_statement, args=(path, place, compacts))
        writer.start()
        writer.join()
        with bk.Store(path) as shop:
            outcomes.append(len(whole_batches(shop)))
        if writer.exitcode == 0:
            break
    assert outcomes == sorted(outcomes)
    assert set(outcomes) == {500, 501}


def write_batches(path, numbers):
    with bk.Store(path) as shop:
        for number in numbers:
            shop.add_many(batch(number))
            if number % 5 == 0:
                shop.remove_many(batch(number))


@pytest.mark.parametrize("is_new", [False, True])
def test_two_writers_lose_nothing_and_a_reader_sees_whole_batches(path, is_new):
    if is_new:
        path.unlink()
    writers = [FORK.Process(target=write_batches, args=(path, range(first, 60, 2))) for first in (0, 1)]
    for writer in writers:
        writer.start()
    with bk.Store(path) as reader:
        while any(writer.is_alive() for writer in writers):
            whole_batches(reader)
        assert [writer.exitcode for writer in writers] == [0, 0]
        assert whole_batches(reader) == [number for number in range(60) if number % 5]


def fill_the_disk(path, limit, outcome):
    with bk.Store(path) as shop:
        unlimited = resource.getrlimit(resource.RLIMIT_FSIZE)
        if limit == "file size":
            resource.setrlimit(resource.RLIMIT_FSIZE, (path.stat().st_size + 20_000, unlimited[1]))
        else:
            shop._file._run(f"PRAGMA max_page_count = {path.stat().st_size // 4096 + 5}")
        with pytest.raises(bk.LimitError, match="disk is full"):
            for first in range(0, 10**5, 10):
                shop.add_many([basket for number in range(first, first + 10) for basket in batch(number)])
        assert whole_batches(shop) == list(range(first))
        resource.setrlimit(resource.RLIMIT_FSIZE, unlimited)
        shop._file._run("PRAGMA max_page_count = 1000000")
        shop.add_many(batch(first))
        outcome.value = first + 1


@pytest.mark.parametrize("limit", ["file size", "pages"])
def test_a_full_disk_takes_a_batch_whole_or_not_at_all(path, limit):
    outcome = FORK.RawValue("q", 0)
    writer = FORK.Process(target=fill_the_disk, args=(path, limit, outcome))
    writer.start()
    writer.join()
    assert writer.exitcode == 0
    assert outcome.value > 10
    with bk.Store(path) as shop:
        assert whole_batches(shop) == list(range(outcome.value))


def test_a_batch_is_logged_when_there_is_no_room_to_compact(path, monkeypatch):
    def no_room(_):
        raise file.DiskFull

    monkeypatch.setattr(store, "encode_tree", no_room)
    with bk.Store(path) as shop:
        for number in range(8):
            shop.add_many(batch(number))
        assert whole_batches(shop) == list(range(8))


def test_ctrl_c_before_the_commit_changes_nothing(path, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    with bk.Store(path) as shop:
        shop.add_many(batch(1))
        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(file.StoreFile, "save", interrupt)
            shop.replace(batch(1)[0], [2, "new"])
        shop.add_many(batch(3))
        assert whole_batches(shop) == whole_batches(bk.Store(path)) == [1, 3]
