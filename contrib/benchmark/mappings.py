"""What the hooks on mappings cost, and how long a vast or splintered address space takes."""

import json
import resource
import statistics
import time
from collections.abc import Iterator
from pathlib import Path

from footprint import Figure
from methods import ours, profiling
from processes import BUILD, mebibytes
from rounds import verdict
from workloads import LARGE_BLOCKS, MMAP, answering, ask

MOST_RATIO = 1.3
MOST_SECONDS = 2
MOST_REPEATS = 5
MANY = 50_000

SPACES = {
    "1 TiB of `PROT_NONE`": "none 1024",
    "1 TiB of writable `MAP_NORESERVE`": "writable 1024",
    f"{MANY:,} mappings": f"split {MANY}",
}


def loops(repeats: int) -> Iterator[Figure]:
    title = f"a loop of `mmap`, one touch and `munmap` (limit ×{MOST_RATIO})"
    yield title, ours()(MMAP, repeats).cell(MOST_RATIO)
    yield "the same by `malloc` and `free` of 256 KiB", ours()(LARGE_BLOCKS, repeats).cell()


def time_run(request: str, is_during: bool) -> tuple[float, float]:
    """The seconds until the profiler is armed, and from its Ctrl-C to its exit."""
    with answering(BUILD / "loops", "mmap", environment={}) as target:
        # The usual limit on data would count what is only reserved.
        resource.prlimit(target.pid, resource.RLIMIT_DATA, resource.getrlimit(resource.RLIMIT_DATA))
        ask(target, "run 1" if is_during else request)
        before, start = mebibytes(target.pid, "RssAnon"), time.monotonic()
        with profiling(target.pid, "-o", "mappings.json"):
            attach = time.monotonic() - start
            ask(target, request if is_during else "run 1")
            grown, start = mebibytes(target.pid, "RssAnon") - before, time.monotonic()
        report = time.monotonic() - start
    growth = json.loads(Path("mappings.json").read_text())["processes"][0]["growth"]
    if not growth or abs(growth["mappings"] / 2**20 - grown) > 1:
        raise RuntimeError(f"mappings grew by {grown:.1f} MiB, but the report has {growth}")
    return attach, report


def spaces(repeats: int) -> Iterator[Figure]:
    for name, request in SPACES.items():
        for when, is_during in (("before", False), ("during", True)):
            runs = [time_run(request, is_during) for _ in range(min(repeats, MOST_REPEATS))]
            attach, report = (statistics.median(each) for each in zip(*runs))
            is_met = max(attach, report) <= MOST_SECONDS
            yield (
                f"{name}, made {when} the run (limit {MOST_SECONDS} s)",
                f"attach {attach:.2f} s, report {report:.2f} s{verdict(is_met)}",
            )


def measure(repeats: int) -> Iterator[Figure]:
    yield from loops(repeats)
    yield from spaces(repeats)
