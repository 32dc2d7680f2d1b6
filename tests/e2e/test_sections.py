"""cmemprof_start() and cmemprof_stop() profile exactly what lies between them, and harm nothing."""

import errno
import json
import os
import shutil
import signal
import subprocess

import pytest

from harness import pprof, procfs
from harness.go_tool import go
from harness.programs import REPOSITORY, SOURCES
from harness.sections import (
    ENVIRONMENT, assert_only_rounds, assert_section_is_exact, failure_of, start_section_target,
)
from harness.tracer import BINARY
from harness.unharmed import assert_says, assert_unharmed
from harness.waiting import TIMEOUT, is_readable, wait_until

SECTION = REPOSITORY / "contrib" / "section"


@pytest.fixture
def target(start):
    return start_section_target(start)


def run_commands(target, *commands):
    for command in commands:
        target.work(command)


def helpers_of(target):
    """The orphaned shell, the profiler and its children, each as a pidfd."""
    [profiler] = target.tracer_pids()
    pids = [int(procfs.status(profiler)["PPid"]), profiler, *procfs.children(profiler)]
    return [os.pidfd_open(int(pid)) for pid in pids]


def assert_all_end(pidfds):
    for pidfd in pidfds:
        assert is_readable(pidfd, TIMEOUT)
        os.close(pidfd)


def test_sections_in_a_row_are_exact_and_leave_nothing(target, tmp_path):
    code, descriptors = target.code(), procfs.descriptors(target.pid)
    for rounds in (3, 1):
        assert_section_is_exact(target, tmp_path, rounds)
    target.work("tight section")
    assert_only_rounds(tmp_path / "tight.pb.gz", 1)
    assert_unharmed(target, code)
    assert procfs.descriptors(target.pid) == descriptors
    assert sorted(path.name for path in tmp_path.iterdir()) == ["section.pb.gz", "tight.pb.gz"]


def test_path_picks_the_format_and_rate_0_is_automatic(target, tmp_path):
    run_commands(target, "start 0", "go", "stop -a $b 'c' %n.json")
    report = json.loads((tmp_path / "-a $b 'c' section.json").read_text())
    assert [process["pid"] for process in report["processes"]] == [target.pid]


@pytest.mark.parametrize("file", ["-", "/dev/stderr", "/dev/fd/2"])
def test_path_may_name_a_descriptor_of_the_program(start, file):
    target = start_section_target(start, stderr=subprocess.STDOUT)
    run_commands(target, "start 1", "go")
    target.send(f"stop folded:{file}")
    assert target.read_line().endswith("allocate_round 100")
    target.expect("done")


def test_every_thread_is_counted(target, tmp_path):
    run_commands(target, "make threads", "threads go", "start 1", "threads go", "stop a.pb.gz")
    assert_only_rounds(tmp_path / "a.pb.gz", 4 * 500)


def test_one_of_racing_threads_starts_and_another_stops(target, tmp_path):
    run_commands(target, "race to start", "go", "in a thread, stop a.pb.gz")
    assert pprof.read(tmp_path / "a.pb.gz").at("allocate_round").alloc_objects == 2


@pytest.mark.parametrize(
    "habit", ["ignore SIGCHLD", "reap every child", "block signals", "tick", "close stderr"]
)
def test_programs_habits_change_nothing(target, tmp_path, habit):
    target.work(habit)
    assert_section_is_exact(target, tmp_path)


def test_wait_finds_no_child_of_ours(target, tmp_path):
    run_commands(target, "start 1", "have no child", "stop a.pb.gz", "become a subreaper")
    assert_section_is_exact(target, tmp_path)
    assert not procfs.children(target.pid)


def test_profiler_keeps_none_of_the_programs_pipes_open(start):
    reader, writer = os.pipe()
    target = start_section_target(start, pass_fds=[writer], stderr=subprocess.PIPE)
    os.close(writer)
    run_commands(target, "start 1", "close stderr")
    assert is_readable(target.process.stderr, TIMEOUT) and target.process.stderr.read() == b""
    helpers = helpers_of(target)
    run_commands(target, "close the rest", "open files")
    assert is_readable(reader, TIMEOUT) and os.read(reader, 1) == b""
    os.close(reader)

    descriptors = procfs.descriptors(target.pid)
    assert failure_of(target, "stop a.pb.gz")[0] == errno.EBADF
    assert procfs.descriptors(target.pid) == descriptors  # It closed none that were reused.
    assert_all_end(helpers)


def test_forked_children_neither_end_nor_hold_the_section(target, tmp_path):
    run_commands(target, "start 1", "fork a sleeper", "profile in a child", "go", "stop a.pb.gz")
    assert_only_rounds(tmp_path / "a.pb.gz", 1)
    assert_only_rounds(tmp_path / "child.pb.gz", 3)


