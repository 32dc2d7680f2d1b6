"""Threads that wait for a throttled disk, are frozen, or use syscall user dispatch on a kernel that
does not tell a tracer of it."""

import os
from pathlib import Path

import pytest

from harness import procfs
from harness.cgroups import try_remove
from harness.dispatch import assert_refused_under_dispatch
from harness.unharmed import assert_detached, assert_rounds, assert_says, assert_unharmed
from harness.waiting import wait_until

pytestmark = pytest.mark.only_fast


@pytest.fixture
def cgroup(cleanup):
    folder = Path("/sys/fs/cgroup/stuck")
    folder.mkdir()
    cleanup.callback(wait_until, lambda: try_remove(folder), "the cgroup is empty")
    return folder


def set_frozen(cgroup, frozen):
    (cgroup / "cgroup.freeze").write_text(str(int(frozen)))
    events = cgroup / "cgroup.events"
    wait_until(lambda: f"frozen {int(frozen)}" in events.read_text(), "the freezer has acted")


def test_holds_do_not_wait_for_threads_on_a_slow_disk(cgroup, scratch_disk, start, attach):
    disk = scratch_disk.stat().st_rdev
    (cgroup / "io.max").write_text(f"{os.major(disk)}:{os.minor(disk)} riops=2")
    target = start("disk_readers", scratch_disk)
    (cgroup / "cgroup.procs").write_text(str(target.pid))
    code = target.code()

    def waiting_for_the_disk():
        return sum(each["State"][0] == "D" for each in procfs.thread_statuses(target.pid).values())

    wait_until(lambda: waiting_for_the_disk() == 4, "the readers are throttled")
    tracer = attach(target, "-v")
    target.work()
    assert_rounds(tracer.finish(), 1)
    # A hold that waited for all four readers at once would time out again and again.
    assert tracer.stderr.count("slow to stop") <= 2 and "warning" not in tracer.stderr
    assert_unharmed(target, code)


def test_frozen_process_is_left_and_refused_as_it_was(cgroup, start, attach):
    target = start("rounds")
    (cgroup / "cgroup.procs").write_text(str(target.pid))
    code = target.code()
    tracer = attach(target)
    target.work()
    set_frozen(cgroup, True)
    assert_rounds(tracer.finish(), 1)
    assert_detached(target, code)

    tracer = attach(target, wait=False)
    assert tracer.wait() == 1
    assert_says(tracer.stderr, "it is frozen", "thaw")
    set_frozen(cgroup, False)
    assert_unharmed(target, code)


def test_process_with_a_frozen_main_thread_is_profiled(cgroup, start, attach):
    target = start("stuck_thread")
    target.work("idle")
    (cgroup / "cgroup.procs").write_text(str(target.pid))
    code = target.code()
    (one := cgroup / "one").mkdir()
    try:
        (one / "cgroup.type").write_text("threaded")
        (one / "cgroup.threads").write_text(str(target.pid))
        set_frozen(one, True)
        tracer = attach(target)
        set_frozen(one, False)
        target.work()
        assert_rounds(tracer.finish(), 1)
        assert_unharmed(target, code)
    finally:
        target.close()
        wait_until(lambda: try_remove(one), "the inner cgroup is empty")


def test_syscall_user_dispatch_is_found_by_its_signal(start, attach):
    assert_refused_under_dispatch(start, attach)
