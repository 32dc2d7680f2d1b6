"""A thread's SVE registers survive the system calls that the profiler has it make."""

import itertools

import pytest

from harness.kills import is_killed_at
from harness.unharmed import assert_rounds, assert_says, assert_unharmed

pytestmark = pytest.mark.only_on("aarch64")


@pytest.fixture
def start_witness(start):
    return lambda length: start("vector_witness", length, flags=["-Wl,-z,separate-code"])


def test_live_registers_survive_a_first_and_a_second_run(start_witness, record):
    target = start_witness(64)
    code = target.code()
    for _ in range(2):
        assert_rounds(record(target), 1)
        assert_unharmed(target, code)
    assert target.finish() == 0


@pytest.mark.only_fast
def test_registers_that_are_too_long_to_save_are_left_alone(start_witness, attach):
    target = start_witness(256)
    code = target.code()
    tracer = attach(target, wait=False)
    assert tracer.wait() == 1
    assert_says(tracer.stderr, "--breakpoints trap")
    assert_unharmed(target, code)


@pytest.mark.only_fast
def test_live_registers_survive_a_kill_at_every_step(build, start_witness, attach):
    for step in itertools.count(1):
        target = start_witness(32)
        killed = is_killed_at(step, target, build, attach)
        assert target.finish() == 0
        if not killed:
            break
    assert step > 50, "the shim sees too few steps"
