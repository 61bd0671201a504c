"""mlxtend's `frequent_patterns`, with its arguments and frames, over basketry's search.

from basketry.mlxtend import apriori, association_rules
"""

import math
import sys
from collections import defaultdict
from collections.abc import Collection, Sequence
from fractions import Fraction
from itertools import chain, combinations, count, pairwise
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from basketry import mining
from basketry.association.constraints import Constraints
from basketry.association.counting import transposed
from basketry.association.index import CountIndex
from basketry.association.measures import Counts, Floats, measured
from basketry.association.roles import Roles
from basketry.association.splitter import Share, Splitter
from basketry.association.splitting import Demands, MissingSubsetError
from basketry.baskets import Baskets
from basketry.errors import BasketryError, InputError
from basketry.io.sources import read
from basketry.options import Kind
from basketry.resources import Budget, parallel_map, thread_count
from basketry.results import collector_paused, size_as_frozensets
from basketry.rows import Int64s, Rows, offsets_of
from basketry.vocabulary import Vocabulary

__all__ = ["apriori", "association_rules", "fpgrowth", "fpmax", "hmine"]

METRICS = (
    "antecedent support",
    "consequent support",
    "support",
    "confidence",
    "lift",
    "representativity",
    "leverage",
    "conviction",
    "zhangs_metric",
    "jaccard",
    "certainty",
    "kulczynski",
)

_BYTES_PER_ITEMSET = 100
_BYTES_PER_MEMBER = 24
_BYTES_PER_RULE = 250
# A float tells apart fractions with denominators up to the first. Other supports are scaled by the second.
_MOST_ROWS = 2**26
_FINE_SCALE = 2**61
_FEWER = "Raise the threshold, or use basketry.mine and basketry.rules, whose results are far smaller."


class _UnknownName(BasketryError, KeyError):
    """What mlxtend reports as a KeyError."""

    __str__ = BasketryError.__str__


class _MissingArgument(BasketryError, TypeError):
    """What mlxtend reports as a TypeError."""


def apriori(
    df: pd.DataFrame,
    min_support: float = 0.5,
    use_colnames: bool = False,
    max_len: int | None = None,
    verbose: int = 0,
    low_memory: bool = False,
    n_jobs: int = 1,
) -> pd.DataFrame:
    """The frequent itemsets of a one-hot frame, shortest first.

    `n_jobs` is the number of threads, -1 for all. No table of candidates is ever built, so `low_memory` always holds.
    """
    threads = None if n_jobs is not None and n_jobs < 0 else n_jobs
    rows = _mine(df, min_support, "all", max_len or None, verbose, threads=threads)
    return _itemset_frame(df, _in_order(rows, shortest_first=True), use_colnames)


def fpgrowth(
    df: pd.DataFrame,
    min_support: float = 0.5,
    null_values: bool = False,
    use_colnames: bool = False,
    max_len: int | None = None,
    verbose: int = 0,
) -> pd.DataFrame:
    """The frequent itemsets of a one-hot frame, shortest first."""
    rows = _mine(df, min_support, "all", max_len or None, verbose, null_values)
    return _itemset_frame(df, _in_order(rows, shortest_first=True), use_colnames)


def fpmax(
    df: pd.DataFrame,
    min_support: float = 0.5,
    null_values: bool = False,
    use_colnames: bool = False,
    max_len: int | None = None,
    verbose: int = 0,
) -> pd.DataFrame:
    """The maximal frequent itemsets of a one-hot frame. `max_len` drops the longer ones."""
    rows = _mine(df, min_support, "maximal", max_len, verbose, null_values)
    return _itemset_frame(df, _in_order(rows, shortest_first=True), use_colnames)


