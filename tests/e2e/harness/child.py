"""A process that a test starts, and that never outlives the test."""

import contextlib
import os
import signal
import subprocess

from harness.waiting import TIMEOUT


class Child:
    """The child leads its own process group, so that close() also kills its descendants."""

    def __init__(self, command, **popen_options):
        self.process = subprocess.Popen(
            [str(word) for word in command], bufsize=0, process_group=0, **popen_options
        )
        self.pid = self.process.pid

    def signal(self, number):
        self.process.send_signal(number)

    def wait(self, timeout=TIMEOUT):
        """The exit status, or minus the number of the fatal signal."""
        return self.process.wait(timeout)

    def kill_group(self):
        # Once the child has been reaped, its pid may be reused by an unrelated process.
        if self.process.returncode is None or not os.path.exists(f"/proc/{self.pid}"):
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self.pid, signal.SIGKILL)

    def close(self):
        self.kill_group()
        self.process.wait(TIMEOUT)
        for pipe in (self.process.stdin, self.process.stdout, self.process.stderr):
            if pipe:
                pipe.close()
