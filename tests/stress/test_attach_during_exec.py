"""An attach that races an exec by one of many threads neither hangs nor fails."""

import pytest


def test_attaches_to_a_process_that_keeps_calling_exec(start, attach):
    target = start("exec_loop")
    for _ in range(200):
        tracer = attach(target)
        assert tracer.stop() == 0 and "not profiled" not in tracer.stderr, tracer.stderr
        assert target.process.poll() is None


@pytest.mark.only_fast
def test_hands_off_runs_of_a_process_that_keeps_calling_exec(start, attach):
    target = start("exec_loop")
    for number in range(15):
        tracer = attach(target, "--hands-off", "-d", f"{1 + 5 * number}ms")
        assert tracer.wait() == 0 and "not profiled" not in tracer.stderr, tracer.stderr
        assert target.process.poll() is None and target.tracer_pids() == {0}
