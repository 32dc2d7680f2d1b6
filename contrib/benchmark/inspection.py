"""What it takes to read a heap: the account, a pass of the graph, and the stops of --leaks."""

import json
import os
import re
import signal
import statistics
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from footprint import Figure
from methods import profiling
from processes import BUILD, PROFILER, TIMEOUT_SECONDS, mebibytes, running
from workloads import answering, ask, pairs_process

SMALL, LARGE = 1_000_000, 10_000_000
MOST_REPEATS = 7


class Cost(NamedTuple):
    account: float  # Seconds, as are the next two.
    one_pass: float
    inspect: float
    bytes_per_block: float


def median_cost(runs: list[Cost]) -> Cost:
    return Cost(*(float(statistics.median(each)) for each in zip(*runs)))


def time_account(pid: int) -> float:
    """From the Ctrl-C of an attach to its exit."""
    with profiling(pid, "-o", "account.json") as tracer:
        start = time.monotonic()
        os.kill(tracer.pid, signal.SIGINT)
        os.waitid(os.P_PID, tracer.pid, os.WEXITED | os.WNOWAIT)
        seconds = time.monotonic() - start
    memory = json.loads(Path("account.json").read_text())["processes"][0]["memory"]
    if memory["blocks"] is None:
        raise RuntimeError(f"the attach gave no account: {memory['note']}")
    return seconds


def time_inspect(pid: int) -> tuple[float, float]:
    """The seconds of a whole `inspect`, and its peak RSS over the number of blocks."""
    command = [PROFILER, "inspect", "-p", pid, "-o", "json:-"]
    start = time.monotonic()
    with running(*command, stdout=subprocess.PIPE) as tool:
        assert tool.stdout
        heap = json.load(tool.stdout)["processes"][0]["heap"]
        peak = os.wait4(tool.pid, 0)[2].ru_maxrss * 1024
        seconds = time.monotonic() - start
    if heap["no_holders_reason"]:
        raise RuntimeError(f"inspect gave no holders: {heap['no_holders_reason']}")
    return seconds, peak / heap["objects"]


def private_kibibytes(pid: int) -> int:
    """Its own pages, and its page tables."""
    rollup = Path(f"/proc/{pid}/smaps_rollup").read_text()
    pages = sum(map(int, re.findall(r"^Private_\w+: +(\d+)", rollup, re.MULTILINE)))
    return pages + round(1024 * mebibytes(pid, "VmPTE"))


def check_leaks(pid: int) -> str:
    command = [str(PROFILER), "inspect", "-v", "--leaks", "-p", str(pid)]
    output = subprocess.check_output(command, timeout=TIMEOUT_SECONDS, stderr=subprocess.STDOUT)
    return output.decode()


def time_pass(pid: int) -> float:
    """The first pass of --leaks, as the profiler times it."""
    return float(re.findall(r"blocks took ([\d.]+) ms", check_leaks(pid))[0]) / 1000


def heaps(repeats: int) -> Iterator[Figure]:
    with (
        answering(BUILD / "sessions", SMALL, environment={}) as small,
        answering(BUILD / "sessions", LARGE, environment={}) as large,
    ):
        workers = [int(ask(each, "fork")) for each in (small, large)]
        for name, pid in (("the process", large.pid), ("its forked worker", workers[1])):
            before = private_kibibytes(pid)
            check_leaks(pid)
            yield f"private memory added to {name}", f"{private_kibibytes(pid) - before} KiB"
        costs: dict[int, list[Cost]] = {small.pid: [], large.pid: []}
        for _ in range(min(repeats, MOST_REPEATS)):
            for pid, runs in costs.items():
                runs.append(Cost(time_account(pid), time_pass(pid), *time_inspect(pid)))
        size = f"{LARGE:,} blocks in {mebibytes(large.pid, 'RssAnon') / 1024:.1f} GiB"
    few, many = (median_cost(runs) for runs in costs.values())
    yield "the heap", size
    for name, tenth, whole in zip(("the account", "a pass of the graph", "`inspect`"), few, many):
        yield name, f"{whole:.2f} s, ×{whole / tenth:.1f} the time for a tenth"
    yield "peak memory of that `inspect`", f"{many.bytes_per_block:.1f} bytes a block"


def stops(repeats: int) -> Iterator[Figure]:
    """As the profiler times them, and as a thread of the target does."""
    timed: list[float] = []
    gaps: dict[bool, list[float]] = {False: [], True: []}
    with pairs_process(8, 0) as target:
        for _ in range(repeats):
            ask(target, "gap 0")
            time.sleep(0.03)
            gaps[False].append(ask(target, "gap 0") / 1e6)
            timed += map(float, re.findall(r"stopped for ([\d.]+) ms", check_leaks(target.pid)))
            gaps[True].append(ask(target, "gap 0") / 1e6)
    for name, times in (
        ("a stop of 8 threads under `--leaks`", timed),
        ("the longest that the target stood still in such a run", gaps[True]),
        ("the same with no profiler", gaps[False]),
    ):
        yield name, f"{statistics.median(times):.2f} ms, at most {max(times):.2f} ms"


def measure(repeats: int) -> Iterator[Figure]:
    yield from heaps(repeats)
    yield from stops(repeats)
