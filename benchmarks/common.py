"""What the benchmarks share: the public data, timers, the pyfim peer, and the page that each one writes."""

import gzip
import json
import os
import platform
import shutil
import statistics
import subprocess
import sys
import textwrap
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

PROJECT = Path(__file__).parents[1]
DATA = Path(os.environ.get("BASKETRY_DATA", PROJECT.parent / "shared" / "data"))
SCRATCH = PROJECT / "benchmarks" / "out"
FIGURES = PROJECT / "docs" / "figures"


def scratch(name: str) -> Path:
    SCRATCH.mkdir(exist_ok=True)
    return SCRATCH / name


def fimi(name: str) -> Path:
    """The unpacked file of a public FIMI data set."""
    plain = DATA / "fimi" / f"{name}.dat"
    if plain.exists():
        return plain
    if not (unpacked := scratch(plain.name)).exists():
        with gzip.open(f"{plain}.gz") as source, unpacked.open("wb") as target:
            shutil.copyfileobj(source, target)
    return unpacked


def as_lists(path: Path) -> list[list[int]]:
    with path.open() as lines:
        return [list(map(int, line.split())) for line in lines if line.strip()]


def timed(work: Callable[[], Any], repeats: int = 3) -> tuple[float, Any]:
    """The median seconds of several runs, and the last result."""
    seconds, result = [], None
    for _ in range(repeats):
        result = None
        started = time.perf_counter()
        result = work()
        seconds.append(time.perf_counter() - started)
    return statistics.median(seconds), result


def warm_up() -> None:
    """Compile or load what trees and searches use, for benchmarks that time a single run."""
    import basketry as bk

    path = scratch("warm.dat")
    path.write_text("".join(" ".join(map(str, basket)) + "\n" for basket in bk.generate(n_baskets=60_000)))
    tree = bk.CatsTree(path)
    for change in (tree.add_many, tree.remove_many):
        change(bk.generate(n_baskets=40_000, seed=1))
    for change in (tree.merge, tree.subtract):
        change(bk.CatsTree(path))
    for algorithm in ("auto", "feline", "cofi"):
        bk.mine(tree, min_support=0.01, algorithm=algorithm, without=[next(iter(tree))])
    path.unlink()


def pyfim(baskets: list[list[int]], kind: str, min_count: int, method: str = "fpgrowth", keep: bool = False) -> Any:
    """pyfim's answer. It returns all itemsets, and only counts closed and maximal ones unless told to keep them."""
    import fim

    target = {"all": "s", "closed": "c", "maximal": "m"}[kind]
    return getattr(fim, method)(baskets, target=target, supp=-min_count, report="a" if keep or kind == "all" else "#")


def in_fresh_process(code: str, timeout: float | None = None) -> tuple[Any, int]:
    """Run code that sets `result`, in a new interpreter. Returns that result and the peak resident bytes (Linux)."""
    report = """
        import json, re
        peak = int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]) * 1024
        print(json.dumps([result, peak]))
    """
    program = textwrap.dedent(code) + textwrap.dedent(report)
    output = subprocess.check_output([sys.executable, "-c", program], cwd=PROJECT, text=True, timeout=timeout)
    result, peak = json.loads(output.splitlines()[-1])
    return result, peak


def _cell(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
    return f"{value:,}" if isinstance(value, int) else str(value)


class Page:
    """A benchmark's page. It prints as it goes, and with `--record` it replaces `docs/figures/<name>.md`.

    `method` is the module's docstring: a title line, then how the figures are measured.
    """

    def __init__(self, name: str, method: str | None) -> None:
        title, _, body = (method or name).partition("\n")
        self._path, self._lines = FIGURES / f"{name}.md", list[str]()
        self.say(f"# {title.rstrip('.')}\n\n{body.strip()}")
        self.say(f"Command: `python -m benchmarks.{name} --record`. Machine: {_machine()}.")

    def _write(self, line: str) -> None:
        print(line, flush=True)
        self._lines.append(line)
        if "--record" in sys.argv:
            self._path.parent.mkdir(exist_ok=True)
            self._path.write_text("\n".join(self._lines).rstrip() + "\n")

    def say(self, text: str) -> None:
        self._write(f"{text}\n")

    def table(self, title: str, header: Sequence[str], rows: Iterable[Sequence[Any]]) -> list[Sequence[Any]]:
        self.say(f"## {title}")
        self._write(f"| {' | '.join(header)} |\n|{'---|' * len(header)}")
        done = []
        for row in rows:
            self._write(f"| {' | '.join(map(_cell, row))} |")
            done.append(row)
        self._write("")
        return done


def plot(name: str, header: list[str], rows: Sequence[Sequence[Any]], panels: dict[str, list[str]]) -> None:
    """`panels` maps the label of each y axis to the columns that it shows, against the first column."""
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    figure = Figure(figsize=(5 * len(panels), 3.2), layout="constrained")
    for axes, (label, columns) in zip(figure.subplots(1, len(panels), squeeze=False)[0], panels.items(), strict=True):
        for column in columns:
            points = [(row[0], row[header.index(column)]) for row in rows if row[header.index(column)] != "-"]
            axes.plot(*zip(*points, strict=True), marker="o", markersize=3, label=column)
        axes.set(xlabel=header[0], ylabel=label, ylim=(0, None))
        axes.legend(fontsize="small")
    path = FIGURES / name if "--record" in sys.argv else scratch(name)
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": name}):
        figure.savefig(path, metadata={"Date": None})


def _machine() -> str:
    import llvmlite.binding
    import psutil

    cpu, memory = llvmlite.binding.get_host_cpu_name(), psutil.virtual_memory().total / 2**30
    return f"{os.cpu_count()} cores ({cpu}), {memory:.0f} GiB, {platform.system()}, Python {platform.python_version()}"
