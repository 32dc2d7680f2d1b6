"""`inspect` reads a process or a core file, and the process cannot tell."""

import json
import os
import re
import signal
import subprocess

import pytest

from harness.faults import FAULT_INJECTED, with_fault
from harness.podman import PROFILER, Podman
from harness.tracer import BINARY
from harness.unharmed import assert_says, assert_unharmed, untouched, wait_until_asleep
from harness.waiting import wait_until

pytestmark = pytest.mark.only_fast

FAILED, USAGE, EXCEEDED = 1, 2, 3
NOBODY = 65534
PTRACE_GETREGSET, PTRACE_DETACH = 0x4204, 17
HELD_BYTES, LEAKED = 64_000_000, (10, 10_000)

each_stop = pytest.mark.parametrize("option", ["--leaks", "--pause"])


@pytest.fixture
def inspect(tool):
    """inspect(target, *options) starts the command, with JSON on its stdout."""

    def inspect(target, *options, **popen_options):
        return tool("inspect", "-p", target.pid, "-o", "json:-", *options, **popen_options)

    return inspect


def process_of(tracer):
    assert tracer.wait() == 0, tracer.stderr
    [process] = json.loads(tracer.stdout)["processes"]
    return process


def leaks_of(tracer):
    leaks = process_of(tracer)["heap"]["leaks"]
    return leaks["verdict"], (leaks["objects"], leaks["bytes"])


@pytest.mark.parametrize(
    "words, remedy",
    [
        ("inspect 1234", "inspect -p 1234"),
        ("inspect core.1234", "inspect --core core.1234"),
        ("inspect --core core.1234 ./shop", "--exe ./shop"),
        ("-v inspect -p 1234", "put it first"),
        ("--core core.1234", "inspect --core FILE"),
        ("inspect --nonsense", "inspect --help"),
        ("inspect -- true", "--leaks -- COMMAND"),
    ],
)
def test_wrong_usage_gets_its_remedy(tool, words, remedy):
    tracer = tool(*words.split())
    assert (tracer.wait(), tracer.stdout) == (USAGE, b"")
    assert_says(tracer.stderr, remedy)


def test_report_is_on_stdout_and_wakes_nothing_and_leaves_no_file(large, tool, tmp_path):
    with untouched(large):
        tracer = tool("inspect", "-p", large.pid)
        assert (tracer.wait(), tracer.stderr) == (0, "")
    assert_says(tracer.stdout.decode(), f"{large.pid} (forgetful)", "g_held")
    assert list(tmp_path.iterdir()) == []


def test_leaks_are_likely_while_it_runs_and_exact_in_a_pause(start, inspect):
    target = start("forgetful")
    code = target.code()
    target.work("threads")
    target.work("leak")
    assert leaks_of(inspect(target, "--leaks")) == ("likely", LEAKED)
    assert leaks_of(inspect(target, "--leaks", "--pause")) == ("exact", LEAKED)
    assert inspect(target, "--fail-above", "leaked_space=0").wait() == EXCEEDED
    assert inspect(target, "--fail-above", "leaked_space=10000").wait() == 0
    assert_unharmed(target, code)


def test_core_file_is_read_even_if_truncated_or_without_its_program(large, tool, tmp_path):
    large.work("leak")
    subprocess.run(["gcore", str(large.pid)], cwd=tmp_path, check=True, capture_output=True)
    core = tmp_path / f"core.{large.pid}"

    def inspect_core(*options):
        return tool("inspect", "--core", core, "--leaks", "-o", "json:-", *options)

    assert leaks_of(inspect_core("--exe", large.process.args[0])) == ("exact", LEAKED)
    wrong = inspect_core("--exe", "/bin/true")
    assert wrong.wait() == FAILED
    assert_says(wrong.stderr, "not the file that the process had loaded")
    os.truncate(core, core.stat().st_size - (32 << 20))
    cut = inspect_core()
    assert leaks_of(cut)[0] == "undecided"
    assert_says(cut.stdout.decode(), "truncated", "32 MiB")


def test_traced_process_is_read_but_cannot_be_stopped(large, attach, inspect):
    other = attach(large)
    assert process_of(inspect(large))["heap"]["holders"][0]["root"] == "g_held"
    for option in ("--leaks", "--pause"):
        tracer = inspect(large, option)
        assert (tracer.wait(), tracer.stdout) == (FAILED, b"")
        assert_says(tracer.stderr, f"already traced by {other.pid}", "detach")


@each_stop
@pytest.mark.parametrize("name", ["signal_storm", "commotion"])
def test_signals_threads_and_children_are_undisturbed(start, inspect, name, option):
    target = start(name)
    code = target.code()
    for _ in range(3):
        process_of(inspect(target, option))
        assert_unharmed(target, code)


@each_stop
@pytest.mark.parametrize("call", ["epoll_wait", "sigtimedwait", "socket_recv"])
def test_blocked_call_is_not_interrupted(start, inspect, call, option):
    target = start("blocking_call", call)
    target.send(3_600_000)
    target.expect("calling")
    wait_until_asleep(target)
    process_of(inspect(target, option))
    wait_until_asleep(target)
    target.signal(signal.SIGUSR1)
    target.expect("interrupted by a handler")


@each_stop
def test_stopped_process_stays_stopped(start, inspect, option):
    target = start("forgetful")
    target.work("threads")
    target.signal(signal.SIGSTOP)
    wait_until(lambda: target.states() == {"T"}, "it is stopped")
    process_of(inspect(target, option))
    wait_until(lambda: target.states() == {"T"}, "it is back in its stop")
    target.signal(signal.SIGCONT)
    target.work()


