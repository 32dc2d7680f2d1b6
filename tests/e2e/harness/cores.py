"""Makes core files of targets. Each function returns the file's path."""

import resource
import signal
import subprocess
from pathlib import Path

from harness.waiting import TIMEOUT


def by_gcore(target, directory):
    command = ["gcore", "-o", directory / "gcore", str(target.pid)]
    subprocess.run(command, check=True, capture_output=True, timeout=TIMEOUT)
    return directory / f"gcore.{target.pid}"


def by_kernel(target, directory):
    """Ends the target, which runs in `directory`. Where the kernel sends cores elsewhere, or may
    write none, this is gcore's core: those settings belong to the whole machine."""
    pattern = Path("/proc/sys/kernel/core_pattern").read_text()
    _, most = resource.prlimit(target.pid, resource.RLIMIT_CORE)
    if not pattern.startswith("core") or "/" in pattern or most != resource.RLIM_INFINITY:
        return by_gcore(target, directory)
    resource.prlimit(target.pid, resource.RLIMIT_CORE, (most, most))
    target.signal(signal.SIGABRT)
    assert target.wait() == -signal.SIGABRT
    [core] = directory.glob("core*")
    return core
