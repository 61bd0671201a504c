"""What only a process of its own can show."""

import io
import json
import os
import re
import signal
import subprocess
import sys
import time

import polars as pl
import pytest

from basketry.cli import run
from basketry.cli.messages import in_command_line_words

COMMAND = [sys.executable, "-m", "basketry"]
PIPES = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals")


@pytest.fixture
def endless(tmp_path):
    """A command with 67 million itemsets to write."""
    (tmp_path / "long.dat").write_text(" ".join(map(str, range(26))))
    return [*COMMAND, "mine", str(tmp_path / "long.dat"), "--min-count", "1"]


def complaints(text):
    return [line for line in text.splitlines() if not line.startswith(("basketry: Read", "basketry: compiling"))]


def test_help_loads_no_heavy_library():
    done = subprocess.run([sys.executable, "-X", "importtime", *COMMAND[1:], "--help"], check=True, **PIPES)
    assert "mine" in done.stdout
    loaded = {line.split()[-1] for line in done.stderr.splitlines()}
    assert "typer" in loaded
    assert not loaded & {"numba", "polars", "numpy", "plotly"}


def test_standard_input_to_standard_output():
    arguments = ["mine", "-", "--min-count", "2", "--format", "fimi", "--input-format", "fimi"]
    assert subprocess.run([*COMMAND, *arguments], input="17 3\n3\n", check=True, **PIPES).stdout == "3 (2)\n"


@posix_only
@pytest.mark.parametrize(
    ("closed", "output", "status", "results"),
    [(0, "-", 1, ""), (1, "-", 1, ""), (1, "out.txt", 0, ""), (2, "-", 0, "3 (2)\n")],
)
def test_a_closed_standard_stream_matters_only_if_it_is_needed(tmp_path, closed, output, status, results):
    line = [*COMMAND, "mine", "-", "--min-count=2", "--format=fimi", "--input-format=fimi", "-o", output]
    done = subprocess.run(line, input="17 3\n3\n", cwd=tmp_path, preexec_fn=lambda: os.close(closed), **PIPES)
    assert (done.returncode, done.stdout) == (status, results)
    assert all(said.startswith("basketry: ") for said in done.stderr.splitlines())
    assert ("basketry: error" in done.stderr) == bool(status)


@posix_only
@pytest.mark.parametrize("format", ["jsonl", "parquet"])
def test_a_closed_pipe_is_quiet(endless, format):
    with subprocess.Popen([*endless, "--format", format], **PIPES) as process:
        assert process.stdout.buffer.read(4)
        process.stdout.close()
        assert not complaints(process.stderr.read())
    assert process.returncode == 141


@posix_only
@pytest.mark.parametrize(("name", "number"), [("out.jsonl.gz", signal.SIGINT), ("out.parquet", signal.SIGTERM)])
def test_an_interruption_is_quiet_and_leaves_the_old_file(tmp_path, endless, name, number):
    (tmp_path / name).write_text("precious")

    def hear_interrupts():
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    with subprocess.Popen([*endless, "-o", str(tmp_path / name)], preexec_fn=hear_interrupts, **PIPES) as process:
        while process.poll() is None and not any(path.stat().st_size for path in tmp_path.glob("*.partial")):
            time.sleep(0.01)
        process.send_signal(number)
        assert not complaints(process.stderr.read())
    assert process.returncode == 128 + number
    assert sorted(path.name for path in tmp_path.iterdir()) == ["long.dat", name]
    assert (tmp_path / name).read_text() == "precious"


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak memory as Linux reports it")
@pytest.mark.parametrize(
    "arguments",
    ["mine --max-len 7 --format parquet", "mine --max-len 8 --format csv", "rules --max-len 5 --format csv"],
)
def test_the_memory_limit_bounds_the_whole_process(endless, arguments):
    command, *options = arguments.split()
    line = [command, *endless[-3:], *options, "-o", os.devnull]
    # Compiling takes memory of its own, so it is done here first.
    assert run([*line, "--max-len", "2"]) == 0
    program = "import sys, basketry.cli as c; assert not c.run(sys.argv[1:]); print(open('/proc/self/status').read())"
    done = subprocess.run([sys.executable, "-c", program, *line, "--memory-limit", "330MiB"], check=True, **PIPES)
    assert int(re.search(r"VmHWM:\s*(\d+)", done.stdout)[1]) <= 330 * 1024


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("Raise min_count, or pass layout='long'.", "Raise --min-count, or pass --layout 'long'."),
        ("Pass ignore=['a', \"b's\"].", "Pass --ignore 'a' --ignore \"b's\"."),
        ("Give basket='id', item='name'.", "Give --basket 'id' --item 'name'."),
        ("There is no file time=1/a.csv.", "There is no file time=1/a.csv."),
        ("Give bins=0.", "Give --bins 0."),
        ("Pass header=False.", "Pass --no-header."),
        ("'min_count' is not in data/top_k.csv.", "'min_count' is not in data/top_k.csv."),
    ],
)
def test_messages_name_options_as_they_are_typed(message, expected):
    assert in_command_line_words(message) == expected


