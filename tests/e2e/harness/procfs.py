"""What /proc says about a process."""

import contextlib
from pathlib import Path


def status(tid):
    """The fields of a process's or a thread's status file, as text."""
    lines = Path(f"/proc/{tid}/status").read_text(errors="replace").splitlines()
    return {name: value.strip() for name, _, value in (line.partition(":") for line in lines)}


def thread_statuses(pid):
    """The status of each thread by its id, leaving out threads that end meanwhile."""
    statuses = {}
    for task in Path(f"/proc/{pid}/task").iterdir():
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            statuses[int(task.name)] = status(task.name)
    return statuses


def executable_bytes(pid):
    """The contents of each executable mapping of a file, by (path, start address)."""
    code = {}
    with open(f"/proc/{pid}/mem", "rb", buffering=0) as memory:
        for line in Path(f"/proc/{pid}/maps").read_text().splitlines():
            span, permissions, _, _, inode, *path = line.split(maxsplit=5)
            if "x" in permissions and inode != "0":
                start, end = (int(address, 16) for address in span.split("-"))
                memory.seek(start)
                code[path[0], start] = memory.read(end - start)
    return code


def kibibytes(pid, field):
    return int(status(pid)[field].removesuffix("kB"))


def mappings(pid):
    return Path(f"/proc/{pid}/maps").read_text().splitlines()


def descriptors(pid):
    return sorted(entry.name for entry in Path(f"/proc/{pid}/fd").iterdir())


def children(pid):
    return [int(word) for word in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]
