"""System call injection is invisible to the thread that the tracer uses for it."""

import itertools
import resource
import signal

import pytest

from harness.faults import FAULT_INJECTED, with_fault
from harness.unharmed import assert_detached, assert_says, assert_unharmed, wait_until_asleep
from harness.waiting import wait_until

pytestmark = pytest.mark.only_fast

AN_HOUR = 3_600_000


def signal_at_each_step(build, attach, target, number, at_rest=False):
    """Attaches repeatedly, and yields after each run. In run N, the target gets the signal after
    the tracer's Nth step, as fault_shim.c counts them."""
    for step in itertools.count(1):
        fault = dict(call=step, moment="after", signal=int(number), victim=target.pid)
        tracer = attach(target, rate="1G", **with_fault(build, at_rest=int(at_rest), **fault))
        tracer.wait_until_armed()
        if at_rest:
            wait_until_asleep(target)
        assert tracer.stop() == 0, tracer.stderr
        if FAULT_INJECTED not in tracer.stderr:
            assert step > 50, "the shim sees too few steps"
            return
        yield


@pytest.mark.parametrize("call", ["epoll_pwait", "nanosleep", "read"])
def test_handled_signal_at_any_step_interrupts_a_sleeping_call(build, start, attach, call):
    target = start("blocking_call", call)

    def block():
        target.send(AN_HOUR)
        target.expect("calling")
        wait_until_asleep(target)

    block()
    # A signal between the kernel's restart of a call and its new entry would not interrupt it.
    for _ in signal_at_each_step(build, attach, target, signal.SIGUSR1, at_rest=True):
        target.expect("interrupted by a handler")
        block()


def test_stop_signal_at_any_step_leaves_the_target_stopped(build, start, attach):
    target = start("rounds")
    code = target.code()
    for _ in signal_at_each_step(build, attach, target, signal.SIGSTOP):
        wait_until(lambda: target.states() == {"T"}, "the target is stopped")
        target.signal(signal.SIGCONT)
        assert_unharmed(target, code)


def test_target_that_is_killed_at_any_step_ends_the_run(build, start, attach):
    for step in itertools.count(1):
        target = start("rounds")
        kill = dict(call=step, moment="after", signal=int(signal.SIGKILL), victim=target.pid)
        tracer = attach(target, "--", "true", **with_fault(build, **kill))
        status = tracer.wait()
        if FAULT_INJECTED not in tracer.stderr:
            break
        assert status in (0, 4, 125), tracer.stderr
        assert target.wait() == -signal.SIGKILL
    assert step > 50, "the shim sees too few steps"


def test_target_with_no_free_descriptor_is_refused_with_the_remedy(start, attach):
    target = start("rounds")
    code = target.code()
    resource.prlimit(target.pid, resource.RLIMIT_NOFILE, (3, 3))
    tracer = attach(target, wait=False)
    assert tracer.wait() == 1
    assert_says(tracer.stderr, "memfd_create", "one free descriptor", "--breakpoints trap")
    assert_detached(target, code)
    target.work()
