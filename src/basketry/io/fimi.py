"""FIMI and SPMF files: one basket a line, as integers between spaces. SPMF may name them in `@ITEM=id=name` lines."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from basketry.errors import InputError
from basketry.io.bytewise import STRIDE, bytes_between, word_at
from basketry.io.files import Block, Bytes, File
from basketry.io.integers import IntegerIds
from basketry.io.reading import Batch, Reading
from basketry.io.repeats import as_sets
from basketry.jit import inlined, kernel, subroutine
from basketry.jit.machine import at, lowest_bit, popcount, shift_down
from basketry.resources import parallel_map
from basketry.rows import Int64s, Rows

COMMENT = re.compile(rb"^[#%@][^\r\n]*", re.MULTILINE)
ITEM_NAME = re.compile(rb"@ITEM=(-?\d{1,19})=(.*)")

_TAB, _NEWLINE, _RETURN, _SPACE, _MINUS, _ZERO, _NINE = b"\t\n\r -09"
_LEAST = -(2**63)
_NO_FAULT = -1
# Of the bytes that a file may hold, only digits have this bit.
_DIGIT_BITS = 0x1010101010101010


class _Parsed(NamedTuple):
    offsets: Int64s
    values: Int64s
    ascending: bool
    n_lines: int
    names: dict[int, str]
    fault: tuple[int, bytes] | None


def read_fimi(file: File, reading: Reading) -> Iterator[Batch]:
    integers, ids = IntegerIds(), np.empty(0, np.int32)
    names: dict[int, str] = {}
    first_line, renumbered = 1, False
    for parsed in parallel_map(_parse_block, file.blocks(reading), reading.threads):
        if parsed.fault:
            raise not_an_integer(file.name, first_line + parsed.fault[0], parsed.fault[1])
        if parsed.names and len(ids) and (not names or np.isin(list(parsed.names), integers.values).any()):
            raise InputError(f"{file.name} names items after they are used. Put the @ITEM lines first.")
        names |= parsed.names
        first_line += parsed.n_lines
        items = integers.add_all(parsed.values)
        if fresh := integers.values[len(ids) :].tolist():
            if names or reading.options.like or renumbered or len(reading.vocabulary) != len(ids):
                renumbered = True
                fresh_ids = reading.ids_of([names.get(value) or str(value) for value in fresh] if names else fresh)
            else:
                fresh_ids = reading.append_new(fresh)
            ids = np.concatenate((ids, fresh_ids))
        items = ids[items] if renumbered else items
        if parsed.ascending and not names:
            yield Batch(Rows(parsed.offsets, items, np.ones(len(parsed.offsets) - 1, np.int64)))
        else:
            yield Batch(as_sets(parsed.offsets, items, len(reading.vocabulary)))
    reading.describe("SPMF, with item names" if names else "FIMI, one basket a line")


def not_an_integer(name: str, line: int, word: bytes) -> InputError:
    return InputError(
        f"{name}, line {line}: {word[:40].decode(errors='replace')!r} is not a 64-bit integer, as the items of a FIMI "
        "file are. If the items are text, give what separates them, such as sep='space' or sep=','."
    )


def _parse_block(block: Block) -> _Parsed:
    most_values = block.size // 2 + 2
    offsets, values = np.empty(most_values + 1, np.int64), np.empty(most_values, np.int64)
    n_rows, n_lines, fault = _parse(block.array, block.size, offsets, values)
    names = {}
    if fault != _NO_FAULT:
        for comment in COMMENT.finditer(bytes(block.text), 0, block.size):
            block.text[comment.start() : comment.end()] = b" " * len(comment[0])
            if named := ITEM_NAME.match(comment[0]):
                names[int(named[1])] = named[2].decode().strip()
        n_rows, n_lines, fault = _parse(block.array, block.size, offsets, values)
    if fault != _NO_FAULT:
        start = max(block.text.rfind(blank, 0, fault) for blank in b" \t\r\n") + 1
        line, word = block.text.count(b"\n", 0, fault), re.split(rb"[ \t\r\n]", block.text[start : start + 80])[0]
        return _Parsed(offsets, values, False, n_lines, names, (line, bytes(word)))
    offsets, values = offsets[: n_rows + 1].copy(), values[: offsets[n_rows]]
    return _Parsed(offsets, values, _rows_ascend(offsets, values), n_lines, names, None)


@inlined
def _short_number(word: int, n_digits: int) -> int:
    """The number in the first bytes of a word. Each step joins neighbours: into 2 digits, then 4, then 8."""
    digits = (word << (64 - 8 * n_digits)) & 0x0F0F0F0F0F0F0F0F
    pairs = shift_down(digits * (10 << 8 | 1), 8) & 0x00FF00FF00FF00FF
    fours = shift_down(pairs * (100 << 16 | 1), 16) & 0x0000FFFF0000FFFF
    return shift_down(fours * (10000 << 32 | 1), 32)


@subroutine
def _any_number(text: Bytes, start: int) -> tuple[int, bool]:
    """The number at `start`, and whether it fits 64 bits. It is summed below zero, where there is more room."""
    negative = text[start] == _MINUS
    position, total = start + negative, 0
    while _ZERO <= text[position] <= _NINE:
        digit = text[position] - _ZERO
        if total < _LEAST // 10 + 1 or total * 10 < _LEAST + digit:
            return 0, False
        total = total * 10 - digit
        position += 1
    if negative:
        return total, position > start + 1
    return -total, total != _LEAST


@kernel
def _parse(array: Bytes, size: int, offsets: Int64s, values: Int64s) -> tuple[int, int, int]:
    """Returns the number of rows, the number of lines, and the position of the first bad byte.

    Each stride of text becomes bit masks, so the loops turn once for a number or a line, and never for a byte.
    """
    text, ends, numbers = at(array, 0), at(offsets, 0), at(values, 0)
    n_values = n_rows = n_lines = row_start = in_number = ends[0] = np.int64(0)
    for base in range(0, size + 1, STRIDE):
        minuses = bytes_between(text, base, _MINUS, _MINUS)
        written = bytes_between(text, base, _ZERO, _NINE) | minuses
        newlines = bytes_between(text, base, _NEWLINE, _NEWLINE)
        breaks = newlines | bytes_between(text, base, _RETURN, _RETURN)
        blanks = bytes_between(text, base, _SPACE, _SPACE) | bytes_between(text, base, _TAB, _TAB)
        starts = written & ~(written << 1 | in_number)
        in_number = shift_down(written, STRIDE - 1)
        bad = ~(written | breaks | blanks) | (minuses & ~starts)
        if bad:
            return n_rows, n_lines, base + lowest_bit(bad)
        n_lines += popcount(newlines)
        while breaks:
            row_end = ends[n_rows + 1] = n_values + popcount(starts & ((breaks & -breaks) - 1))
            n_rows += row_end > row_start
            row_start = row_end
            breaks &= breaks - 1
        while starts:
            start = base + lowest_bit(starts)
            word = word_at(text, start)
            n_digits = lowest_bit(~word & _DIGIT_BITS) >> 3
            if n_digits & 7:
                numbers[n_values] = _short_number(word, n_digits)
            else:
                numbers[n_values], fits = _any_number(text, start)
                if not fits:
                    return n_rows, n_lines, start
            n_values += 1
            starts &= starts - 1
    # The last stride reached into the padding, which is all line ends.
    return n_rows, n_lines - (STRIDE - size % STRIDE), _NO_FAULT


@kernel
def _rows_ascend(offsets: Int64s, values: Int64s) -> bool:
    """Whether the values fall only where a row starts. Then no row repeats an item. No row may be empty."""
    numbers, falls = at(values, 0), 0
    for cell in range(1, len(values)):
        falls += numbers[cell] <= numbers[cell - 1]
    for row in range(1, len(offsets) - 1):
        falls -= numbers[offsets[row]] <= numbers[offsets[row] - 1]
    return falls == 0
