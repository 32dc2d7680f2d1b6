"""This build against another, with the same options. The two take turns, so that the machine's
other load falls on both alike."""

import resource
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from methods import profiling, warm_round
from processes import BUILD, PROFILER, TIMEOUT_SECONDS
from rounds import ROUND_MS, Turns
from workloads import Workload, ask, pairs_process

TITLES = ["the other build", "this build", "ratio"]

LAUNCHES = {
    "a launch of `true`": ["true"],
    "a launch of 100 short processes": ["sh", "-c", "for i in $(seq 100); do /bin/true; done"],
    "a launch of a million pairs": ["sh", "-c", 'echo burst 1000000 | "$0" 1 0', f"{BUILD}/pairs"],
    "a launch of Python, parsing": [
        "env",
        "PYTHONMALLOC=malloc",
        sys.executable,
        "-c",
        "import argparse, ast, inspect; ast.dump(ast.parse(inspect.getsource(argparse) * 3))",
    ],
}

Options = list[str]
Costs = dict[str, float]  # By the name of the row.


def compare(
    run: Callable[[Path], Costs], unit: str, other: Path, repeats: int
) -> Iterator[list[str]]:
    builds = [("other", other), ("this", PROFILER)]

    def take_turn() -> dict[tuple[str, str], float]:
        builds.reverse()
        return {(build, name): cost for build, path in builds for name, cost in run(path).items()}

    turns = Turns(take_turn, repeats)
    for name in dict.fromkeys(name for _, name in turns.turns[0]):
        theirs, ours = ("other", name), ("this", name)
        medians = (f"{turns.median(each):,.1f} {unit}" for each in (theirs, ours))
        yield [name, *medians, turns.ratios(ours, theirs).cell()]


def clocks() -> tuple[float, float]:
    """In milliseconds: the time, and the CPU time of the children that have been reaped."""
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return 1000 * time.monotonic(), 1000 * (usage.ru_utime + usage.ru_stime)


def throughput(
    workload: Workload, other: Path, options: Options, repeats: int
) -> Iterator[list[str]]:
    with workload.start({}) as target:

        def run(binary: Path) -> Costs:
            with profiling(target.pid, *options, binary=binary):
                return {f"one unit of `{workload.name}`": warm_round(target)}

        target.cost(ROUND_MS)
        yield from compare(run, "ns", other, repeats)


def attaches(other: Path, options: Options, repeats: int) -> Iterator[list[str]]:
    with pairs_process(8, 0) as target:

        def run(binary: Path) -> Costs:
            ask(target, "gap 0")
            start, cpu = clocks()
            with profiling(target.pid, *options, binary=binary):
                armed = clocks()[0]
                time.sleep(0.03)
                pause = ask(target, "gap 0") / 1e6
                interrupted = clocks()[0]
            end, end_cpu = clocks()
            return {
                "an attach, until it is armed": armed - start,
                "its pause of 8 threads": pause,
                "from its Ctrl-C to its exit": end - interrupted,
                "its CPU time": end_cpu - cpu,
            }

        yield from compare(run, "ms", other, repeats)


def launches(name: str, other: Path, options: Options, repeats: int) -> Iterator[list[str]]:
    def run(binary: Path) -> Costs:
        command = [str(binary), "-o", "/dev/null", *options, "--", *LAUNCHES[name]]
        start, cpu = clocks()
        subprocess.run(command, capture_output=True, check=True, timeout=TIMEOUT_SECONDS)
        end, end_cpu = clocks()
        return {name: end - start, "its CPU time": end_cpu - cpu}

    return compare(run, "ms", other, repeats)


def measure(
    other: Path, options: Options, workloads: list[Workload], repeats: int
) -> Iterator[list[str]]:
    for workload in workloads:
        yield from throughput(workload, other, options, repeats)
    yield from attaches(other, options, repeats)
    for name in LAUNCHES:
        yield from launches(name, other, options, repeats)
