"""What the events that stop a traced process cost: alone, and in a crowded process."""

import contextlib
import math
import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import footprint
from footprint import Figure
from methods import profiling, warm_round
from rounds import ROUND_MS, WARM_UP_MS, Turns, few
from workloads import DLOPEN, FORK, SIGNAL, SIGPIPE, SPAWN, THREADS, Workload, loop

WORKLOADS = [THREADS, SIGNAL, SIGPIPE, DLOPEN, FORK, SPAWN]
CHILDREN = [FORK, SPAWN]
IDLE_THREADS, MAPPINGS, LIBRARIES = 5000, 20_000, 1000

# After an attach the tracer has work to do once for each thread, which is not the cost of an event.
SETTLING_MS = 500

MOST_IN_A_CROWD = 1.5
MOST_HANDS_OFF = {THREADS: 1.1, SIGNAL: 1.1, SIGPIPE: 1.1, FORK: 1.3, SPAWN: 1.3}
MOST_PAUSE_MS = 60

# The ways to run a round. The last two are also the profiler's options.
PLAIN, PROFILED, FOLLOWED, HANDS_OFF = "unprofiled", "profiled", "--follow-forks", "--hands-off"


class Crowd(NamedTuple):
    name: str
    request: str  # Has loops.c make it.


ALONE = Crowd("alone", "idle 0")
MANY_THREADS = Crowd(f"{IDLE_THREADS:,} idle threads", f"idle {IDLE_THREADS}")
MANY_MAPPINGS = Crowd(f"{MAPPINGS:,} mappings", f"split {MAPPINGS}")
MANY_LIBRARIES = Crowd(f"{LIBRARIES:,} libraries", f"libraries {LIBRARIES}")


class Round(NamedTuple):
    event: Workload
    crowd: Crowd
    way: str


class Row(NamedTuple):
    """Each cell is the cost of one round over that of another."""

    title: str
    cells: dict[Workload, tuple[Round, Round]]
    limits: dict[Workload, float]


def slowdown(title: str, way: str, events: list[Workload], limits: dict[Workload, float]) -> Row:
    cells = {each: (Round(each, ALONE, way), Round(each, ALONE, PLAIN)) for each in events}
    return Row(title, cells, limits)


def crowding(crowd: Crowd, way: str, events: list[Workload], limited: list[Workload]) -> Row:
    title = f"`{way}`" if way == FOLLOWED else way
    limit = f" (limit ×{MOST_IN_A_CROWD})" if limited else ""
    cells = {each: (Round(each, crowd, way), Round(each, ALONE, way)) for each in events}
    limits = dict.fromkeys(limited, MOST_IN_A_CROWD)
    return Row(f"{title}: beside {crowd.name}, over without{limit}", cells, limits)


def all_rows() -> Iterator[Row]:
    yield slowdown(PROFILED, PROFILED, WORKLOADS, {})
    yield slowdown(f"`{FOLLOWED}`", FOLLOWED, CHILDREN, {})
    title = f"`{HANDS_OFF}` (limit ×{MOST_HANDS_OFF[THREADS]}, for a child ×{MOST_HANDS_OFF[FORK]})"
    yield slowdown(title, HANDS_OFF, WORKLOADS, MOST_HANDS_OFF)
    signals = Round(SIGPIPE, ALONE, PROFILED), Round(SIGNAL, ALONE, PROFILED)
    yield Row("profiled: ignored over handled (limit ×1)", {SIGPIPE: signals}, {SIGPIPE: 1})
    # The kernel's own work for a fork grows with the mappings, and the loader's for a dlopen with
    # the libraries, so those cells have no limit. The unprofiled rows show by how much.
    for crowd in MANY_THREADS, MANY_MAPPINGS:
        yield crowding(crowd, PLAIN, WORKLOADS, [])
        yield crowding(crowd, PROFILED, WORKLOADS, [THREADS, SIGNAL, SIGPIPE, DLOPEN])
    for way in PLAIN, PROFILED:
        yield crowding(MANY_LIBRARIES, way, [DLOPEN], [])


def build_libraries() -> None:
    """Without a build id, nothing says that the copies are the same."""
    Path("library.c").write_text("int answer(void) { return 42; }")
    flags = ["-shared", "-fPIC", "-Wl,--build-id=none"]
    subprocess.run(["cc", *flags, "library.c", "-o", "library.so"], check=True)
    for number in range(LIBRARIES):
        shutil.copy("library.so", f"library{number}.so")


def take_turns(rounds: list[Round], repeats: int) -> Turns[Round]:
    """Each event has a process for each crowd, to which the profiler attaches again and again."""
    with contextlib.ExitStack() as stack:
        targets = {}
        for event, crowd in {(each.event, each.crowd) for each in rounds}:
            if crowd == MANY_LIBRARIES:
                build_libraries()
            targets[event, crowd] = stack.enter_context(loop(event.name, crowd.request).start({}))
            targets[event, crowd].cost(WARM_UP_MS)

        def cost(event: Workload, crowd: Crowd, way: str) -> float:
            target = targets[event, crowd]
            if way == PLAIN:
                return target.cost(ROUND_MS)
            with profiling(target.pid, *([] if way == PROFILED else [way])):
                if crowd == MANY_THREADS:
                    target.cost(SETTLING_MS)
                return warm_round(target)

        turns = Turns(lambda: {each: cost(*each) for each in rounds}, repeats)
    return turns


def column(event: Workload, rows: list[Row], repeats: int) -> list[str]:
    rounds = dict.fromkeys(each for row in rows for each in row.cells.get(event, ()))
    turns = take_turns(list(rounds), repeats)
    cells = [f"{turns.median(Round(event, ALONE, PLAIN)) / 1000:,.2f} µs"]
    for _, pairs, limits in rows:
        limit = limits.get(event, math.inf)
        cells.append(turns.ratios(*pairs[event]).cell(limit) if event in pairs else "")
    return cells


def measure(workloads: list[Workload], repeats: int) -> Iterator[list[str]]:
    rows = [row for row in all_rows() if any(each in row.cells for each in workloads)]
    columns = [column(each, rows, few(repeats)) for each in workloads]
    return map(list, zip(["one event, unprofiled", *(row.title for row in rows)], *columns))


def pauses(repeats: int) -> Iterator[Figure]:
    return footprint.pauses(few(repeats), IDLE_THREADS, MOST_PAUSE_MS)
