"""Temporary cgroups, under cgroup v1 or v2, whichever has the controller."""

import contextlib
import itertools
import os
from pathlib import Path

from harness.waiting import wait_until

V1, V2 = Path("/sys/fs/cgroup/memory"), Path("/sys/fs/cgroup")
NUMBERS = itertools.count()


def try_remove(directory):
    with contextlib.suppress(OSError):
        directory.rmdir()
    return not directory.exists()


def wrapper_for(directory):
    return ["sh", "-c", f'echo $$ > {directory}/cgroup.procs && exec "$@"', "-"]


class MemoryCgroup:
    """`wrapper` is a command prefix that runs a command in the cgroup. Sizes are in bytes."""

    def __init__(self, directory):
        self.directory = directory
        self.is_v1 = (directory / "memory.limit_in_bytes").exists()
        self.limit = None
        self.wrapper = wrapper_for(directory)

    def set_limit(self, mebibytes):
        self.limit = mebibytes << 20
        self.write("memory.limit_in_bytes" if self.is_v1 else "memory.max", self.limit)

    def write(self, file, value):
        (self.directory / file).write_text(str(value))

    def container(self, remount):
        """As `wrapper`, with a cgroup namespace. With `remount`, only this cgroup is mounted, as a
        container runtime leaves it."""
        mount = f"mount -t cgroup2 - {V2}"
        if self.is_v1:
            mount = f"mkdir {V1} && mount -t cgroup -o memory - {V1}"
        script = f'mount -t tmpfs - {V2} && {mount} && exec "$@"' if remount else 'exec "$@"'
        return [*self.wrapper, "unshare", "--cgroup", "--mount", "sh", "-c", script, "-"]

    def start(self, spawn, program):
        target = spawn(*self.wrapper, program)
        target.expect("ready")
        return target

    def leak_up_to(self, loads, percent):
        """Has targets/loads.c leak until the anonymous memory is within a MiB of that share."""
        loads.work(f"malloc {max(0, self.limit * percent // 100 - self.anonymous()) >> 20}")

    def anonymous(self):
        return self._field("memory.stat", "rss" if self.is_v1 else "anon")

    def shared(self):
        return self._field("memory.stat", "shmem")

    def kernel_memory(self):
        if self.is_v1:
            return int((self.directory / "memory.kmem.usage_in_bytes").read_text())
        return self._field("memory.stat", "slab")

    def oom_kills(self):
        return self._field("memory.oom_control" if self.is_v1 else "memory.events", "oom_kill")

    def _field(self, file, name):
        lines = (self.directory / file).read_text().splitlines()
        return int(dict(line.split() for line in lines)[name])


@contextlib.contextmanager
def memory_cgroup(mebibytes):
    """Yields a new MemoryCgroup with no swap and this limit, which may be None."""
    directory = (V1 if V1.is_dir() else V2) / f"cmemprof-test-{os.getpid()}-{next(NUMBERS)}"
    directory.mkdir()
    try:
        assert (directory / "memory.stat").exists(), "the memory controller is not enabled"
        cgroup = MemoryCgroup(directory)
        for name in ("memory.swappiness", "memory.swap.max"):
            if (directory / name).exists():
                cgroup.write(name, 0)
        if mebibytes:
            cgroup.set_limit(mebibytes)
        yield cgroup
    finally:
        wait_until(lambda: try_remove(directory), "the cgroup is empty")


@contextlib.contextmanager
def memory_limit(mebibytes):
    """Yields a command prefix that runs a command in a new cgroup with this limit and no swap."""
    with memory_cgroup(mebibytes) as cgroup:
        yield cgroup.wrapper


@contextlib.contextmanager
def task_limit(tasks):
    """Yields a command prefix that runs a command in a new cgroup whose parent has this limit."""
    root = V2 / "pids" if (V2 / "pids").is_dir() else V2
    if root == V2:
        (root / "cgroup.subtree_control").write_text("+pids")
    outer = root / f"cmemprof-test-{os.getpid()}-{next(NUMBERS)}"
    inner = outer / "inner"
    inner.mkdir(parents=True)
    try:
        (outer / "pids.max").write_text(str(tasks))
        yield wrapper_for(inner)
    finally:
        wait_until(lambda: try_remove(inner) and try_remove(outer), "the cgroup is empty")
