"""Synthetic baskets from IBM Quest's model (Agrawal and Srikant, 1994).

A pool of weighted patterns is drawn first. Each basket then gets a target length, and is filled with patterns that
lose some of their items. Baskets come in batches that each have a random stream of their own, so the output does not
depend on the number of threads, and a shorter run is a prefix of a longer one.
"""

import math
from collections.abc import Generator
from dataclasses import dataclass
from functools import cached_property
from numbers import Real
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from basketry.baskets import Baskets, Scan
from basketry.errors import InputError
from basketry.jit import inlined, kernel
from basketry.jit.machine import at, shift_down
from basketry.options import whole_number
from basketry.resources import Budget, parallel_map, thread_count
from basketry.rows import Int32s, Int64s, Rows, concatenate, offsets_of, scramble, sort_run
from basketry.vocabulary import Vocabulary

# The defaults of IBM's program, which published data sets were made with.
_CORRELATION = 0.25
_CONFIDENCE_MEAN, _CONFIDENCE_VARIANCE = 0.75, 0.1

_LEAST_CONFIDENCE = 0.01
_FRUITLESS_DRAWS = 1000
_ITEMS_PER_BATCH = 1 << 19
_MOST_ITEMS = 2**31 - 1
_BYTES_PER_LABEL = 64
_DRAW_BITS = 31
_DRAWS = 1 << _DRAW_BITS


class _Patterns(NamedTuple):
    """Chances are out of `_DRAWS`. `guide[draw * len(guide) // _DRAWS]` is at or before the pattern that is drawn."""

    offsets: Int64s
    items: Int32s
    confidence: Int64s
    cumulative_chance: Int64s
    guide: Int64s


class _Workspace(NamedTuple):
    clock: Int64s
    in_basket: NDArray[np.uint8]
    shuffled: Int32s


