import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import basketry as bk
from basketry.association.mining import stream_rules
from tests import rules_oracle
from tests.association.helpers import as_dict, random_baskets, small_baskets, spelled, words

COLUMNS = ["antecedent", "consequent", "count", "support", "confidence", "lift"]


@st.composite
def calls(draw):
    baskets = draw(small_baskets.filter(any))
    present = sorted({item for basket in baskets for item in basket})
    some = st.lists(st.sampled_from(present), max_size=4, unique=True)
    choices = {
        "min_confidence": st.sampled_from([0, 1 / 3, 0.6, 0.75, 1]),
        "min_lift": st.sampled_from([0, 1, 1.5]),
        "antecedent": some,
        "consequent": some,
        "max_antecedent_len": st.integers(1, 3),
        "max_consequent_len": st.integers(1, 3),
        "min_len": st.integers(1, 3),
        "max_len": st.integers(3, 5),
        "include": some.map(lambda items: items[:2]),
        "exclude": some.map(lambda items: items[:1]),
    }
    options = {name: draw(choices[name]) for name in draw(st.lists(st.sampled_from(list(choices)), max_size=4))}
    if "include" in options:
        options["include"] = [item for item in options["include"] if item not in options.get("exclude", ())]
    thresholds = {
        "min_count": st.integers(1, 3),
        "min_support": st.sampled_from([0.1, 0.25]),
        "top_k": st.integers(1, 60),
    }
    name = draw(st.sampled_from(list(thresholds)))
    return baskets, {name: draw(thresholds[name]), **options}


@settings(max_examples=250)
@given(calls(), st.sampled_from([0, 1]))
def test_rules_are_the_oracles(call, narrow_up_to):
    baskets, options = call
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("basketry.association.supplies._MOST_WORTH_NARROWING", narrow_up_to)
        patch.setattr("basketry.association.top._FIRST_BAND", 2)
        found = bk.rules(iter(baskets), **options)
    assert as_dict(found) == rules_oracle.rules(baskets, **options)
    assert found.n_baskets == len(baskets)
    assert found.min_count <= found.counts.min(initial=found.min_count)


@settings(max_examples=150)
@given(calls(), st.sampled_from(["all", "closed"]))
def test_rules_from_itemsets_are_those_from_the_baskets(call, kind):
    baskets, options = call
    found = bk.mine(baskets, min_count=1, kind=kind).rules(**options)
    assert as_dict(found) == rules_oracle.rules(baskets, **options)
    assert found.n_choices == bk.rules(baskets, **options).n_choices


@settings(max_examples=60)
@given(calls(), st.integers(0, 3))
def test_baskets_can_be_left_out(call, n_left_out):
    baskets, options = call
    without = baskets[:n_left_out]
    found = bk.rules(baskets + without[:1], without=iter(without), **options)
    assert as_dict(found) == rules_oracle.rules(baskets + without[:1], without=without, **options)


@pytest.mark.parametrize("algorithm", ["auto", "feline", "cofi"])
@pytest.mark.parametrize("options", [{"min_count": 9}, {"min_count": 5, "consequent": [7, 30]}, {"top_k": 700}])
def test_weighted_baskets_by_every_algorithm(algorithm, options):
    baskets, weights = random_baskets(6, 400, 70, 8), [1, 3, 2, 0] * 100
    found = bk.rules(bk.read(baskets, weight=weights), algorithm=algorithm, **options)
    assert as_dict(found) == rules_oracle.rules(baskets, weights=weights, **options)


@pytest.mark.parametrize("algorithm", ["auto", "feline"])
@pytest.mark.parametrize(
    "options", [{"min_count": 3, "exclude": [2]}, {"min_count": 2, "consequent": [9]}, {"top_k": 40}]
)
def test_trees_windows_and_stores_are_sources(tmp_path, algorithm, options):
    baskets = random_baskets(14, 120, 15, 6)
    expected = rules_oracle.rules(baskets, **options)
    with bk.Store(tmp_path / "baskets.db") as store:
        for holder in (bk.CatsTree(), bk.Window(size=120), store):
            holder.add_many(baskets)
            found = bk.rules(holder, algorithm=algorithm, **options)
            holder.add([77, 78])
            assert as_dict(found) == expected
            assert as_dict(found.non_redundant()) == rules_oracle.non_redundant(expected)


