"""The separator is right, or the error names both readings and following it works."""

import csv
import io
import random

import pytest

import basketry as bk
from basketry.io.lines import follow

PLAIN = ["tea", "jam", "bun", "milk", "oat", "rye", "egg", "fig"]
AWKWARD = {
    "bars with spaces": [f"{kind} | {colour}" for kind in ("Shirt", "Hat", "Cap") for colour in ("Red", "Blue", "Tan")],
    "bare bars": ["a|b|c", "x|y|z", "S|M"],
    "decimal commas": ["Milch 1,5%", "Milch 3,5%", "Cola 0,5l", "Bier 0,33l", "Quark 0,2%"],
    "commas in prose": ["Jalapeño, sliced", "Beans, baked", "salt; coarse"],
}


def sets(source, **options):
    return list(map(set, bk.read(source, **options)))


def as_csv(rows, separator, **options):
    text = io.StringIO()
    csv.writer(text, delimiter=separator, **options).writerows(rows)
    return text.getvalue()


def random_baskets(seed, labels, n_baskets):
    rng = random.Random(seed)
    return [rng.sample(labels, rng.randint(1, 4)) for _ in range(n_baskets)]


def test_marks_inside_quotes_separate_nothing(saved):
    path = saved('milk,"a|b|c"\ntea,"a|b|c"\njam,"x|y|z",milk\n')
    assert sets(path) == [{"milk", "a|b|c"}, {"tea", "a|b|c"}, {"jam", "x|y|z", "milk"}]


@pytest.mark.parametrize("separator", ",;\t|")
@pytest.mark.parametrize("awkward", AWKWARD)
@pytest.mark.parametrize("n_baskets", [3, 10, 300])
@pytest.mark.parametrize("n_plain", [0, 8])
def test_baskets_are_read_right_or_refused(saved, separator, awkward, n_baskets, n_plain):
    for seed in range(10):
        baskets = [*random_baskets(seed, AWKWARD[awkward] + PLAIN[:n_plain] + ["ham"], n_baskets), ["ham", "cod"]]
        path = saved(as_csv(baskets, separator))
        try:
            found = sets(path, header=False, layout="baskets")
        except bk.InputError as error:
            assert "sep=" in str(error)
            assert n_baskets < 300 or awkward == "bare bars"
            found = sets(path, header=False, layout="baskets", sep=separator)
        assert found == list(map(set, baskets))


@pytest.mark.parametrize("separator", ",;\t|")
@pytest.mark.parametrize("awkward", AWKWARD)
@pytest.mark.parametrize("title", ["", "Sales in May\n\n"])
def test_a_header_settles_it(saved, separator, awkward, title):
    baskets = random_baskets(1, [*AWKWARD[awkward], "ham"], 5)
    rows = [("order", "item"), *((order, item) for order, basket in enumerate(baskets) for item in basket)]
    assert sets(saved(title + as_csv(rows, separator))) == list(map(set, baskets))


def test_one_stray_mark_among_labels_that_never_repeat(saved):
    baskets = [[f"a{n}", f"b{n}", f"c{n}"][: 1 + n % 3] for n in range(200)] + [["salt;pepper", "a1"]]
    assert sets(saved(as_csv(baskets, ",")), layout="baskets") == list(map(set, baskets))


def test_the_error_shows_both_readings(saved):
    with pytest.raises(bk.InputError) as caught:
        bk.read(saved("a,b;c\nd;e,f\n"))
    assert "['a', 'b;c'] with sep=','" in str(caught.value)
    assert "['a,b', 'c'] with sep=';'" in str(caught.value)


def test_a_separator_that_first_comes_after_a_hundred_lines(saved):
    assert sets(saved("milk\n" * 100 + "milk;tea\n"))[-1] == {"milk", "tea"}


@pytest.mark.parametrize(
    ("start", "late"),
    [("milk\n", "milk;tea"), ("milk\n", "egg|tea"), ("milk,tea\ntea\n", "milk\ttea"), ("Cola 0,5l\n", "Cola 0,5l;tea")],
)
def test_a_late_row_refutes_the_separator(saved, start, late):
    path, line = saved(start * 20_000 + late + "\n"), 20_000 * start.count("\n") + 1
    for read in (bk.read, lambda *source, **options: list(follow(*source, **options))):
        with pytest.raises(bk.InputError, match=f"line {line}: .* with sep="):
            read(path, layout="baskets")
    assert len(bk.read(path, layout="baskets", sep=",")) == line


@pytest.mark.parametrize("late", ['"milk;tea"', "milk | tea", "A;B"])
def test_a_late_label_refutes_nothing(saved, late):
    assert sets(saved("milk,tea\ntea\n" * 10_000 + late + "\n"))[-1] == {late.strip('"')}