@pytest.mark.parametrize("number", [None, signal.SIGINT])
def test_program_that_ends_in_a_section_leaves_nothing(start, tmp_path, number):
    target = start_section_target(
        start, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    )
    target.work("start 1")
    helpers = helpers_of(target)
    if number:
        os.killpg(target.pid, number)
    assert target.finish() == -(number or 0)
    assert_all_end(helpers)
    assert list(tmp_path.iterdir()) == []


def test_ctrl_c_that_the_program_handles_does_not_end_the_section(target, tmp_path):
    run_commands(target, "handle SIGINT", "start 1", "go")
    os.killpg(target.pid, signal.SIGINT)
    run_commands(target, "go", "stop a.pb.gz")
    assert_only_rounds(tmp_path / "a.pb.gz", 2)


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM])
def test_section_whose_profiler_was_ended_fails(target, tmp_path, number):
    target.work("start 1")
    os.kill(*target.tracer_pids(), number)
    wait_until(lambda: target.tracer_pids() == {0}, "the profiler has gone")
    target.work()
    assert failure_of(target, "stop a.pb.gz")[0] == errno.EIO
    assert list(tmp_path.iterdir()) == []
    assert_section_is_exact(target, tmp_path)


def test_tool_is_looked_for_on_the_path(start, tmp_path):
    environment = {name: value for name, value in ENVIRONMENT.items() if name != "CMEMPROF_ATTACH"}
    target = start_section_target(start, env=environment | {"PATH": str(tmp_path)})
    error, message = failure_of(target, "start 1")
    assert error == errno.ENOENT
    assert_says(message, "not found", "PATH", "CMEMPROF_ATTACH")
    (tmp_path / "cmemprof-attach").symlink_to(BINARY)
    assert_section_is_exact(target, tmp_path)


def test_warnings_reach_the_programs_stderr_once(start, tmp_path):
    wrapper = tmp_path / "wrapper"
    wrapper.write_text(f'#!/bin/sh\necho "a warning" >&2\nexec {BINARY} "$@"\n')
    wrapper.chmod(0o755)
    environment = ENVIRONMENT | {"CMEMPROF_ATTACH": str(wrapper)}
    target = start_section_target(start, env=environment, stderr=subprocess.PIPE)
    assert_section_is_exact(target, tmp_path)
    assert target.finish() == 0 and target.process.stderr.read() == b"a warning\n"


@pytest.mark.only_fast
def test_refusal_gives_the_profilers_message(start, attach):
    target = start("section", flags=(SOURCES / "section_stopper.cc",), env=ENVIRONMENT)
    tracer = attach(target)
    error, message = failure_of(target, "start 1")
    assert error == errno.EIO
    assert_says(message, f"already traced by {tracer.pid}")


def test_misuse_and_an_unwritable_path_are_errors(target, tmp_path):
    assert failure_of(target, "stop a.pb.gz")[0] == errno.EINVAL
    target.work("start 1")
    assert failure_of(target, "start 1")[0] == errno.EBUSY
    error, message = failure_of(target, "stop missing/a.pb.gz")
    assert error == errno.EIO
    assert_says(message, "cannot write missing/a.pb.gz")
    assert target.tracer_pids() == {0}
    assert_section_is_exact(target, tmp_path)


@pytest.mark.parametrize(
    "compiler", ["gcc -xc -std=c99", "gcc -xc -std=gnu17 -O2", "g++ -xc++ -std=c++11 -O2"]
)
def test_header_compiles_without_warnings(compiler):
    source = b'#include <cmemprof.h>\nint f(void) {return cmemprof_start(1) | cmemprof_stop("a");}'
    warnings = "-Werror -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wcast-qual -Wwrite-strings"
    subprocess.run(
        [*compiler.split(), *warnings.split(), f"-I{SECTION}", "-c", "-o", os.devnull, "-"],
        input=source,
        check=True,
    )


def test_sections_of_a_cgo_program_are_exact(spawn, tmp_path, monkeypatch):
    shutil.copy(SOURCES / "cgo_section.go", tmp_path)
    monkeypatch.chdir(tmp_path)
    go("mod", "init", "example")
    go("mod", "edit", "-require=cmemprof@v0.0.0", f"-replace=cmemprof={SECTION}")
    go("build")

    program = spawn("./example", "a.pb.gz", "missing/b.pb.gz", "c.pb.gz", env=ENVIRONMENT)
    program.expect('false "<nil>"')
    assert_says(program.read_line(), "false", "cannot write missing/b.pb.gz")
    program.expect('false "<nil>"')
    for name in ("a.pb.gz", "c.pb.gz"):
        profile = pprof.read(name)
        assert profile.by_leaf() == {"make_entry": pprof.Values(1000, 100000, 250, 25000)}
        assert profile.through("main.work") == profile.samples

    program = spawn("./example", "d.pb.gz", env=ENVIRONMENT | {"CMEMPROF_ATTACH": "missing"})
    assert_says(program.read_line(), "true", "not found")
