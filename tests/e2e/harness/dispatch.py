"""A check that runs on two kernels: only newer ones tell a tracer of syscall user dispatch."""

from harness.unharmed import assert_rounds, assert_says, assert_unharmed


def assert_refused_under_dispatch(start, attach):
    target = start("syscall_dispatch")
    target.work("dispatch")
    code = target.code()
    tracer = attach(target, wait=False)
    assert tracer.wait() == 1
    assert_says(tracer.stderr, "syscall user dispatch", "--breakpoints trap")
    assert_unharmed(target, code)

    tracer = attach(target, "--breakpoints", "trap")
    target.work()
    assert_rounds(tracer.finish(), 1)
