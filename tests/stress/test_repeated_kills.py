"""SIGKILL of the tracer, at any instant, never harms a target with fast breakpoints."""

import itertools
import random
import signal
import time

import pytest

from harness import procfs
from harness.kills import assert_runs_on, is_killed_at
from harness.unharmed import assert_rounds, assert_unharmed

pytestmark = pytest.mark.only_fast
each_main_thread = pytest.mark.parametrize("main_thread", ["asleep", "busy"])


@each_main_thread
def test_kill_at_every_step_of_a_first_run_is_harmless(build, start, attach, record, main_thread):
    for step in itertools.count(1):
        target = start("witness", main_thread)
        code = target.code()
        killed = is_killed_at(step, target, build, attach)
        assert_rounds(record(target), 1)
        assert_unharmed(target, code)
        target.close()
        if not killed:
            break
    assert step > 100, "the shim sees too few steps"


@pytest.mark.parametrize("options", ["", "--hands-off --no-walk"], ids=["traced", "hands_off"])
def test_kill_at_every_step_is_harmless_to_one_thread(build, start, attach, options):
    for step in itertools.count(1):
        target = start("rounds")
        killed = is_killed_at(step, target, build, attach, *options.split())
        assert target.finish() == 0
        if not killed:
            break
    assert step > 50, "the shim sees too few steps"


def test_kill_at_every_step_of_cleaning_up_after_a_kill_is_harmless(build, start, attach, record):
    target = start("witness", "asleep")
    code = target.code()
    for step in itertools.count(1):
        assert attach(target, rate="4K").stop(signal.SIGKILL) == -signal.SIGKILL
        if not is_killed_at(step, target, build, attach):
            break
    assert step > 100, "the shim sees too few steps"
    assert_rounds(record(target), 1)
    assert_unharmed(target, code)


@each_main_thread
def test_250_kills_at_random_moments_are_harmless(start, attach, record, main_thread):
    target = start("witness", main_thread)
    code, descriptors = target.code(), procfs.descriptors(target.pid)
    began = time.monotonic()
    tracer = attach(target)
    time_to_arm = time.monotonic() - began
    tracer.finish()
    for number in range(250):
        leaving = number % 3 == 0
        tracer = attach(target, rate=random.choice([1, "4K", "512K"]), wait=leaving)
        if leaving:
            tracer.signal(signal.SIGINT)
        # The sleep picks the random moment; the test does not rely on it for ordering.
        time.sleep(random.uniform(0, 0.003 if leaving else 2 * time_to_arm))
        assert tracer.stop(signal.SIGKILL) in (0, -signal.SIGKILL), tracer.stderr
        assert_runs_on(target, descriptors)
    assert_rounds(record(target), 1)
    assert_unharmed(target, code)
