"""The ways to profile. Each gives a ratio of profiled to unprofiled cost for each repeat."""

import contextlib
import functools
import os
import signal
import statistics
import subprocess
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import ContextManager, NamedTuple

from processes import PROFILER, TIMEOUT_SECONDS, running, wait_for_line
from workloads import Workload

ROUND_MS = 100
WARM_UP_MS = 50
JEMALLOC = {"LD_PRELOAD": "libjemalloc.so.2"}

Method = Callable[[Workload, int], list[float]]


class Tracer(NamedTuple):
    pid: int
    startup_output: str  # The tracer's stderr before profiling began.


@contextlib.contextmanager
def profiling(pid: int, *options: str, binary: Path = PROFILER) -> Iterator[Tracer]:
    command = [binary, "-p", pid, "-o", "/dev/null", *options]
    with running(*command, stderr=subprocess.PIPE) as tracer:
        yield Tracer(tracer.pid, wait_for_line(tracer.stderr, ": profiling "))
        tracer.send_signal(signal.SIGINT)
        messages = tracer.communicate(timeout=TIMEOUT_SECONDS)[1]
        if tracer.returncode or "[lost]" in messages:
            raise RuntimeError(f"cmemprof-attach failed, or lost samples:\n{messages}")


def summarize(ratios: list[float]) -> str:
    low, median, high = statistics.quantiles(ratios, n=4, method="inclusive")
    decimals = 2 if median < 10 else 0
    return f"×{median:,.{decimals}f} ±{(high - low) / 2:,.{decimals}f}"


def on_and_off(
    attach: Callable[[int], ContextManager[object]], workload: Workload, repeats: int
) -> list[float]:
    """Compares each profiled round of one process with its unprofiled rounds before and after."""
    with workload.start({}) as target:
        target.cost(ROUND_MS)
        plain, ratios = target.cost(ROUND_MS), []
        for _ in range(repeats):
            with attach(target.pid):
                target.cost(WARM_UP_MS)
                profiled = target.cost(ROUND_MS)
            before, plain = plain, target.cost(ROUND_MS)
            ratios.append(2 * profiled / (before + plain))
        return ratios


def ours(*options: str) -> Method:
    return functools.partial(on_and_off, lambda pid: profiling(pid, *options))


def heaptrack(workload: Workload, repeats: int) -> list[float]:
    """heaptrack cannot be detached safely, so a second process gives the unprofiled rounds."""
    output = dict(stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    with workload.start({}) as plain, workload.start({}) as target:
        plain.cost(WARM_UP_MS)
        target.cost(WARM_UP_MS)
        with running("heaptrack", "-p", target.pid, **output) as tool:
            try:
                wait_for_line(tool.stdout, "injection finished")
                for _ in range(10):  # It stalls while it first reads the target's symbols.
                    target.cost(ROUND_MS)
                if "heaptrack_inject" not in Path(f"/proc/{target.pid}/maps").read_text():
                    raise RuntimeError("heaptrack did not inject its library")
                return [target.cost(ROUND_MS) / plain.cost(ROUND_MS) for _ in range(repeats)]
            finally:
                os.kill(target.pid, signal.SIGKILL)
                Path(f"/tmp/heaptrack_fifo{tool.pid}").unlink(missing_ok=True)


def jemalloc(workload: Workload, repeats: int) -> list[float]:
    """jemalloc's sampler is enabled at startup, so a second process without it is the baseline."""
    sampling = JEMALLOC | {"MALLOC_CONF": "prof:true,lg_prof_sample:19,abort_conf:true"}
    with workload.start(JEMALLOC) as plain, workload.start(sampling) as target:
        plain.cost(ROUND_MS)
        target.cost(ROUND_MS)
        return [target.cost(ROUND_MS) / plain.cost(ROUND_MS) for _ in range(repeats)]


def bpftrace(workload: Workload, repeats: int) -> list[float]:
    """The uprobes only count the calls, and collect no stacks."""

    @contextlib.contextmanager
    def counting(pid: int) -> Iterator[None]:
        maps = Path(f"/proc/{pid}/maps").read_text().split()
        library = next(word for word in maps if workload.allocator in word)
        probes = f"uprobe:{library}:malloc, uprobe:{library}:free"
        program = f'{probes} {{ @calls = count(); }} interval:ms:100 {{ print("armed"); }}'
        output = dict(stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        with running("bpftrace", "-B", "line", "-p", pid, "-e", program, **output) as tool:
            wait_for_line(tool.stdout, "armed")
            yield

    return on_and_off(counting, workload, repeats)
