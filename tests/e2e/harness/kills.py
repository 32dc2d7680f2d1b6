"""Kills a tracer, and checks that its target runs on."""

import signal

from harness import procfs
from harness.faults import FAULT_INJECTED, with_fault
from harness.tracer import ARMED


def assert_runs_on(target, descriptors):
    target.work()
    assert target.tracer_pids() == {0}
    assert not target.states() & {"T", "t"}
    assert procfs.descriptors(target.pid) == descriptors


def is_killed_at(step, target, build, attach, *options):
    """Runs a tracer that gets SIGKILL after this step, as fault_shim.c counts them, and asserts
    that the target runs on. Returns False if the run had fewer steps."""
    fault = with_fault(build, call=step, moment="after", signal=int(signal.SIGKILL))
    descriptors = procfs.descriptors(target.pid)
    tracer = attach(target, *options, rate="4K", **fault)
    tracer.wait_for_message((ARMED, FAULT_INJECTED))
    status = tracer.stop()
    assert status == (-signal.SIGKILL if FAULT_INJECTED in tracer.stderr else 0), tracer.stderr
    assert_runs_on(target, descriptors)
    return status != 0