@pytest.mark.parametrize(
    ("baskets", "options", "expected"),
    [
        ("pq pq p r", {"min_confidence": 1}, "q>p"),
        ("pq*3 p r", {"min_confidence": 0.75}, "p>q q>p"),
        ("pqr*2 p*3", {"min_confidence": 0.9}, "q>p r>p q>r r>q pq>r pr>q qr>p q>pr r>pq"),
        ("pqr*2 s", {"min_confidence": 1}, "p>q p>r q>p q>r r>p r>q pq>r pr>q qr>p p>qr q>pr r>pq"),
        ("pqr*2 s", {"consequent": "r"}, "p>r q>r pq>r"),
        ("pq*2 p q r*5", {"min_lift": 2}, "p>q q>p"),
        ("pqr*2 s", {"max_len": 1}, ""),
    ],
)
def test_faults_that_other_miners_have_had(baskets, options, expected):
    assert spelled(bk.rules(words(baskets), min_count=2, **options)) == set(expected.split())


@pytest.mark.parametrize("baskets", [words("p q"), [], [[]]])
@pytest.mark.parametrize("threshold", [{"min_support": 1}, {"top_k": 3}])
def test_no_rules_keep_their_columns(baskets, threshold):
    found = bk.rules(baskets, measures="phi", **threshold)
    assert len(found) == 0
    assert found.to_polars().columns == list(found.to_pandas()) == [*COLUMNS, "phi"]


def test_counts_past_32_bits():
    baskets = bk.read(words("pq p r"), weight=[3 * 10**9, 10**9, 5 * 10**9])
    for options in ({"min_count": 1}, {"top_k": 1}, {"min_support": 0.1, "consequent": "q"}):
        found = as_dict(bk.rules(baskets, min_confidence=0.75, **options))
        assert found[frozenset("p"), frozenset("q")] == (3 * 10**9, 4 * 10**9, 3 * 10**9)


@pytest.mark.parametrize(
    ("mined", "options", "message"),
    [
        ({"kind": "maximal"}, {}, "kind='closed'"),
        ({"kind": "closed", "min_len": 2}, {}, "all the closed itemsets"),
        ({"min_len": 2}, {}, "lack the count"),
        ({"include": "q"}, {}, "lack the count"),
        ({}, {"min_count": 1}, "lower threshold"),
        ({}, {"without": [["r"]]}, "already mined"),
    ],
)
def test_itemsets_that_cannot_give_the_rules_say_what_to_mine(mined, options, message):
    with pytest.raises(bk.InputError, match=message):
        bk.mine(words("pq pq p r"), min_count=2, **mined).rules(**options)


@pytest.mark.parametrize("options", [{"min_count": 2, "max_len": 2}, {"top_k": 25}])
def test_itemsets_that_hold_their_subsets_give_their_rules(options):
    baskets = random_baskets(7, 80, 9, 6)
    itemsets = bk.mine(baskets, **options)
    least = min(itemsets.to_dict().values())
    assert as_dict(itemsets.rules()) == rules_oracle.rules(baskets, min_count=least, max_len=options.get("max_len"))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"min_count": None}, "min_support.*min_count.*top_k"),
        ({"top_k": 3}, "exactly one"),
        ({"min_confidence": 50}, "from 0 to 1"),
        ({"min_confidence": float("nan")}, "from 0 to 1"),
        ({"min_lift": -1}, "min_lift"),
        ({"max_consequent_len": 0}, "max_consequent_len"),
        ({"measures": ["levrage"]}, "Did you mean leverage"),
        ({"min_confidense": 1}, "Did you mean min_confidence"),
        ({"layout": "long"}, "basketry.read"),
        ({"algorithm": "apriori"}, "feline"),
        *(({name: "mlk"}, "Did you mean 'milk'") for name in ("antecedent", "consequent", "include", "exclude")),
    ],
)
def test_mistakes_are_explained(options, message):
    with pytest.raises(bk.InputError, match=message):
        bk.rules([["milk", "tea"]], **{"min_count": 1, **options})


@pytest.mark.parametrize("threshold", [{"min_count": 1}, {"top_k": 5}])
def test_one_long_basket_is_refused_unless_constraints_prune_it(threshold):
    baskets = [list(range(70))]
    with pytest.raises(bk.LimitError, match="itemsets"):
        bk.rules(baskets, **threshold)
    with pytest.raises(bk.LimitError, match="itemsets"):
        bk.mine(baskets, min_count=1, kind="closed").rules(**threshold)
    assert len(bk.rules(baskets, max_antecedent_len=1, max_consequent_len=1, **threshold)) == 70 * 69
    assert len(bk.rules(baskets, antecedent=[1, 2, 3], consequent=9, **threshold)) == 7


@pytest.mark.parametrize("options", [{"consequent": "q"}, {"antecedent": "p"}, {"include": "q"}])
def test_baskets_without_the_named_items_are_not_searched(options):
    baskets = [list(range(70))] * 4 + words("pq*2")
    for source in (baskets, bk.mine(baskets, min_count=2, kind="closed")):
        assert "p>q" in spelled(bk.rules(source, min_count=2, **options))


