import random

from basketry import cli
from basketry.inspection import inspect
from tests import oracle
from tests.contract import random_baskets


def test_every_figure_is_exact():
    baskets = [*random_baskets(3, 99, 12, 6), []]
    found = inspect(baskets, top=3, seconds=60)
    lengths = sorted(map(len, baskets))
    assert (found.n_baskets, found.length_at(50), found.mean_length) == (100, lengths[49], sum(lengths) / 100)
    counts = sorted((sum(item in basket for basket in baskets) for item in range(12)), reverse=True)
    assert [count for _, count in found.top_items] == counts[:3]
    assert found.trials[-1].min_count == 1
    for trial in found.trials:
        expected = [
            len(oracle.itemsets(baskets, min_support=trial.min_support, kind=kind)) for kind in ("all", "closed")
        ]
        assert [trial.n_itemsets, trial.n_closed] == expected


def test_a_search_that_would_never_end_is_stopped():
    generator = random.Random(1)
    baskets = [[item for item in range(300) if generator.random() < 0.98] for _ in range(400)]
    assert inspect(baskets, seconds=0.3).trials[-1].n_closed is None


def test_the_command_says_what_it_read_and_shows_labels_as_text(tmp_path, capsys):
    (tmp_path / "orders.csv").write_text("order,item\n1,tea\n1,\x1b[31mjam\n2,tea\n")
    assert cli.run(["inspect", str(tmp_path / "orders.csv")]) == 0
    out, err = capsys.readouterr()
    assert "one item a row in 'item'" in err
    assert "Baskets: 2\nItems: 2" in out
    assert "\x1b" not in out
    assert out.splitlines()[-1].split() == ["50%", "1", "2", "3", "2"]


def test_an_empty_file(tmp_path, capsys):
    (tmp_path / "none.csv").touch()
    assert cli.run(["inspect", str(tmp_path / "none.csv")]) == 0
    assert capsys.readouterr().out == "Baskets: 0\nItems: 0\n"
