"""The unit of work that can be mined alone, on any thread or machine."""

from typing import NamedTuple

from basketry.rows import Int32s, Int64s, Rows


class Projections(NamedTuple):
    """Rows `starts[i]` to `starts[i + 1]` are all the baskets that hold rank `owners[i]`, without that item.

    An owner answers for the itemsets in which it has the highest rank. Lower ranks are its candidates. Higher ranks are
    witnesses: they show that an itemset is not closed or maximal, and kind `all` does without them. Items that are
    infrequent within a projection may be left out and equal rows merged, but an empty row stays, for its count.
    Every count is positive.
    """

    rows: Rows
    owners: Int32s
    starts: Int64s
