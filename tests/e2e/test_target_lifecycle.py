"""Targets whose code or threads change under the profiler: launch, exec, exit and dlclose."""

import os
import signal
from pathlib import Path

import pytest

from harness import procfs
from harness.target import LIBC, allow_any_tracer
from harness.unharmed import ONE_ROUND, assert_rounds, assert_unharmed, changed_code
from harness.waiting import wait_until

PTRACE_TRACEME, PTRACE_DETACH = 0, 17

each_thread = pytest.mark.parametrize("thread", ["main", "other"])


@pytest.fixture
def stopped_at_exec(build, spawn):
    """rounds.c, untraced and stopped before the first instruction of its loader."""

    def stop_at_exec():
        allow_any_tracer()
        LIBC.ptrace(PTRACE_TRACEME, 0, None, None)

    target = spawn(build("rounds"), preexec_fn=stop_at_exec)
    assert os.WIFSTOPPED(os.waitpid(target.pid, 0)[1])
    assert LIBC.ptrace(PTRACE_DETACH, target.pid, None, int(signal.SIGSTOP)) == 0
    wait_until(lambda: target.states() == {"T"}, "the target is stopped")
    assert "libc.so" not in Path(f"/proc/{target.pid}/maps").read_text()
    return target


def assert_code_matches_its_files(target):
    """Compares the target's code with the files on disk. For a program that was hooked from its
    start, so that no earlier snapshot exists."""
    code = target.code()
    files = {}
    for line in Path(f"/proc/{target.pid}/maps").read_text().splitlines():
        span, _, offset, *_, path = line.split(maxsplit=5)
        key = path, int(span.split("-")[0], 16)
        if key in code:
            files[key] = Path(path).read_bytes()[int(offset, 16):][: len(code[key])]
    assert_unharmed(target, files)


def test_target_attached_before_libc_is_mapped_is_profiled(stopped_at_exec, attach):
    tracer = attach(stopped_at_exec)
    stopped_at_exec.signal(signal.SIGCONT)
    stopped_at_exec.expect("ready")
    stopped_at_exec.work()
    assert_rounds(tracer.finish(), 1)
    assert_code_matches_its_files(stopped_at_exec)


def test_target_left_before_libc_is_mapped_starts_normally(stopped_at_exec, attach):
    assert attach(stopped_at_exec).finish().samples == []
    stopped_at_exec.signal(signal.SIGCONT)
    stopped_at_exec.expect("ready")
    assert_code_matches_its_files(stopped_at_exec)


@each_thread
@pytest.mark.parametrize("flags", [(), ("-static",)], ids=["dynamic", "static"])
def test_new_image_is_hooked_afresh_after_exec(build, start, attach, thread, flags):
    target = start("replaces_itself", build("rounds", *flags))
    tracer = attach(target)
    target.send(thread)
    target.expect("ready")
    target.work()
    old_blocks_are_gone = ONE_ROUND._replace(
        alloc_objects=2 * ONE_ROUND.alloc_objects, alloc_space=2 * ONE_ROUND.alloc_space
    )
    assert tracer.finish().at("allocate_round") == old_blocks_are_gone
    assert_code_matches_its_files(target)


@each_thread
def test_failed_exec_changes_nothing(start, attach, tmp_path, thread):
    target = start("replaces_itself", tmp_path / "missing")
    code = target.code()
    tracer = attach(target)
    target.work(thread)
    target.work(thread)
    assert_rounds(tracer.finish(), 2)
    assert_unharmed(target, code)


@pytest.mark.parametrize("when", ["before the attach", "during the run"])
def test_target_whose_main_thread_has_exited_is_profiled(start, attach, when):
    target = start("main_thread_exits")
    code = target.code()
    if when == "during the run":
        tracer = attach(target)
    target.work()
    wait_until(lambda: "Z" in target.states(), "the main thread is a zombie")
    if when == "before the attach":
        tracer = attach(target)
    target.work()
    assert_rounds(tracer.finish(), 1)

    (survivor,) = procfs.thread_statuses(target.pid).keys() - {target.pid}
    assert changed_code(code, procfs.executable_bytes(survivor)) == []
    assert target.tracer_pids() == {0}
    target.work()
    assert target.finish() == 0


def test_run_ends_with_the_last_thread_of_a_target_without_a_main_thread(start, attach):
    target = start("main_thread_exits")
    target.work()
    tracer = attach(target)
    target.work()
    assert target.finish() == 0
    assert_rounds(tracer.profile(), 1)


@pytest.mark.parametrize("loaded", ["before the attach", "during the run"])
def test_code_that_replaces_an_unloaded_allocator_is_left_alone(build, start, attach, loaded):
    target = start("unloads_allocator", build("unloaded_allocator", "-shared", "-fPIC"))
    code = target.code()
    if loaded == "during the run":
        tracer = attach(target)
    target.work("load")
    if loaded == "before the attach":
        tracer = attach(target)
    target.work("unload")
    assert_rounds(tracer.finish(), 2 if loaded == "during the run" else 1)
    assert_unharmed(target, code)
