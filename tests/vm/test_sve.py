"""A thread's SVE registers survive the system calls that the profiler has it make."""

import itertools

import pytest

from harness.kills import is_killed_at
from harness.unharmed import assert_rounds, assert_unharmed

pytestmark = pytest.mark.only_on("aarch64")


def test_live_registers_survive_a_first_and_a_second_run(start, record):
    target = start("vector_witness")
    code = target.code()
    for _ in range(2):
        assert_rounds(record(target), 1)
        assert_unharmed(target, code)
    assert target.finish() == 0


@pytest.mark.only_fast
def test_live_registers_survive_a_kill_at_every_step(build, start, attach):
    for step in itertools.count(1):
        target = start("vector_witness")
        killed = is_killed_at(step, target, build, attach)
        assert target.finish() == 0
        if not killed:
            break
    assert step > 50, "the shim sees too few steps"
