"""What a run with default options costs besides throughput."""

import math
import statistics
import time
from collections.abc import Iterator

from methods import profiling
from processes import cpu_seconds, mebibytes
from rounds import verdict
from workloads import BUSY_STEPS, ask, pairs_process

BURST_PAIRS = 10_000

Figure = tuple[str, str]


def pauses(repeats: int, idle_threads: int = 0, most_ms: float = math.inf) -> Iterator[Figure]:
    """The limit is for the pause at attach."""
    gaps: dict[str, list[float]] = {"with no profiler": [], "at attach": [], "at detach": []}
    with pairs_process(8, 0) as target:
        ask(target, f"gap {idle_threads}")
        for _ in range(repeats):
            ask(target, "gap 0")
            time.sleep(0.03)
            gaps["with no profiler"].append(ask(target, "gap 0"))
            with profiling(target.pid):
                time.sleep(0.01)
                gaps["at attach"].append(ask(target, "gap 0"))
            gaps["at detach"].append(ask(target, "gap 0"))
    for when, times in gaps.items():
        median, longest = statistics.median(times) / 1e6, max(times) / 1e6
        title = f"pause of {8 + idle_threads:,} threads {when}"
        figure = f"{median:.2f} ms, at most {longest:.2f} ms"
        if when == "at attach" and most_ms < math.inf:
            title, figure = f"{title} (limit {most_ms} ms)", figure + verdict(median <= most_ms)
        yield title, figure


def burst(repeats: int) -> Iterator[Figure]:
    """Two processes, one profiled, take turns. Each idles for a second, so the rate falls to 1."""
    times: tuple[list[float], list[float]] = ([], [])
    with pairs_process(1, 0) as plain, pairs_process(1, 0) as target, profiling(target.pid):
        for _ in range(repeats):
            for process, taken in zip((plain, target), times):
                time.sleep(0.5)
                taken.append(ask(process, f"burst {BURST_PAIRS}") / 1e6)
    alone, profiled = (statistics.quantiles(each, n=100, method="inclusive") for each in times)
    for name, at in (("median", 49), ("99th percentile", 98)):
        longer = f"{alone[at]:.2f} ms unprofiled, {profiled[at] - alone[at]:+.2f} ms"
        yield f"burst of {BURST_PAIRS:,} pairs after an idle second, {name}", longer


def worst_memory() -> Iterator[Figure]:
    """Deep stacks and a leak, for long enough that the live samples are thinned."""
    with pairs_process(1, 0) as target:
        before = mebibytes(target.pid, "RssShmem")
        with profiling(target.pid):
            ask(target, "leak 60000")
            added = mebibytes(target.pid, "RssShmem") - before
    yield "shared memory added to a target that leaks from deep stacks", f"{added:.1f} MiB"


def resources(seconds: int) -> Iterator[Figure]:
    for name, steps in (("idle", 0), ("busy", BUSY_STEPS), ("tight", 0)):
        with pairs_process(1, steps) as target:
            ask(target, "run 100")
            before = mebibytes(target.pid, "RssAnon", "RssShmem")
            with profiling(target.pid) as tracer:
                start = cpu_seconds(tracer.pid)
                if name == "idle":
                    time.sleep(seconds)
                else:
                    ask(target, f"run {1000 * seconds}")
                share = (cpu_seconds(tracer.pid) - start) / seconds
                own = mebibytes(tracer.pid, "VmHWM")
                added = mebibytes(target.pid, "RssAnon", "RssShmem") - before
        yield f"tracer's CPU and memory, {name} target", f"{share:.2%} of a core, {own:.1f} MiB"
        yield f"memory added to the {name} target", f"{added:.1f} MiB"


def measure(repeats: int) -> Iterator[Figure]:
    yield from pauses(repeats)
    yield from burst(5 * repeats)
    yield from resources(seconds=3)
    yield from worst_memory()
