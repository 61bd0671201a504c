"""Seeded damage to small files: a parser agrees with a plain reference, or raises one of our errors.

Set BASKETRY_FUZZ_ROUNDS for a longer run.
"""

import csv
import io
import os
import random
import re
from contextlib import suppress

import pytest

import basketry as bk
from basketry.io import reading
from basketry.io.lines import follow

ROUNDS = int(os.environ.get("BASKETRY_FUZZ_ROUNDS", 120))
CELL = re.compile(r' *(?:"((?:[^"]|"")*+)" *(?=[,\n])|("(?:[^"\n]|"")*+"[^,\n]*|(?! *")[^,\n]*))([,\n])')


@pytest.fixture
def cases(monkeypatch, tmp_path):
    """A generator and a path for each round, with blocks of another size each time."""

    def rounds(suffix):
        for seed in range(ROUNDS):
            generator = random.Random(seed)
            size = generator.choice([1, 7, 63, 64, 65, 500])
            monkeypatch.setattr(reading.Reading, "block_size", lambda self, _, size=size: size)
            yield generator, tmp_path / f"case{suffix}"

    return rounds


def outcomes(path, **options):
    """What the bulk reader and the line reader each make of a file, with None for a refusal."""
    found = [None, None]
    with suppress(bk.BasketryError):
        found[0] = list(map(set, bk.read(path, threads=2, **options)))
    with suppress(bk.BasketryError):
        found[1] = [set(one.labels) for some in follow(path, **options) for one in some for _ in range(one.copies)]
    return found


def plain_fimi(text):
    lines = [line.split() for line in text.splitlines() if not line.startswith("#")]
    if all(re.fullmatch(r"-?\d+", word) and -(2**63) <= int(word) < 2**63 for line in lines for word in line):
        return [set(map(int, line)) for line in lines if line]
    return None


def plain_csv(text):
    text, rows, position = re.sub(r"\r\n?", "\n", text) + "\n", [set()], 0
    while position < len(text):
        if not (match := CELL.match(text, position)):
            return None
        rows[-1].add((match[2] if match[1] is None else match[1].replace('""', '"')).strip(" "))
        rows += [set()] * (match[3] == "\n")
        position = match.end()
    return [{cell.strip() for cell in row} - {""} for row in rows if row - {""}]


def test_fimi_agrees_with_a_plain_parser(cases):
    for generator, path in cases(".dat"):
        words = [str(generator.randrange(10 ** generator.randint(1, 18))) for _ in range(20)]
        words += ["0", "-7", "0000000012", str(2**63 - 1), str(-(2**63)), "\n# 1 x\n"]
        words += generator.choice([[], [], ["-", "x", str(2**63), "1-1"]])
        gaps = [" ", " ", "  ", "\t", "\n", "\r\n", "\r", " \n\n"]
        text = "".join(generator.choice(words) + generator.choice(gaps) for _ in range(generator.randrange(60)))
        text = text[: generator.choice([None, -1])]
        path.write_bytes(text.encode())
        assert outcomes(path) == [plain_fimi(text)] * 2, text


def test_csv_agrees_with_a_plain_parser(cases):
    for generator, path in cases(".csv"):
        pieces = ["a", "b", "é", "long label " * 7, ",", ",", ",", " ", '"', '""', '"x,\ny"', "\n", "\n", "\r\n", "\r"]
        text = "".join(generator.choices(pieces, k=generator.randrange(40)))
        path.write_bytes(text.encode())
        assert outcomes(path, layout="baskets", header=False, sep=",", skip_rows=0) == [plain_csv(text)] * 2, text


def test_what_the_csv_module_writes_comes_back(cases):
    for generator, path in cases(".csv"):
        labels = ["".join(["<", *generator.choices('ab ,;\t"\n茶', k=generator.randrange(12)), ">"]) for _ in range(6)]
        rows = [(generator.choice(labels), generator.choice(labels)) for _ in range(generator.randrange(30))]
        text, separator, expected = io.StringIO(), generator.choice(",;\t"), {}
        csv.writer(text, delimiter=separator).writerows([("order", "item"), *rows])
        path.write_bytes(text.getvalue().encode())
        for key, item in rows:
            expected.setdefault(key, set()).add(item)
        baskets = bk.read(path, sep=separator, basket="order", item="item")
        assert dict(zip(baskets.keys or [], baskets, strict=True)) == expected, text.getvalue()


ARFF = "@relation r\n@attribute a {t}\n@attribute 'b c' {x,'y z'}\n@attribute n real\n@data\nt,x,1\n{1 'y z',2 5}\n"
SAMPLES = [
    (".csv", 'order,item,n,at\n1,"a b",2,2024-01-02\n2,c,1,13/01/2024\n1,c,2,5\n', {"weight": "n", "time": "at"}),
    (".csv", ",p,q\n0,TRUE,0\n1,,1\n2,no,3\n", {}),
    (".csv", "a,b,c\na\nb,c\n", {}),
    (".csv", "id,x,y\n1,a,1.5\n2,b,2\n3,a,9\n", {"layout": "table", "bins": 2}),
    (".txt", "@ITEM=1=a\n@ITEM=2=b\n1 2\n2 3\n", {}),
    (".jsonl", '{"id": 1, "items": ["a", 2]}\n{"id": 2, "items": []}\n', {}),
    (".jsonl", '{"order": 1, "item": "a"}\n{"order": 1, "item": "b"}\n', {}),
    (".jsonl", '["a", 1]\n[]\nnull\n', {}),
    (".arff", ARFF, {}),
    (".arff", "@relation r\n@attribute p {0,1}\n@attribute q {0,1}\n@data\n{1 1}\n1,0\n", {}),
]


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(("suffix", "text", "options"), SAMPLES, ids=range(len(SAMPLES)))
def test_damage_never_crashes_a_reader(cases, suffix, text, options):
    scraps = [
        b"",
        b"\0",
        b"\xff",
        b"1e999",
        b"9" * 30,
        b"[]",
        b"{}",
        *(bytes([byte]) for byte in b"\"',;\n\r []{}%@?-0"),
    ]
    n_read = 0
    for generator, path in cases(suffix):
        data = bytearray(text.encode())
        for _ in range(generator.randint(1, 3)):
            start = generator.randrange(len(data) + 1)
            data[start : start + generator.choice([0, 1, 1, 3, 9])] = generator.choice(scraps)
        path.write_bytes(data)
        bulk, by_line = outcomes(path, **options)
        n_read += bulk is not None
        if None not in (bulk, by_line) and "time" not in options:
            assert bulk == by_line, bytes(data)
    assert n_read
