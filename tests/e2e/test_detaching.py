"""However a run ends, it writes a profile and leaves the target as it was."""

import os
import signal

import pytest

from harness import pprof
from harness.unharmed import (
    assert_rounds, assert_says, assert_unharmed, changed_code, forbid_core_dumps
)

TARGET_KILLED = 4

WAYS_TO_END = {
    "SIGINT": lambda tracer: tracer.signal(signal.SIGINT),
    "SIGTERM": lambda tracer: tracer.signal(signal.SIGTERM),
    "SIGHUP": lambda tracer: tracer.signal(signal.SIGHUP),
    "Ctrl-Z": lambda tracer: tracer.signal(signal.SIGTSTP),
    "closed stderr": lambda tracer: tracer.close_stderr(),
}

each_target = pytest.mark.parametrize("name", ["rounds", "commotion"])


@each_target
@pytest.mark.parametrize("way", WAYS_TO_END)
def test_interrupted_run_gives_a_profile_and_restores_the_code(start, attach, name, way):
    target = start(name)
    code = target.code()
    tracer = attach(target)
    assert changed_code(code, target.code()) != []
    target.work()
    WAYS_TO_END[way](tracer)
    assert tracer.profile().total().alloc_objects > 0
    assert_unharmed(target, code)


@each_target
def test_run_ends_by_itself_after_its_duration(start, attach, name):
    target = start(name)
    code = target.code()
    profile = attach(target, "-d", "200ms").profile()
    assert_says("\n".join(profile.comments), "duration")
    assert_unharmed(target, code)


def test_signal_sent_twice_still_gives_a_profile(start, attach):
    """timeout(1) signals its child and then its whole group."""
    target = start("commotion")
    code = target.code()
    tracer = attach(target)
    target.work()
    tracer.signal(signal.SIGTERM)
    tracer.signal(signal.SIGINT)
    tracer.signal(signal.SIGTERM)
    assert tracer.profile().total().alloc_objects > 0
    assert_unharmed(target, code)


@each_target
def test_exit_of_the_target_gives_a_profile(start, attach, name):
    target = start(name)
    tracer = attach(target)
    target.work()
    assert target.finish() == 0
    assert tracer.profile().total().alloc_objects > 0


def test_failing_exit_of_the_target_is_for_its_parent_alone(spawn, attach):
    target = spawn("sh", "-c", "echo ready; read line; exit 7")
    target.expect("ready")
    tracer = attach(target)
    assert target.finish() == 7
    assert tracer.wait() == 0


@each_target
@pytest.mark.parametrize("signal_name", ["SIGTERM", "SIGKILL", "SIGSEGV", "SIGTRAP"])
def test_death_of_the_target_gives_a_profile_and_status_4(start, attach, name, signal_name):
    number = getattr(signal, signal_name)
    target = start(name)
    forbid_core_dumps(target.pid)
    tracer = attach(target)
    target.work()
    target.signal(number)
    assert target.wait() == -number
    assert tracer.wait() == TARGET_KILLED, tracer.stderr
    assert_says(tracer.stderr, signal_name)
    assert pprof.read(tracer.output).total().alloc_objects > 0


def test_parent_is_told_of_the_death_before_the_profile_is_written(start, tool, breakpoints):
    target = start("rounds")
    read_end, write_end = os.pipe()
    with open(read_end, "rb") as reader:
        with open(write_end, "wb", buffering=0) as writer:
            os.set_blocking(write_end, False)
            filling = writer.write(bytes(1 << 22))
            os.set_blocking(write_end, True)
            arguments = ["-p", target.pid, "--breakpoints", breakpoints, "-r", 1, "-o", "-"]
            tracer = tool(*arguments, stdout=writer)
        tracer.wait_until_armed()
        target.work()
        assert target.finish() == 0
        reader.read(filling)
        assert tracer.wait() == 0, tracer.stderr
        assert_rounds(pprof.Profile(reader.read()), 1)