def hmine(
    df: pd.DataFrame, min_support: float = 0.5, use_colnames: bool = False, max_len: int | None = None, verbose: int = 0
) -> pd.DataFrame:
    """The frequent itemsets of a one-hot frame, each followed by its extensions. As in mlxtend, `support` is object."""
    rows = _mine(df, min_support, "all", max_len or None, verbose)
    frame = _itemset_frame(df, _in_order(rows, shortest_first=False), use_colnames)
    return frame.astype(object) if len(frame) else frame


def association_rules(
    df: pd.DataFrame,
    num_itemsets: int | None = 1,
    df_orig: pd.DataFrame | None = None,
    null_values: bool = False,
    metric: str = "confidence",
    min_threshold: float = 0.8,
    support_only: bool = False,
    return_metrics: Sequence[str] = METRICS,
) -> pd.DataFrame:
    """The rules among a frame of itemsets whose `metric` is at least `min_threshold`.

    `num_itemsets` is the number of baskets. It is needed only past 67 million: below, the supports reveal it.
    """
    if null_values and (df_orig is None or num_itemsets == 1):
        raise _MissingArgument(f"With null_values=True, {'df_orig' if df_orig is None else 'num_itemsets'} is needed.")
    if df_orig is not None:
        _check_cells(df_orig, null_values)
    if not len(df):
        raise InputError("The DataFrame `df` of frequent itemsets is empty. Mine with a lower min_support.")
    if not {"support", "itemsets"} <= set(df.columns):
        raise InputError("The DataFrame `df` needs the columns 'support' and 'itemsets'.")
    if not support_only and metric not in METRICS:
        raise InputError(f"Metric must be one of {', '.join(map(repr, METRICS))}, got {metric!r}.")
    if not isinstance(min_threshold, Real) or math.isnan(min_threshold):
        raise InputError(f"min_threshold must be a number, not {min_threshold!r}.")
    if not support_only and (unknown := [name for name in return_metrics if name not in METRICS]):
        raise _UnknownName(f"return_metrics names {unknown[0]!r}. The metrics are {', '.join(METRICS)}.")
    with collector_paused():
        supports = dict(zip(map(frozenset, df["itemsets"].tolist()), df["support"].tolist(), strict=True))
        if support_only:
            columns = _splits_by_support(supports, min_threshold, return_metrics)
        else:
            columns = _measured_rules(supports, num_itemsets, metric, float(min_threshold), return_metrics)
    if not len(columns["antecedents"]):
        return pd.DataFrame(columns=["antecedents", "consequents", *return_metrics])
    return pd.DataFrame(columns, copy=False)


