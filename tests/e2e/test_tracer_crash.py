"""A tracer that crashes restores the target first, and then dies of its signal."""

import itertools
import signal

import pytest

from harness.unharmed import assert_unharmed, forbid_core_dumps

PTRACE_REQUESTS = {"CONT": 7, "DETACH": 17, "SEIZE": 0x4206, "INTERRUPT": 0x4207}

each_moment = pytest.mark.parametrize("moment", ["before", "after"])


@pytest.mark.parametrize("name", ["rounds", "commotion"])
@pytest.mark.parametrize("number", [signal.SIGSEGV, signal.SIGABRT], ids=lambda each: each.name)
def test_target_survives_a_fatal_signal_sent_to_the_tracer(start, attach, name, number):
    target = start(name)
    code = target.code()
    tracer = attach(target, preexec_fn=forbid_core_dumps)
    target.work()
    assert tracer.stop(number) == -number, tracer.stderr
    assert_unharmed(target, code)


@each_moment
def test_target_survives_a_fault_at_every_ptrace_call_of_a_run(start, survives_crash, moment):
    target = start("rounds")
    for call in itertools.count(1):
        if not survives_crash(target, call=call, moment=moment):
            break
    assert call > 5, "the shim sees too few calls"


@each_moment
@pytest.mark.parametrize("step", PTRACE_REQUESTS)
def test_busy_target_survives_a_fault_when_some_threads_are_done_and_others_not(
    start, survives_crash, step, moment
):
    target = start("commotion")
    fault = dict(request=PTRACE_REQUESTS[step], moment=moment)
    assert sum(survives_crash(target, call=call, **fault) for call in (1, 2, 7, 14, 20)) > 0


@pytest.mark.parametrize("name", ["SIGABRT", "SIGBUS", "SIGILL", "SIGFPE"])
def test_target_survives_a_signal_that_the_tracer_raises(start, survives_crash, name):
    fault = dict(request=PTRACE_REQUESTS["CONT"], call=5, moment="before")
    assert survives_crash(start("commotion"), signal=int(getattr(signal, name)), **fault)
