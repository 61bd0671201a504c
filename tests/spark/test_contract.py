"""The contract's cases on a real Spark. The three kinds of a case take turns at three numbers of shards."""

import pytest

from basketry.spark import mine
from tests.contract import CASES
from tests.spark.helpers import frame_of, itemsets_in

PARTITIONS = (1, 2, 5)


@pytest.mark.parametrize("position", range(len(CASES)), ids=[case.name for case in CASES])
def test_case(spark, position):
    case, partitions = CASES[position], PARTITIONS[(position + position // 3) % 3]
    frame, weight = frame_of(spark, case.baskets, case.weights), case.weights and "copies"
    assert itemsets_in(mine(frame, weight=weight, partitions=partitions, **case.options)) == case.expected()
