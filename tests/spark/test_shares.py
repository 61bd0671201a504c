"""A task's share of memory, on a machine of 96 cores and 400 GiB."""

from decimal import Decimal
from types import SimpleNamespace

import psutil
import pytest
from pyspark import TaskContext

from basketry import containers
from basketry.resources import MIB, Budget
from basketry.spark import shares
from basketry.spark.shares import Share

GIB = 1024 * MIB
CLUSTER = "spark://127.0.0.1:7077"


@pytest.fixture
def budget_of(monkeypatch):
    def budget(master, settings=(), *, container=2 * GIB, task_cpus="1", all_cores=500, memory_limit=None):
        monkeypatch.setattr("os.process_cpu_count", lambda: 96)
        monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=400 * GIB))
        monkeypatch.setattr(containers, "cpu_quotas", list)
        monkeypatch.setattr(containers, "memory_rooms", lambda: [container] if container else [])
        monkeypatch.setattr(TaskContext, "get", lambda: SimpleNamespace(cpuAmount=lambda: Decimal(task_cpus)))
        monkeypatch.setattr(shares, "parallelism", lambda _: all_cores)
        session = SimpleNamespace(conf={"spark.master": master, **dict(settings)})
        return Share.of(session, memory_limit).budget()

    return budget


@pytest.mark.parametrize(
    ("master", "settings", "machine", "n_tasks"),
    [
        ("local", {}, {}, 1),
        ("local[4,2]", {"spark.executor.cores": "1"}, {}, 4),
        ("local[5]", {}, {"task_cpus": "2"}, 2),
        ("local[2]", {}, {"task_cpus": "0.5"}, 4),
        ("local[200]", {}, {"container": None}, 200),
        ("local[*]", {}, {"all_cores": 3}, 3),
        ("local[*]", {"spark.default.parallelism": "3"}, {"all_cores": 3, "container": None}, 96),
        ("yarn", {}, {}, 1),
        ("k8s://127.0.0.1", {"spark.executor.cores": "4"}, {}, 4),
        (CLUSTER, {}, {"all_cores": 4}, 4),
        (CLUSTER, {}, {"container": 200 * GIB}, 96),
        (CLUSTER, {"spark.executor.cores": "4"}, {"container": None}, 96),
    ],
)
def test_memory_is_divided_among_the_tasks_that_can_run_at_once(budget_of, master, settings, machine, n_tasks):
    assert budget_of(master, settings, **machine).limit == Budget().limit // n_tasks


def test_a_task_gets_room_to_work_in_if_that_much_is_free(budget_of):
    assert budget_of("local[96]").limit == 256 * MIB
    assert budget_of("local[96]", container=100 * MIB).limit == Budget().limit
    assert budget_of("local[96]", memory_limit=MIB).limit == MIB


def test_the_cores_of_a_real_session(spark):
    assert Share.of(spark, None) == Share(executor_cores=2, is_local=True)
