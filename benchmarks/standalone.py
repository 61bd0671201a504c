"""A standalone Spark cluster of a master and two workers, on the loopback address."""

import os
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import psutil
import pyspark

LOOPBACK = "127.0.0.1"


class Cluster(NamedTuple):
    address: str
    workers: list[psutil.Process]

    def executors(self) -> list[psutil.Process]:
        return [child for worker in self.workers for child in worker.children() if child.name() == "java"]


def wait_until(condition: Callable[[], object], seconds: float = 120) -> None:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError(f"Nothing happened in {seconds} seconds.")
        time.sleep(0.02)


def listening(processes: list[psutil.Process]) -> set[tuple[str, int]]:
    sockets = (each for process in processes for each in process.net_connections() if each.status == psutil.CONN_LISTEN)
    return {(each.laddr.ip.removeprefix("::ffff:"), each.laddr.port) for each in sockets}


@contextmanager
def cluster(folder: Path) -> Iterator[Cluster]:
    with socket.create_server((LOOPBACK, 0)) as listener:
        port = listener.getsockname()[1]
    environment = os.environ | {
        "SPARK_HOME": pyspark.__path__[0],
        "SPARK_LOCAL_IP": LOOPBACK,
        "SPARK_LOCAL_DIRS": str(folder),
        "SPARK_DAEMON_MEMORY": "256m",
        "SPARK_DAEMON_JAVA_OPTS": "-Dspark.master.rest.enabled=false -XX:TieredStopAtLevel=1",
        "PYSPARK_PYTHON": sys.executable,
    }
    with ExitStack() as cleanup:
        log = cleanup.enter_context((folder / "cluster.log").open("w"))

        def start(role: str, *arguments: object) -> psutil.Process:
            launcher = [Path(pyspark.__path__[0], "bin", "spark-class"), f"org.apache.spark.deploy.{role}"]
            command = [*launcher, "--host", LOOPBACK, "--webui-port", 0, *arguments]
            process = psutil.Popen(list(map(str, command)), env=environment, stdout=log, stderr=subprocess.STDOUT)
            cleanup.callback(_stop, process)
            return process

        master, address = start("master.Master", "--port", port), f"spark://{LOOPBACK}:{port}"
        wait_until(lambda: (LOOPBACK, port) in listening([master]))
        options = ("--cores", 1, "--memory", "1g", "--work-dir")
        yield Cluster(address, [start("worker.Worker", *options, folder / name, address) for name in ("a", "b")])


def _stop(process: psutil.Process) -> None:
    family = [*process.children(recursive=True), process]
    for member in family:
        with suppress(psutil.NoSuchProcess):
            member.kill()
    psutil.wait_procs(family, timeout=10)
