"""`max_results`: each task refuses what passes it alone, and the driver then checks their sum."""

from collections.abc import Iterable, Iterator

from pyspark import StorageLevel
from pyspark.sql import DataFrame

from basketry.errors import TooManyResultsError
from basketry.search.trail import Trail


def check_limit(n_results: int, max_results: int | None, plural: str) -> None:
    if max_results is not None and n_results > max_results:
        raise TooManyResultsError(
            f"There are more than {max_results:,} {plural}. A higher max_results allows more. "
            "Or try a higher threshold or a max_len."
        )


def within_limit(trails: Iterable[Trail], max_results: int | None, plural: str) -> Iterator[Trail]:
    n_itemsets = 0
    for trail in trails:
        check_limit(n_itemsets := n_itemsets + trail.n_itemsets, max_results, plural)
        if trail.n_itemsets:
            yield trail


def checked(results: DataFrame, max_results: int | None, plural: str) -> DataFrame:
    """With a limit, the results are mined now, and kept on the executors' disks so that it is done only once."""
    if max_results is None:
        return results
    results = results.persist(StorageLevel.DISK_ONLY)
    try:
        check_limit(results.count(), max_results, plural)
    except BaseException:
        results.unpersist()
        raise
    return results
