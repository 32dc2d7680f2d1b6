"""SIGKILL of the tracer, at any step of arming a forked child, harms neither child nor parent."""

import signal

import pytest

from harness.faults import FAULT_INJECTED, with_fault
from harness.tracer import ARMED

pytestmark = pytest.mark.only_fast


def test_kill_at_every_step_of_following_a_fork_is_harmless(build, start, attach):
    step, kills_while_armed = 1, 0
    while True:
        target = start("offspring", "fork")
        fault = with_fault(build, call=step, moment="after", signal=int(signal.SIGKILL))
        tracer = attach(target, "--follow-forks", rate="4K", **fault)
        tracer.wait_for_message((ARMED, FAULT_INJECTED))
        target.send()
        target.expect("born")
        target.work()  # The parent checks the child's status.
        tracer.stop()
        assert target.finish() == 0
        target.close()
        if FAULT_INJECTED not in tracer.stderr:
            break
        kills_while_armed += ARMED in tracer.stderr
        step += 1 if kills_while_armed else 5  # Other tests take each step of the attach.
    assert kills_while_armed > 50, "the shim sees too few steps"
