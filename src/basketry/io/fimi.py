"""FIMI and SPMF files: one basket a line, as integers between spaces. SPMF may name them in `@ITEM=id=name` lines."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from basketry.errors import InputError
from basketry.io.bytewise import STRIDE, ZERO, Bytes, bytes_between, count_between, word_at
from basketry.io.files import Block, File
from basketry.io.integers import SMALL, IntegerIds, Packed
from basketry.io.labels import clean_text
from basketry.io.reading import Batch, Reading
from basketry.io.repeats import as_sets, trimmed
from basketry.jit import kernel, subroutine
from basketry.jit.machine import Pointer, at, lowest_bit, popcount, shift_down
from basketry.resources import parallel_map
from basketry.rows import Int32s, Int64s, Rows

COMMENT = re.compile(rb"(?<![^\r\n])[#%@][^\r\n]*")
_ITEM_NAME = re.compile(rb"@ITEM=(-?\d{1,19})=(.*)")

_TAB, _NEWLINE, _RETURN, _SPACE, _MINUS, _NOUGHT, _NINE = b"\t\n\r -09"
_LEAST = -(2**63)
_NO_FAULT = -1
_WAITING_WORDS = 512
_SMALL_DIGITS = len(str(SMALL - 1))
# Of the bytes that a file may hold, only digits have this bit.
_DIGIT_BITS = 0x1010101010101010


class _Parsed(NamedTuple):
    """`fault` is the first bad word and its line in the block."""

    offsets: Int64s
    numbers: Packed
    are_sets: bool
    n_lines: int
    names: dict[int, str]
    fault: tuple[int, bytes] | None


def read_fimi(file: File, reading: Reading) -> Iterator[Batch]:
    integers, ids = IntegerIds(), np.empty(0, np.int32)
    names: dict[int, str] = {}
    first_line, renumbered = file.first_line, bool(reading.label_type or reading.vocabulary)
    for parsed in parallel_map(_parse_block, file.blocks(reading), reading.threads):
        if parsed.fault:
            raise InputError(f"{file.name}, line {first_line + parsed.fault[0]}: {not_an_integer(parsed.fault[1])}")
        if parsed.names and len(ids) and (not names or np.isin(list(parsed.names), integers.values).any()):
            raise InputError(f"{file.name} names items after they are used. Put the @ITEM lines first.")
        names |= parsed.names
        first_line += parsed.n_lines
        renumbered |= bool(names)
        items = integers.replace(parsed.numbers)
        if fresh := integers.values[len(ids) :].tolist():
            labels = [names.get(value) or str(value) for value in fresh] if names else fresh
            fresh_ids = np.fromiter(map(reading.id_of, labels), np.int32) if renumbered else reading.append_new(fresh)
            ids = np.concatenate((ids, fresh_ids))
        items = ids.take(items) if renumbered else items
        if parsed.are_sets and not names:
            yield Batch(Rows(parsed.offsets, items, np.ones(len(parsed.offsets) - 1, np.int64)))
        else:
            yield Batch(as_sets(parsed.offsets, items, len(reading.vocabulary)))
    reading.describe("SPMF, with item names" if names else "FIMI, one basket a line")


def item_name(line: bytes) -> dict[int, str]:
    """The name that a comment line gives to an item, if it gives one."""
    named = _ITEM_NAME.match(line)
    return {int(named[1]): clean_text(named[2].decode())} if named else {}


def not_an_integer(word: bytes) -> InputError:
    return InputError(
        f"{word[:40].decode(errors='replace')!r} is not a 64-bit integer, as the items of a FIMI file are. "
        "If the items are text, give what separates them, such as sep='space' or sep=','."
    )


def _parse_block(block: Block) -> _Parsed:
    most_rows = block.most_lines
    most = min(count_between(block.array, block.size, _TAB, _SPACE), block.size // 2 + 1)
    offsets, out = np.empty(most_rows + 2, np.int64), Packed(np.empty(most, np.int32), np.empty(most, np.int64), 0)
    waiting = np.empty(2 * (_WAITING_WORDS + STRIDE), np.int64)
    n_rows, n_lines, n_large, fault = _parse(block.array, block.size, offsets, out, waiting)
    names: dict[int, str] = {}
    if fault != _NO_FAULT:
        for comment in COMMENT.finditer(bytes(block.text), 0, block.size):
            block.text[comment.start() : comment.end()] = b" " * len(comment[0])
            names |= item_name(comment[0])
        n_rows, n_lines, n_large, fault = _parse(block.array, block.size, offsets, out, waiting)
    if fault != _NO_FAULT:
        start = max(block.text.rfind(blank, 0, fault) for blank in b" \t\r\n") + 1
        word = re.split(rb"[ \t\r\n]", block.text[start : start + 80])[0]
        return _Parsed(
            offsets, out, False, n_lines, names, (len(block.text[: fault + 1].splitlines()) - 1, bytes(word))
        )
    offsets, cells = trimmed(offsets, n_rows + 1), trimmed(out.cells, offsets[n_rows])
    ascending, bound = _survey(offsets, cells)
    if not ascending and not n_large:
        offsets, cells, _ = as_sets(offsets, cells, bound)
    return _Parsed(offsets, Packed(cells, out.large[:n_large], bound), not n_large, n_lines, names, None)


@subroutine
def _convert_short(words: Pointer, cells: Pointer, n_values: int) -> bool:
    """Give each cell the number that its word starts with, or -1 unless that is small. Returns whether all were.

    It has no branch, so it runs on several words at once.
    """
    n_others = 0
    for cell in range(n_values):
        word = words[cell]
        others = ~word & _DIGIT_BITS
        small = (others & 0xFF == 0) & (others << (56 - 8 * _SMALL_DIGITS) != 0)
        # Move the first byte that is no digit up to the top, and then out.
        shift = 32 * (others << 32 != 0)
        shift += 16 * (others << (shift + 16) != 0)
        shift += 8 * (others << (shift + 8) != 0)
        digits = (word << shift << 8) & 0x0F0F0F0F0F0F0F0F
        # Each step joins neighbours: into 2 digits, then 4, then 8.
        pairs = (digits * 10 + shift_down(digits, 8)) & 0x00FF00FF00FF00FF
        fours = (pairs * 100 + shift_down(pairs, 16)) & 0x0000FFFF0000FFFF
        cells[cell] = (fours & 0xFFFF) * 10000 + shift_down(fours, 32) if small else -1
        n_others += not small
    return n_others == 0


@subroutine
def _any_number(text: Pointer, start: int) -> tuple[int, bool]:
    """The number at `start`, and whether it fits 64 bits. It is summed below zero, where there is more room."""
    negative = text[start] == _MINUS
    position, total = start + negative, 0
    while _NOUGHT <= text[position] <= _NINE:
        digit = text[position] - _NOUGHT
        if total < _LEAST // 10 + 1 or total * 10 < _LEAST + digit:
            return 0, False
        total = total * 10 - digit
        position += 1
    if negative:
        return total, position > start + 1
    return -total, total != _LEAST


@subroutine
def _convert_others(
    text: Pointer, places: Pointer, out: Packed, first: int, stop: int, n_large: int
) -> tuple[int, int]:
    """Returns the new number of large values, and the position of a number that does not fit."""
    for cell in range(first, stop):
        if out.cells[cell] < 0:
            start = places[cell - first]
            value, fits = _any_number(text, start)
            if not fits:
                return n_large, start
            if not 0 <= value < SMALL:
                out.large[n_large], value = value, ~n_large
                n_large += 1
            out.cells[cell] = value
    return n_large, _NO_FAULT


@kernel
def _parse(array: Bytes, size: int, offsets: Int64s, out: Packed, waiting: Int64s) -> tuple[int, int, int, int]:
    """Returns the numbers of rows, of lines and of large values, and the position of the first bad byte.

    Each stride of text becomes bit masks, so the loops turn once for a number or a line, and never for a byte.
    Until it is converted, a number has its first bytes in one half of `waiting`, and its position in the other.
    """
    text, ends, words, places = at(array, 0), at(offsets, 0), at(waiting, 0), at(waiting, len(waiting) // 2)
    n_values = n_done = n_large = n_rows = n_lines = row_start = in_number = after_return = ends[0] = ZERO
    for base in range(0, size + 1, STRIDE):
        minuses = bytes_between(text, base, _MINUS, _MINUS)
        written = bytes_between(text, base, _NOUGHT, _NINE) | minuses
        returns = bytes_between(text, base, _RETURN, _RETURN)
        breaks = returns | bytes_between(text, base, _NEWLINE, _NEWLINE)
        blanks = bytes_between(text, base, _SPACE, _SPACE) | bytes_between(text, base, _TAB, _TAB)
        starts = written & ~(written << 1 | in_number)
        bad = ~(written | breaks | blanks) | (minuses & ~starts)
        if bad:
            return n_rows, n_lines, n_large, base + lowest_bit(bad)
        breaks &= returns | ~(returns << 1 | after_return)
        in_number, after_return = shift_down(written, STRIDE - 1), shift_down(returns, STRIDE - 1)
        n_lines += popcount(breaks if base + STRIDE <= size else breaks & ((1 << (size - base)) - 1))
        while breaks:
            row_end = ends[n_rows + 1] = n_values + popcount(starts & ((breaks & -breaks) - 1))
            n_rows += row_end > row_start
            row_start = row_end
            breaks &= breaks - 1
        while starts:
            start = base + lowest_bit(starts)
            words[n_values - n_done], places[n_values - n_done] = word_at(text, start), start
            n_values += 1
            starts &= starts - 1
        if n_values - n_done >= _WAITING_WORDS or base + STRIDE > size:
            if not _convert_short(words, at(out.cells, n_done), n_values - n_done):
                n_large, fault = _convert_others(text, places, out, n_done, n_values, n_large)
                if fault != _NO_FAULT:
                    return n_rows, n_lines, n_large, fault
            n_done = n_values
    return n_rows, n_lines, n_large, _NO_FAULT


@kernel
def _survey(offsets: Int64s, values: Int32s) -> tuple[bool, int]:
    """Whether values fall only where a row starts, so that none is repeated; and a bound on them. No row is empty."""
    cells, falls, largest = at(values, 0), 0, values[0] if len(values) else np.int32(0)
    for cell in range(1, len(values)):
        falls += cells[cell] <= cells[cell - 1]
        largest = max(largest, cells[cell])
    for row in range(1, len(offsets) - 1):
        falls -= cells[offsets[row]] <= cells[offsets[row] - 1]
    return falls == 0, int(largest) + 1
