import pyarrow as pa


def frame_of(spark, baskets, weights=None, slices=2):
    columns = {"items": pa.array(baskets)} | ({} if weights is None else {"copies": weights})
    return spark.createDataFrame(pa.table(columns)).coalesce(slices)


def itemsets_in(frame):
    rows = frame.collect()
    found = {frozenset(row["items"]): row["freq"] for row in rows}
    assert len(found) == len(rows)
    return found


def rules_in(frame):
    """As the oracle gives them. The frame needs the measures antecedent_count and consequent_count."""
    rows = frame.collect()
    found = {
        (frozenset(row.antecedent), frozenset(row.consequent)): (row.freq, row.antecedent_count, row.consequent_count)
        for row in rows
    }
    assert len(found) == len(rows)
    return found
