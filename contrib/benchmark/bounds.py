"""How often the stated bounds hold the truth, how wide they are, and how budgets are judged. The
loads are those of tests/targets/accounted.c, which keeps its own accounts."""

import functools
import json
import os
import re
import statistics
import subprocess
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

from processes import PROFILER, TARGETS, TIMEOUT_SECONDS

SOURCE = TARGETS / "accounted.c"
TYPES = ["alloc_objects", "alloc_space", "inuse_objects", "inuse_space", "peak_space"]
TITLES = ["load", *(f"`{each}`" for each in TYPES), "passed at ×2", "failed at ×⅔"]
EXCEEDED = 3
ENOUGH_SAMPLES = 30
NORMAL_SPREAD = 3.92  # The standard deviations that hold the middle 95% of a normal distribution.


class Figure(NamedTuple):
    truth: int
    amount: dict[str, int]
    samples: int

    def is_covered(self) -> bool:
        return self.amount["low"] <= self.truth <= self.amount["high"]


class Run(NamedTuple):
    status: int
    figures: dict[str, Figure]


def profile(*arguments: str) -> tuple[subprocess.CompletedProcess[str], Any]:
    output = Path(f"{threading.get_ident()}.json")
    command = [str(PROFILER), "-o", str(output), *arguments]
    result = subprocess.run(command, capture_output=True, text=True, timeout=TIMEOUT_SECONDS)
    if result.returncode not in (0, EXCEEDED):
        raise RuntimeError(result.stderr)
    return result, json.loads(output.read_text())


@functools.cache
def before_main() -> list[int]:
    """What the C library allocates at the start, which is not in the program's accounts."""
    totals = profile("-r", "1", "--", "./accounted")[1]["totals"]
    return [totals[name]["value"] for name in TYPES]


def run(load: str, seed: int, *options: str) -> Run:
    """The figures are of the process that does the work, which is the first to end."""
    result, report = profile(*options, "--", "./accounted", load, str(seed))
    pid, *truths = map(int, result.stdout.splitlines()[0].split())
    if pid == report["processes"][0]["pid"]:
        truths = [own + more for own, more in zip(truths, before_main())]
    [totals] = [each["totals"] for each in report["processes"] if each["pid"] == pid]
    taken, live = map(int, re.findall(r"(\d+) taken, (\d+) live", result.stderr)[0])
    figures = zip(TYPES, truths, [taken, taken, live, live, live])
    return Run(result.returncode, {name: Figure(t, totals[name], n) for name, t, n in figures})


def coverage(figures: list[Figure]) -> str:
    return f"{100 * statistics.mean(each.is_covered() for each in figures):.1f}%"


def width(figures: list[Figure]) -> str:
    """The mean width of the bounds, over the spread of the values around their own mean. It is in
    parentheses if there were few samples."""
    spread = NORMAL_SPREAD * statistics.stdev(each.amount["value"] - each.truth for each in figures)
    stated = statistics.mean(each.amount["high"] - each.amount["low"] for each in figures)
    if stated > 100 * spread:
        return "no spread"
    few = statistics.median(each.samples for each in figures) < ENOUGH_SAMPLES
    return f"(×{stated / spread:.1f})" if few else f"×{stated / spread:.1f}"


def wrong_verdicts(load: str, runs: list[Run], share: float) -> int:
    """Repeats each run with one budget, of which the truth is `share`. The types take turns."""
    wrong = 0
    for seed, known in enumerate(runs):
        name = TYPES[seed % len(TYPES)]
        budget = f"{name}={round(known.figures[name].truth / share)}"
        wrong += (run(load, seed, "--fail-above", budget).status == EXCEEDED) != (share > 1)
    return wrong


def measure_load(count: int, load: str) -> tuple[list[Run], list[int]]:
    runs = [run(load, seed) for seed in range(count)]
    return runs, [wrong_verdicts(load, runs, share) for share in (2, 2 / 3)]


def measure(count: int) -> Iterator[list[str]]:
    # Linked statically, so that no run spends its time on the debug information of the C library.
    subprocess.run(["cc", "-O2", "-fno-builtin", "-static", SOURCE, "-o", "accounted"], check=True)
    loads = subprocess.check_output(["./accounted"], text=True).split()
    all_runs: list[Run] = []
    wrong = [0, 0]
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = pool.map(functools.partial(measure_load, count), loads)
        for load, (runs, mistakes) in zip(loads, results):
            by_type = [[each.figures[name] for each in runs] for name in TYPES]
            cells = [f"{coverage(each)}, {width(each)}" for each in by_type]
            yield [f"`{load}`", *cells, *map(str, mistakes)]
            all_runs += runs
            wrong = [total + more for total, more in zip(wrong, mistakes)]
    overall = [coverage([each.figures[name] for each in all_runs]) for name in TYPES]
    yield [f"all {len(all_runs):,} runs", *overall, *map(str, wrong)]
