"""--wait waits for the process that -p names."""

import os
import shutil
import signal

import pytest

from harness.unharmed import assert_rounds, assert_says

NAME = f"late-{os.getpid()}"
WAITING = f"cmemprof-attach: waiting for a process named '{NAME}'"


@pytest.fixture
def await_process(tool, tmp_path):
    output = tmp_path / "heap.pb.gz"
    arguments = ["-p", NAME, "--wait", "-r", 1, "-o", output]
    return lambda *options: tool(*arguments, *options, output=output)


@pytest.fixture
def start_named(build, spawn, tmp_path):
    def start_named(source):
        if not (tmp_path / NAME).exists():
            shutil.copy(build(source), tmp_path / NAME)
        target = spawn(tmp_path / NAME)
        target.expect("ready")
        return target

    return start_named


def test_process_that_starts_later_is_profiled(await_process, start_named):
    tracer = await_process()
    tracer.wait_for_message(WAITING)
    target = start_named("rounds")
    tracer.wait_until_armed()
    target.work()
    assert_rounds(tracer.finish(), 1)


def test_server_is_taken_and_not_its_workers(await_process, start_named):
    server = start_named("prefork")
    tracer = await_process("--follow-forks")
    tracer.wait_until_armed()
    server.work()
    assert_rounds(tracer.finish(), 4)
    assert f"profiling {server.pid} " in tracer.stderr and WAITING not in tracer.stderr


def test_oldest_of_unrelated_namesakes_is_taken(await_process, start_named):
    service = start_named("rounds")
    start_named("rounds")  # Such as a health check.
    tracer = await_process()
    tracer.wait_until_armed()
    service.work()
    assert_rounds(tracer.finish(), 1)


def test_signal_ends_the_wait(await_process):
    tracer = await_process()
    tracer.wait_for_message(WAITING)
    assert tracer.stop(signal.SIGTERM) == -signal.SIGTERM
    assert not tracer.output.exists()


@pytest.mark.parametrize("arguments", [["-p", 42], ["--", "true"]], ids=["pid", "launch"])
def test_only_a_name_can_be_awaited(tool, arguments):
    tracer = tool("--wait", *arguments)
    assert tracer.wait() == 2
    assert_says(tracer.stderr, "--wait needs the name")
