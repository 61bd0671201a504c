"""Finding or starting a Spark session, and turning its failures into our errors."""

import os
import re
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from pyspark.errors import PySparkException
from pyspark.sql import SparkSession

from basketry import errors
from basketry.errors import BasketryError
from basketry.resources import thread_count

LOOPBACK_ONLY = {
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.driver.host": "127.0.0.1",
    "spark.ui.enabled": "false",
}
"""Spark's ports take no password, so a session that serves this machine alone opens none to the network."""

_INSTALL_JAVA = "Spark needs Java 17 or later: install it (apt install default-jre-headless), or set JAVA_HOME to it."
_OUR_ERROR = re.compile(r"basketry\.errors\.(\w+Error): (.*?)(?: SQLSTATE: \w+)?$", re.M)


def has_java() -> bool:
    """Whether Spark's launcher will find Java. It looks in JAVA_HOME if that is set, and else on the PATH."""
    home = os.environ.get("JAVA_HOME")
    return shutil.which("java", path=os.path.join(home, "bin") if home else None) is not None


def running_session() -> SparkSession | None:
    try:
        return SparkSession.active()
    except PySparkException:
        return None


def session_for(master: str | None = None, *, quiet: bool = False) -> SparkSession:
    """The session of a master's or a Spark Connect server's address. With none: the one at hand, or a local one."""
    builder = SparkSession.builder
    if master is None:
        if running_session() or {"PYSPARK_GATEWAY_PORT", "SPARK_REMOTE"} & os.environ.keys():
            return builder.getOrCreate()
        master = f"local[{thread_count(None)}]"
    if master.startswith("sc://"):
        return builder.remote(master).getOrCreate()
    if not has_java():
        raise BasketryError(_INSTALL_JAVA)
    if master.startswith("local"):
        # Spark would run its tasks in whichever python3 comes first on the PATH, which may not have this package.
        os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
        os.environ.setdefault("SPARK_LOCAL_IP", "127.0.0.1")
        builder = builder.config(map=dict(LOOPBACK_ONLY))
    if quiet:
        builder = builder.config("spark.log.level", "OFF")
    try:
        return builder.master(master).appName("basketry").getOrCreate()
    except PySparkException as error:
        raise BasketryError(f"Spark did not start with the master {master!r}. {_INSTALL_JAVA}") from error


@contextmanager
def own_errors() -> Iterator[None]:
    """Raise what a task raised. Spark hands its failures over as text inside a long trace."""
    try:
        yield
    except Exception as error:
        if found := _OUR_ERROR.search(str(error)):
            raise getattr(errors, found[1])(found[2]) from None
        if "No module named 'basketry'" in str(error):
            raise BasketryError(
                "The executors cannot import basketry. Install it on each, and set PYSPARK_PYTHON to that Python."
            ) from None
        raise
