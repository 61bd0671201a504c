"""Fisher's exact test, one-sided: the chance of so many baskets with both sides, were the sides independent.

A table's probability is a ratio of Poisson probabilities, each in its saddle-point form. That stays accurate for
billions of baskets, where differences of log-factorials lose most of their digits.
"""

import math

import numpy as np
from numpy.typing import NDArray

from basketry.jit import kernel, subroutine

Floats = NDArray[np.float64]

_TABLES_PER_CALL = 1 << 12
_NEGLIGIBLE = 1e-17
_STIRLING_FROM = 30
# The exact sum takes several standard deviations of steps. Past this variance the normal curve takes its place.
_NORMAL_FROM = 1e10
# Past this many standard deviations `erfc` underflows, and its asymptotic series takes over.
_FAR_OUT = 37


def log_upper_tails(both: Floats, first_only: Floats, second_only: Floats, neither: Floats) -> Floats:
    """The logarithm of the p-value of each two-by-two table. The p-value itself is often too small for a float."""
    tails = np.empty(len(both))
    for start in range(0, len(both), _TABLES_PER_CALL):
        part = slice(start, start + _TABLES_PER_CALL)
        _fill_tails(both[part], first_only[part], second_only[part], neither[part], tails[part])
    return tails


@subroutine
def _log_poisson(count: float, mean: float) -> float:
    if count < _STIRLING_FROM:
        return count * math.log(mean) - mean - math.lgamma(count + 1)
    deviance = count * math.log1p((count - mean) / mean) - (count - mean)
    stirling = (1 / 12 - (1 / 360 - 1 / (1260 * count * count)) / (count * count)) / count
    return -deviance - stirling - 0.5 * math.log(2 * math.pi * count)


@subroutine
def _log_falling_tail(both: float, first_only: float, second_only: float, neither: float) -> float:
    """Of this table and those with more in `both`, which must lie above its expected value."""
    first, not_first = both + first_only, second_only + neither
    total = first + not_first
    share, rest = (both + second_only) / total, (first_only + neither) / total
    log_probability = (
        _log_poisson(both, first * share)
        + _log_poisson(first_only, first * rest)
        + _log_poisson(second_only, not_first * share)
        + _log_poisson(neither, not_first * rest)
        + _log_poisson(total, total)
    )
    for margin in (first, not_first, both + second_only, first_only + neither):
        log_probability -= _log_poisson(margin, margin)
    term = tail = 1.0
    step = 0.0
    while term > tail * _NEGLIGIBLE:
        term *= (first_only - step) * (second_only - step) / ((both + step + 1) * (neither + step + 1))
        tail += term
        step += 1
    return min(log_probability + math.log(tail), 0.0)


@subroutine
def _log_normal_tail(deviations: float) -> float:
    if deviations < _FAR_OUT:
        return math.log(0.5 * math.erfc(deviations / math.sqrt(2)))
    square = deviations * deviations
    return -square / 2 - math.log(deviations * math.sqrt(2 * math.pi)) + math.log1p((3 / square - 1) / square)


@subroutine
def _log_upper_tail(both: float, first_only: float, second_only: float, neither: float) -> float:
    if both == 0 or neither == 0:
        return 0.0
    total = both + first_only + second_only + neither
    excess = (both * neither - first_only * second_only) / total
    variance = (both + first_only) * (second_only + neither) * (both + second_only) * (first_only + neither) / total**3
    if variance > _NORMAL_FROM:
        return _log_normal_tail((excess - 0.5) / math.sqrt(variance))
    if excess > 0:
        return _log_falling_tail(both, first_only, second_only, neither)
    # The tables with fewer in `both` are the upper tail of the mirrored table.
    return math.log1p(-math.exp(_log_falling_tail(first_only + 1, both - 1, neither - 1, second_only + 1)))


@kernel
def _fill_tails(both: Floats, first_only: Floats, second_only: Floats, neither: Floats, tails: Floats) -> None:
    for table in range(len(tails)):
        tails[table] = _log_upper_tail(both[table], first_only[table], second_only[table], neither[table])
