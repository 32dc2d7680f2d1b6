"""What --listen costs the target, and whether the tracer stays the same size."""

import contextlib
import os
import re
import threading
import time
import urllib.request
from collections.abc import Iterator

from footprint import Figure
from methods import ROUND_MS, profiling, summarize
from processes import TIMEOUT_SECONDS, mebibytes
from workloads import BUSY_STEPS, ask, pairs_process, start_redis

CLIENTS = 50
SOAK_MINUTES = 10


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


def measure(repeats: int) -> Iterator[Figure]:
    """The target has one core, and the tracer and its clients another."""
    cores = sorted(os.sched_getaffinity(0))
    scraped, again, answers = [], [], 0
    with pairs_process(1, BUSY_STEPS) as target, contextlib.ExitStack() as stack:
        os.sched_setaffinity(target.pid, cores[:1])
        os.sched_setaffinity(0, cores[-1:])
        stack.callback(os.sched_setaffinity, 0, cores)
        startup_output = stack.enter_context(profiling(target.pid, "--listen", "0")).startup_output
        for _ in range(repeats):
            before = ask(target, f"run {3 * ROUND_MS}")
            with scraping(startup_output, CLIENTS, 0) as sizes:
                during = ask(target, f"run {3 * ROUND_MS}")
            after = ask(target, f"run {3 * ROUND_MS}")
            scraped.append(2 * during / (before + after))
            again.append(after / before)
            answers += len(sizes)
    yield f"`busy` under {CLIENTS} clients that never pause, against none", summarize(scraped)
    yield "control: two rounds with no client", summarize(again)
    yield "scrapes that were answered meanwhile", f"{answers:,}"


def soak(_repeats: int) -> Iterator[Figure]:
    with start_redis({}) as target, profiling(target.pid, "--listen", "0") as tracer:
        with scraping(tracer.startup_output, 1, 1) as sizes:
            start = time.monotonic()
            for minute in range(1, SOAK_MINUTES + 1):
                while time.monotonic() < start + 60 * minute:
                    target.cost(ROUND_MS)
                memory = mebibytes(tracer.pid, "RssAnon", "RssShmem")
                descriptors = len(os.listdir(f"/proc/{tracer.pid}/fd"))
                figures = f"{memory:.1f} MiB, {descriptors} descriptors, {len(sizes)} scrapes"
                yield f"after {minute} min", figures
