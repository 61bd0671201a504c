"""The kernel that splits itemsets into rules.

Moving an item from the antecedent to the consequent never raises confidence. So a consequent grows only while it
passes, and only by the items with which its parent passed too (Agrawal and Srikant's pruning, depth first).
A consequent is a bit for each of its positions in the itemset.
"""

import operator
from typing import NamedTuple

import numpy as np

from basketry.association import measures
from basketry.association.constraints import Constraints
from basketry.association.index import CountIndex, count_at, expect, hash_of
from basketry.association.measures import Counts
from basketry.association.roles import ANTECEDENT, CONSEQUENT, EITHER_SIDE, INCLUDED, Roles
from basketry.jit import inlined, kernel
from basketry.jit.machine import at, lowest_bit, popcount
from basketry.options import MAX_COUNT
from basketry.rows import Int64s, Rows

LONGEST_ITEMSET = 62
"""A longer one has more subsets than any machine could hold."""

_STACK_SIZE = LONGEST_ITEMSET**2
_LOOK_AHEAD = 3
_EFFORT_PER_CALL = 1 << 20

_confidence = inlined(measures.confidence)
_lift = inlined(measures.lift)


class Demands(NamedTuple):
    """The constraints, as numbers."""

    roles: Roles
    n_baskets: int
    min_confidence: float
    min_lift: float
    min_len: int
    max_len: int
    max_antecedent_len: int
    max_consequent_len: int

    @classmethod
    def of(cls, constraints: Constraints, roles: Roles, n_baskets: int) -> Demands:
        caps = (constraints.max_len, constraints.max_antecedent_len, constraints.max_consequent_len)
        lengths = (min(length or MAX_COUNT, MAX_COUNT) for length in (max(constraints.min_len, 2), *caps))
        return cls(roles, int(n_baskets), constraints.min_confidence, constraints.min_lift or 0.0, *lengths)


class Target(NamedTuple):
    """Where rules are written. One with no room means that they are only counted."""

    antecedents: Rows
    consequents: Rows
    counts: Int64s

    @classmethod
    def with_room(cls, size: Size) -> Target:
        def side(n_items: int) -> Rows:
            return Rows(np.zeros(size.rules + 1, np.int64), np.empty(n_items, np.int32), np.empty(size.rules, np.int64))

        return cls(side(size.antecedent_items), side(size.consequent_items), np.empty(size.rules, np.int64))


class Size(NamedTuple):
    """An amount of rules, or a position in a target."""

    rules: int
    antecedent_items: int
    consequent_items: int

    @property
    def nbytes(self) -> int:
        return 40 * self.rules + 4 * (self.antecedent_items + self.consequent_items)

    def plus(self, other: Size) -> Size:
        return Size(*map(operator.add, self, other, strict=True))


class _Itemset(NamedTuple):
    first_cell: int
    length: int
    n_both: int
    set_hash: int


class _Stack(NamedTuple):
    """Consequents that have passed, their hashes, and the positions that each may still take."""

    consequents: Int64s
    hashes: Int64s
    candidates: Int64s


class _Work(NamedTuple):
    known: CountIndex
    demands: Demands
    itemsets: Rows
    target: Target
    stack: _Stack


class MissingSubsetError(Exception):
    """A side of a rule is not in the index, or is there with a smaller count than the whole rule."""


@inlined
def _write_side(work: _Work, itemset: _Itemset, positions: int, side: Rows, rule: int, start: int, count: int) -> None:
    source, items = at(work.itemsets.items, itemset.first_cell), at(side.items, 0)
    while positions:
        items[start] = source[lowest_bit(positions)]
        positions &= positions - 1
        start += 1
    at(side.offsets, 1)[rule] = start
    at(side.counts, 0)[rule] = count


@inlined
def _count_of_side(work: _Work, itemset: _Itemset, side_hash: int) -> int:
    count = count_at(work.known, side_hash)
    if count < itemset.n_both:
        raise MissingSubsetError
    return count


@inlined
def _consider(work: _Work, itemset: _Itemset, consequent: int, its_hash: int, size: Size) -> tuple[bool, Size]:
    """Whether this consequent is confident enough, and the size after its rule, if that is wanted, has been added."""
    demands, target = work.demands, work.target
    n_antecedent = _count_of_side(work, itemset, itemset.set_hash - its_hash)
    if _confidence(Counts(itemset.n_both, n_antecedent, 0, 0)) < demands.min_confidence:
        return False, size
    consequent_len = popcount(consequent)
    antecedent_len = itemset.length - consequent_len
    if antecedent_len > demands.max_antecedent_len:
        return True, size
    if len(target.counts) or demands.min_lift:
        n_consequent = _count_of_side(work, itemset, its_hash)
        counts = Counts(itemset.n_both, n_antecedent, n_consequent, demands.n_baskets)
        if demands.min_lift and _lift(counts) < demands.min_lift:
            return True, size
        if len(target.counts):
            antecedent = (1 << itemset.length) - 1 - consequent
            _write_side(work, itemset, antecedent, target.antecedents, size.rules, size.antecedent_items, n_antecedent)
            _write_side(work, itemset, consequent, target.consequents, size.rules, size.consequent_items, n_consequent)
            at(target.counts, 0)[size.rules] = itemset.n_both
    return True, Size(size.rules + 1, size.antecedent_items + antecedent_len, size.consequent_items + consequent_len)


