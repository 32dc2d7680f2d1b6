"""The programs that are profiled."""

import contextlib
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import ContextManager, NamedTuple

from processes import BUILD, TIMEOUT_SECONDS, Process, running, wait_for_line

BUSY_STEPS = 350
Environment = dict[str, str]


class Target(NamedTuple):
    pid: int
    cost: Callable[[int], float]  # Runs for about that many ms, and returns ns per unit of work.


class Workload(NamedTuple):
    name: str
    start: Callable[[Environment], ContextManager[Target]]
    allocator: str = "libc.so"


class TargetDied(Exception):
    pass


def ask(process: Process, line: str) -> float:
    assert process.stdin and process.stdout
    with contextlib.suppress(BrokenPipeError):
        os.write(process.stdin.fileno(), f"{line}\n".encode())
    if not (answer := process.stdout.readline()):
        raise TargetDied()
    return float(answer)


def answering(*command: object, environment: Environment) -> ContextManager[Process]:
    pipe = subprocess.PIPE
    return running(*command, stdin=pipe, stdout=pipe, env=os.environ | environment)


def pairs_process(threads: int, steps: int) -> ContextManager[Process]:
    return answering(BUILD / "pairs", threads, steps, environment={})


def timed_by_itself(name: str, *command: object) -> Workload:
    @contextlib.contextmanager
    def start(environment: Environment) -> Iterator[Target]:
        with answering(*command, environment=environment) as process:
            yield Target(process.pid, lambda milliseconds: ask(process, f"run {milliseconds}"))

    return Workload(name, start)


def on_core(index: int) -> list[str]:
    return ["taskset", "-c", str(sorted(os.sched_getaffinity(0))[index])]


@contextlib.contextmanager
def start_redis(environment: Environment) -> Iterator[Target]:
    """Redis listens on a Unix socket in the working directory, and on no port."""
    socket = f"redis{time.monotonic_ns()}.sock"

    def request(count: int) -> float:
        load = f"redis-benchmark -s {socket} -q -c 8 -P 16 -r 10000 -d 100 -t set,lpush,lpop -n"
        start = time.perf_counter_ns()
        subprocess.check_output([*on_core(-1), *load.split(), str(count)], timeout=TIMEOUT_SECONDS)
        return (time.perf_counter_ns() - start) / (3 * count)

    def cost(milliseconds: int) -> float:
        batches = milliseconds * 1e6 / (3 * 128 * request(1280))
        return request(128 * max(1, min(int(batches) * 4, 4 * milliseconds)))

    server = ["redis-server", "--port", 0, "--unixsocket", socket, "--save", ""]
    with answering(*on_core(0), *server, environment=environment) as process:
        wait_for_line(process.stdout, "eady to accept connections")
        yield Target(process.pid, cost)


WORKLOADS = [
    timed_by_itself("tight", BUILD / "pairs", 1, 0),
    timed_by_itself("tight-4", BUILD / "pairs", 4, 0),
    timed_by_itself("busy", BUILD / "pairs", 1, BUSY_STEPS),
    timed_by_itself("busy-4", BUILD / "pairs", 4, BUSY_STEPS),
    Workload("redis", start_redis, "libjemalloc.so"),
    timed_by_itself("python", sys.executable, Path(__file__).with_name("script.py")),
]

# These are measured with default options only.
MMAP, LARGE_BLOCKS, THREADS = (
    timed_by_itself(loop, BUILD / "mapper", loop) for loop in ("mmap", "large", "threads")
)
ALL_WORKLOADS = [*WORKLOADS, MMAP, LARGE_BLOCKS, THREADS]
