"""Stress: many attaches to one process that never keeps still."""

from unharmed import assert_let_go, assert_unharmed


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
        assert_let_go(target, code)
    assert_unharmed(target, code)
    assert target.finish() == 0
