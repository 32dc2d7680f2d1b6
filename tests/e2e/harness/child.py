"""A process that a test starts, and that never outlives the test."""

import contextlib
import os
import signal
import subprocess

from harness.waiting import PATIENCE


class Child:
    """Leads a process group of its own, so that close() also ends what it has started."""

    def __init__(self, command, **popen_options):
        self.process = subprocess.Popen(
            [str(word) for word in command], bufsize=0, process_group=0, **popen_options
        )
        self.pid = self.process.pid

    def signal(self, number):
        self.process.send_signal(number)

    def wait(self, timeout=PATIENCE):
        """The exit status, or minus the number of the fatal signal."""
        return self.process.wait(timeout)

    def kill_group(self):
        # Once it has been reaped, a process with its pid is somebody else's.
        if self.process.returncode is None or not os.path.exists(f"/proc/{self.pid}"):
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self.pid, signal.SIGKILL)

    def close(self):
        self.kill_group()
        self.process.wait(PATIENCE)
        for pipe in (self.process.stdin, self.process.stdout, self.process.stderr):
            if pipe:
                pipe.close()
