"""What being traced would take from a process: its children's privileges and tracers, and the rest
of a blocking write."""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
from pathlib import Path

import pytest

from harness.tracer import BINARY
from harness.unharmed import assert_rounds, wait_until_asleep

NOBODY = 65534
AS_NOBODY = dict(user=NOBODY, group=NOBODY, extra_groups=[])

makes_set_uid = pytest.mark.needs_root("make a set-uid program")


@pytest.fixture
def public(cleanup, build):
    """A folder that the user nobody owns, with the profiler, a target and a set-uid `id`."""
    folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory()))
    for program in (BINARY, build("spawner"), shutil.which("id")):
        shutil.copy(program, folder)
    (folder / "id").chmod(0o4755)
    os.chown(folder, NOBODY, NOBODY)
    return folder


@makes_set_uid
@pytest.mark.only_fast
@pytest.mark.parametrize("follows, user", [(False, 0), (True, NOBODY)], ids=["default", "followed"])
def test_set_uid_helper_keeps_its_privilege_or_we_say_so(public, spawn, attach, follows, user):
    target = spawn(public / "spawner", public / "id", "-u", cwd=public, **AS_NOBODY)
    target.expect("ready")
    options = dict(directory=public, cwd=public, binary=public / BINARY.name, **AS_NOBODY)
    tracer = attach(target, *(["--follow-forks"] if follows else []), **options)
    target.send()
    target.expect(str(user))
    target.expect("done")
    assert_rounds(tracer.finish(), 1)
    assert ("id runs without its set-uid" in tracer.stderr) == follows


@pytest.mark.only_fast
def test_debugger_can_trace_a_child_that_we_do_not_follow(launch):
    command = ["gdb", "-nx", "-batch", "-ex", "run", "/bin/true"]
    tracer = launch(*command, options=["--no-follow-forks", "-r", "auto"], stdin=subprocess.DEVNULL)
    assert tracer.profile().total().alloc_objects > 0
    tracer.lines.read_to_end()
    assert "exited normally" in tracer.lines.text


@pytest.mark.parametrize("call", ["write", "writev", "sendfile"])
@pytest.mark.parametrize("outcome", ["whole", "short"])
def test_write_that_a_signal_cuts_short_is_reported(cleanup, start, attach, call, outcome):
    ours, theirs = map(cleanup.enter_context, socket.socketpair())
    target = start("long_write", call, stderr=theirs)
    tracer = attach(target)
    target.send()
    target.expect("calling")
    left = (1 << 20) - len(ours.recv(1))
    if outcome == "short":
        wait_until_asleep(target)
        target.signal(signal.SIGWINCH)
    while outcome == "whole" and left:
        left -= len(ours.recv(left))
    target.expect(outcome)
    assert tracer.stop() == 0
    assert ("short count" in tracer.stderr) == (outcome == "short")
