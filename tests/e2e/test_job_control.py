"""A job-control stop stays a stop, and ends only with SIGCONT."""

import os
import signal

import pytest

from harness.unharmed import assert_detached, assert_rounds, assert_unharmed
from harness.waiting import is_readable, wait_until

each_target = pytest.mark.parametrize("name", ["rounds", "commotion"])


def stop(target, number=signal.SIGSTOP):
    """Stops the target, then sends it a line. Any answer before resume() shows that it ran."""
    target.signal(number)
    report = wait_until(
        lambda: os.waitid(os.P_PID, target.pid, os.WSTOPPED | os.WNOHANG), "its parent is told"
    )
    assert (report.si_code, report.si_status) == (os.CLD_STOPPED, number)
    target.send()


def resume(target):
    assert not is_readable(target.process.stdout, 0), "the target ran while it was stopped"
    target.signal(signal.SIGCONT)
    target.expect("done")


def assert_left_stopped(target, code):
    wait_until(lambda: target.states() == {"T"}, "every thread is stopped")
    assert_detached(target, code)
    resume(target)


@each_target
def test_stopped_target_stays_stopped(start, attach, name):
    target = start(name)
    code = target.code()
    stop(target)
    attach(target, "-d", "100ms").profile()
    assert_left_stopped(target, code)


@each_target
@pytest.mark.parametrize("number", [signal.SIGSTOP, signal.SIGTSTP], ids=lambda each: each.name)
def test_target_stopped_during_the_run_stays_stopped(start, attach, name, number):
    target = start(name)
    code = target.code()
    tracer = attach(target)
    target.work()
    stop(target, number)
    tracer.finish()
    assert_left_stopped(target, code)


def test_target_continued_during_the_run_is_profiled_and_left_running(start, attach):
    target = start("rounds")
    code = target.code()
    stop(target)
    tracer = attach(target)
    resume(target)
    assert_rounds(tracer.finish(), 1)
    assert_unharmed(target, code)


@each_target
def test_target_can_be_stopped_and_continued_again_and_again(start, attach, name):
    target = start(name)
    code = target.code()
    tracer = attach(target)
    for _ in range(10):
        stop(target)
        resume(target)
    assert tracer.finish().total().alloc_objects >= 20
    assert_unharmed(target, code)
