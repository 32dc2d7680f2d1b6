"""A target that dies while its threads make threads and children of every kind ends the run."""

import signal

from harness.faults import FAULT_INJECTED, with_fault

TARGET_KILLED = 4
CONSUMPTIONS = -3  # See fault_shim.c.


def test_100_deaths_of_a_busy_target_each_end_the_run(start, attach):
    for _ in range(100):
        target = start("commotion")
        tracer = attach(target, rate="1G")
        target.signal(signal.SIGKILL)
        assert tracer.wait() == TARGET_KILLED, tracer.stderr
        target.close()


def test_death_ends_the_run_while_a_new_thread_awaits_its_parents_event(build, start, attach):
    target = start("late_threads")
    fault = dict(child_first=1, request=CONSUMPTIONS, call=1, moment="before")
    tracer = attach(target, **with_fault(build, signal=9, victim=target.pid, **fault))
    tracer.wait_until_armed()
    target.send("go")
    assert tracer.wait() == TARGET_KILLED, tracer.stderr
    assert FAULT_INJECTED in tracer.stderr
