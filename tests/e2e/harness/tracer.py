"""One run of cmemprof-attach."""

import contextlib
import os
import re
import resource
import signal
import subprocess
import tempfile
from pathlib import Path

from harness import pprof
from harness.child import Child
from harness.programs import REPOSITORY
from harness.waiting import TIMEOUT, LineReader

DEFAULT_BINARY = REPOSITORY / "build" / "cmemprof-attach"
BINARY = Path(os.environ.get("CMEMPROF_ATTACH", DEFAULT_BINARY)).resolve()
ARMED = "cmemprof-attach: profiling "
SANITIZER_REPORT = re.compile(r"(ERROR|WARNING|SUMMARY): \w+Sanitizer|: runtime error: ")
MAX_MEBIBYTES = 2048
SANITIZED = BINARY.is_file() and b"__asan_report_" in BINARY.read_bytes()
# ASan would forbid core dumps, and a launched command would inherit that.
os.environ.setdefault("ASAN_OPTIONS", f"hard_rss_limit_mb={MAX_MEBIBYTES}:disable_coredump=0")


def cap_memory(pid):
    """Makes a runaway tracer fail its test before it exhausts the machine's memory. A sanitized
    build is limited through ASAN_OPTIONS instead."""
    if not SANITIZED:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            resource.prlimit(pid, resource.RLIMIT_DATA, (MAX_MEBIBYTES << 20,) * 2)


class Tracer(Child):
    """A running cmemprof-attach. profile() reads `output`, which `arguments` must name with -o."""

    def __init__(self, arguments, output=None, wrapper=(), binary=BINARY, **popen_options):
        self.output = output
        self._stdout = tempfile.TemporaryFile()
        defaults = dict(stdin=subprocess.DEVNULL, stdout=self._stdout, stderr=subprocess.PIPE)
        super().__init__([*wrapper, binary, *arguments], **(defaults | popen_options))
        if "--" not in arguments:  # A command would inherit the cap, and ASan cannot run under it.
            cap_memory(self.pid)
        self._messages = LineReader(self.process.stderr)

    @property
    def status(self):
        return self.process.returncode

    @property
    def stderr(self):
        """The messages read so far: all of them after wait()."""
        return self._messages.text

    @property
    def stdout(self):
        """The bytes written to stdout."""
        if self._stdout.closed:
            return self._last_stdout
        descriptor = self._stdout.fileno()
        return os.pread(descriptor, os.fstat(descriptor).st_size, 0)

    def messages_so_far(self):
        self._messages.read_waiting()
        return self.stderr

    def wait_for_message(self, prefix):
        while (line := self._messages.line()) is not None:
            if line.startswith(prefix):
                return line
        raise AssertionError(f"status {self.wait()} before saying {prefix!r}:\n{self.stderr}")

    def wait_until_armed(self):
        self.wait_for_message(ARMED)

    def close_stderr(self):
        self.process.stderr.close()

    def wait(self, timeout=TIMEOUT):
        """Returns the exit status, and fails on a sanitizer report. Closes the tracer's stdout and
        stderr now, because one test may run hundreds of tracers."""
        if self.process.stderr:
            self._messages.read_to_end(timeout)
            self.close_stderr()
        status = super().wait(timeout)
        self._last_stdout = self.stdout
        self._stdout.close()
        assert not SANITIZER_REPORT.search(self.stderr), self.stderr
        return status

    def stop(self, number=signal.SIGINT):
        """Ends the run with a signal, and returns the exit status."""
        self.signal(number)
        return self.wait()

    def profile(self):
        """Waits for the run to succeed, and reads what it wrote."""
        assert self.wait() == 0, self.stderr
        return pprof.read(self.output)

    def finish(self):
        """Ends the run as Ctrl-C does, and returns its profile."""
        self.stop()
        return self.profile()

    def close(self):
        super().close()
        self._stdout.close()
