"""An exec that waits in the kernel cannot be seized. A lease on a script's interpreter makes one
wait for as long as a test likes, as a slow disk would."""

import fcntl
import os
import resource
import shutil
import signal

import pytest

from harness import procfs
from harness.unharmed import assert_rounds, assert_says
from harness.waiting import wait_until

SEIZE_TIMED_OUT = "cmemprof-attach: an exec is under way"


@pytest.fixture
def slow_exec(build, start, cleanup, tmp_path):
    """slow_exec(who) gives a target in which an exec waits, and a function that lets it go on."""

    def slow_exec(who, succeeds=False):
        interpreter, script = tmp_path / "interpreter", tmp_path / "script"
        script.write_text(f"#!{interpreter} fork\n")
        shutil.copyfile(build("slow_exec") if succeeds else os.devnull, interpreter)
        for file in interpreter, script:
            file.chmod(0o755)
        lease = interpreter.open()
        cleanup.callback(lease.close)
        fcntl.fcntl(lease, fcntl.F_SETSIG, signal.SIGURG)  # SIGIO would end the test.
        fcntl.fcntl(lease, fcntl.F_SETLEASE, fcntl.F_WRLCK)
        target = start("slow_exec", who, script)
        wait_until(lambda: fcntl.fcntl(lease, fcntl.F_GETLEASE) != fcntl.F_WRLCK, "the exec waits")
        return target, lease.close

    return slow_exec


@pytest.fixture
def attach_and_wait_for_timeout(attach):
    def attach_and_wait_for_timeout(target, *arguments):
        tracer = attach(target, "-v", *arguments, wait=False)
        tracer.wait_for_message(SEIZE_TIMED_OUT)
        return tracer

    return attach_and_wait_for_timeout


def test_other_threads_run_meanwhile(slow_exec, attach_and_wait_for_timeout):
    target, go_on = slow_exec("thread")
    tracer = attach_and_wait_for_timeout(target)
    target.work()
    go_on()
    tracer.wait_until_armed()
    target.work()
    assert_rounds(tracer.finish(), 1)


@pytest.mark.parametrize("option", ["--follow-forks", "--no-follow-forks"])
def test_child_that_shares_the_memory_is_seized_afterwards_and_once(
    slow_exec, attach_and_wait_for_timeout, option
):
    target, go_on = slow_exec("clone_vm")
    tracer = attach_and_wait_for_timeout(target, option)
    go_on()
    tracer.wait_until_armed()
    target.work()
    assert_rounds(tracer.finish(), 1)
    assert "warning" not in tracer.stderr and target.finish() == 0


@pytest.mark.parametrize("who", ["main", "clone_vm"])
def test_child_that_the_new_program_forks_is_followed(slow_exec, attach_and_wait_for_timeout, who):
    target, go_on = slow_exec(who, succeeds=True)
    tracer = attach_and_wait_for_timeout(target, "--follow-forks")
    go_on()
    target.expect("forked")
    tracer.wait_until_armed()
    target.work()
    assert_rounds(tracer.finish(), 1)


def test_child_that_ends_unseized_is_not_waited_for(slow_exec, attach_and_wait_for_timeout):
    target, _ = slow_exec("child")
    tracer = attach_and_wait_for_timeout(target, "--follow-forks")
    [child] = procfs.children(target.pid)
    os.kill(child, signal.SIGKILL)
    tracer.wait_until_armed()
    target.work()
    assert_rounds(tracer.finish(), 1)
    assert "could not be stopped" not in tracer.stderr


def test_target_that_ends_unseized_fails_the_attach(slow_exec, attach_and_wait_for_timeout):
    target, _ = slow_exec("main")
    tracer = attach_and_wait_for_timeout(target)
    tracer.signal(signal.SIGSTOP)  # Else it could seize the target as that exits.
    wait_until(lambda: procfs.status(tracer.pid)["State"][0] == "T", "the profiler has stopped")
    target.signal(signal.SIGKILL)
    target.wait()
    tracer.signal(signal.SIGCONT)
    assert tracer.wait() == 1
    assert_says(tracer.stderr, "ended during the attach")


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGALRM])
def test_signal_ends_the_attach(slow_exec, attach_and_wait_for_timeout, number):
    target, _ = slow_exec("thread")
    tracer = attach_and_wait_for_timeout(target)
    tracer.stop(number)
    assert "does not stop" not in tracer.stderr and target.tracer_pids() == {0}
    target.work()


def test_seize_needs_no_room_for_a_queued_signal(start, attach):
    target = start("rounds")
    tracer = attach(
        target, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_SIGPENDING, (0, 0))
    )
    target.work()
    assert_rounds(tracer.finish(), 1)
