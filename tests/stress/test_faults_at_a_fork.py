"""The tracer's death, at any step of handling a fork, harms neither child nor parent."""

import signal

import pytest

from harness import procfs
from harness.faults import FAULT_INJECTED, with_fault
from harness.tracer import ARMED

ALLOCATIONS = -2  # See fault_shim.c.

either_way = pytest.mark.parametrize("follow", ["--no-follow-forks", "--follow-forks"])


@pytest.fixture
def fault_at_each_step(build, start, attach):
    """Profiles one fork for each step, with the fault after that step. Returns how many of the
    faults came while the target was armed."""

    def fault_at_each_step(*options, **fault):
        step, faults_while_armed = 1, 0
        while True:
            print("step:", step)
            target = start("offspring", "fork")
            code = target.code()
            settings = with_fault(build, call=step, moment="after", **fault)
            tracer = attach(target, *options, rate="4K", **settings)
            tracer.wait_for_message((ARMED, FAULT_INJECTED))
            target.send()
            target.expect("born")
            if fault.get("signal") != signal.SIGKILL:
                tracer.stop()
                [child] = procfs.children(target.pid)
                assert target.code() == code, tracer.stderr
                assert procfs.executable_bytes(child) == code, tracer.stderr
            target.work()  # The parent checks the child's status.
            tracer.stop()
            assert target.finish() == 0
            target.close()
            if FAULT_INJECTED not in tracer.stderr:
                return faults_while_armed
            faults_while_armed += ARMED in tracer.stderr
            step += 1 if faults_while_armed else 5  # Other tests take each step of the attach.

    return fault_at_each_step


@pytest.mark.only_fast
def test_kill_at_every_step_of_following_a_fork_is_harmless(fault_at_each_step):
    assert fault_at_each_step("--follow-forks", signal=int(signal.SIGKILL)) > 50


@either_way
def test_crash_at_every_step_of_a_fork_whose_child_stops_first_is_harmless(
    fault_at_each_step, follow
):
    assert fault_at_each_step(follow, child_first=1) > 20


@either_way
def test_running_out_of_memory_at_every_allocation_for_a_fork_is_harmless(
    fault_at_each_step, follow
):
    assert fault_at_each_step(follow, child_first=1, request=ALLOCATIONS, lasts=1) > 10
