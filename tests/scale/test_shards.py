"""Mining from disk: the same answer, within the limit, and nothing left behind."""

import errno
import pickle
import subprocess
import sys
import tempfile

import numpy as np
import pytest

import basketry as bk
from basketry import corpus
from basketry.scale import partners, shards
from basketry.scale.plan import estimated_costs, plan_shards
from tests import oracle
from tests.contract import KINDS, random_baskets

BASKETS = random_baskets(7, 500, 25, 7)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """The temporary folder of a search that always goes through the disk, in tiny chunks."""
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.setattr(corpus, "_COPIES_IN_A_SEARCH", 1e15)
    monkeypatch.setattr(shards, "_LARGEST_ROOM", 4000)
    monkeypatch.setattr(shards, "suits_bit_table", lambda *_: False)
    return tmp_path


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("hardship", ["none", "too many pairs", "small disk", "projections too large", "dense"])
def test_the_answer_is_exact(folder, monkeypatch, kind, hardship):
    if hardship == "too many pairs":
        monkeypatch.setattr(partners, "_BYTES_PER_PAIR", 10**15)
    elif hardship == "small disk":
        monkeypatch.setattr(shards, "free_disk", lambda: 30_000)
    elif hardship == "projections too large":
        monkeypatch.setattr(shards, "_LARGEST_ROOM", 1500)
    elif hardship == "dense":
        # The whole is too large for a table of bits, but the projection of one item is not.
        monkeypatch.setattr(shards, "_LARGEST_ROOM", 1500)
        monkeypatch.setattr(shards, "suits_bit_table", lambda *_: True)
    found = bk.mine(BASKETS, min_count=12, kind=kind, threads=2)
    assert found.to_dict() == oracle.itemsets(BASKETS, min_count=12, kind=kind)
    assert not list(folder.iterdir())


@pytest.mark.parametrize("error", [KeyboardInterrupt(), OSError(errno.ENOSPC, "No space left on device")])
def test_a_failure_midway_leaves_nothing(folder, monkeypatch, error):
    dump, modes = pickle.dump, []

    def failing(*arguments, **options):
        modes.append({entry.stat().st_mode & 0o777 for entry in folder.iterdir()})
        if len(modes) > 20:
            raise error
        dump(*arguments, **options)

    monkeypatch.setattr(pickle, "dump", failing)
    with pytest.raises(bk.LimitError if isinstance(error, OSError) else KeyboardInterrupt) as raised:
        bk.mine(BASKETS, min_count=12)
    assert not isinstance(error, OSError) or raised.match("No space left.*TMPDIR")
    assert modes[-1] == {0o700}
    assert not list(folder.iterdir())


def test_shards_are_balanced_by_cost():
    counts = (1e6 / np.arange(20, 3020)).astype(np.int64)
    costs = estimated_costs(counts, 10**6, witnesses=True)
    groups = plan_shards(costs, 16)
    assert sorted(np.concatenate(groups)) == list(range(3000))
    assert max(costs[group].sum() for group in groups) < 1.01 * costs.sum() / 16


def test_an_impossible_limit_is_refused():
    with pytest.raises(bk.LimitError, match="memory_limit"):
        bk.mine(BASKETS * 200, min_count=12, memory_limit="10KB")


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak memory from /proc")
def test_the_command_line_stays_within_its_limit(tmp_path):
    path, limit = tmp_path / "large.dat", 320 * 2**20
    command = [sys.executable, "-m", "basketry"]
    generate = ["generate", "--n-baskets=1500000", "--n-items=50000", "--basket-len=24", "--seed=1", "-o", path]
    subprocess.run(command + generate, check=True)
    peak_at_exit = "import atexit, runpy; atexit.register(lambda: print(open('/proc/self/status').read())); "
    program = [sys.executable, "-c", peak_at_exit + "runpy.run_module('basketry', run_name='__main__')"]
    mine = ["mine", "-", "--min-count=300", "--kind=closed", "--count-only", "--threads=2"]
    # The first run may compile, which takes memory of its own.
    for allowed in (2 * limit, limit):
        with path.open("rb") as lines:
            printed = subprocess.check_output([*program, *mine, f"--memory-limit={allowed}"], stdin=lines, text=True)
    assert int(printed.split()[0]) == bk.count(path, min_count=300, kind="closed") > 10_000
    assert int(printed.partition("VmHWM:")[2].split()[0]) * 1024 <= limit