@dataclass(frozen=True)
class Quest:
    """The settings of a synthetic data set, which can then be produced a batch at a time. See `generate`."""

    n_baskets: int = 100_000
    n_items: int = 1000
    basket_len: float = 10
    pattern_len: float = 4
    n_patterns: int = 10_000
    seed: int = 0

    def __post_init__(self) -> None:
        for option, least in (("n_baskets", 0), ("n_items", 1), ("n_patterns", 1), ("seed", 0)):
            object.__setattr__(self, option, whole_number(getattr(self, option), option, least))
        if self.n_items > _MOST_ITEMS:
            raise InputError(f"n_items must be at most {_MOST_ITEMS:,}, not {self.n_items:,}.")
        for option in ("basket_len", "pattern_len"):
            mean = getattr(self, option)
            if isinstance(mean, bool) or not isinstance(mean, Real) or not 1 <= float(mean) <= self.n_items:
                raise InputError(f"{option} must be a mean length from 1 to n_items ({self.n_items:,}), not {mean!r}.")

    def scan(self, threads: int | None = None) -> Scan:
        """The baskets in bounded batches."""
        workers = self._workers(threads, Budget(), self.n_items * _BYTES_PER_LABEL)
        return Scan(Vocabulary(range(self.n_items)), parallel_map(self._batch, self._starts(), workers))

    def text(self, threads: int | None = None, budget: Budget | None = None) -> Generator[memoryview]:
        """The pieces of a FIMI file: a basket a line, its items in ascending order."""
        workers = self._workers(threads, budget or Budget())
        yield from parallel_map(self._batch_as_text, self._starts(), workers)

    def _workers(self, threads: int | None, budget: Budget, extra: int = 0) -> int:
        """As many of the threads as memory allows."""
        shared = extra + 32 * (self.n_items + self.n_patterns * math.ceil(self.pattern_len + 4))
        each = self.n_items + 16 * self.batch_size * math.ceil(self.basket_len + 2 * self.pattern_len + 4)
        budget.require(shared + each, "for so many items and patterns")
        return max(1, min(thread_count(threads), (budget.available() - shared) // each - 2))

    @property
    def batch_size(self) -> int:
        return math.ceil(_ITEMS_PER_BATCH / max(self.basket_len, self.pattern_len))

    def _starts(self) -> range:
        reachable = len(np.unique(self._patterns.items))
        if reachable < self.basket_len:
            raise InputError(
                f"The patterns hold only {reachable:,} different items, too few for baskets of {self.basket_len:g}. "
                "Raise n_patterns or pattern_len, or lower basket_len."
            )
        return range(0, self.n_baskets, self.batch_size)

    def _random(self, stream: int) -> np.random.RandomState:
        # RandomState, unlike Generator, promises the same numbers in every release of NumPy.
        return np.random.RandomState(np.random.PCG64(np.random.SeedSequence(self.seed, spawn_key=(stream,))))

    @cached_property
    def _patterns(self) -> _Patterns:
        random, n_patterns = self._random(0), self.n_patterns
        lengths = 1 + random.poisson(self.pattern_len - 1, n_patterns)
        offsets = offsets_of(lengths)
        popularity = _cumulative(random.exponential(size=self.n_items))
        items = np.searchsorted(popularity, random.random_sample(offsets[-1]), "right").astype(np.int32)
        shared = np.minimum(lengths, (lengths * _CORRELATION * random.exponential(size=n_patterns)).round().astype(int))
        for pattern in (np.flatnonzero(shared[1:]) + 1).tolist():
            inherited = random.permutation(items[offsets[pattern - 1] : offsets[pattern]])[: shared[pattern]]
            items[offsets[pattern] : offsets[pattern] + len(inherited)] = inherited
        confidence = random.normal(_CONFIDENCE_MEAN, math.sqrt(_CONFIDENCE_VARIANCE), n_patterns)
        confidence = (confidence.clip(_LEAST_CONFIDENCE, 1) * _DRAWS).astype(np.int64)
        chances = (_cumulative(random.exponential(size=n_patterns)) * _DRAWS).astype(np.int64)
        guide = np.searchsorted(chances, np.arange(2 * n_patterns) * _DRAWS // (2 * n_patterns), "right")
        return _Patterns(offsets, items, confidence, chances, guide)

    def _batch(self, start: int) -> Rows:
        random, size = self._random(1 + start), min(self.batch_size, self.n_baskets - start)
        longest = int(np.diff(self._patterns.offsets).max())
        clock = random.randint(2**62, size=1, dtype=np.int64)
        space = _Workspace(clock, np.zeros(self.n_items, np.uint8), np.empty(longest, np.int32))
        targets = 1 + random.poisson(self.basket_len - 1, size).astype(np.int64)
        items = np.empty(targets.sum() + size * longest, np.int32)
        rows = Rows(np.zeros(size + 1, np.int64), items, np.ones(size, np.int64))
        _fill_baskets(self._patterns, targets, space, rows)
        return rows._replace(items=items[: rows.offsets[-1]].copy())

    def _batch_as_text(self, start: int) -> memoryview:
        rows = self._batch(start)
        text = np.empty(len(rows.items) * (len(str(self.n_items)) + 1), np.uint8)
        return text[_spell_backwards(rows, text) :].data


def generate(
    n_baskets: int = Quest.n_baskets,
    *,
    n_items: int = Quest.n_items,
    basket_len: float = Quest.basket_len,
    pattern_len: float = Quest.pattern_len,
    n_patterns: int = Quest.n_patterns,
    seed: int = Quest.seed,
    threads: int | None = None,
) -> Baskets:
    """Exactly `n_baskets` synthetic baskets, none of them empty, of the integers from 0 to `n_items - 1`.

    `basket_len` and `pattern_len` are means. The same settings always give the same baskets.
    """
    quest = Quest(n_baskets, n_items, basket_len, pattern_len, n_patterns, seed)
    # The batches and their concatenation exist together for a moment.
    size = 2 * quest.n_baskets * math.ceil(4 * max(basket_len, pattern_len) + 24)
    Budget().require(size, "to hold these baskets", "`basketry generate` writes any number of them to a file.")
    scan = quest.scan(threads)
    return Baskets(concatenate(list(scan.batches)), scan.vocabulary)


def _cumulative(weights: NDArray[np.float64]) -> NDArray[np.float64]:
    sums = np.cumsum(weights)
    return sums / sums[-1]


@inlined
def _draw(space: _Workspace) -> int:
    """A uniform number below `_DRAWS`."""
    space.clock[0] += 1
    return shift_down(scramble(scramble(space.clock[0])), 64 - _DRAW_BITS)


@inlined
def _draw_pattern(patterns: _Patterns, space: _Workspace) -> int:
    draw = _draw(space)
    pattern = patterns.guide[draw * len(patterns.guide) >> _DRAW_BITS]
    while patterns.cumulative_chance[pattern] <= draw:
        pattern += 1
    return pattern


@inlined
def _add_sample(patterns: _Patterns, pattern: int, n_kept: int, space: _Workspace, basket: Int32s, size: int) -> int:
    """Add `n_kept` random items of the pattern to the basket, but none twice. Returns its new size."""
    source = at(patterns.items, patterns.offsets[pattern])
    shuffled, in_basket = at(space.shuffled, 0), at(space.in_basket, 0)
    length = patterns.offsets[pattern + 1] - patterns.offsets[pattern]
    for position in range(length):
        shuffled[position] = source[position]
    for left in range(length, n_kept, -1):
        shuffled[_draw(space) * left >> _DRAW_BITS] = shuffled[left - 1]
    for position in range(n_kept):
        basket[size] = item = shuffled[position]
        size += in_basket[item] == 0
        in_basket[item] = 1
    return size


@kernel
def _fill_baskets(patterns: _Patterns, targets: Int64s, space: _Workspace, rows: Rows) -> None:
    pattern = _draw_pattern(patterns, space)
    for row in range(len(targets)):
        basket, size, fruitless = at(rows.items, rows.offsets[row]), 0, 0
        while size < targets[row] and (fruitless < _FRUITLESS_DRAWS or size == 0):
            n_kept = patterns.offsets[pattern + 1] - patterns.offsets[pattern]
            while n_kept and _draw(space) >= patterns.confidence[pattern]:
                n_kept -= 1
            # Half of the patterns that do not fit are left for the next basket.
            if size and size + n_kept > targets[row] and _draw(space) < _DRAWS // 2:
                break
            grown = _add_sample(patterns, pattern, n_kept, space, basket, size)
            size, fruitless = grown, fruitless + 1 if grown == size else 0
            pattern = _draw_pattern(patterns, space)
        sort_run(basket, 0, size)
        for position in range(size):
            space.in_basket[basket[position]] = 0
        rows.offsets[row + 1] = rows.offsets[row] + size


@kernel
def _spell_backwards(rows: Rows, text: NDArray[np.uint8]) -> int:
    """Write the rows so that they end where `text` ends, since digits come last first. Returns where they start."""
    letters, items, start = at(text, 0), at(rows.items, 0), len(text)
    ten = np.uint32(10)
    for row in range(len(rows.counts) - 1, -1, -1):
        line_end = start - 1
        for cell in range(rows.offsets[row + 1] - 1, rows.offsets[row] - 1, -1):
            number = np.uint32(items[cell])
            letters[start - 1] = ord(" ")
            start -= 2
            while number >= ten:
                letters[start] = ord("0") + number % ten
                number = np.uint32(number // ten)
                start -= 1
            letters[start] = ord("0") + number
        letters[line_end] = ord("\n")
    return start
