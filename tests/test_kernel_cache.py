"""Compiled kernels: never stale, never required to be writable, and safe beside threads and processes."""

import multiprocessing
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import pytest

import basketry as bk
from tests.contract import random_baskets

# The kernel is in condensing.py, and the hash function that it calls is in rows.py.
PROGRAM = "from basketry import condensing, rows; print(condensing.row_hashes(rows.Rows.of([[1, 2]]))[0])"


@pytest.fixture
def install(tmp_path):
    shutil.copytree(Path(bk.__file__).parent, tmp_path / "basketry", ignore=shutil.ignore_patterns("__pycache__"))
    return tmp_path


def run(install, cache="cache"):
    """What the program prints, and whether it had to compile."""
    environment = os.environ | {"PYTHONPATH": str(install), "BASKETRY_CACHE_DIR": str(install / cache)}
    done = subprocess.run([sys.executable, "-Bc", PROGRAM], env=environment, capture_output=True, text=True, check=True)
    return done.stdout, done.stderr.count("compiling")


def test_an_upgrade_of_a_callee_is_compiled_again(install):
    before, notices = run(install)
    assert (notices, run(install)) == (1, (before, 0))
    callee = install / "basketry" / "rows.py"
    callee.write_text(callee.read_text().replace("(value + 1)", "(value + 2)"))
    after, notices = run(install)
    assert (notices, after != before) == (1, True)


def test_cold_starts_at_once_and_a_damaged_cache(install):
    with ThreadPoolExecutor(3) as pool:
        (answer,) = {printed for printed, _ in pool.map(run, [install] * 3)}
    assert run(install) == (answer, 0)
    for path in (install / "cache").iterdir():
        path.write_bytes(path.read_bytes()[:-9])
    assert run(install) == (answer, 1)


def test_nothing_need_be_writable(install):
    (install / "file").touch()
    before = sorted(install.rglob("*"))
    assert run(install, cache="file/cache")[0].strip().lstrip("-").isdigit()
    assert sorted(install.rglob("*")) == before


@pytest.mark.parametrize("callers", ["threads", "spawn", "fork"])
def test_calls_from_several_threads_and_processes(callers):
    if callers == "fork" and sys.platform != "linux":
        pytest.skip("only Linux forks safely")
    baskets, mine = bk.read(random_baskets(8, 9000, 200, 9)), partial(bk.mine, min_count=3, kind="closed")
    answer = list(mine(baskets))
    with ThreadPoolExecutor(3) if callers == "threads" else multiprocessing.get_context(callers).Pool(2) as pool:
        assert [list(found) for found in pool.map(mine, [baskets] * 4)] == [answer] * 4
