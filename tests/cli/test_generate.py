import pytest

import basketry as bk
from basketry.cli import run


@pytest.mark.parametrize("name", ["data.dat", "data.dat.gz"])
def test_the_file_holds_what_python_generates(tmp_path, name):
    options = "--n-baskets 500 --n-items 90 --basket-len 6.5 --pattern-len 3 --n-patterns 40 --seed 7"
    assert run(["generate", *options.split(), "-o", str(tmp_path / name)]) == 0
    expected = bk.generate(500, n_items=90, basket_len=6.5, pattern_len=3, n_patterns=40, seed=7)
    assert list(bk.read(tmp_path / name)) == list(expected)


def test_the_defaults_are_those_of_python(capsys):
    assert run(["generate"]) == 0
    assert [set(map(int, line.split())) for line in capsys.readouterr().out.splitlines()] == list(bk.generate())


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [("a.csv", [], "FIMI"), ("a.dat", ["--n-items", "0"], "--n-items"), ("a.dat", ["--memory-limit", "1MB"], "memory")],
)
def test_a_mistake_leaves_no_file(tmp_path, capsys, name, options, message):
    assert run(["generate", *options, "-o", str(tmp_path / name)]) == 1
    assert message in capsys.readouterr().err
    assert not list(tmp_path.iterdir())
