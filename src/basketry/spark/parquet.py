"""`basketry mine --spark`: from Parquet to Parquet."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

from py4j.protocol import Py4JError
from pyspark.errors import PySparkException
from pyspark.logger import PySparkLogger
from pyspark.sql import functions as sf

from basketry.errors import BasketryError, InputError
from basketry.io.options import ReadOptions
from basketry.options import MAX_STREAMED_RESULTS
from basketry.spark.files import ParquetFiles
from basketry.spark.mining import mine_with_total
from basketry.spark.session import running_session, session_for

_COLUMN_OPTIONS = ("basket", "item", "weight")
_CAUSE = re.compile(r"(?:^|Caused by: |^: )(?:[\w.$]+(?:Exception|Error): )+(.+)", re.MULTILINE)


def mine_parquet(master: str, sources: Sequence[str], output: str, **options: Any) -> int:
    """Mine Parquet files or folders into a new folder with the columns `items`, `count` and `support`.

    `master` is a master's address, `local[*]`, or a Spark Connect server's `sc://` address. The options are those of
    `mine`, with paths for `without`. Returns the number of itemsets, which by default is at most 100 million.
    """
    _drop_read_options(options)
    output = os.path.expanduser(output)
    if os.path.lexists(output):
        raise InputError(f"{output!r} exists already. Spark writes a new folder: remove it, or choose another name.")
    options.setdefault("max_results", MAX_STREAMED_RESULTS)
    with ExitStack() as cleanup, _in_one_line():
        was_running = running_session()
        session = session_for(master, quiet=True)
        if not was_running:
            cleanup.callback(session.stop)
        if options.get("without") is not None:
            options["without"] = ParquetFiles.of(session, options["without"])
        itemsets, n_baskets = mine_with_total(ParquetFiles.of(session, sources), **options)
        cleanup.callback(itemsets.unpersist)
        support = sf.col("freq") / max(n_baskets, 1)
        results = itemsets.select("items", sf.col("freq").alias("count"), support.alias("support"))
        # Spark's default, INT96, loses the zone for other readers.
        results.write.option("spark.sql.parquet.outputTimestampType", "TIMESTAMP_MICROS").parquet(output)
        return itemsets.count()


def _drop_read_options(options: dict[str, Any]) -> None:
    """Leave the options that name columns, and refuse those that Spark would not follow."""
    implied = {"input_format": "parquet", "layout": "baskets" if options.get("basket") is None else "long"}
    for name in sorted(options.keys() & ReadOptions.__annotations__.keys() - set(_COLUMN_OPTIONS)):
        if options.pop(name) != implied.get(name):
            raise InputError(
                f"Spark reads Parquet that has an array column (item), or a row per item (basket and item). "
                f"It cannot follow the option {name}."
            )


@contextmanager
def _in_one_line() -> Iterator[None]:
    """Spark's errors, such as a missing path or a file that is not Parquet, without their Java traces."""
    loggers = [PySparkLogger.getLogger(f"{kind}QueryContextLogger") for kind in ("SQL", "DataFrame")]
    for logger in loggers:
        logger.disabled = True
    try:
        yield
    except (PySparkException, Py4JError) as error:
        causes = _CAUSE.findall(str(error)) or str(error).strip().splitlines() or [type(error).__name__]
        raise BasketryError(f"Spark failed: {causes[0]}") from error
    finally:
        for logger in loggers:
            logger.disabled = False
