"""What it takes to name and write a profile of a program with a great deal of DWARF."""

import os
import re
import signal
import statistics
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

from footprint import Figure
from methods import profiling
from processes import mebibytes
from workloads import answering, ask

UNITS, SITES, TYPES = 200, 100, 2600

MAIN = """
#include <stdio.h>
extern void (*const __start_sites[])(void), (*const __stop_sites[])(void);
int main(void) {
    for (char line[9]; fgets(line, sizeof line, stdin); puts("0"), fflush(stdout))
        for (void (*const *site)(void) = __start_sites; site < __stop_sites; site++)
            (*site)();
}
"""


def unit() -> Iterator[str]:
    """Yields C source with only static symbols, so that its object can be linked many times."""
    yield "#include <stdlib.h>\nstatic void *volatile kept;"
    members = "".join(f"long member{number};" for number in range(16))
    for number in range(TYPES):
        yield f"struct type{number} {{ {members} }};"
    yield "static inline void inner(int size) { kept = malloc(size); }"
    for number in range(SITES):
        yield f"static void site{number}(void) {{ inner({number + 1}); }}"
        attributes = '__attribute__((used, section("sites")))'
        yield f"static void (*const entry{number})(void) {attributes} = site{number};"


def build() -> Path:
    Path("unit.c").write_text("\n".join(unit()))
    Path("main.c").write_text(MAIN)
    flags = ["-O2", "-g", "-fno-eliminate-unused-debug-types"]
    subprocess.run(["cc", *flags, "-c", "unit.c"], check=True)
    subprocess.run(["cc", *flags, "main.c", *["unit.o"] * UNITS, "-o", "large"], check=True)
    return Path("large").resolve()


def dwarf_bytes(program: Path) -> int:
    sections = subprocess.check_output(["size", "-A", program], text=True)
    return sum(map(int, re.findall(r"^\.debug_\w+ +(\d+)", sections, re.MULTILINE)))


def write_once(program: Path) -> tuple[float, float, float]:
    """Returns the seconds from SIGINT to detach and to exit, and the peak RssAnon in MiB."""
    with answering(program, environment={}) as target:
        ask(target, "go")
        with profiling(target.pid, "-r", "1") as tracer:
            ask(target, "go")
            start, released, most = time.monotonic(), 0.0, 0.0
            os.kill(tracer.pid, signal.SIGINT)
            while not os.waitid(os.P_PID, tracer.pid, os.WEXITED | os.WNOHANG | os.WNOWAIT):
                most = max(most, mebibytes(tracer.pid, "RssAnon"))
                if not released and not mebibytes(target.pid, "TracerPid"):
                    released = time.monotonic() - start
                time.sleep(0.001)
            return released, time.monotonic() - start, most


def measure(repeats: int) -> Iterator[Figure]:
    program = build()
    runs = [write_once(program) for _ in range(min(repeats, 5))]
    released, written, memory = (float(statistics.median(each)) for each in zip(*runs))
    yield "stacks, and DWARF", f"{UNITS * SITES:,}, {dwarf_bytes(program) / 1e6:.0f} MB"
    yield "from Ctrl-C until the target is detached", f"{1000 * released:.0f} ms"
    yield "from Ctrl-C until the profile is written", f"{written:.2f} s"
    yield "the tracer's anonymous memory", f"{memory:.0f} MiB"