@pytest.mark.parametrize("name", ["SIGKILL", "SIGABRT", "SIGINT", "SIGTSTP"])
def test_pause_ends_whatever_happens_to_the_profiler(large, inspect, slow, name):
    number, code = getattr(signal, name), large.code()
    tracer = inspect(large, "--pause", **slow.options)
    slow.wait_for_reads()
    assert large.states() == {"t"}
    status = tracer.stop(number)
    assert status == (-number if name in ("SIGKILL", "SIGABRT") else 0)
    assert_unharmed(large, code)


@pytest.mark.parametrize("request_number", [PTRACE_GETREGSET, PTRACE_DETACH])
def test_kill_in_a_short_stop_loses_no_signal(build, start, inspect, request_number):
    target = start("signal_storm")
    code = target.code()
    options = with_fault(build, request=request_number, call=2, moment="after", signal=9)
    tracer = inspect(target, "--leaks", env=options["env"])
    assert tracer.wait() == -signal.SIGKILL and FAULT_INJECTED in tracer.stderr
    assert_unharmed(target, code)


def test_paused_process_can_be_killed_or_stopped(large, inspect, slow):
    tracer = inspect(large, "--pause", **slow.options)
    slow.wait_for_reads()
    large.signal(signal.SIGSTOP)
    assert tracer.stop() == 0
    wait_until(lambda: large.states() == {"T"}, "it is stopped")

    tracer = inspect(large, "--pause", "--leaks", **slow.options)
    slow.wait_for_reads()
    large.signal(signal.SIGKILL)
    assert large.wait() == -signal.SIGKILL
    assert tracer.wait() == FAILED or leaks_of(tracer)[0] == "undecided"


@pytest.mark.parametrize("ending", ["exit", "exec"])
def test_process_that_goes_meanwhile_gets_no_all_clear(large, inspect, slow, ending):
    tracer = inspect(large, "--leaks", **slow.options)
    slow.wait_for_reads()
    large.send(ending)
    if ending == "exit":
        assert large.wait() == 7
    else:
        large.expect("ready")
    slow.speed_up()
    assert tracer.wait() == FAILED or leaks_of(tracer)[0] == "undecided"
    assert re.search("ended|exec", tracer.stderr + tracer.stdout.decode())


def test_thread_that_does_not_stop_is_left_untraced(start, inspect):
    target = start("stuck_thread")
    code = target.code()
    target.work("vfork")
    leaks = process_of(inspect(target, "--leaks"))["heap"]["leaks"]
    assert leaks["verdict"] != "undecided" or "does not stop" in leaks["reason"]
    assert_unharmed(target, code)
    target.work("wake")


@pytest.mark.needs_root("make a userfaultfd that the kernel itself waits for")
def test_thread_that_sleeps_in_the_kernel_is_left_untraced(start, inspect):
    target = start("stuck_thread")
    code = target.code()
    target.work("sleep")
    process_of(inspect(target, "--pause"))
    assert_unharmed(target, code)
    target.work("wake")


def test_terminal_shows_progress_and_ctrl_c_gives_what_is_known(large, on_terminal, slow):
    master, lines = on_terminal("inspect", "-p", large.pid, "--leaks", env=slow.options["env"])
    wait_until(lambda: lines.read_waiting() or "%" in lines.text, "it shows progress")
    assert re.match(r"\r\x1b\[K[a-z ]+.*: \d+%", lines.text)
    master.write(b"\x03")
    while "(forgetful)" not in lines.line():
        pass
    while "interrupted" not in lines.line():
        pass


@pytest.mark.needs_root("start a process as another user")
def test_ordinary_user_inspects_only_their_own_process(build, spawn, start, inspect):
    def as_nobody(file):
        """That user may be unable to search the file's directories, so it runs a descriptor."""
        program = dict(executable=f"/proc/self/fd/{file.fileno()}", pass_fds=[file.fileno()])
        return dict(user=NOBODY, group=NOBODY, extra_groups=[], cwd="/", **program)

    with open(build("forgetful"), "rb") as program, open(BINARY, "rb") as binary:
        own = spawn("forgetful", **as_nobody(program))
        own.expect("ready")
        own.work("leak")
        assert leaks_of(inspect(own, "--leaks", **as_nobody(binary))) == ("likely", LEAKED)
        refused = inspect(start("forgetful"), **as_nobody(binary))
        assert refused.wait() == FAILED
        assert_says(refused.stderr, "cannot inspect", "another user", "sudo")


@pytest.mark.needs_root("run podman without a range of user ids")
def test_container_is_inspected_from_inside_and_from_the_host(cleanup, build, spawn, tool):
    podman = Podman(cleanup)
    program = podman.install(build("forgetful"), "forgetful")
    app = spawn(*podman.run("--name=app", "--cap-add=SYS_PTRACE"), program)
    app.expect("ready")
    app.work("hold")
    app.work("leak")
    inside = dict(wrapper=podman.exec("app"), binary=PROFILER)
    for pid, options in [(1, inside), (podman.host_pid("app"), {})]:
        tracer = tool("inspect", "-p", pid, "--leaks", "-o", "json:-", **options)
        assert leaks_of(tracer) == ("likely", LEAKED)
        holder = process_of(tracer)["heap"]["holders"][0]
        assert (holder["root"], holder["bytes"]) == ("g_held", HELD_BYTES)
    app.work()
