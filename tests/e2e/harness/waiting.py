"""Waits with deadlines, so that a broken test fails and does not hang."""

import os
import select
import time

# How many times slower an emulated machine is. The targets' threads pause that much longer.
SLOWDOWN = int(os.environ.get("CMEMPROF_TEST_SLOWDOWN", 1))
TIMEOUT = max(60, 10 * SLOWDOWN)  # Seconds. Only a broken run waits this long.


def wait_until(condition, what, timeout=TIMEOUT):
    """Polls state that no pipe announces, such as /proc. Returns the first true value."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, f"timed out waiting until {what}"
        time.sleep(0.002)
    return value


def is_readable(pipe, timeout):
    """Uses poll(), because select() fails on a descriptor above 1023."""
    poll = select.poll()
    poll.register(pipe, select.POLLIN)
    return bool(poll.poll(1000 * max(0, timeout)))


class LineReader:
    """The lines of a pipe. `text` holds all that has been read so far."""

    def __init__(self, pipe):
        self._pipe = pipe
        self._data = bytearray()
        self._consumed = 0

    @property
    def text(self):
        return self._data.decode(errors="replace")

    def line(self, timeout=TIMEOUT):
        """The next line without its newline, or None once the pipe has ended."""
        deadline = time.monotonic() + timeout
        while (end := self._data.find(b"\n", self._consumed)) < 0:
            if not self._fill(deadline):
                return None
        start, self._consumed = self._consumed, end + 1
        return self._data[start:end].decode(errors="replace")

    def read_to_end(self, timeout=TIMEOUT):
        deadline = time.monotonic() + timeout
        while self._fill(deadline):
            pass

    def read_waiting(self):
        while not self._pipe.closed and is_readable(self._pipe, 0) and self._fill(0):
            pass

    def _fill(self, deadline):
        if self._pipe.closed:
            return False
        readable = is_readable(self._pipe, deadline - time.monotonic())
        assert readable, f"timed out reading a pipe; it has given:\n{self.text[-2000:]}"
        chunk = os.read(self._pipe.fileno(), 65536)
        self._data += chunk
        return bool(chunk)
