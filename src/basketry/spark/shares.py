"""What one task may take of its executor's cores and memory."""

import re
from contextlib import suppress
from dataclasses import dataclass

import psutil
from pyspark import TaskContext
from pyspark.errors import PySparkException
from pyspark.sql import SparkSession
from pyspark.sql import functions as sf

from basketry.resources import MIB, Budget, free_memory, thread_count

# Room to load the kernels, take in Spark's batches and mine a shard from disk.
_LEAST_SHARE = 256 * MIB
_LOCAL_MASTER = re.compile(r"local(?:\[\s*(\d+|\*)\s*(?:,.*)?\])?")
_ONE_CORE_BY_DEFAULT = ("yarn", "k8s:")
_PARALLELISM_OVERRIDES = ("spark.default.parallelism", "spark.sql.leafNodeDefaultParallelism")
# Two readings of the machine's free memory differ a little.
_CLEARLY_LESS = 0.9


@dataclass(frozen=True)
class Share:
    """What the driver knows of an executor's cores. With no `executor_cores`, it takes all that it finds."""

    memory_limit: int | None = None
    executor_cores: int | None = None
    cluster_cores: int | None = None
    is_local: bool = False

    @classmethod
    def of(cls, session: SparkSession, memory_limit: int | None) -> Share:
        if memory_limit is not None:
            return cls(memory_limit)
        master = _setting(session, "spark.master") or ""
        if local := _LOCAL_MASTER.fullmatch(master):
            return cls(executor_cores=_all_cores(session) if local[1] == "*" else int(local[1] or 1), is_local=True)
        if cores := _setting(session, "spark.executor.cores") or master.startswith(_ONE_CORE_BY_DEFAULT):
            return cls(executor_cores=int(cores))
        return cls(cluster_cores=_all_cores(session))

    def budget(self) -> Budget:
        """On the executor: its free memory, divided among the tasks that can run at once. It is never more than all."""
        return Budget(self.memory_limit or max(Budget().limit // self._tasks_at_once(), _LEAST_SHARE))

    def _tasks_at_once(self) -> int:
        visible = thread_count(None)
        cores = self.executor_cores or min(visible, self.cluster_cores or visible)
        if not self.is_local and free_memory() > _CLEARLY_LESS * psutil.virtual_memory().available:
            # No container sets this executor's memory apart, so others on the machine draw on it too.
            cores = max(cores, visible)
        context = TaskContext.get()
        return max(int(cores // (context.cpuAmount() if context else 1)), 1)


def task_threads() -> int:
    context = TaskContext.get()
    return max(int(context.cpus()), 1) if context else 1


def parallelism(session: SparkSession) -> int:
    """Spark splits a range among its cores. Over Spark Connect there is no other way to ask for their number."""
    partitions = session.range(1 << 16).select(sf.spark_partition_id().alias("part")).agg(sf.max("part"))
    return partitions.collect()[0][0] + 1


def _all_cores(session: SparkSession) -> int | None:
    return None if any(_setting(session, name) for name in _PARALLELISM_OVERRIDES) else parallelism(session)


def _setting(session: SparkSession, name: str) -> str | None:
    """None also where a server keeps its settings to itself."""
    with suppress(PySparkException):
        return session.conf.get(name, None)
    return None
