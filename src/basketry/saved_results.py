"""Itemsets and rules, back from the Parquet, JSON Lines and CSV files that `write` makes."""

import csv
import io
import json
import os
import re
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from basketry.association.measures import MEASURES
from basketry.association.table import Rules
from basketry.errors import InputError
from basketry.forks import require_polars
from basketry.io.files import File, open_file
from basketry.io.options import ReadOptions
from basketry.itemsets import Itemsets
from basketry.options import MAX_COUNT, Kind, whole_number
from basketry.output.formats import Destination, path_text
from basketry.output.parquet import FACTS_KEY, LABELS_AS_JSON
from basketry.results import Numbers, ResultTable
from basketry.rows import Int64s, Rows, offsets_of
from basketry.vocabulary import Label, Vocabulary

_SIDES = {"itemsets": ("items",), "rules": ("antecedent", "consequent")}
_ALL_SIDES = {side for sides in _SIDES.values() for side in sides}
_NUMBERS = {"itemsets": ("count", "support"), "rules": ("count", "support", "confidence", "lift")}
_STRING = r'"(?:[^"\\]|\\.)*"'
_SCALAR = rf"{_STRING}|-?[0-9][0-9.eE+-]*|true|false"
_FLAT_ARRAY = rf"\[\s*(?:{_SCALAR})(?:\s*,\s*(?:{_SCALAR}))*\s*\]"
# A spreadsheet keeps 15 digits of a number, and writes as few as 9 to a CSV file.
_TOLERANCE = 1e-6


def read_itemsets(
    path: Destination,
    *,
    kind: Kind | None = None,
    min_count: int | None = None,
    n_baskets: int | None = None,
    encoding: str | None = None,
) -> Itemsets:
    """The itemsets of a file that `write` made.

    Parquet remembers how they were mined. For the other formats, `kind` vouches that the file holds every itemset of
    that kind at `min_count`, which `expand()` needs to know. `n_baskets` follows from the supports, unless the file is
    empty or they were rounded.
    """
    vouched = {"kind": kind, "complete": True} if kind is not None else {}
    return _read(Itemsets, path, encoding, {**vouched, "min_count": min_count, "n_baskets": n_baskets})


def read_rules(
    path: Destination,
    *,
    n_baskets: int | None = None,
    n_choices: int | tuple[int, int] | None = None,
    encoding: str | None = None,
) -> Rules:
    """The rules of a file that `write` made. `n_baskets` is needed only if the supports were rounded.

    `significant()` needs `n_choices`, which only Parquet keeps: that of the rules as they were mined, or else the
    number of items in the data.
    """
    return _read(Rules, path, encoding, {"n_baskets": n_baskets, "n_choices": n_choices})


def _read[Table: ResultTable](
    kind: type[Table], path: Destination, encoding: str | None, given: dict[str, Any]
) -> Table:
    require_polars()
    encoding = ReadOptions(encoding=encoding).encoding
    name = path_text(path)
    with ExitStack() as stack:
        file = None if os.path.isdir(name) else stack.enter_context(open_file(name))
        try:
            frame, facts = (_parquet_folder(name), {}) if file is None else _load(file, kind.NOUN, encoding)
            given = {option: value for option, value in given.items() if value is not None}
            facts = {name: value for name, value in facts.items() if value is not None}
            return _restore(kind, _in_our_columns(frame, (given | facts).get("n_baskets")), given | facts)
        except UnicodeError:
            raise
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException, ValueError, RecursionError) as error:
            cause = str(error).strip().partition("\n")[0].rstrip(".")
            raise InputError(f"Cannot read {kind.NOUN} from {file.name if file else name}: {cause}.") from None


def _in_our_columns(frame: pl.DataFrame, n_baskets: Any) -> pl.DataFrame:
    """Spark's results have MLlib's columns: the count is `freq`, and itemsets have no support."""
    if "freq" not in frame.columns or "count" in frame.columns:
        return frame
    frame = frame.rename({"freq": "count"})
    if "support" in frame.columns:
        return frame
    if n_baskets is None:
        raise InputError("it has no supports, which would say how many baskets there were. Pass n_baskets")
    return frame.with_columns(support=pl.col("count").cast(pl.Float64) / whole_number(n_baskets, "n_baskets", least=0))


