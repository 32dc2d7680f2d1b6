"""A blocked call ends when and how it would have ended in a process that nobody traces."""

import contextlib
import signal
import threading
import time

import pytest

from harness.unharmed import wait_until_asleep

TIMED_CALLS = [
    "epoll_wait", "epoll_pwait", "poll", "nanosleep", "sigtimedwait", "socket_recv", "socket_read"
]
IGNORED = [signal.SIGUSR2, signal.SIGWINCH]  # One by SIG_IGN, the other by its default action.
AN_HOUR = 3_600_000

each_call = pytest.mark.parametrize("call", [*TIMED_CALLS, "read"])
each_timed_call = pytest.mark.parametrize("call", TIMED_CALLS)


def block(target, milliseconds):
    target.send(milliseconds)
    target.expect("calling")
    wait_until_asleep(target)


def assert_blocked_until_a_handler_runs(target):
    wait_until_asleep(target)
    target.signal(signal.SIGUSR1)
    target.expect("interrupted by a handler")


@contextlib.contextmanager
def stream_of_ignored_signals(target):
    enough = threading.Event()

    def send():
        while not enough.wait(0.01):
            for number in IGNORED:
                target.signal(number)

    sender = threading.Thread(target=send)
    sender.start()
    try:
        yield
    finally:
        enough.set()
        sender.join()


@each_call
@pytest.mark.parametrize("company", [(), ("alone",)], ids=["beside_a_thread", "alone"])
def test_attach_and_detach_interrupt_no_call(start, attach, call, company):
    target = start("blocking_call", call, *company)
    block(target, AN_HOUR)
    for _ in range(2):
        assert attach(target).stop() == 0
    assert_blocked_until_a_handler_runs(target)


@pytest.mark.parametrize("moment", ["before", "in_handler"])
def test_call_that_a_long_handler_has_ended_is_not_restarted(start, attach, moment):
    target = start("long_handler")
    wait_until_asleep(target)
    tracer = attach(target) if moment == "before" else None
    wait_until_asleep(target)
    target.signal(signal.SIGUSR1)
    target.expect("handling")
    tracer = tracer or attach(target)
    target.send()
    target.expect("EINTR")
    assert tracer.stop() == 0


@each_call
def test_only_a_handled_signal_interrupts_a_call(start, attach, call):
    target = start("blocking_call", call)
    attach(target)
    block(target, AN_HOUR)
    for number in IGNORED:
        target.signal(number)
        wait_until_asleep(target)
    assert_blocked_until_a_handler_runs(target)


@each_timed_call
def test_time_out_from_before_the_attach_expires_while_another_thread_allocates(
    start, attach, call
):
    target = start("blocking_call", call)
    block(target, 400)
    attach(target)
    target.expect("timed out")


@each_timed_call
def test_only_thread_keeps_its_time_out_across_a_whole_run(start, attach, call):
    """So it is the thread that makes the profiler's system calls. The time-out grows until the run
    fits into it, however slow the machine."""
    milliseconds = 400
    while True:
        target = start("blocking_call", call, "alone")
        began = time.monotonic()
        block(target, milliseconds)
        assert attach(target).stop() == 0
        taken = 1000 * (time.monotonic() - began)
        target.expect("timed out")
        if taken < milliseconds:
            break
        milliseconds = round(1.5 * taken)


@each_timed_call
def test_time_out_expires_after_the_detach(start, attach, call):
    target = start("blocking_call", call)
    tracer = attach(target)
    block(target, 300)
    assert tracer.stop() == 0
    target.expect("timed out")


@each_timed_call
def test_time_outs_expire_under_a_stream_of_ignored_signals(start, attach, call):
    target = start("blocking_call", call)
    attach(target)
    with stream_of_ignored_signals(target):
        for _ in range(3):
            block(target, 150)
            target.expect("timed out")


@each_timed_call
def test_call_does_not_inherit_the_deadline_of_an_earlier_one(start, attach, call):
    target = start("blocking_call", call)
    attach(target)
    for _ in range(3):
        block(target, 150)
        target.signal(IGNORED[0])
        target.expect("timed out")