def test_top_k_stops_short_of_a_cliff():
    baskets = [list(range(100, 170))] * 4 + random_baskets(8, 300, 25, 5)
    k = len(rules_oracle.rules(baskets[4:], min_count=5))
    assert as_dict(bk.rules(baskets, top_k=k)) == rules_oracle.rules(baskets[4:], min_count=5)


@pytest.mark.parametrize("k", [1, 30, 3000, 10**30])
@pytest.mark.parametrize("sampled_from", [300, 10**9])
def test_top_k_with_samples_bands_and_abandoned_searches(monkeypatch, k, sampled_from):
    monkeypatch.setattr("basketry.association.supplies._WORTH_SAMPLING", sampled_from)
    monkeypatch.setattr("basketry.association.top._LEAST_IN_A_SAMPLE", 1)
    monkeypatch.setattr("basketry.association.top._FIRST_BAND", 3)
    monkeypatch.setattr("basketry.association.top._FEW_ITEMSETS", 1)
    monkeypatch.setattr("basketry.association.splitter._CELLS_PER_PIECE", 60)
    baskets = random_baskets(9, 60, 12, 12) + [list(range(20, 27))] * 6
    assert as_dict(bk.rules(baskets, top_k=k, min_confidence=0.2)) == rules_oracle.rules(
        baskets, top_k=k, min_confidence=0.2
    )


def test_limits_name_their_option_and_come_before_any_batch():
    baskets = [list(range(8))]
    n_rules = 3**8 - 2**9 + 1
    assert len(bk.rules(baskets, min_count=1, max_results=n_rules)) == n_rules
    with pytest.raises(bk.LimitError, match="max_results"):
        next(stream_rules(baskets, min_count=1, max_results=n_rules - 1))
    with pytest.raises(bk.LimitError, match="memory_limit"):
        bk.rules([list(range(17))], min_count=1, memory_limit="100MiB")


def test_batches_and_threads_keep_the_order(monkeypatch):
    monkeypatch.setattr("basketry.association.mining._BATCH_BYTES", 20_000)
    monkeypatch.setattr("basketry.association.splitter._CELLS_PER_PIECE", 900)
    baskets = bk.read(random_baskets(10, 300, 30, 9))
    whole = list(bk.rules(baskets, min_count=2, threads=1))
    batches = list(stream_rules(baskets, min_count=2, threads=3))
    assert len(batches) > 3
    assert [rule for batch in batches for rule in batch] == whole == list(bk.rules(baskets, min_count=2, threads=4))


@pytest.mark.parametrize("options", [{"min_count": 3}, {"min_count": 2, "consequent": [9]}, {"top_k": 200}])
def test_baskets_and_itemsets_can_wait_on_disk(monkeypatch, options):
    monkeypatch.setattr("basketry.association.supplies._SHARE_HELD", 0)
    monkeypatch.setattr("basketry.corpus._COPIES_IN_A_SEARCH", float("inf"))
    baskets = random_baskets(11, 200, 30, 7)
    assert as_dict(bk.rules(baskets, **options)) == rules_oracle.rules(baskets, **options)


@pytest.mark.parametrize("extension", ["parquet", "jsonl", "csv"])
@pytest.mark.parametrize("scale", [1, 10**9 + 7, 10**15 + 3])
def test_rules_read_back_whole(tmp_path, extension, scale):
    baskets = bk.read(random_baskets(12, 90, 12, 6), weight=[scale, scale + 1, 2 * scale] * 30)
    found = bk.rules(
        baskets, min_support=0.02, min_confidence=0.2, measures=["conviction", "fisher_p"][: 1 + (scale == 1)]
    )
    found.write(tmp_path / f"rules.{extension}")
    back = bk.read_rules(tmp_path / f"rules.{extension}", n_baskets=found.n_baskets if scale > 10**12 else None)
    assert list(back) == list(found)
    assert back.to_polars().equals(found.to_polars())
    assert back.recommend(baskets).equals(found.recommend(baskets))
    assert extension != "parquet" or back.facts() == found.facts()


def test_edited_measures_are_refused(tmp_path):
    frame = bk.rules(words("pq*2 p r*4"), min_count=1).to_polars()
    frame.with_columns(frame["lift"].round(1)).write_ndjson(tmp_path / "rules.jsonl")
    with pytest.raises(bk.InputError, match="rounded"):
        bk.read_rules(tmp_path / "rules.jsonl")


@pytest.mark.parametrize(("support", "confidence", "expected"), [(0.001, 0.5, 5668), (0.006, 0.25, 463)])
def test_the_known_counts_on_groceries(public_data, support, confidence, expected):
    path = public_data / "real" / "groceries.csv"
    assert len(bk.rules(path, min_support=support, min_confidence=confidence, max_consequent_len=1)) == expected
