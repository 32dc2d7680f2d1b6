"""A stderr that takes nothing holds up neither the target nor the profile."""

import contextlib
import os
import pty
import re
import signal
import socket
import termios

import pytest

from harness import pprof, procfs
from harness.faults import with_preload
from harness.tracer import ARMED
from harness.unharmed import assert_rounds, assert_unharmed, forbid_core_dumps
from harness.waiting import LineReader, wait_until

pytestmark = pytest.mark.only_fast


class Blocked:
    """`write_end` takes nothing until read() is called."""

    def __init__(self, kind, cleanup):
        if kind == "socket":
            read_end, write_end = (end.detach() for end in socket.socketpair())
        else:
            read_end, write_end = pty.openpty() if kind == "terminal" else os.pipe()
        self.write_end = cleanup.enter_context(open(write_end, "wb", buffering=0))
        self._lines = LineReader(cleanup.enter_context(open(read_end, "rb", buffering=0)))
        if kind == "terminal":
            termios.tcflow(write_end, termios.TCOOFF)
            return
        os.set_blocking(write_end, False)
        for size in (4096, 1):
            with contextlib.suppress(BlockingIOError):
                while os.write(write_end, size * b"\n"):
                    pass
        os.set_blocking(write_end, kind != "non-blocking pipe")

    def read(self, last):
        """The messages up to the first that starts with `last`."""
        if self.write_end.isatty():
            termios.tcflow(self.write_end, termios.TCOON)
        lines = [""]
        while not lines[-1].startswith(last):
            lines.append(self._lines.line().rstrip("\r"))
        return [line for line in lines if line]


def attach_unheard(attach, target, *arguments, **options):
    """Learns that the target is armed from its code, since no message can say so."""
    code = target.code()
    tracer = attach(target, *arguments, **(options | {"wait": False}))
    wait_until(lambda: target.code() != code, "the target is armed")
    return tracer


@pytest.mark.parametrize("verbosity", [["-v"], []], ids=["verbose", "default"])
@pytest.mark.parametrize("kind", ["pipe", "non-blocking pipe", "socket", "terminal"])
def test_target_runs_and_the_messages_come_later(start, attach, cleanup, kind, verbosity):
    target, stderr = start("rounds"), Blocked(kind, cleanup)
    code = target.code()
    tracer = attach_unheard(attach, target, *verbosity, stderr=stderr.write_end)
    target.work()
    tracer.signal(signal.SIGUSR1)
    wait_until(tracer.output.exists, "the profile is written")
    assert os.get_blocking(stderr.write_end.fileno()) == (kind != "non-blocking pipe")

    *earlier, _ = stderr.read("Wrote")
    assert any(line.startswith(ARMED) for line in earlier)
    assert ("hooked" in earlier[0]) == bool(verbosity)
    target.work()
    tracer.signal(signal.SIGINT)
    stderr.read("Wrote")
    assert_rounds(tracer.profile(), 2)
    assert_unharmed(target, code)


def test_target_runs_while_a_slow_disk_takes_the_log(build, start, attach, tmp_path):
    """The library holds every write to stderr for as long as a file exists."""
    hold, log = tmp_path / "hold", tmp_path / "log"
    hold.touch()
    slow = with_preload(build("slow_stderr", "-shared", "-fPIC"), {"HOLD_FILE": str(hold)})
    target = start("rounds")
    with log.open("wb") as stderr:
        tracer = attach_unheard(attach, target, "-v", stderr=stderr, **slow)
    target.work()
    assert log.read_text() == ""
    hold.unlink()
    assert_rounds(tracer.finish(), 1)
    assert re.search(r"hooked .*profiling .*Profiled .*Wrote ", log.read_text(), re.DOTALL)


def test_flood_is_cut_in_order_and_counted_and_spares_the_summary(launch, cleanup):
    """Each exec of the shell logs its command line, and its hooks."""
    script = 'test $1 = 150 && echo done || exec sh -c "$0" "$0" $(($1 + 1)) $2'
    command = ["sh", "-c", script, script, 0, 4000 * "x"]
    stderr = Blocked("pipe", cleanup)
    tracer = launch(*command, options=["-v", "-r", "1G"], stderr=stderr.write_end)
    assert tracer.lines.line() == "done"
    wait_until(tracer.output.exists, "the profile is written")

    text = "\n".join(stderr.read("Wrote"))
    assert tracer.wait() == 0
    shown = [int(number) for number in re.findall(r"now runs .* (\d+) x", text)]
    lost = re.search(r"warning: (\d+) messages were lost here.*\nProfiled", text)
    assert shown == list(range(len(shown))) and 0 < len(shown) < 150
    assert int(lost[1]) >= 150 - len(shown)
    assert len(text) < 1 << 20


def test_sigterm_ends_a_run_whose_messages_cannot_be_written(start, attach, cleanup):
    target = start("rounds")
    code = target.code()
    tracer = attach_unheard(attach, target, stderr=Blocked("pipe", cleanup).write_end)
    target.work()
    assert tracer.stop(signal.SIGTERM) == 0
    assert_rounds(pprof.read(tracer.output), 1)
    assert_unharmed(target, code)


def test_crash_restores_the_target_and_ends(start, attach, cleanup):
    target, stderr = start("rounds"), Blocked("pipe", cleanup).write_end
    code = target.code()
    tracer = attach_unheard(attach, target, "-v", stderr=stderr, preexec_fn=forbid_core_dumps)
    target.work()
    assert tracer.stop(signal.SIGABRT) == -signal.SIGABRT
    assert_unharmed(target, code)


def test_message_of_a_forked_child_keeps_its_place(start, attach, cleanup):
    target, stderr = start("rounds"), Blocked("pipe", cleanup)
    tracer = attach(target, "--", "./missing", stderr=stderr.write_end, wait=False)
    wait_until(tracer.output.exists, "the profile is written")
    assert procfs.status(target.pid)["TracerPid"] == "0"
    text = "\n".join(stderr.read("Wrote"))
    assert re.search(r"profiling .*cannot run ./missing.*Profiled", text, re.DOTALL)
    assert tracer.wait() == 127