@inlined
def _key_at(work: _Work, itemset: _Itemset, positions: int) -> int:
    """The key of the item at the first of these positions."""
    return at(work.known.keys, 0)[at(work.itemsets.items, itemset.first_cell)[lowest_bit(positions)]]


@inlined
def _grow(work: _Work, itemset: _Itemset, longest: int, size: Size) -> tuple[Size, int]:
    """Consider all that the one entry of the stack leads to. Also returns how many consequents that took."""
    consequents, hashes, candidates = (
        at(work.stack.consequents, 0),
        at(work.stack.hashes, 0),
        at(work.stack.candidates, 0),
    )
    shortest = itemset.length - work.demands.max_antecedent_len
    depth, effort = 1, 0
    while depth:
        depth -= 1
        parent, parent_hash, untried = consequents[depth], hashes[depth], candidates[depth]
        may_grow = popcount(parent) + 1 < longest
        passed = 0
        while untried:
            position, key = untried & -untried, _key_at(work, itemset, untried)
            untried -= position
            effort += 1
            confident, size = _consider(work, itemset, parent | position, parent_hash + key, size)
            if not confident:
                continue
            if may_grow and passed and popcount(parent | position | passed) >= shortest:
                consequents[depth], hashes[depth], candidates[depth] = parent | position, parent_hash + key, passed
                depth += 1
            passed |= position
    return size, effort


@inlined
def _split(work: _Work, itemset: _Itemset, size: Size) -> tuple[Size, int]:
    """Add the rules of one itemset. Items that the antecedent may not hold are in each of its consequents."""
    demands, items = work.demands, at(work.itemsets.items, itemset.first_cell)
    forced = forced_hash = free = n_included = 0
    for position in range(itemset.length):
        flags = at(demands.roles.flags, 0)[items[position]]
        n_included += flags >= INCLUDED
        if flags & EITHER_SIDE == EITHER_SIDE:
            free |= 1 << position
        elif flags & CONSEQUENT:
            forced |= 1 << position
            forced_hash += work.known.keys[items[position]]
        elif not flags & ANTECEDENT:
            return size, 0
    longest = min(demands.max_consequent_len, itemset.length - 1)
    if n_included < demands.roles.n_included or popcount(forced) > longest:
        return size, 0
    if forced:
        confident, size = _consider(work, itemset, forced, forced_hash, size)
        if not confident or popcount(forced) == longest:
            return size, 1
    work.stack.consequents[0], work.stack.hashes[0], work.stack.candidates[0] = forced, forced_hash, free
    return _grow(work, itemset, longest, size)


@inlined
def _expect_antecedents(index: CountIndex, itemsets: Rows, row: int) -> None:
    set_hash, keys, items = hash_of(index, itemsets, row), at(index.keys, 0), at(itemsets.items, 0)
    for cell in range(itemsets.offsets[row], itemsets.offsets[row + 1]):
        expect(index, set_hash - keys[items[cell]])


@kernel
def split_itemsets(
    index: CountIndex, demands: Demands, itemsets: Rows, yields: Int64s, target: Target, row: int, size: Size
) -> tuple[int, Size]:
    """Add the rules of the itemsets from `row` on at `size`, until a fraction of a second's work is done.

    An itemset whose entry in `yields` is 0 is skipped, and the entry of any other becomes its number of rules.
    Returns the first row that is left, and the new size.
    """
    stack = _Stack(np.empty(_STACK_SIZE, np.int64), np.empty(_STACK_SIZE, np.int64), np.empty(_STACK_SIZE, np.int64))
    work = _Work(index, demands, itemsets, target, stack)
    effort = 0
    while row < len(yields) and effort < _EFFORT_PER_CALL:
        if row + _LOOK_AHEAD < len(yields) and yields[row + _LOOK_AHEAD]:
            _expect_antecedents(index, itemsets, row + _LOOK_AHEAD)
        length, n_before = itemsets.offsets[row + 1] - itemsets.offsets[row], size.rules
        if yields[row] and demands.min_len <= length <= demands.max_len:
            if length > LONGEST_ITEMSET:
                raise MissingSubsetError
            itemset = _Itemset(itemsets.offsets[row], length, itemsets.counts[row], hash_of(index, itemsets, row))
            size, spent = _split(work, itemset, size)
            effort += spent
        yields[row] = size.rules - n_before
        row += 1
    return row, size
