import os
import socket
import sys
from importlib.util import find_spec

import pytest

# PySpark says this of its own code for each Python function that it is given, though ours use Arrow and no pandas.
_PANDAS_3 = r"ignore:PySpark does not yet fully support pandas >= 3:FutureWarning:pyspark\.sql\.pandas\.functions$"


def pytest_collection_modifyitems(items):
    for item in items:
        if "spark" in item.fixturenames:
            item.add_marker(pytest.mark.spark)
            item.add_marker(pytest.mark.filterwarnings(_PANDAS_3))


def pytest_pycollect_makemodule(module_path, parent):
    return None if find_spec("pyspark") else _WithoutPySpark.from_parent(parent, path=module_path)


class _WithoutPySpark(pytest.Module):
    def collect(self):
        pytest.skip('PySpark is not installed: pip install ".[spark]"', allow_module_level=True)


@pytest.fixture(scope="session")
def connect_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@pytest.fixture(scope="session")
def spark(connect_port, tmp_path_factory, pytestconfig):
    """One local Spark for all the tests. It tries a task twice, and is also a Spark Connect server."""
    from pyspark.sql import SparkSession

    from basketry.spark.session import LOOPBACK_ONLY, has_java

    if not has_java():
        pytest.skip("Spark needs Java 17 or later, and there is none on the PATH or in JAVA_HOME")
    folder = tmp_path_factory.mktemp("spark")
    settings = {
        **LOOPBACK_ONLY,
        "spark.plugins": "org.apache.spark.sql.connect.SparkConnectPlugin",
        "spark.connect.grpc.binding.address": "127.0.0.1",
        "spark.connect.grpc.binding.port": connect_port,
        "spark.local.dir": str(folder),
        "spark.sql.warehouse.dir": str(folder / "warehouse"),
        "spark.sql.shuffle.partitions": 2,
        "spark.python.daemon.module": "tests.spark.daemon",
        "spark.executorEnv.PYTHONPATH": str(pytestconfig.rootpath),
        "spark.log.level": "OFF",
        "spark.ui.showConsoleProgress": "false",
        "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1",
    }
    os.environ.update(PYSPARK_PYTHON=sys.executable, SPARK_LOCAL_IP="127.0.0.1")
    session = SparkSession.builder.master("local[2,2]").config(map=settings).getOrCreate()
    yield session
    session.stop()
