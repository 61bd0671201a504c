"""Files that are not sound stores. The fuzzing is seeded; BASKETRY_FUZZ multiplies its rounds."""

import os
import random
import sqlite3
from collections import Counter
from contextlib import closing

import pytest

import basketry as bk
from basketry.store import file

ROUNDS = 250 * int(os.environ.get("BASKETRY_FUZZ", 1))


@pytest.fixture
def path(tmp_path):
    return tmp_path / "shop.store"


def fill(path, n_baskets):
    """A snapshot, and a log that adds and removes."""
    chance = random.Random(0)
    labels = [*range(12), "tea", ("a", 1.5), b"b"]
    baskets = [frozenset(chance.sample(labels, chance.randint(0, 6))) for _ in range(n_baskets)]
    with bk.Store(path) as shop:
        shop.add_many(baskets[5:])
        shop.compact()
        shop.add_many([*baskets[:5], ["late"]])
        shop.remove_many(baskets[3:8])
        return Counter(shop)


def sql(path, statement, *parameters):
    with closing(sqlite3.connect(path, isolation_level=None)) as connection:
        connection.execute("PRAGMA synchronous = OFF")
        return connection.execute(statement, parameters).fetchall()


def files_in(folder):
    return {one.name: one.read_bytes() for one in folder.iterdir()}


def assert_refused(path, message):
    before = files_in(path.parent)
    with pytest.raises(bk.InputError, match=message):
        bk.Store(path).add(["a"])
    assert files_in(path.parent) == before


@pytest.mark.parametrize("contents", [b"1", b"milk,tea\n" * 500, b"SQLite format 3\0" + bytes(200)])
def test_another_kind_of_file(path, contents):
    path.write_bytes(contents)
    assert_refused(path, "not a basketry store")


def test_another_programs_database(path):
    sql(path, "CREATE TABLE head (name)")
    assert_refused(path, "not a basketry store")


def test_another_programs_unfinished_log_is_not_recovered(path, tmp_path_factory):
    live = tmp_path_factory.mktemp("live") / path.name
    with closing(sqlite3.connect(live, isolation_level=None)) as connection:
        connection.executescript("PRAGMA journal_mode = WAL; CREATE TABLE orders (id)")
        for name, contents in files_in(live.parent).items():
            path.with_name(name).write_bytes(contents)
    assert_refused(path, "not a basketry store")


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("PRAGMA user_version = 2", "format 2.*Upgrade"),
        ("DELETE FROM log WHERE number = 1", "damaged"),
        ("DELETE FROM head", "damaged"),
        ("UPDATE head SET log = 1", "damaged"),
        ("UPDATE log SET number = number + 5", "damaged"),
        ("UPDATE snapshot SET data = 'text'", "damaged"),
        ("INSERT INTO log SELECT 2, checksum, data FROM log LIMIT 1", "damaged"),
        ("DROP TABLE labels", "damaged"),
        ("CREATE TRIGGER more AFTER INSERT ON log BEGIN DELETE FROM log; END", "damaged"),
    ],
)
def test_a_store_that_something_else_changed(path, statement, message):
    fill(path, 50)
    sql(path, statement)
    assert_refused(path, message)


def test_a_store_cut_off_anywhere(path):
    fill(path, 3000)
    whole = path.read_bytes()
    for size in [*range(1, len(whole), 509), *range(4096, len(whole), 4096), len(whole) - 1]:
        path.write_bytes(whole[:size])
        assert_refused(path, "damaged|not a basketry store")


def mutated(data, chance):
    data = bytearray(data)
    for _ in range(chance.choice([1, 1, 2, 8])):
        place = chance.randrange(len(data))
        data[place] = chance.choice([0, 1, 2, 127, 128, 255, data[place] ^ 1, data[place - 1], chance.randrange(256)])
    return bytes(data)


def test_damaged_bytes_are_refused_or_harmless(path):
    expected, whole, chance, refused = fill(path, 1500), path.read_bytes(), random.Random(1), 0
    for _ in range(ROUNDS):
        # The start of a page holds its structure, and so gets a share of its own.
        start = chance.randrange(0, len(whole), 4096)
        stop = start + chance.choice([16, 120, 4096])
        path.write_bytes(damaged := whole[:start] + mutated(whole[start:stop], chance) + whole[stop:])
        try:
            with bk.Store(path) as shop:
                assert Counter(shop) == expected
        except bk.InputError:
            refused += 1
        assert files_in(path.parent) == {path.name: damaged}
    assert refused > ROUNDS // 4


def test_wrong_contents_under_a_right_checksum_never_give_a_broken_tree(path):
    fill(path, 25)
    whole, chance, refused = path.read_bytes(), random.Random(2), 0
    for _ in range(ROUNDS):
        path.write_bytes(whole)
        table = chance.choice([*file.TABLES, "snapshot"])
        number, data = chance.choice(sql(path, f"SELECT number, data FROM {table}"))
        data = chance.choice([mutated(data, chance)] * 8 + [data[: chance.randrange(len(data))], data + b"\0"])
        checksum = file._checksum(table, 1, number, data=data)
        sql(path, f"UPDATE {table} SET data = ?, checksum = ? WHERE number = ?", data, checksum, number)
        with bk.Store(path) as shop:
            try:
                shop.check()
            except bk.InputError as error:
                assert "damaged" in str(error)
                refused += 1
    assert ROUNDS // 2 < refused < ROUNDS
