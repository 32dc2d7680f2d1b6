"""The programs that are profiled."""

import contextlib
import functools
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import ContextManager, NamedTuple

from processes import BUILD, Process, running, wait_for_line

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


def timed_by(process: Process, pid: int) -> Target:
    return Target(pid, lambda milliseconds: ask(process, f"run {milliseconds}"))


def timed_by_itself(name: str, *command: object, requests: tuple[str, ...] = ()) -> Workload:
    @contextlib.contextmanager
    def start(environment: Environment) -> Iterator[Target]:
        with answering(*command, environment=environment) as process:
            for request in requests:
                ask(process, request)
            yield timed_by(process, process.pid)

    return Workload(name, start)


def loop(name: str, *requests: str) -> Workload:
    """One of loops.c, which first gets the requests."""
    return timed_by_itself(name, BUILD / "loops", name, requests=requests)


def on_core(index: int) -> list[str]:
    return ["taskset", "-c", str(sorted(os.sched_getaffinity(0))[index])]


@contextlib.contextmanager
def start_redis(threads: int, environment: Environment) -> Iterator[Target]:
    """Redis listens on a Unix socket in the working directory, and on no port."""
    socket = f"redis{time.monotonic_ns()}.sock"
    server = ["redis-server", "--port", 0, "--unixsocket", socket, "--save", ""]
    client = [sys.executable, Path(__file__).with_name("redis_client.py"), socket]
    if threads == 1:
        server, client = [*on_core(0), *server], [*on_core(-1), *client, 8]
    else:
        # The threads spin while they wait for each other, so they get all cores and large batches.
        server += ["--io-threads", threads, "--io-threads-do-reads", "yes"]
        client += [512]
    with answering(*server, environment=environment) as process:
        wait_for_line(process.stdout, "eady to accept connections")
        with answering(*client, environment={}) as load:
            yield timed_by(load, process.pid)


TIGHT = timed_by_itself("tight", BUILD / "pairs", 1, 0)
REDIS = Workload("redis", functools.partial(start_redis, 1), "libjemalloc.so")
REDIS_4 = Workload("redis-4", functools.partial(start_redis, 4), "libjemalloc.so")
COMPILED = [
    TIGHT,
    timed_by_itself("tight-4", BUILD / "pairs", 4, 0),
    timed_by_itself("busy", BUILD / "pairs", 1, BUSY_STEPS),
    timed_by_itself("busy-4", BUILD / "pairs", 4, BUSY_STEPS),
    REDIS,
]
WORKLOADS = [
    *COMPILED,
    timed_by_itself("python", sys.executable, Path(__file__).with_name("script.py")),
]

# These are not in the main table.
LOOPS = MMAP, LARGE_BLOCKS, THREADS, SIGNAL, SIGPIPE, DLOPEN, FORK, SPAWN = [
    loop(name) for name in "mmap large threads signal sigpipe dlopen fork spawn".split()
]
ALL_WORKLOADS = [*WORKLOADS, REDIS_4, *LOOPS]
