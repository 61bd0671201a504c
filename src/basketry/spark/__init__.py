"""Itemsets and rules on Apache Spark: frames in, frames out, with the same meanings as on one machine."""

from importlib.util import find_spec

from basketry.errors import BasketryError


class MissingPackageError(BasketryError, ImportError):
    """PySpark, or a package that it needs, is not installed."""


if missing := [name for name in ("pyspark", "pyarrow", "pandas") if find_spec(name) is None]:
    raise MissingPackageError(
        f'Spark needs {" and ".join(missing)}: run pip install ".[spark]" in basketry\'s source folder.'
    )

from basketry.spark.mining import mine, rules  # noqa: E402
from basketry.spark.parquet import mine_parquet  # noqa: E402

__all__ = ["mine", "mine_parquet", "rules"]
