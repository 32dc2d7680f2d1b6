"""A thread that does not stop, or cannot make our system calls, holds up neither the others nor
the profile."""

import os
import signal

import pytest

from harness import pprof, procfs
from harness.dispatch import assert_refused_under_dispatch
from harness.unharmed import assert_rounds, assert_says, assert_unharmed, changed_code
from harness.waiting import wait_until

sleeps_in_kernel = pytest.mark.needs_root("make a userfaultfd that the kernel itself waits for")
WARNING = "cmemprof-attach: warning: "


@sleeps_in_kernel
def test_run_begins_and_ends_beside_a_thread_that_sleeps_in_the_kernel(start, attach):
    target = start("stuck_thread")
    code = target.code()
    target.work("sleep")
    tracer = attach(target)
    target.work()
    assert_rounds(tracer.finish(), 1)
    assert "warning" not in tracer.stderr
    assert_unharmed(target, code)
    target.work("wake")


@sleeps_in_kernel
def test_run_ends_while_the_only_thread_sleeps_in_the_kernel(start, attach):
    target = start("stuck_thread")
    code = target.code()
    tracer = attach(target)
    target.work()
    target.send("main")
    child = int(target.read_line())
    assert_rounds(tracer.finish(), 1)
    os.kill(child, signal.SIGTERM)
    target.expect("done")
    assert_unharmed(target, code)


@sleeps_in_kernel
@pytest.mark.only_fast
def test_thread_that_wakes_while_the_profile_is_written_runs_on(start, attach, tmp_path):
    target = start("stuck_thread")
    os.mkfifo(tmp_path / "fifo")
    tracer = attach(target, "-o", "txt:fifo")
    target.work("sleep")
    tracer.signal(signal.SIGINT)
    wait_until(tracer.output.exists, "the profiler has got to its outputs")
    target.work("wake")
    assert (tmp_path / "fifo").read_text() and tracer.wait() == 0


@sleeps_in_kernel
@pytest.mark.parametrize("breakpoints", ["trap"])
def test_traps_are_not_left_to_a_thread_that_would_die_of_them(start, attach):
    target = start("stuck_thread")
    code = target.code()
    tracer = attach(target, "--alloc", "own_allocator")
    target.work("allocate")
    tracer.signal(signal.SIGTERM)
    assert_says(tracer.wait_for_message(WARNING), "would die of a trap")
    wait_until(tracer.output.exists, "the profile is written")
    target.work()
    target.work("wake")
    assert tracer.wait() == 0
    assert_unharmed(target, code)


@pytest.mark.only_fast
def test_profile_is_written_while_we_wait_and_sigterm_ends_the_wait(start, attach, record):
    target = start("stuck_thread")
    code = target.code()
    tracer = attach(target, "-v", "--", "head", "-1", stdin=(command_input := os.pipe())[0])
    target.work()
    target.work("vfork")
    for end in command_input:
        os.close(end)
    assert_says(tracer.wait_for_message(WARNING), "does not stop", "SIGTERM")
    wait_until(tracer.output.exists, "the profile is written")
    assert_rounds(pprof.read(tracer.output), 1)
    assert 0 < tracer.stderr.count("slow to stop") <= 4, "the other threads were stopped too often"
    target.work()

    assert tracer.stop(signal.SIGTERM) == 0
    assert_says(tracer.stderr, "our jumps stay")
    assert target.tracer_pids() == {0} and changed_code(code, target.code())
    target.work("wake")
    assert_rounds(record(target), 1)
    assert_unharmed(target, code)


def test_kernel_workers_of_io_uring_are_left_alone(start, attach):
    target = start("uring_reader")
    for _ in range(2):
        tracer = attach(target)
        target.work()
        workers = [
            status for status in procfs.thread_statuses(target.pid).values()
            if status["Name"].startswith("iou-")
        ]
        assert {status["TracerPid"] for status in workers} == {"0"}
        assert_rounds(tracer.finish(), 1)
    target.work()


@pytest.mark.only_fast
@pytest.mark.not_in_guest("its kernel has no syscall user dispatch")
def test_syscall_user_dispatch_is_refused_and_traps_are_the_remedy(start, attach):
    assert_refused_under_dispatch(start, attach)


@pytest.mark.only_fast
@pytest.mark.not_in_guest("its kernel has no syscall user dispatch")
def test_syscall_user_dispatch_that_begins_later_ends_the_profiling(start, attach):
    target = start("syscall_dispatch")
    code = target.code()
    tracer = attach(target)
    target.work("dispatch")
    assert tracer.wait() == 0
    assert_says(tracer.stderr, "not profiled to its end", "syscall user dispatch")
    assert_unharmed(target, code)


@sleeps_in_kernel
def test_stack_in_memory_that_a_stopped_thread_would_fill(start, record):
    target = start("lazy_stack")
    code = target.code()
    assert_rounds(record(target), 1)
    assert_unharmed(target, code)
