"""Keeps the profiler in the midst of reading a heap, with targets/slow_memory_shim.c."""

from harness.faults import with_preload
from harness.waiting import wait_until


class SlowMemory:
    """`options` are for Popen. With them, reading 64 MB takes 5 s, until speed_up()."""

    def __init__(self, build, directory):
        self._flag = directory / "slow"
        self._flag.touch()
        library = build("slow_memory_shim", "-shared", "-fPIC")
        self.options = with_preload(library, {"SLOW_WHILE": str(self._flag)})

    def wait_for_reads(self, count=3):
        """Each takes 20 ms."""
        goal = self._flag.stat().st_size + count
        wait_until(lambda: self._flag.stat().st_size >= goal, "the heap is being read")

    def speed_up(self):
        self._flag.unlink()
