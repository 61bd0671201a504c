"""A forked child works, or says why it cannot. It never hangs."""

import subprocess
import sys
from textwrap import dedent

import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks safely")

PRELUDE = """
import os, signal, sqlite3, sys, threading, time
import basketry as bk

def in_child(*calls):
    if not os.fork():
        signal.alarm(120)
        for call in calls:
            try:
                call()
                print("ok", flush=True)
            except bk.BasketryError as error:
                print("refused" if "forkserver" in str(error) else error, flush=True)
        sys.exit()
    assert os.wait()[1] == 0
"""


def outcomes(program, folder):
    command = [sys.executable, "-W", "ignore:This process", "-c", PRELUDE + dedent(program)]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.split()


def test_polars_in_a_child(tmp_path):
    program = """
    import polars as pl
    frame = pl.DataFrame({"items": [[1, 2], [1]]})
    sets, rules = bk.mine([[1, 2], [1]], min_count=1), bk.rules([[1, 2], [1]], min_count=1)
    sets.write("sets.xlsx")
    with_polars = [
        sets.to_polars, sets.sort, sets.top, lambda: sets.filter(pl.col("count") > 1), lambda: rules.recommend([[1]]),
        lambda: sets.write("sets.parquet"), lambda: rules.write("rules.csv"), lambda: bk.read_rules("rules.csv"),
        lambda: bk.read("sets.parquet", item="items"), lambda: bk.read(frame), lambda: bk.read(frame.lazy()),
        lambda: bk.read("sets.xlsx", layout="table"),
    ]
    without = [sets.to_dict, sets.to_pandas, lambda: repr(rules), lambda: sets.write("sets.csv"), rules.significant]
    in_child(*with_polars, *without)
    sets.to_polars()
    in_child(*with_polars, *without)
    """
    assert outcomes(program, tmp_path) == ["ok"] * 17 + ["refused"] * 12 + ["ok"] * 5


@pytest.mark.parametrize("holder", ["bk.Store('shop.store')", "bk.CatsTree()", "bk.Window(size=10**9)"])
def test_a_fork_while_another_thread_writes(tmp_path, holder):
    program = f"""
    holder, done = {holder}, threading.Event()
    watch = holder.watch(min_count=1)

    def write():
        while not done.is_set():
            holder.add_many([["a", "b"]] * 300)
            watch.changes()

    def use():
        assert len(holder) % 300 == 0
        holder.add_many([["a"]] * 300)
        assert watch.itemsets().count_of("a") % 300 == 0
        if isinstance(holder, bk.Store):
            assert len(bk.Store("shop.store")) % 300 == 0

    (writer := threading.Thread(target=write)).start()
    for _ in range(5):
        time.sleep(0.02)
        in_child(use)
    done.set()
    writer.join()
    holder.check()
    """
    assert outcomes(program, tmp_path) == ["ok"] * 5


def test_a_child_leaves_alone_a_batch_that_it_could_not_wait_for(tmp_path):
    program = """
    bk.forks._PATIENCE_SECONDS = 0.1
    store = bk.Store("shop.store")
    store.add(["a"])
    reader = sqlite3.connect("shop.store", isolation_level=None)
    reader.execute("BEGIN").execute("SELECT * FROM head").fetchall()
    (writer := threading.Thread(target=store.add, args=[["b"]])).start()
    while not os.path.exists("shop.store-journal"):
        time.sleep(0.01)
    in_child(lambda: len(store), lambda: bk.Store("shop.store"), lambda: bk.Store("other.store").add(["c"]))
    assert os.path.exists("shop.store-journal")
    reader.close()
    writer.join()
    assert bk.Store("shop.store").item_counts() == {"a": 1, "b": 1}
    """
    assert outcomes(program, tmp_path) == ["refused", "refused", "ok"]