def _parquet_folder(name: str) -> pl.DataFrame:
    """What Spark writes."""
    if not (parts := sorted(Path(name).glob("*.parquet"))):
        raise InputError("it is a folder with no Parquet file")
    return pl.read_parquet(parts, glob=False)


def _load(file: File, noun: str, encoding: str | None) -> tuple[pl.DataFrame, dict[str, Any]]:
    """The columns, with items as lists or as JSON text. The content says which format it is, whatever the name."""
    if file.sample(4) == b"PAR1":
        data = file.stream.read()
        facts = json.loads(pl.read_parquet_metadata(io.BytesIO(data)).get(FACTS_KEY, "{}"))
        return pl.read_parquet(io.BytesIO(data)), facts if isinstance(facts, dict) else {}
    if file.sample(4) == b"PK\x03\x04":
        raise InputError("it is a workbook. Results are read from Parquet, JSON Lines or CSV")
    file.decode(encoding)
    data = file.stream.read().strip()
    if not data.isascii():
        data.decode()
    if not data:
        return pl.DataFrame(schema=dict.fromkeys(_SIDES[noun] + _NUMBERS[noun], pl.String)), {}
    return (_json_lines(data) if data.startswith(b"{") else _csv(data)), {}


def _json_lines(data: bytes) -> pl.DataFrame:
    """Every value as text. Polars would make one type of a list's items, so lists are cut from the line as they are."""
    lines = pl.read_lines(data if b"\n" in data else data.replace(b"\r", b"\n")).to_series().str.strip_chars()
    lines = lines.filter(lines != "")
    try:
        names = list(json.loads(lines[0]))
        numbers = lines.str.json_decode(pl.Struct({name: pl.String for name in names if name not in _ALL_SIDES}))
    except ValueError, pl.exceptions.PolarsError:
        _refuse_first(list(map(_is_damaged, lines)), lines.alias("the text"), "one JSON object")
        raise
    columns = numbers.struct.unnest()
    for side in (name for name in names if name in _ALL_SIDES):
        arrays = lines.str.extract(rf'[{{,]\s*"{side}"\s*:\s*({_FLAT_ARRAY})')
        if arrays.has_nulls():
            arrays = pl.Series([json.dumps(json.loads(line).get(side)) for line in lines])
        columns = columns.with_columns(arrays.alias(side))
    return columns


def _is_damaged(line: str) -> bool:
    try:
        # NaN and Infinity are not JSON, and `int` refuses them.
        return not isinstance(json.loads(line, parse_constant=int), dict)
    except ValueError:
        return True


def _csv(data: bytes) -> pl.DataFrame:
    heading = data[:4096].decode(errors="ignore").splitlines()[0]
    try:
        separator = csv.Sniffer().sniff(heading, ",;\t|").delimiter
    except csv.Error:
        separator = ","
    if not re.search("count|freq", heading, re.IGNORECASE) or "{" in heading:
        raise InputError(f"its first line must name the columns or be a JSON object, and is {heading!r:.60}")
    frame = pl.read_csv(data, separator=separator, infer_schema=False, eol_char="\n" if b"\n" in data else "\r")
    frame = frame.rename(lambda name: name.strip().lower()).select(pl.all().str.strip_chars().replace("", None))
    if separator != ",":
        # Where cells are not split by commas, a spreadsheet may have written decimal commas.
        fractions = [name for name in frame.columns if name in MEASURES and not name.endswith("count")]
        frame = frame.with_columns(pl.col(fractions).str.replace(",", ".", literal=True))
    return frame.filter(pl.any_horizontal(pl.all().is_not_null()))


def _restore[Table: ResultTable](kind: type[Table], frame: pl.DataFrame, facts: dict[str, Any]) -> Table:
    sides, required = _SIDES[kind.NOUN], _NUMBERS[kind.NOUN]
    if missing := [name for name in sides + required if name not in frame.columns]:
        other = next((noun for noun, names in _SIDES.items() if names != sides and names[0] in frame.columns), None)
        raise InputError(
            f"it holds {other}, which read_{other} reads"
            if other
            else f"it has no column {missing[0]!r}. Its first line must name {', '.join(sides + required)}"
        )
    numbers = {name: _numbers(frame[name], required) for name in frame.columns if name in required or name in MEASURES}
    counts = numbers["count"]
    facts["n_baskets"] = _n_baskets(counts, numbers["support"], facts.get("n_baskets"))
    vocabulary = Vocabulary()
    items = {name: _rows(frame[name], counts, vocabulary, facts.get(LABELS_AS_JSON) is True) for name in sides}
    return kind.restore(items, numbers, vocabulary, facts)


