"""What Spark forks its Python workers from. Each failed task costs a worker, and this spares the next its imports."""

import pandas  # noqa: F401
import pyspark.worker  # noqa: F401
from pyspark.daemon import manager

import basketry.spark  # noqa: F401

if __name__ == "__main__":
    manager()
