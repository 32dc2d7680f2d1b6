"""What --listen costs the target, and whether the tracer stays the same size."""

import contextlib
import os
import re
import statistics
import subprocess
import threading
import time
import urllib.request
from collections.abc import Iterator
from pathlib import Path

from footprint import Figure
from methods import profiling
from processes import TARGETS, TIMEOUT_SECONDS, mebibytes, wait_for_line
from rounds import ROUND_MS, Turns
from workloads import BUSY_STEPS, REDIS, answering, ask, pairs_process

CLIENTS = 50
SOAK_MINUTES = 10
MANY_STACKS = 100_000


@contextlib.contextmanager
def scraping(startup_output: str, clients: int, pause: float) -> Iterator[list[int]]:
    """Scrapes from several threads. Yields a list that collects the size of each response."""
    [address] = re.findall(r"serving (\S+)", startup_output)
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    enough, sizes = threading.Event(), []

    def scrape() -> None:
        while not enough.wait(pause):
            with opener.open(f"{address}heap", timeout=TIMEOUT_SECONDS) as answer:
                sizes.append(len(answer.read()))

    threads = [threading.Thread(target=scrape) for _ in range(clients)]
    for thread in threads:
        thread.start()
    try:
        yield sizes
    finally:
        enough.set()
        for thread in threads:
            thread.join()


def first_thread_cpu(pid: int) -> float:
    return int(Path(f"/proc/{pid}/task/{pid}/schedstat").read_text().split()[0]) / 1e9


def cost_of_a_recording(repeats: int) -> float:
    """The seconds of CPU that a scrape takes from the tracing thread, less what that thread uses
    in as long a time with no scrape."""
    source = TARGETS / "many_stacks.c"
    subprocess.run(["cc", "-O2", "-fno-builtin", source, "-o", "many_stacks"], check=True)
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    costs = []
    with answering("./many_stacks", "keep", environment={}) as target:
        wait_for_line(target.stdout, "ready")
        with profiling(target.pid, "-r", "1", "--listen", "0") as tracer:
            [address] = re.findall(r"serving (\S+)", tracer.startup_output)
            print(MANY_STACKS, 1, file=target.stdin)
            wait_for_line(target.stdout, "done")
            for _ in range(repeats):
                start, before = time.monotonic(), first_thread_cpu(tracer.pid)
                with opener.open(f"{address}heap", timeout=TIMEOUT_SECONDS) as answer:
                    answer.read()
                after = first_thread_cpu(tracer.pid)
                time.sleep(time.monotonic() - start)
                costs.append(after - before - (first_thread_cpu(tracer.pid) - after))
    return statistics.median(costs)


def measure(repeats: int) -> Iterator[Figure]:
    """The target has one core, and the tracer and its clients another."""
    cores = sorted(os.sched_getaffinity(0))
    answers = []
    with pairs_process(1, BUSY_STEPS) as target, contextlib.ExitStack() as stack:
        os.sched_setaffinity(target.pid, cores[:1])
        os.sched_setaffinity(0, cores[-1:])
        stack.callback(os.sched_setaffinity, 0, cores)
        startup_output = stack.enter_context(profiling(target.pid, "--listen", "0")).startup_output

        def take_turn() -> dict[str, float]:
            before = ask(target, f"run {3 * ROUND_MS}")
            with scraping(startup_output, CLIENTS, 0) as sizes:
                during = ask(target, f"run {3 * ROUND_MS}")
            answers.append(len(sizes))
            return {"before": before, "during": during, "after": ask(target, f"run {3 * ROUND_MS}")}

        turns = Turns(take_turn, repeats)
    scraped = turns.derive(lambda cost, *plain: 2 * cost / sum(plain), "during", "before", "after")
    yield f"`busy` under {CLIENTS} clients that never pause, against none", scraped.cell()
    yield "control: two rounds with no client", turns.ratios("after", "before").cell()
    yield "scrapes that were answered meanwhile", f"{sum(answers):,}"
    title = f"tracing thread's CPU for a scrape of {MANY_STACKS:,} stacks, each with a live block"
    yield title, f"{1000 * cost_of_a_recording(repeats):.1f} ms"


def soak(_repeats: int) -> Iterator[Figure]:
    with REDIS.start({}) as target, profiling(target.pid, "--listen", "0") as tracer:
        with scraping(tracer.startup_output, 1, 1) as sizes:
            start = time.monotonic()
            for minute in range(1, SOAK_MINUTES + 1):
                while time.monotonic() < start + 60 * minute:
                    target.cost(ROUND_MS)
                memory = mebibytes(tracer.pid, "RssAnon", "RssShmem")
                descriptors = len(os.listdir(f"/proc/{tracer.pid}/fd"))
                figures = f"{memory:.1f} MiB, {descriptors} descriptors, {len(sizes)} scrapes"
                yield f"after {minute} min", figures
