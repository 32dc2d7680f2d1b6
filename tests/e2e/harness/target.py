"""A program to be profiled, driven by lines on its stdin and stdout."""

import ctypes
import subprocess

from harness import procfs
from harness.child import Child
from harness.waiting import TIMEOUT, LineReader

PR_SET_PTRACER = 0x59616D61
PR_SET_PTRACER_ANY = ctypes.c_ulong(-1)
LIBC = ctypes.CDLL(None)


def allow_any_tracer():
    """The tracer is the target's sibling, which Yama would refuse. Harmless without Yama."""
    LIBC.prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY, 0, 0, 0)


class Target(Child):
    def __init__(self, command, **popen_options):
        defaults = dict(stdin=subprocess.PIPE, stdout=subprocess.PIPE, preexec_fn=allow_any_tracer)
        super().__init__(command, **(defaults | popen_options))
        self._output = LineReader(self.process.stdout)

    def send(self, line="go"):
        self.process.stdin.write(f"{line}\n".encode())

    def read_line(self, timeout=TIMEOUT):
        line = self._output.line(timeout)
        assert line is not None, f"the target ended with status {self.wait()}"
        return line

    def expect(self, expected, timeout=TIMEOUT):
        line = self.read_line(timeout)
        assert line == expected, f"the target said {line!r}, not {expected!r}"

    def work(self, line="go"):
        """Sends a line, which starts one round of work, and waits for "done"."""
        self.send(line)
        self.expect("done")

    def finish(self):
        """Closes the target's stdin, and returns its exit status."""
        self.process.stdin.close()
        return self.wait()

    def code(self):
        """A snapshot of the target's code, for comparing with a later one."""
        return procfs.executable_bytes(self.pid)

    def tracer_pids(self):
        """The TracerPid of each thread, as a set: {0} when none is traced."""
        return {int(status["TracerPid"]) for status in procfs.thread_statuses(self.pid).values()}

    def states(self):
        """The state letter of each thread, as a set: {"T"} when all are stopped."""
        return {status["State"][0] for status in procfs.thread_statuses(self.pid).values()}
