import json
import random
import signal
import subprocess
import sys

import pytest

from basketry.cli import run
from tests import oracle


@pytest.fixture
def watch(tmp_path, capsys):
    def run_on(text, options, name="stream.dat"):
        (tmp_path / name).write_text(text, "utf-8")
        status = run(["watch", str(tmp_path / name), *options.split()])
        out, err = capsys.readouterr()
        return status, list(map(json.loads, out.splitlines())), err

    return run_on


def brief(lines):
    return [(line["seen"], line["change"], line["items"], line["count"]) for line in lines]


@pytest.mark.parametrize(("kind", "every"), [("all", 1), ("closed", 7), ("maximal", 40)])
def test_the_lines_add_up_to_the_itemsets_of_each_window(watch, kind, every):
    draw = random.Random(every)
    baskets = [draw.sample(range(8), draw.randint(1, 5)) for _ in range(150)]
    text = "".join(" ".join(map(str, basket)) + "\n" for basket in baskets)
    status, lines, _ = watch(text, f"--window 25 --min-support 14% --kind {kind} --every {every}")
    moments, held = [*range(every, 150, every), 150], set()
    assert status == 0 and {line["seen"] for line in lines} <= set(moments)
    for seen in moments:
        expected = oracle.itemsets(baskets[:seen][-25:], min_support=0.14, kind=kind)
        for line in (line for line in lines if line["seen"] == seen):
            items = frozenset(line["items"])
            assert (items in held) == (line["change"] == "vanished")
            held ^= {items}
            if items in held:
                assert (line["count"], line["support"]) == (expected[items], expected[items] / min(seen, 25))
        assert held == expected.keys()


@pytest.mark.parametrize("span", ["--window 1h", "--duration 3600"])
def test_a_window_by_time(watch, span):
    rows = ["1,tea,09:00", "3,jam,10:15", "2,tea,09:30", "1,café,09:00"]
    text = "order,item,at\n" + "".join(f"{row[:-5]}2024-05-01 {row[-5:]}\n" for row in rows)
    _, lines, _ = watch(text, f"{span} --min-count 1 --kind closed --basket order --item item --time at", "a.csv")
    assert brief(lines) == [
        (1, "appeared", ["café", "tea"], 1),
        (2, "appeared", ["tea"], 2),
        (3, "vanished", ["café", "tea"], 1),
        (3, "appeared", ["jam"], 1),
    ]
    assert lines[-1]["time"] == "2024-05-01T10:15:00.000000Z"


def test_a_basket_that_comes_too_late_is_counted(watch):
    text = '{"items": ["a"], "at": "2024-05-02 09:00"}\n{"items": ["b"], "at": "2024-05-01 09:00"}\n'
    _, lines, err = watch(text, "--window 1h --min-count 1 --time at", "a.jsonl")
    assert brief(lines) == [(1, "appeared", ["a"], 1)] and "left out 1 " in err


def test_weights_fill_the_window(watch):
    text = "order,item,n\n1,a,3\n2,b,2\n"
    _, lines, _ = watch(text, "--window 3 --min-count 2 --basket order --item item --weight n", "a.csv")
    assert brief(lines) == [(1, "appeared", ["a"], 3), (2, "vanished", ["a"], 3), (2, "appeared", ["b"], 2)]


def test_a_bad_line_is_named_and_what_came_before_is_reported(watch):
    status, lines, err = watch("1\n\n2 x\n3\n", "--min-count 1 --every 10")
    assert (status, brief(lines)) == (1, [(1, "appeared", [1], 1)]) and "line 3" in err
    status, lines, err = watch("1\n\n2 x\n3\n", "--min-count 1 --skip-bad-lines")
    assert (status, [line["items"] for line in lines]) == (0, [[1], [3]]) and "line 3" in err


def test_warming_up_gets_past_a_long_first_basket(watch):
    text = " ".join(map(str, range(70))) + "\n1\n1\n"
    status, _, err = watch(text, "--window 10 --min-support 0.6")
    assert status == 1 and "--warm-up" in err
    assert brief(watch(text, "--window 10 --min-support 0.6 --warm-up 2")[1]) == [(2, "appeared", [1], 2)]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--window 5", "--min-support and --min-count"),
        ("--min-count 1 --window 0", "--window"),
        ("--min-count 1 --window 1.5", "--window"),
        ("--min-count 1 --window 5y", "span of time"),
        ("--min-count 1 --window 5 --duration 5", "only one"),
        ("--min-count 1 --every 0", "--every"),
        ("--min-count 1 --kind some", "closed"),
        ("--min-count 1 --window 1h", "--time"),
        ("--min-count 1 --max-results 2", "--max-results"),
    ],
)
def test_mistakes(watch, options, message):
    status, lines, err = watch("1 2\n", options)
    assert status != 0 and not lines and message in err


@pytest.fixture
def piped():
    started = []

    def start(options):
        command = [sys.executable, "-m", "basketry", "watch", "-", *options.split()]
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        # A test run in the background would otherwise hand down an ignored Ctrl-C.
        process = subprocess.Popen(
            command, bufsize=0, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL), **pipes
        )
        started.append(process)
        return process

    yield start
    for process in started:
        with process:
            process.kill()


def complaints(process):
    return [line for line in process.stderr.read().splitlines() if b"compiling" not in line]


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
class TestOnAPipe:
    def test_each_line_is_answered_at_once_and_the_clock_empties_the_window(self, piped):
        process = piped("--min-count 1 --window 0.5s")
        for seen in (1, 2):
            process.stdin.write(b"7\n")
            lines = [json.loads(process.stdout.readline()) for _ in range(2)]
            assert brief(lines) == [(seen, "appeared", [7], 1), (seen, "vanished", [7], 1)]
        process.send_signal(signal.SIGINT)
        assert (process.wait(), complaints(process)) == (130, [])

    def test_a_closed_pipe_ends_it_quietly(self, piped):
        process = piped("--min-count 1 --window 1")
        process.stdin.write(b"tea,jam\n")
        assert json.loads(process.stdout.readline())["items"] == ["jam"]
        process.stdout.close()
        process.stdin.write(b"milk\n")
        assert (process.wait(), complaints(process)) == (141, [])


def test_a_selection(watch):
    _, lines, _ = watch("1 2 3 4\n", "--min-count 1 --min-len 2 --max-len 2 --include 1 --exclude 4")
    assert [line["items"] for line in lines] == [[1, 2], [1, 3]]


@pytest.mark.parametrize(
    ("text", "columns"),
    [
        ("at,item1,item2\n{},a,\n{},b,\n{},c,\n", ""),
        ("at,order,item\n{},1,a\n{},2,b\n{},3,c\n", "--basket order --item item"),
    ],
)
def test_a_time_far_ahead_is_a_bad_line(watch, text, columns):
    text, options = (
        text.format("2025-03-01", "2205-03-01", "2025-03-02"),
        f"--min-count 1 --window 7d --time at {columns}",
    )
    status, _, err = watch(text, options, "stream.csv")
    assert status == 1 and "--max-ahead" in err
    status, lines, err = watch(text, f"{options} --skip-bad-lines", "stream.csv")
    assert (status, [line[1:3] for line in brief(lines)]) == (0, [("appeared", ["a"]), ("appeared", ["c"])])
    assert watch(text, f"{options} --max-ahead 99999d", "stream.csv")[0] == 0
