"""A storm of real-time signals reaches the target intact across attaches and detaches."""

from harness.unharmed import assert_unharmed


def test_allocating_threads_lose_no_signal_of_a_storm(start, attach):
    target = start("signal_storm")
    code = target.code()
    for _ in range(10):
        tracer = attach(target)
        target.work()
        assert tracer.finish().total().alloc_objects > 0
        assert_unharmed(target, code)
