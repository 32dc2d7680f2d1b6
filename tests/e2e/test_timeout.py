"""--timeout ends the whole tree, and says where each thread was."""

import json
import os
import re
import signal
import subprocess

import pytest

from harness import pprof, procfs
from harness.launched import Launch
from harness.sources import place_of
from harness.unharmed import assert_says
from harness.waiting import is_readable, wait_until

TIMED_OUT = 124
KILLED_POLLERS = 15
THREADS_OF_POLLER = 9


@pytest.fixture
def time_out(build, cleanup, tmp_path):
    """time_out(script, *options) runs a shell script, in which $0 is failing_test, into the
    timeout. Nothing can order a timeout after a hang, so it is doubled until the hangs came first.
    Reading the script's output to its end shows that no process of the tree is left."""

    def time_out(script, *options, hangs=1):
        for seconds in (1, 2, 4, 8, 16):
            command = ["sh", "-c", script, build("failing_test")]
            tracer = Launch(["--timeout", seconds, *options], command, tmp_path)
            cleanup.callback(tracer.close)
            assert tracer.wait() == TIMED_OUT, tracer.stderr
            tracer.lines.read_to_end()
            pids = [int(pid) for pid in re.findall(r"stuck (\d+)", tracer.lines.text)]
            if len(pids) == hangs:
                processes = {each["pid"]: each for each in tracer.report()["processes"]}
                return tracer, [processes[pid] for pid in pids]
        raise AssertionError(tracer.stderr)

    return time_out


def assert_names_the_deadlock(tracer, process):
    assert process["ending"]["timeout"] and process["incident"]["kind"] == "timeout"
    assert len(process["threads"]) == 3 and [len(cycle) for cycle in process["deadlocks"]] == [2]
    _, verdicts = tracer.stderr.split("What failed:\n")
    first = verdicts.splitlines()[0]
    assert_says(first, "(failing_test deadlock)", place_of("credit"), place_of("audit"))


def test_every_process_gives_its_stacks_and_the_profile_is_written(time_out, breakpoints):
    script = '"$0" leak; "$0" deadlock; echo went on'
    tracer, [process] = time_out(script, "--breakpoints", breakpoints, "-r", 1)
    assert_names_the_deadlock(tracer, process)
    assert "went on" not in tracer.lines.text
    report = tracer.report()
    assert report["ending"] == "the timeout passed"
    shell, finished, _ = report["processes"]
    assert shell["ending"]["timeout"] and len(shell["threads"]) == 1
    assert (finished["ending"]["timeout"], finished["incident"]) == (False, None)
    assert pprof.read(tracer.output).at("leak").inuse_space == 400_000


def test_orphan_in_another_session_that_ignores_sigterm_is_ended_too(time_out):
    script = 'trap "" TERM; (setsid "$0" deadlock &); exec "$0" spin'
    tracer, processes = time_out(script, hangs=2)
    deadlocked, spinning = sorted(processes, key=lambda each: each["command"])
    assert_names_the_deadlock(tracer, deadlocked)
    assert spinning["incident"]["frame"]["function"] == "spin"


@pytest.mark.parametrize("options", [["--no-follow-forks"], ["-d", "100ms"]], ids=" ".join)
def test_processes_that_are_not_profiled_give_their_stacks_too(time_out, options):
    tracer, [process] = time_out('"$0" deadlock; echo went on', *options)
    assert_names_the_deadlock(tracer, process)
    assert "went on" not in tracer.lines.text


def test_process_is_named_by_the_program_that_it_runs_at_the_timeout(time_out):
    untraced = 'until grep -q "TracerPid:.0" /proc/$$/status; do :; done'
    tracer, [process] = time_out(f'{untraced}; exec "$0" deadlock', "-d", "1ms")
    assert_names_the_deadlock(tracer, process)


def test_no_budget_is_kept_for_a_process_that_was_not_profiled_to_the_timeout(time_out):
    tracer, _ = time_out('"$0" deadlock; true', "-d", "100ms", "--fail-above", "inuse_space=1G")
    assert [each["verdict"] for each in tracer.report()["budgets"]] == ["undecided"]


def test_32_bit_process_is_ended_and_gets_no_made_up_stack(program_of_32_bits, tool):
    for seconds in (0.25, 1, 4, 16):
        tracer = tool("--timeout", seconds, "--", program_of_32_bits, stdin=subprocess.PIPE)
        assert tracer.wait() == TIMED_OUT
        if "could not be read: it is a 32-bit process" in tracer.stderr:
            break
    assert_says(tracer.stderr, "could not be read: it is a 32-bit process", "still ran")


