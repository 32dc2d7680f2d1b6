"""`-r 1` beside `heaptrack -p`. The two take turns, so that the machine's other load falls on both
alike. Each workload is measured once, for this table and for the main one."""

import contextlib
import functools
import os
import signal
import subprocess
from collections.abc import Iterator
from pathlib import Path

import methods
from processes import running, wait_for_line
from rounds import ROUND_MS, WARM_UP_MS, Ratios, Turns, few
from workloads import COMPILED, REDIS_4, Target, TargetDied, Workload

WORKLOADS = [*COMPILED, REDIS_4]
OPTIONS = ("-r", "1")
MOST_SHARE = 0.5


@contextlib.contextmanager
def under_heaptrack(workload: Workload) -> Iterator[Target]:
    """heaptrack cannot be detached safely, so it gets a process of its own."""
    output = dict(stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    with workload.start({}) as target:
        target.cost(WARM_UP_MS)
        with running("heaptrack", "-p", target.pid, **output) as tool:
            try:
                wait_for_line(tool.stdout, "injection finished")
                for _ in range(10):  # It stalls while it first reads the target's symbols.
                    target.cost(ROUND_MS)
                if "heaptrack_inject" not in Path(f"/proc/{target.pid}/maps").read_text():
                    raise RuntimeError("heaptrack did not inject its library")
                yield target
            finally:
                os.kill(target.pid, signal.SIGKILL)
                Path(f"/tmp/heaptrack_fifo{tool.pid}").unlink(missing_ok=True)


@functools.cache
def side_by_side(workload: Workload, repeats: int) -> Turns[str] | None:
    """None if a target died."""
    with contextlib.suppress(TargetDied):
        with under_heaptrack(workload) as twin, workload.start({}) as target:

            def take_turn() -> dict[str, float]:
                costs = methods.off_on_off(methods.attaching(*OPTIONS), target)
                return costs | {"heaptrack": methods.warm_round(twin)}

            target.cost(ROUND_MS)
            return Turns(take_turn, few(repeats))
    return None


def ours(workload: Workload, repeats: int) -> Ratios:
    if turns := side_by_side(workload, repeats):
        return turns.ratios("profiled", "plain")
    return methods.ours(*OPTIONS)(workload, few(repeats))


def heaptrack(workload: Workload, repeats: int) -> Ratios:
    if turns := side_by_side(workload, repeats):
        return turns.ratios("heaptrack", "plain")
    raise TargetDied()


def share(plain: float, profiled: float, theirs: float) -> float:
    """A turn in which heaptrack seems to add nothing counts against us."""
    return (profiled - plain) / max(theirs - plain, plain / 100)


def column(turns: Turns[str] | None) -> list[str]:
    if not turns:
        return [methods.DIED] * 4
    return [
        f"{turns.median('plain'):,.0f} ns",
        turns.ratios("profiled", "plain").cell(),
        turns.ratios("heaptrack", "plain").cell(),
        turns.derive(share, "plain", "profiled", "heaptrack").cell(MOST_SHARE),
    ]


def measure(workloads: list[Workload], repeats: int) -> Iterator[list[str]]:
    titles = [
        "one unit, unprofiled",
        "`-r 1`",
        "`heaptrack -p`",
        f"our added time over heaptrack's (limit ×{MOST_SHARE})",
    ]
    columns = [column(side_by_side(each, repeats)) for each in workloads]
    return map(list, zip(titles, *columns))
