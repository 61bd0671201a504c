"""The speed suite.

24 cases on public data sets. Ours is a warm `bk.mine(path, ...)`, from the unpacked file to the whole result in memory.
The peer is pyfim's faster algorithm of `fpgrowth` and `eclat`, given lists that are already in memory. It returns all
itemsets, and only counts closed and maximal ones. Times are seconds, the median of three runs (five for ours), taken
case by case in one run. Each result is checked against LCM 5.3's number of itemsets, sums of counts and of lengths, and
checksum. Peak memory is that of a whole fresh process that reads the file and holds the result.
"""

import json
from collections.abc import Iterator
from signal import SIGALRM
from statistics import geometric_mean
from subprocess import CalledProcessError
from typing import Any

import numpy as np

import basketry as bk
from benchmarks.common import DATA, Page, as_lists, fimi, in_fresh_process, pyfim, timed

MODULUS = 1_000_000_007
PEER_SECONDS = 15
HEADER = ["Data", "Kind", "Min count", "Itemsets", "pyfim", "Ours, 1 thread", "Ours", "Ratio", "Gain from threads"]


def answer_of(found: bk.Itemsets) -> dict[str, int]:
    rows = found.rows
    id_sums = np.add.reduceat(np.array(found.vocabulary.labels, np.int64)[rows.items], rows.offsets[:-1])
    checksum = int((id_sums * rows.counts % MODULUS).sum()) % MODULUS
    return {"n": rows.n_rows, "counts": int(rows.counts.sum()), "lengths": len(rows.items), "checksum": checksum}


def against_pyfim(path: Any, kind: str, min_count: int, peer_seconds: float) -> tuple[list[Any], bk.Itemsets]:
    """The cells of a row of `HEADER` from "Kind" on, and our result."""
    bk.mine(path, min_count=min_count, kind=kind)
    alone = timed(lambda: len(bk.mine(path, min_count=min_count, kind=kind, threads=1)), 5)[0]
    ours, found = timed(lambda: bk.mine(path, min_count=min_count, kind=kind), 5)
    return [kind, min_count, len(found), peer_seconds, alone, ours, peer_seconds / ours, alone / ours], found


def summary(rows: list[Any]) -> str:
    ratios, alone = [row[7] for row in rows], [row[4] / row[5] for row in rows]
    return (
        f"Geometric mean: **{geometric_mean(ratios):.1f}x** pyfim, and {geometric_mean(alone):.1f}x on one thread. "
        f"The lowest ratio is {min(ratios):.1f}x."
    )


def speed(case: dict[str, Any]) -> list[Any]:
    path, kind, min_count = fimi(case["data"]), case["kind"], case["min_count"]
    lists = as_lists(path)
    peer = timed(lambda: pyfim(lists, kind, min_count, case["pyfim_best"]))[0]
    row, found = against_pyfim(path, kind, min_count, peer)
    if answer_of(found) != case["answer"]:
        raise SystemExit(f"Wrong answer: {case}")
    return [case["data"], *row]


def memory(case: dict[str, Any]) -> list[Any]:
    path, kind, min_count = str(fimi(case["data"])), case["kind"], case["min_count"]
    ours = f"import basketry; result = len(basketry.mine({path!r}, min_count={min_count}, kind={kind!r}))"
    peer = f"""
        from benchmarks.common import Path, as_lists, pyfim
        result = len(pyfim(as_lists(Path({path!r})), {kind!r}, {min_count}, {case["pyfim_best"]!r}, keep=True))
    """
    peaks = [in_fresh_process(code)[1] >> 20 for code in (peer, ours)]
    return [case["data"], kind, *peaks, peaks[1] / peaks[0]]


def frame_peer(module: str, case: dict[str, Any]) -> Any:
    """Seconds for a peer that takes a one-hot frame, which is built before the clock starts."""
    code = f"""
        import signal, time, warnings
        from mlxtend.preprocessing import TransactionEncoder
        from pandas import DataFrame
        from {module} import fpgrowth
        from benchmarks.common import as_lists, fimi
        warnings.simplefilter("ignore")
        lists = as_lists(fimi({case["data"]!r}))
        frame = DataFrame.sparse.from_spmatrix(TransactionEncoder().fit_transform(lists, sparse=True))
        signal.alarm({PEER_SECONDS})
        started = time.perf_counter()
        fpgrowth(frame, min_support=({case["min_count"]} - 0.5) / len(lists))
        result = time.perf_counter() - started
    """
    try:
        return in_fresh_process(code)[0]
    except CalledProcessError as error:
        return f"over {PEER_SECONDS}" if error.returncode == -SIGALRM else "failed"


def other_peers(cases: list[dict[str, Any]], rows: list[Any]) -> Iterator[list[Any]]:
    for case, row in zip(cases, rows, strict=True):
        if case["kind"] == "all":
            yield [case["data"], frame_peer("rusket", case), frame_peer("mlxtend.frequent_patterns", case), row[6]]


def main() -> None:
    cases = json.loads((DATA.parent / "bench" / "suite.json").read_text())
    page = Page("suite", __doc__)
    rows = page.table("Speed", HEADER, map(speed, cases))
    page.say(summary(rows))
    large = (case for case in cases if case["answer"]["n"] > 10**6 or case["data"].endswith("1M"))
    page.table("Peak memory, MiB", ["Data", "Kind", "pyfim", "Ours", "Ours / pyfim"], map(memory, large))
    page.table(
        "All itemsets with other peers, one run", ["Data", "rusket", "mlxtend", "Ours"], other_peers(cases, rows)
    )


if __name__ == "__main__":
    main()
