"""The first process of a pid namespace, as in a container, ends as it would without us."""

import json
import signal

import pytest

from harness import cpu, procfs
from harness.namespaces import unshare
from harness.unharmed import assert_says, forbid_core_dumps

TARGET_KILLED = 4
AS_INIT = unshare("--pid", "--fork", "--kill-child")

# For each ending of doomed.c: the signal, a function on the stack, and the number of threads. Such
# a process ignores the signals that it raises, so abort() goes on to a fault.
CRASHES = {
    "segv": (signal.SIGSEGV, "fault", 1),
    "thread": (signal.SIGSEGV, "fault", 2),
    "beside_thread": (signal.SIGSEGV, "fault", 2),
    "under_timer": (signal.SIGSEGV, "fault", 1),
    "handled": (signal.SIGSEGV, "fault", 1),
    "overflow": (signal.SIGSEGV, "overflow", 1),
    "abort": ({"x86_64": signal.SIGSEGV, "aarch64": signal.SIGTRAP}[cpu.NAME], "end", 1),
    "breakpoint": (signal.SIGTRAP, "hit_breakpoint", 1),
    "after_call": (signal.SIGTRAP, "break_after_call", 1),
    "interrupt": (signal.SIGTRAP, "interrupt", 1),
    "forbidden_call": (signal.SIGSYS, "make_forbidden_call", 1),
}


@pytest.fixture
def start_init(build, spawn):
    """start_init(ending) returns unshare, which ends as its child does, and that child's pid."""

    def start_init(ending):
        outer = spawn(*AS_INIT, build("doomed"), ending, "wait", preexec_fn=forbid_core_dumps)
        outer.expect("ready")
        [pid] = procfs.children(outer.pid)
        return outer, pid

    return start_init


@pytest.fixture
def attach_to(tool, breakpoints):
    def attach_to(pid):
        tracer = tool("-p", pid, "--breakpoints", breakpoints, "-r", 1, "-o", "heap.json")
        tracer.wait_until_armed()
        return tracer

    return attach_to


def assert_reports_the_crash(process, ending):
    number, function, threads = CRASHES[ending]
    assert process["ending"]["signal"] == number
    assert process["incident"]["kind"] == "crash"
    assert function in [frame["function"] for frame in process["crash"]["stack"]]
    assert len(process["threads"]) == threads
    assert process["totals"]["inuse_space"]["value"] >= 1 << 20


@pytest.mark.parametrize("ending", CRASHES)
def test_attached_init_dies_of_its_fault(start_init, attach_to, tmp_path, ending):
    number = CRASHES[ending][0]
    alone, _ = start_init(ending)
    alone.send()
    assert alone.wait() == -number

    outer, pid = start_init(ending)
    tracer = attach_to(pid)
    outer.send()
    assert outer.wait() == -number
    assert tracer.wait() == TARGET_KILLED
    assert_says(tracer.stderr, "What failed", number.name)
    [process] = json.loads((tmp_path / "heap.json").read_text())["processes"]
    assert_reports_the_crash(process, ending)


@pytest.mark.parametrize("ending", ["segv", "thread", "beside_thread"])
def test_init_that_a_command_starts_dies_of_its_fault(build, launch, ending):
    command = ["sh", "-c", '"$@"; echo $?', "-", *AS_INIT, build("doomed"), ending]
    tracer = launch(*command, preexec_fn=forbid_core_dumps)
    assert tracer.lines.line() == str(128 + signal.SIGSEGV)
    assert tracer.wait() == 0
    [process] = [each for each in tracer.report()["processes"] if each["name"] == "doomed"]
    assert_reports_the_crash(process, ending)


def test_of_two_faults_at_once_the_fatal_one_is_reported(start_init, attach_to, tmp_path):
    for _ in range(5):
        outer, pid = start_init("two_faults")
        tracer = attach_to(pid)
        outer.send()
        assert tracer.wait() == TARGET_KILLED
        [process] = json.loads((tmp_path / "heap.json").read_text())["processes"]
        assert process["ending"]["signal"] == -outer.wait()


@pytest.mark.parametrize("ending", ["raise", "queue", "recovered"])
def test_init_survives_a_signal_that_is_no_fatal_fault(start_init, attach_to, ending):
    outer, pid = start_init(ending)
    tracer = attach_to(pid)
    outer.send()
    assert (outer.wait(), tracer.wait()) == (0, 0)
    assert "What failed" not in tracer.stderr