def _refuse_first(wrong: Any, column: pl.Series, expected: str) -> None:
    if len(rows := np.flatnonzero(wrong)):
        value = column.slice(int(rows[0]), 1).to_list()[0]
        found = "empty" if value is None else f"{value!r:.60}"
        raise InputError(f"{column.name} in row {rows[0] + 1:,} is {found}, and must be {expected}")


def _numbers(column: pl.Series, required: Sequence[str]) -> Numbers:
    floats = column.cast(pl.Float64, strict=False)
    if not column.name.endswith("count"):
        unreadable = floats.is_null() & (column.is_not_null() | (column.name in required))
        _refuse_first(unreadable, column, "a number such as 0.25")
        return floats.to_numpy(writable=True)
    # Going through floats, which only text such as 12.0 needs, would round the largest counts.
    counts = column.cast(pl.Int64, strict=False).fill_null(floats.cast(pl.Int64, strict=False))
    _refuse_first(((counts < 1) | (counts.cast(pl.Float64) != floats)).fill_null(True), column, "a whole number from 1")
    return counts.to_numpy(writable=True)


def _n_baskets(counts: Int64s, supports: Numbers, known: Any) -> int:
    if known is not None:
        return whole_number(known, "n_baskets", least=int(counts.max(initial=0)))
    if not len(counts):
        return 0
    _refuse_first(~((supports > 0) & (supports <= 1)), pl.Series("support", supports), "above 0 and at most 1")
    top = int(supports.argmax())
    n_baskets = round(min(int(counts[top]) / float(supports[top]), MAX_COUNT))
    if not np.allclose(counts / n_baskets, supports, rtol=_TOLERANCE, atol=min(1e-9, 0.1 / n_baskets)):
        raise InputError("its counts and supports do not agree on the number of baskets. Pass n_baskets")
    return n_baskets


def _rows(column: pl.Series, counts: Int64s, vocabulary: Vocabulary, labels_as_json: bool) -> Rows:
    """Each distinct label is decoded once."""
    lists = column
    if column.dtype == pl.String:
        lists, labels_as_json = _split_arrays(column), True
    elif not isinstance(column.dtype, pl.List):
        raise InputError(f"{column.name} must hold lists of items, not {column.dtype}")
    lengths = lists.list.len().fill_null(0).to_numpy()
    _refuse_first(lengths == 0, column, 'a list of items, such as ["milk", "tea"]')
    cells = lists.explode() if len(lists) else pl.Series([], dtype=pl.String)
    if cells.has_nulls() or cells.dtype.is_nested():
        raise InputError(f"{column.name} holds a value that is no item")
    distinct = cells.unique(maintain_order=True)
    ids = vocabulary.add_all(map(_label, map(json.loads, distinct)) if labels_as_json else distinct.to_list())
    items = cells.replace_strict(distinct, pl.Series(ids), return_dtype=pl.Int32).to_numpy(writable=True)
    rows = Rows(offsets_of(lengths), items.astype(np.int32, copy=False), counts).sorted_within()
    repeated = np.setdiff1d(np.flatnonzero(rows.items[1:] == rows.items[:-1]) + 1, rows.offsets)
    if len(repeated):
        _refuse_first(rows.offsets[1:] > repeated[0], column, "a list with no item twice")
    return rows


def _split_arrays(column: pl.Series) -> pl.Series:
    """JSON arrays as lists of the JSON text of each item. What is no array is null."""
    if column.str.contains(f"^{_FLAT_ARRAY}$").fill_null(False).all():
        return column.str.extract_all(_SCALAR)
    return pl.Series(column.name, list(map(_split_array, column)), pl.List(pl.String))


def _split_array(text: str | None) -> list[str] | None:
    try:
        items = json.loads(text or "")
    except ValueError:
        return None
    return list(map(json.dumps, items)) if isinstance(items, list) and None not in items else None


def _label(value: Any) -> Label:
    if isinstance(value, dict):
        raise InputError(f"{value!r:.60} is no item")
    return tuple(map(_label, value)) if isinstance(value, list) else value
