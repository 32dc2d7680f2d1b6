"""Starting, ending and watching the benchmark's own processes."""

import contextlib
import os
import resource
import signal
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import Any

BUILD = Path(__file__).resolve().parents[2] / "build"
PROFILER = BUILD / "cmemprof-attach"
TARGETS = BUILD.parent / "tests" / "targets"
MOST_BYTES = 4 << 30
TIMEOUT_SECONDS = 60

Process = subprocess.Popen[str]


@contextlib.contextmanager
def running(*command: object, **options: Any) -> Iterator[Process]:
    """The process and its children are killed at the end."""
    words = [str(word) for word in command]
    with subprocess.Popen(words, text=True, bufsize=1, process_group=0, **options) as process:
        try:
            hard_limit = resource.getrlimit(resource.RLIMIT_DATA)[1]
            resource.prlimit(process.pid, resource.RLIMIT_DATA, (MOST_BYTES, hard_limit))
            yield process
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def wait_for_line(lines: Any, text: str) -> str:
    """Reads up to the first line that contains the text, and returns the lines before that."""
    seen: list[str] = []
    for line in lines:
        if text in line:
            return "".join(seen)
        seen.append(line)
    raise RuntimeError(f"a program ended without saying {text!r}:\n{''.join(seen)}")


def cpu_seconds(pid: int) -> float:
    tasks = Path(f"/proc/{pid}/task").iterdir()
    return sum(int((task / "schedstat").read_text().split()[0]) for task in tasks) / 1e9


def mebibytes(pid: int, *fields: str) -> float:
    """The sum of some fields of the process's status."""
    lines = (line.partition(":") for line in Path(f"/proc/{pid}/status").read_text().splitlines())
    return sum(int(value.split()[0]) for name, _, value in lines if name in fields) / 1024
