"""What following children costs: a build's time, and our memory once many have ended."""

import os
import signal
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

from footprint import Figure
from methods import profiling
from processes import BUILD, PROFILER, TIMEOUT_SECONDS, mebibytes
from rounds import Turns, few, verdict
from workloads import FORK, SPAWN, answering, ask

FILES = 40
MOST_RATIO = 1.3
MOST_MEBIBYTES, MANY_CHILDREN = 200, 100_000

SOURCE = """
#include <stdio.h>
int greet{number}(const char *name) {{ return printf("hello {number}, %s", name); }}
"""


def seconds_of(*command: object) -> float:
    start = time.monotonic()
    words = [str(word) for word in command]
    subprocess.run(words, capture_output=True, check=True, timeout=TIMEOUT_SECONDS)
    return time.monotonic() - start


def build(repeats: int) -> Iterator[Figure]:
    for number in range(FILES):
        Path(f"small{number}.c").write_text(SOURCE.format(number=number))
    make = ["make", "-j2", "--always-make", *(f"small{number}.o" for number in range(FILES))]
    commands = {"plain": make, "profiled": [str(PROFILER), "-o", "/dev/null", "--", *make]}
    turns = Turns(lambda: {way: seconds_of(*each) for way, each in commands.items()}, repeats)
    yield f"`make -j2` of {FILES} small C files, unprofiled", f"{turns.median('plain'):.2f} s"
    ratios = turns.ratios("profiled", "plain")
    yield f"the same, launched (limit ×{MOST_RATIO})", ratios.cell(MOST_RATIO)


def peak_memory(loop: str, count: int) -> float:
    """The tracer's peak RSS in MiB, up to its exit. wait4() would count this script's as well."""
    with answering(BUILD / "loops", loop, environment={}) as target:
        ask(target, "steps 1")
        with profiling(target.pid, "--follow-forks") as tracer:
            ask(target, f"steps {count}")
            most = mebibytes(tracer.pid, "VmHWM")
            os.kill(tracer.pid, signal.SIGINT)
            while peak := mebibytes(tracer.pid, "VmHWM"):
                most = max(most, peak)
                time.sleep(0.001)
    return most


def measure(count: int, repeats: int) -> Iterator[Figure]:
    yield from build(few(repeats))
    limit = f"limit {MOST_MEBIBYTES} MiB after {MANY_CHILDREN:,}"
    for each in FORK, SPAWN:
        peak = peak_memory(each.name, count)
        title = f"our peak memory after {count:,} children by `{each.name}` ({limit})"
        yield title, f"{peak:,.0f} MiB{verdict(peak <= MOST_MEBIBYTES)}"