def test_tree_that_keeps_forking_is_ended(time_out):
    loop = 'while :; do ("$0" pass &) ; done'
    time_out(f'{loop} & {loop} & exec "$0" deadlock', "--no-follow-forks")


def test_child_that_the_profiler_inherited_is_spared(build, tool, cleanup):
    """As `2> >(tee log)` leaves one."""
    wrapper = ["bash", "-c", 'exec 3<&0; (read -r <&3; echo spared) & exec "$@" >&2', "bash"]
    pipes = dict(stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
    command = [build("failing_test"), "deadlock"]
    tracer = tool("--timeout", "200ms", "--", *command, wrapper=wrapper, **pipes)
    assert tracer.wait() == TIMED_OUT
    tracer.process.stdin.close()
    assert is_readable(tracer.process.stdout, 60) and tracer.process.stdout.read() == b"spared\n"


@pytest.mark.parametrize("options", [[], ["-d", "1ms"]], ids=" ".join)
def test_command_that_ends_in_time_keeps_its_status(tool, tmp_path, options):
    tracer = tool("--timeout", "1h", "-o", "heap.json", *options, "--", "sh", "-c", "exit 7")
    assert tracer.wait() == 7
    assert "What failed" not in tracer.stderr
    assert not json.loads((tmp_path / "heap.json").read_text())["processes"][0]["incident"]


def test_device_as_the_output_gets_no_warning_when_profiling_ends_first(tool):
    tracer = tool("--timeout", "1s", "-d", "1ms", "-o", os.devnull, "--", "sleep", "infinity")
    assert tracer.wait() == TIMED_OUT
    assert "only the last profile" not in tracer.stderr


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM], ids=lambda each: each.name)
def test_child_that_is_killed_from_outside_gives_its_stacks(build, launch, number):
    tracer = launch("sh", "-c", '"$0" deadlock; exit 0', build("failing_test"))
    pid = int(tracer.lines.line().split()[1])
    wait_until(lambda: procfs.status(pid)["State"][0] == "S", "the main thread hangs too")
    os.kill(pid, number)
    assert tracer.wait() == 0
    process = tracer.report()["processes"][1]
    assert (process["incident"]["kind"], process["incident"]["failure"]) == ("kill", True)
    assert_says(process["incident"]["text"], number.name, place_of("credit"), place_of("audit"))
    assert len(process["threads"]) == 3


def kill_pollers(build, launch, number, case="poll"):
    """Kills processes whose threads keep stopping for the tracer. Returns the tracer, and for
    each process the number of threads that gave their stacks."""
    script = 'for _ in $(seq "$1"); do "$0" "$2"; done; exit 0'
    tracer = launch("sh", "-c", script, build("failing_test"), KILLED_POLLERS, case)
    pids = []
    for _ in range(KILLED_POLLERS):
        pids.append(int(tracer.lines.line().split()[1]))
        os.kill(pids[-1], number)
    assert tracer.wait() == 0
    threads = {each["pid"]: each["threads"] for each in tracer.report()["processes"]}
    return tracer, {pid: sum(bool(each["stack"]) for each in threads[pid]) for pid in pids}


@pytest.mark.parametrize("case", ["poll", "poll_and_raise_again"])
def test_fatal_signal_gives_the_stacks_of_threads_that_were_stopped_for_us(build, launch, case):
    _, listed = kill_pollers(build, launch, signal.SIGTERM, case)
    assert set(listed.values()) == {THREADS_OF_POLLER}


def test_thread_that_sigkill_takes_past_its_exit_stop_is_counted(build, launch):
    tracer, listed = kill_pollers(build, launch, signal.SIGKILL)
    warnings = "\n".join(tracer.report()["quality"]["warnings"])
    missed = re.findall(r"(\d+) of the threads of (\d+) .* died without giving", warnings)
    for count, pid in missed:
        listed[int(pid)] += int(count)
    assert set(listed.values()) == {THREADS_OF_POLLER}


def test_helper_that_a_passing_test_kills_is_no_failure(build, launch):
    tracer = launch(build("failing_test"), "kill_helper")
    assert tracer.wait() == 0
    incident = tracer.report()["processes"][1]["incident"]
    assert (incident["kind"], incident["failure"]) == ("kill", False)
    assert "What failed" not in tracer.stderr
