"""The target's own signals reach it as if nobody traced it."""

import ctypes
import os
import signal

import pytest

from harness.cpu import CPU
from harness.target import LIBC
from harness.unharmed import assert_detached, assert_rounds

SI_USER, SI_QUEUE, SI_TKILL = 0, -1, -6
SEGV_MAPERR = 1


def queue_signal(target, number, value):
    assert LIBC.sigqueue(target.pid, int(number), ctypes.c_void_p(value)) == 0


@pytest.mark.parametrize("name", ["SIGUSR1", "SIGINT", "SIGTRAP", "SIGRTMIN"])
def test_sent_signal_arrives_with_its_siginfo(start, attach, name):
    number = getattr(signal, name)
    target = start("signal_echo")
    tracer = attach(target)
    target.work()
    target.signal(number)
    target.expect(f"{number:d} {SI_USER} {os.getpid()} 0")
    queue_signal(target, number, 1234)
    target.expect(f"{number:d} {SI_QUEUE} {os.getpid()} 1234")
    target.work()
    assert_rounds(tracer.finish(), 2)


@pytest.mark.parametrize(
    "cause, echo",
    [
        ("raise", f"{signal.SIGTRAP:d} {SI_TKILL} {{pid}} 0"),
        ("breakpoint", f"{signal.SIGTRAP:d} {CPU.breakpoint_code} 0 0"),
        ("fault", f"{signal.SIGSEGV:d} {SEGV_MAPERR} 0x123"),
    ],
    ids=["raise", "breakpoint", "fault"],
)
def test_signal_that_the_target_causes_reaches_its_handler(start, attach, cause, echo):
    target = start("signal_echo")

    def cause_signal():
        target.send(cause)
        target.expect(echo.format(pid=target.pid))
        target.expect("done")

    tracer = attach(target)
    cause_signal()
    cause_signal()
    assert_rounds(tracer.finish(), 2)
    cause_signal()


def test_real_time_signals_queued_across_a_detach_all_arrive_in_order(start, attach):
    target = start("signal_echo")
    tracer = attach(target)
    for value in range(500):
        queue_signal(target, signal.SIGRTMIN, value)
        if value == 250:
            tracer.signal(signal.SIGINT)
    for value in range(500):
        target.expect(f"{signal.SIGRTMIN:d} {SI_QUEUE} {os.getpid()} {value}")
    assert tracer.wait() == 0
    target.work()


@pytest.mark.parametrize("stack", ["usual", "alternate"])
def test_handler_that_interrupted_a_breakpoint_returns_safely_after_detach(start, attach, stack):
    target = start("parked_handler", stack)
    code = target.code()
    for _ in range(5):
        tracer = attach(target)
        target.send()
        target.expect("parked")
        assert tracer.stop() == 0, tracer.stderr
        assert_detached(target, code)
        target.work()
    assert target.finish() == 0