def _check_cells(df: pd.DataFrame, null_values: bool) -> None:
    """mlxtend takes True, False, 0 and 1 only, where basketry would read any quantity as present."""
    if not isinstance(df, pd.DataFrame):
        raise InputError(f"Expected a one-hot pandas DataFrame, not a {type(df).__name__}. basketry.mine takes more.")
    kinds = (kind.subtype if _is_sparse(kind) else kind for kind in df.dtypes.tolist())
    others = [position for position, kind in enumerate(kinds) if kind != np.bool_]
    step = max(1, (1 << 24) // max(len(df), 1))
    for start in range(0, len(others), step):
        cells = df.iloc[:, others[start : start + step]].to_numpy()
        if pd.isna(cells).any():
            if null_values:
                raise InputError("null_values=True is not supported on a frame with NaN. Fill or drop those cells.")
            raise InputError("NaN values are not permitted in the DataFrame. Fill or drop those cells.")
        if (wrong := (cells != 0) & (cells != 1)).any():
            raise InputError(f"The allowed values for a DataFrame are True, False, 0, 1. Found value {cells[wrong][0]}")


def _mine(
    df: pd.DataFrame,
    min_support: float,
    kind: Kind,
    max_len: int | None,
    verbose: int,
    null_values: bool = False,
    threads: int | None = None,
) -> Rows:
    """Itemsets of column positions."""
    if not isinstance(min_support, Real) or not 0 < min_support <= 1:
        raise InputError(f"`min_support` must be a positive number within the interval `(0, 1]`. Got {min_support}.")
    _check_cells(df, null_values)
    if not df.size:
        return Rows.of()
    baskets = Baskets(_baskets_of(df), Vocabulary(range(df.shape[1])))
    found = mining.mine(
        baskets, min_support=min_support, kind=kind, max_len=max_len, threads=threads, progress=bool(verbose)
    )
    # Sorting pads each itemset to the longest.
    working = max(len(found.rows.items) * _BYTES_PER_MEMBER, 8 * len(found) * int(found.rows.lengths.max(initial=0)))
    size = size_as_frozensets(found.rows) + len(found) * _BYTES_PER_ITEMSET + working
    Budget().require(size, f"for {len(found):,} frozensets", _FEWER)
    return found.rows


def _baskets_of(df: pd.DataFrame) -> Rows:
    """The frame is read in the order in which it lies in memory, which is many times faster than the other."""
    if all(map(_is_sparse, df.dtypes.tolist())):
        # The public `items()` makes a Series of each column, which takes longer than the mining.
        arrays = df._iter_column_arrays()
        held = [array.sp_index.indices[array.sp_values.astype(bool, copy=False)] for array in arrays]
        offsets = offsets_of(np.fromiter(map(len, held), np.int64))
        return transposed(Rows(offsets, np.concatenate(held, dtype=np.int32), np.ones(len(held), np.int64)), len(df))
    cells = df.to_numpy(dtype=bool)
    if abs(cells.strides[1]) <= abs(cells.strides[0]):
        return read(cells, layout="onehot").rows
    return transposed(read(cells.T, layout="onehot").rows, len(df))


def _is_sparse(kind: Any) -> bool:
    return isinstance(kind, pd.SparseDtype) and kind.fill_value is not pd.NA and not kind.fill_value


def _in_order(rows: Rows, *, shortest_first: bool) -> Rows:
    """In the order of their columns, as in a dictionary."""
    rows = rows.sorted_within()
    lengths, starts = rows.lengths, rows.offsets[:-1]
    places = reversed(range(lengths.max(initial=1)))
    keys = [np.where(place < lengths, rows.items.take(starts + place, mode="clip"), -1) for place in places]
    return rows.take(np.lexsort([*keys, lengths] if shortest_first else keys))


def _itemset_frame(df: pd.DataFrame, rows: Rows, use_colnames: bool) -> pd.DataFrame:
    names = df.columns.tolist() if use_colnames else range(df.shape[1])
    members = _objects(names)[rows.items].tolist()
    with collector_paused():
        sets = [frozenset(members[start:stop]) for start, stop in pairwise(rows.offsets.tolist())]
    return pd.DataFrame({"support": rows.counts / max(len(df), 1), "itemsets": _objects(sets)})


def _objects(values: Collection[Any]) -> np.ndarray:
    return np.fromiter(values, object, len(values))


def _as_counts(supports: Floats, n_baskets: int | None) -> tuple[Int64s, int]:
    """Counts, and a number of baskets, whose quotients are these supports: exactly, if any number can give them."""
    if not ((supports > 0) & (supports <= 1)).all():
        raise InputError("Each value of the column 'support' must be above 0 and at most 1.")
    total = n_baskets if isinstance(n_baskets, int | np.integer) and _MOST_ROWS < n_baskets < 2**53 else 1
    while (inexact := np.rint(supports * total) / total != supports).any():
        denominator = Fraction(supports[inexact.argmax()]).limit_denominator(_MOST_ROWS).denominator
        if total % denominator == 0 or (total := math.lcm(total, denominator)) > _MOST_ROWS:
            total = _FINE_SCALE
            break
    return np.maximum(np.rint(supports * total), 1).astype(np.int64), int(total)


def _measured_rules(
    supports: dict[frozenset[Any], float], n_baskets: int | None, metric: str, least: float, names: Sequence[str]
) -> dict[str, Any]:
    sets = _objects(supports)
    counts, n_baskets = _as_counts(np.fromiter(supports.values(), float, len(sets)), n_baskets)
    ids: defaultdict[Any, int] = defaultdict(count().__next__)
    offsets = offsets_of(np.fromiter(map(len, supports), np.int64, len(sets)))
    items = np.fromiter(map(ids.__getitem__, chain.from_iterable(supports)), np.int32, offsets[-1])
    try:
        left, right, both = _passing_splits(Rows(offsets, items, counts), Vocabulary(ids), n_baskets, metric, least)
    except MissingSubsetError:
        raise _UnknownName(
            "The DataFrame is missing the support of an antecedent or a consequent, or has it below that of the whole "
            "rule. Give all the frequent itemsets, unfiltered, or pass support_only=True."
        ) from None
    # Each side is one of the given sets, so the frame shares those and makes none.
    sides = {"antecedents": sets.take(left), "consequents": sets.take(right)}
    return sides | _metrics(names, Counts(both, counts.take(left), counts.take(right), n_baskets))


def _passing_splits(itemsets: Rows, vocabulary: Vocabulary, n_baskets: int, metric: str, least: float) -> list[Int64s]:
    """For the rules that pass: the positions of their two sides among the itemsets, and their counts."""

    def index_of(values: Int64s) -> CountIndex:
        return CountIndex.of([itemsets._replace(counts=values)], itemsets.n_rows, len(vocabulary))

    def passing(share: Share) -> list[Int64s]:
        left, right, both = splitter.write([share])
        columns = [numbering.counts_of(left) - 1, numbering.counts_of(right) - 1, both]
        passed = _metrics([metric], Counts(both, left.counts, right.counts, n_baskets), threads=1)[metric] >= least
        return columns if passed.all() else [column[passed] for column in columns]

    constraints = Constraints(min_confidence=min(max(least, 0), 1) if metric == "confidence" else 0)
    demands = Demands.of(constraints, Roles.of(constraints, vocabulary), n_baskets)
    splitter = Splitter(index_of(itemsets.counts), demands, thread_count(None))
    numbering, budget = index_of(np.arange(1, itemsets.n_rows + 1)), Budget()
    parts, n_rules = [[np.empty(0, np.int64)] * 3], 0
    for part in parallel_map(passing, splitter.shares([itemsets]), splitter.threads):
        parts.append(part)
        n_rules += len(part[0])
        budget.require(n_rules * _BYTES_PER_RULE, "for these rules", _FEWER)
    return [np.concatenate(column) for column in zip(*parts, strict=True)]


def _metrics(names: Sequence[str], counts: Counts, threads: int | None = None) -> dict[str, Floats]:
    columns = measured([name.replace(" ", "_") for name in names], counts, thread_count(threads))
    return dict(zip(names, columns, strict=True))


def _splits_by_support(supports: dict[frozenset[Any], float], least: float, names: Sequence[str]) -> dict[str, Any]:
    """Every split of the itemsets that pass. Their sides need not be known."""
    passed = {items: support for items, support in supports.items() if support >= least and len(items) > 1}
    n_splits = [2 ** len(items) - 2 for items in passed]
    size = sum(n * (_BYTES_PER_RULE + 2 * sys.getsizeof(items)) for n, items in zip(n_splits, passed, strict=True))
    Budget().require(size, "for these rules", _FEWER)
    splits = [
        (frozenset(left), items.difference(left))
        for items in passed
        for length in range(len(items) - 1, 0, -1)
        for left in combinations(items, length)
    ]
    sides = {
        name: _objects([split[side] for split in splits]) for side, name in enumerate(("antecedents", "consequents"))
    }
    support = np.repeat(np.array(list(passed.values()), float), n_splits)
    return sides | {name: np.full(len(splits), np.nan) for name in names} | {"support": support}