INTERRUPTED_AT = """
import os, signal, sys, time
from basketry.cli import main

def interrupt():
    os.kill(os.getpid(), signal.SIGINT)
    time.sleep(0.1)

class Finalizer:
    __del__ = staticmethod(interrupt)

def spy(frame, event, _):
    if event == "call" and f"{frame.f_globals.get('__name__')}.{frame.f_code.co_name}" == PLACE:
        sys.setprofile(None)
        ACTION()

signal.signal(signal.SIGINT, signal.default_int_handler)
sys.setprofile(spy)
main()
"""


@posix_only
@pytest.mark.parametrize(
    ("place", "action"),
    [
        ("typer.<module>", "interrupt"),
        ("polars.series.series.<module>", "interrupt"),
        ("llvmlite.binding.executionengine._raw_object_cache_getbuffer", "interrupt"),
        ("numba.core.serialize._numba_unpickle", "interrupt"),
        ("basketry.output.parquet.hand_over", "interrupt"),
        ("basketry.output.parquet.hand_over", "Finalizer"),
    ],
)
def test_ctrl_c_is_quiet_where_an_exception_would_be_lost_or_crash(tmp_path, endless, place, action):
    program = INTERRUPTED_AT.replace("PLACE", repr(place)).replace("ACTION", action)
    done = subprocess.run(
        [
            sys.executable,
            "-c",
            program,
            "rules",
            *endless[-3:],
            "--max-len=5",
            "--threads=1",
            "-o",
            tmp_path / "out.parquet",
        ],
        **PIPES,
    )
    assert (done.returncode, complaints(done.stderr)) == (130, [])
    assert [path.name for path in tmp_path.iterdir()] == ["long.dat"]


@pytest.mark.parametrize(
    "arguments", ["--version", "store", "mine --min-count=x", "mine SOURCE --min-count=1", "inspect SOURCE"]
)
def test_ctrl_c_cannot_cut_a_line_since_each_is_written_whole(tmp_path, monkeypatch, arguments):
    class Recorder(io.TextIOWrapper):
        def write(self, text):
            written.append(text)
            return super().write(text)

    written = []
    (tmp_path / "baskets.dat").write_text("1 2\n2 3\n")
    for name in ("stdout", "stderr"):
        monkeypatch.setattr(sys, name, Recorder(io.BytesIO(), encoding="utf-8"))
    run([word.replace("SOURCE", str(tmp_path / "baskets.dat")) for word in arguments.split()])
    assert written
    assert [text for text in written if text and not text.endswith("\n")] == []


def assert_refused_within(line, mebibytes):
    program = "import sys, basketry.cli as c; assert c.run(sys.argv[1:]); print(open('/proc/self/status').read())"
    done = subprocess.run([sys.executable, "-c", program, *line, f"--memory-limit={mebibytes}MiB"], check=True, **PIPES)
    assert "A higher --memory-limit" in done.stderr
    assert int(re.search(r"VmHWM:\s*(\d+)", done.stdout)[1]) <= mebibytes * 1024


def new_labels(number):
    return [f"product {number} size {size}" for size in range(4)]


LINES_OF_NEW_LABELS = {
    "baskets.csv": lambda number: ",".join(new_labels(number)),
    "long.csv": lambda number: (
        "\n".join(f"{number},{label}" for label in new_labels(number)) if number else "order,item"
    ),
    "baskets.jsonl": lambda number: json.dumps(new_labels(number)),
    "baskets.dat": lambda number: " ".join(str(10**9 + 8 * number + size) for size in range(8)),
}


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak memory as Linux reports it")
@pytest.mark.parametrize(
    ("name", "command"), [*((name, "mine") for name in LINES_OF_NEW_LABELS), ("baskets.dat", "watch --every 9999")]
)
def test_too_many_labels_are_refused_within_the_limit(tmp_path, name, command):
    line = [*command.split(), str(tmp_path / name), "--min-count=99", *["--layout=baskets"] * (name == "baskets.csv")]
    (tmp_path / name).write_text("\n".join(map(LINES_OF_NEW_LABELS[name], range(2000))))
    assert run(line) == 0
    (tmp_path / name).write_text("\n".join(map(LINES_OF_NEW_LABELS[name], range(200_000))))
    assert_refused_within(line, 200)


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak memory as Linux reports it")
@pytest.mark.parametrize("mebibytes", [220, 260])
def test_parquet_is_refused_within_a_limit_that_has_little_room_beside_polars(tmp_path, mebibytes):
    line = ["mine", str(tmp_path / "long.parquet"), "--min-count=99"]
    rows = pl.select(order=pl.int_range(1_000_000) // 4, item=pl.format("a product named {}", pl.int_range(1_000_000)))
    rows.head(2000).write_parquet(line[1])
    assert run(line) == 0
    rows.write_parquet(line[1])
    assert_refused_within(line, mebibytes)
