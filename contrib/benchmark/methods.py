"""The ways to profile. Each gives a ratio of profiled to unprofiled cost for each repeat."""

import contextlib
import functools
import signal
import subprocess
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import ContextManager, NamedTuple

from processes import PROFILER, TIMEOUT_SECONDS, running, wait_for_line
from rounds import ROUND_MS, WARM_UP_MS, Ratios, Turns
from workloads import Target, Workload

JEMALLOC = {"LD_PRELOAD": "libjemalloc.so.2"}
DIED = "the target died"

Method = Callable[[Workload, int], Ratios]
Attach = Callable[[int], ContextManager[object]]  # Profiles that pid.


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


def attaching(*options: str) -> Attach:
    return lambda pid: profiling(pid, *options)


def warm_round(target: Target) -> float:
    target.cost(WARM_UP_MS)
    return target.cost(ROUND_MS)


def off_on_off(attach: Attach, target: Target) -> dict[str, float]:
    """A profiled round, between the two halves of a plain one."""
    before = target.cost(ROUND_MS // 2)
    with attach(target.pid):
        profiled = warm_round(target)
    return {"plain": (before + target.cost(ROUND_MS // 2)) / 2, "profiled": profiled}


def on_and_off(attach: Attach, workload: Workload, repeats: int) -> Ratios:
    with workload.start({}) as target:
        target.cost(ROUND_MS)
        return Turns(lambda: off_on_off(attach, target), repeats).ratios("profiled", "plain")


def ours(*options: str) -> Method:
    return functools.partial(on_and_off, attaching(*options))


@functools.cache
def jemalloc(workload: Workload, repeats: int) -> Ratios:
    """jemalloc's sampler is enabled at startup, so a second process without it is the baseline."""
    sampling = JEMALLOC | {"MALLOC_CONF": "prof:true,lg_prof_sample:19,abort_conf:true"}
    with workload.start(JEMALLOC) as plain, workload.start(sampling) as target:

        def take_turn() -> dict[str, float]:
            return {"profiled": target.cost(ROUND_MS), "plain": plain.cost(ROUND_MS)}

        take_turn()
        return Turns(take_turn, repeats).ratios("profiled", "plain")


def bpftrace(workload: Workload, repeats: int) -> Ratios:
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
