"""Many attaches in a row leave a busy process unharmed."""

import pytest

from harness import procfs
from harness.unharmed import assert_detached, assert_unharmed


def test_200_attaches_leave_a_busy_target_correct_untraced_and_unchanged(start, attach):
    target = start("commotion")
    code = target.code()
    for number in range(200):
        tracer = attach(target, rate=1 if number % 2 else "4K")
        if number % 4 == 1:
            target.work()
            assert tracer.finish().total().alloc_objects > 0
        else:
            assert tracer.stop() == 0, tracer.stderr
        assert_detached(target, code)
    assert_unharmed(target, code)
    assert target.finish() == 0


def test_200_attaches_leave_no_more_mappings_or_descriptors_than_one(start, attach):
    target = start("witness", "asleep")
    target.work()
    code, descriptors = target.code(), procfs.descriptors(target.pid)
    attach(target).finish()
    mappings = len(procfs.mappings(target.pid))
    for _ in range(199):
        assert attach(target).stop() == 0
    assert len(procfs.mappings(target.pid)) == mappings
    assert procfs.descriptors(target.pid) == descriptors
    assert_unharmed(target, code)


def test_busy_target_that_forks_and_spawns_is_followed_unharmed(start, attach):
    target = start("commotion")
    code = target.code()
    for _ in range(10):
        tracer = attach(target, "--follow-forks", rate="4K")
        target.work()
        target.work()
        assert tracer.stop() == 0 and "warning" not in tracer.stderr, tracer.stderr
        assert_detached(target, code)
    assert target.finish() == 0


@pytest.mark.only_fast
def test_hands_off_runs_seize_a_busy_target_again_and_restore_it(start, attach):
    target = start("commotion")
    code = target.code()
    for number in range(10):
        tracer = attach(target, "--hands-off", rate=1 if number % 2 else "auto")
        target.work()
        assert tracer.stop() == 0, tracer.stderr
        assert_detached(target, code)
    assert target.finish() == 0
