"""Temporary memory cgroups, under cgroup v1 or v2, whichever has the memory controller."""

import contextlib
import os
from pathlib import Path

from harness.waiting import wait_until

V1, V2 = Path("/sys/fs/cgroup/memory"), Path("/sys/fs/cgroup")


def try_remove(directory):
    with contextlib.suppress(OSError):
        directory.rmdir()
    return not directory.exists()


@contextlib.contextmanager
def memory_limit(mebibytes):
    """Yields a command prefix that runs a command in a new cgroup with this limit and no swap."""
    directory = (V1 if V1.is_dir() else V2) / f"cmemprof-test-{os.getpid()}"
    settings = {
        "memory.limit_in_bytes": mebibytes << 20,
        "memory.swappiness": 0,
        "memory.max": mebibytes << 20,
        "memory.swap.max": 0,
    }
    directory.mkdir()
    try:
        known = {name: value for name, value in settings.items() if (directory / name).exists()}
        assert known, "the memory controller is not enabled"
        for name, value in known.items():
            (directory / name).write_text(str(value))
        yield ["sh", "-c", f'echo $$ > {directory}/cgroup.procs && exec "$@"', "-"]
    finally:
        wait_until(lambda: try_remove(directory), "the cgroup is empty")
