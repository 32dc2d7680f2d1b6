"""With --hands-off the target has a tracer only while its code is being changed."""

import contextlib
import itertools
import json
import os
import re
import signal
import subprocess
from collections import Counter

import pytest

from harness import pprof, procfs, saved
from harness.faults import FAULT_INJECTED, with_fault
from harness.namespaces import unshare
from harness.pprof import Values
from harness.pprof_client import PprofClient
from harness.tracer import ARMED
from harness.unharmed import (
    ONE_ROUND,
    assert_detached,
    assert_rounds,
    assert_says,
    assert_unharmed,
    changed_code,
    forbid_core_dumps,
    wait_until_asleep,
)
from harness.waiting import wait_until

pytestmark = pytest.mark.only_fast

PTRACE_DETACH, PTRACE_SEIZE = 17, 0x4206
SHARED = ("-shared", "-fPIC")
GDB = ["gdb", "-nx", "-batch", "-iex=set debug-file-directory"]
JUMPS_STAY = "keeps our jumps, disarmed"

each_rate = pytest.mark.parametrize("rate", ["auto", 1])


@pytest.fixture
def attach(attach, breakpoints):
    return lambda target, *arguments, **options: attach(
        target, "--hands-off", *arguments, **options
    )


@pytest.fixture
def strace(spawn):
    """`with strace(target)` makes strace the target's tracer."""

    @contextlib.contextmanager
    def strace(target):
        other = spawn("strace", "-qq", "-f", "-o", "/dev/null", "-p", target.pid)
        wait_until(lambda: target.tracer_pids() == {other.pid}, "strace has attached")
        yield
        other.signal(signal.SIGINT)
        other.wait()

    return strace


def wait_until_untraced(target):
    wait_until(lambda: target.tracer_pids() == {0}, "no thread is traced")


def wait_until_hooked_again(target):
    """Takes a target that has said "ready" since its exec."""
    wait_until(lambda: "cmemprof-attach" in "".join(procfs.mappings(target.pid)), "it has a gate")
    wait_until_untraced(target)


@contextlib.contextmanager
def stopped(tracer):
    tracer.signal(signal.SIGSTOP)
    wait_until(
        lambda: {each["State"][0] for each in procfs.thread_statuses(tracer.pid).values()} == {"T"},
        "the profiler is stopped",
    )
    yield
    tracer.signal(signal.SIGCONT)


def stacks(profile):
    """The values by stack, summed over the threads."""
    sums = Counter()
    for sample in profile.samples:
        sums.update({(*sample.functions, name): value for name, value in sample.values.items()})
    return sums


def labels(profile):
    """The calls of allocate() in named_threads.c: their labels and size classes."""
    found = profile.samples_at("allocate")
    return {(each.labels.get("thread"), each.labels["bytes"]) for each in found}


@each_rate
def test_busy_target_is_untraced_and_gets_its_code_back(start, attach, rate):
    target = start("commotion")
    code = target.code()
    tracer = attach(target, rate=rate)
    wait_until_untraced(target)
    for _ in range(5):
        target.work()
        assert target.tracer_pids() == {0}
    assert changed_code(code, target.code())
    profile = tracer.finish()
    assert profile.through("churn")
    assert_unharmed(target, code)
    given_up = "a crash gets no stack, and its exit status and its children are not seen"
    assert given_up in tracer.stderr.partition(ARMED)[0]
    assert tracer.stderr.count(given_up) == 1
    assert given_up in " ".join(profile.comments)
    assert given_up in saved.text_report(tracer.output, "--fail-above", "alloc_space=1000G")
    assert given_up not in " ".join(saved.report(tracer.output)["quality"]["warnings"])


@pytest.mark.parametrize("line", ["trade 3000", "deep 2", "come_and_go 300"])
def test_profile_equals_that_of_a_traced_run(start, tool, tmp_path, line):
    """come_and_go unmaps stacks, and reuses them for coroutines below an unreadable page."""
    profiles = []
    for options in [], ["--hands-off"]:
        target = start("exchange")
        output = tmp_path / "heap.pb.gz"
        tracer = tool("-p", target.pid, "-r", 1, "-o", output, *options, output=output)
        tracer.wait_until_armed()
        target.work(line)
        profiles.append(stacks(tracer.finish()))
        assert "(exact)" in tracer.stderr
    assert profiles[0] and profiles[0] == profiles[1]


def test_handler_on_a_stack_within_the_main_one_is_counted_and_never_misplaced(start, attach):
    """No stop announces the signal, so the first copies lack the frames that it interrupted."""
    target = start("exchange")
    tracer = attach(target)
    target.work("signals 200")
    profile = tracer.finish()
    assert profile.at("leaked").alloc_objects == 800
    assert {each.functions[-1] for each in profile.samples} <= {"_start", "[truncated]"}


def test_threads_do_not_park_for_stacks_that_recur(start, attach):
    target = start("exchange")
    tracer = attach(target, "-v")
    target.work("trade 5000")
    tracer.finish()
    parked, known = re.search(r"(\d+) waited to be .* stacks of (\d+)", tracer.stderr).groups()
    assert int(known) > 20 * int(parked)


def test_reused_stacks_do_no_harm_with_default_options(start, attach):
    target = start("exchange")
    code = target.code()
    tracer = attach(target, rate="auto")
    target.work("come_and_go 1000")
    assert tracer.finish().through("leak_in_coroutine")
    assert_detached(target, code)


def test_debuggers_can_attach_during_the_run(start, attach, strace):
    target = start("rounds")
    code = target.code()
    tracer = attach(target)
    with strace(target):
        target.work()
    assert "main" in subprocess.check_output([*GDB, "-ex=bt", f"-p={target.pid}"], text=True)
    target.work()
    assert_rounds(tracer.finish(), 2)
    assert "(exact)" in tracer.stderr
    assert_unharmed(target, code)


def test_breakpoint_of_gdb_on_a_hook_loses_no_call(start, spawn, attach):
    target = start("rounds")
    tracer = attach(target)
    commands = ["break *malloc", "ignore 1 9", "set breakpoint always-inserted", "echo set\\n"]
    gdb = spawn(*GDB, "-p", target.pid, *(f"-ex={each}" for each in [*commands, "continue"]))
    while gdb.read_line() != "set":
        pass
    target.work()
    assert_rounds(tracer.finish(), 1)
    assert_says(tracer.stderr, "(exact)", JUMPS_STAY)
    target.work()
    assert target.finish() == 0


def test_second_run_is_refused_and_the_first_misses_nothing(start, attach):
    target = start("rounds")
    first = attach(target)
    second = attach(target, wait=False)
    assert second.wait() == 1
    assert_says(second.stderr, "another run is profiling it", "End that")
    target.work()
    assert_rounds(first.finish(), 1)


@each_rate
def test_target_never_waits_for_a_stopped_profiler(build, start, attach, rate):
    target = start("busy_events", build("plugin", *SHARED, "-DSITE=site"))
    code = target.code()
    tracer = attach(target, rate=rate)
    with stopped(tracer):
        target.send()
        target.read_line()  # This round may have had to read files.
        target.send()
        assert target.read_line() == "0"
    profile = tracer.finish()
    assert profile.at("[lost]").alloc_objects > 0
    assert "(exact)" not in tracer.stderr
    assert_detached(target, code)


# ---- Libraries


@each_rate
def test_allocator_that_is_loaded_later_is_hooked_before_its_first_call(build, start, attach, rate):
    target = start("unloads_allocator", build("unloaded_allocator", *SHARED))
    code = target.code()
    tracer = attach(target, rate=rate)
    target.work("load")
    assert target.tracer_pids() == {0}
    target.work("unload")
    profile = tracer.finish()
    assert_rounds(profile, 2)
    assert [each for each in profile.samples if each.values["alloc_space"] == 16]
    assert "(exact)" in tracer.stderr
    assert_unharmed(target, code)


@pytest.mark.parametrize("is_known", [False, True])
def test_library_that_came_and_went_unseen_lends_no_name(build, start, attach, is_known):
    """The two are loaded at the same address, and have the same code."""
    first, second = (build("plugin", *SHARED, f"-DSITE={site}") for site in ("one", "two"))
    target = start("plugin_host")
    tracer = attach(target)
    for _ in range(3 * is_known):
        target.work(first)
    with stopped(tracer):
        target.work(first)
        target.work(second)
    profile = tracer.finish()
    # The last sample before the stop may not have been drained yet.
    assert 2 * is_known <= profile.at("one").alloc_objects <= 3 * is_known
    assert profile.at("two").alloc_objects == 0
    assert profile.at("[lost]").alloc_space >= 200
    assert_says(tracer.stderr, "libraries came and went", "incomplete")


def test_library_without_an_allocator_needs_no_seize(build, start, attach):
    target = start("exchange")
    fault = dict(request=PTRACE_SEIZE, call=2, moment="before", signal=int(signal.SIGKILL))
    tracer = attach(target, **with_fault(build, **fault))
    tracer.wait_until_armed()
    target.work(f"plugin 10 {build('plugin', *SHARED, '-DSITE=site')}")
    assert FAULT_INJECTED not in tracer.messages_so_far()
    assert tracer.stop() == -signal.SIGKILL


def test_allocator_that_is_loaded_under_another_tracer_is_a_stated_gap(
    build, start, attach, strace
):
    target = start("unloads_allocator", build("unloaded_allocator", *SHARED))
    code = target.code()
    tracer = attach(target, "--fail-above", "alloc_space=1G")
    with strace(target):
        target.work("load")
    target.work("unload")
    assert_rounds(tracer.finish(), 2)
    assert_says(tracer.stderr, "cannot stop the process to hook", "strace", "budget undecided")
    assert "(exact)" not in tracer.stderr
    assert_unharmed(target, code)


def test_run_that_ends_under_another_tracer_leaves_disarmed_jumps(start, attach, strace):
    target = start("rounds")
    code = target.code()
    tracer = attach(target)
    with strace(target):
        target.work()
        assert_rounds(tracer.finish(), 1)
        target.work()
    assert_says(tracer.stderr, JUMPS_STAY, "strace", "in use, in", "next run")
    assert f"the code of {target.pid} (rounds)" in tracer.stderr
    assert changed_code(code, target.code())
    assert procfs.kibibytes(target.pid, "RssShmem") < 32
    attach(target).finish()
    assert_unharmed(target, code)


@pytest.mark.needs_root("drop a capability, and read a non-dumpable process")
def test_target_that_closes_its_memory_is_profiled_on_and_keeps_the_jumps(build, spawn, attach):
    without_capability = ["setpriv", "--bounding-set", "-sys_ptrace"]
    target = spawn(*without_capability, build("loses_access"))
    target.expect("ready")
    tracer = attach(target, wrapper=without_capability)
    for command in ["go", "setuid", "thread", "fork", "spawn", "go"]:
        target.work(command)
    assert_rounds(tracer.finish(), 3)
    assert_says(tracer.stderr, JUMPS_STAY, "closed to us")
    target.work()


# ---- Children, exec and the end


@pytest.mark.parametrize("way", ["fork", "posix_spawn"])
def test_calls_of_a_child_do_not_count(start, attach, way):
    target = start("offspring", way)
    tracer = attach(target)
    target.send()
    target.expect("born")
    target.work()
    assert tracer.finish().by_leaf() == {"allocate_round": ONE_ROUND}


def test_forked_child_keeps_the_jumps_and_can_have_a_run_of_its_own(start, attach, tool, tmp_path):
    target = start("offspring", "fork")
    code = target.code()
    parents = attach(target)
    target.send()
    target.expect("born")
    [child] = procfs.children(target.pid)
    assert changed_code(code, procfs.executable_bytes(child))
    output = tmp_path / "child.pb.gz"
    childs = tool("-p", child, "--hands-off", "-r", 1, "-o", output, output=output)
    childs.wait_until_armed()
    target.work()
    assert childs.profile().through("child_main")
    assert parents.finish().by_leaf() == {"allocate_round": ONE_ROUND}


@pytest.mark.parametrize("way", ["vfork", "clone_vm"])
def test_run_can_end_while_a_child_shares_the_memory(start, attach, way):
    target = start("offspring", way)
    code = target.code()
    tracer = attach(target)
    target.send()
    target.expect("born")
    tracer.signal(signal.SIGINT)
    wait_until(lambda: not changed_code(code, target.code()), "the code is restored")
    target.work()
    assert_rounds(tracer.profile(), 1)
    assert_detached(target, code)


@each_rate
@pytest.mark.parametrize("thread", ["main", "other"])
def test_new_program_is_profiled_and_its_first_calls_are_said_to_be_unseen(
    build, start, attach, thread, rate
):
    target = start("replaces_itself", build("rounds"))
    tracer = attach(target, rate=rate)
    target.send(thread)
    target.expect("ready")
    wait_until_hooked_again(target)
    target.work()
    assert tracer.finish().at("allocate_round")[2:] == ONE_ROUND[2:]
    assert_says(tracer.stderr, "called exec", "rounds made before it was hooked", "incomplete")
    target.work()


def test_exec_is_noticed_although_a_child_keeps_the_old_memory(build, spawn, attach):
    target = spawn(build("leaves_memory"), build("rounds"))
    target.expect("staying")
    tracer = attach(target)
    target.send()
    target.expect("ready")
    wait_until_hooked_again(target)
    target.work()
    assert_rounds(tracer.finish(), 1)


def test_exec_that_is_noticed_only_as_the_run_ends_leaves_the_new_program_alone(
    build, start, attach
):
    target = start("replaces_itself", build("rounds"))
    tracer = attach(target)
    with stopped(tracer):
        target.send("main")
        target.expect("ready")
        code = target.code()
        tracer.signal(signal.SIGINT)
    assert tracer.profile().total().inuse_space == 0
    assert_says(tracer.stderr, "called exec", "incomplete")
    assert_unharmed(target, code)


@pytest.mark.parametrize("ending", ["exit", "crash"])
def test_end_of_the_target_keeps_its_samples_and_claims_no_status(
    start, attach, tool, tmp_path, ending
):
    target = start("exchange")
    tracer = attach(target, "-o", "report.json", "--leaks")
    target.send(f"{ending} 100")
    assert tracer.profile().at("leaked") == Values(100, 4800, 100, 4800)
    [process] = json.loads((tmp_path / "report.json").read_text())["processes"]
    assert (process["ending"]["exit_status"], process["ending"]["signal"]) == (None, None)
    assert_says(tracer.stderr, "exited or was killed", "ended while it was not traced")
    saved = tool("report", tracer.output, "-o", "json:-")
    assert saved.wait() == 0, saved.stderr
    assert json.loads(saved.stdout)["processes"][0]["ending"] == process["ending"]


@pytest.mark.parametrize("ending, is_late", [("exec", False), ("exec", True), ("crash", False)])
def test_unseen_end_is_no_all_clear(start, attach, tmp_path, ending, is_late):
    target = start("exchange")
    tracer = attach(target, *saved.outputs("all"), "--fail-above", "peak_space=1G")
    with stopped(tracer):
        target.send(f"{ending} 100")
        target.process.wait()
        if is_late:
            tracer.signal(signal.SIGINT)
    assert tracer.wait() == 0
    assert_says(tracer.stderr, "budget undecided", "noticed only afterwards")
    assert "(exact)" not in tracer.stderr
    assert 'tests="2" failures="0" errors="0" skipped="2"' in (tmp_path / "all.xml").read_text()
    assert (tmp_path / "all.md").read_text().startswith("## Undecided: 1 ending undecided")
    assert saved.report(tracer.output) == json.loads((tmp_path / "all.json").read_text())
    assert saved.run(tmp_path, "report", tracer.output, "-o", "again.xml").status == 0
    assert (tmp_path / "again.xml").read_text() == (tmp_path / "all.xml").read_text()


def test_clean_run_warns_of_nothing(start, attach):
    target = start("rounds")
    tracer = attach(target)
    target.work()
    tracer.finish()
    assert "warning" not in tracer.stderr


def test_target_whose_main_thread_exits_is_profiled_to_its_end(start, attach):
    target = start("main_thread_exits")
    code = target.code()
    tracer = attach(target)
    target.work()
    wait_until(lambda: "Z" in target.states(), "the main thread is a zombie")
    target.work()
    assert_rounds(tracer.finish(), 1)
    (survivor,) = procfs.thread_statuses(target.pid).keys() - {target.pid}
    assert changed_code(code, procfs.executable_bytes(survivor)) == []
    tracer = attach(target)
    target.work()
    assert target.finish() == 0
    assert_rounds(tracer.profile(), 1)


# ---- Stops and signals


def test_stopped_target_stays_stopped(start, attach):
    target = start("commotion")
    code = target.code()
    target.signal(signal.SIGSTOP)
    wait_until(lambda: target.states() == {"T"}, "every thread is stopped")
    tracer = attach(target)
    wait_until(lambda: target.states() == {"T"}, "every thread is stopped again")
    assert tracer.finish().samples == []
    wait_until(lambda: target.states() == {"T"}, "every thread is stopped again")
    target.signal(signal.SIGCONT)
    assert_unharmed(target, code)


@pytest.mark.parametrize("call", ["epoll_wait", "sigtimedwait", "socket_recv", "nanosleep"])
def test_no_hold_interrupts_a_blocking_call(start, attach, private_pprof, call):
    target = start("blocking_call", call)
    target.send(3_600_000)
    target.expect("calling")
    wait_until_asleep(target)
    tracer = attach(target, "--listen", 0)
    assert PprofClient(tracer).get("goroutine").status == 200
    tracer.finish()
    wait_until_asleep(target)
    target.signal(signal.SIGUSR1)
    target.expect("interrupted by a handler")


# ---- Our own death


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGSEGV], ids=lambda each: each.name)
def test_target_survives_our_death_while_it_is_untraced(start, attach, number):
    target = start("commotion")
    code = target.code()
    tracer = attach(target, preexec_fn=forbid_core_dumps)
    assert tracer.stop(number) == -number
    assert (JUMPS_STAY in tracer.stderr) == (number == signal.SIGSEGV)
    target.work()
    assert attach(target).finish().comments
    assert_unharmed(target, code)


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGSEGV], ids=lambda each: each.name)
@pytest.mark.parametrize("step", [PTRACE_SEIZE, PTRACE_DETACH], ids=["seize", "detach"])
def test_target_survives_our_death_when_only_some_threads_are_traced(
    build, start, attach, step, number
):
    target = start("named_threads", "idle")
    code = target.code()
    for call in itertools.count(1):
        fault = with_fault(build, request=step, call=call, moment="after", signal=int(number))
        tracer = attach(target, "--no-walk", "--", "true", **fault)
        status = tracer.wait()
        target.work("together 1")
        assert target.tracer_pids() == {0}
        if FAULT_INJECTED not in tracer.stderr:
            break
        assert status == -number
    assert (status, call) == (0, 5), tracer.stderr
    assert_detached(target, code)


# ---- Other options


def test_threads_have_their_labels(start, attach):
    target = start("named_threads", "worker-1", "flusher")
    tracer = attach(target)
    for line in ("start scanner", "together 200", "allocate 0 5 1000"):
        target.work(line)
    assert labels(tracer.finish()) == {
        ("worker-*", 32),
        ("flusher", 64),
        ("scanner", 128),
        ("named_threads", 1024),
    }


def test_threads_in_another_pid_namespace_have_their_labels(build, spawn, tool, tmp_path):
    outer = spawn(*unshare("--pid", "--fork", "--kill-child"), build("named_threads"), "a", "b")
    outer.expect("ready")
    [pid] = procfs.children(outer.pid)
    output = tmp_path / "heap.pb.gz"
    tracer = tool("-p", pid, "--hands-off", "-o", output, output=output)
    tracer.wait_until_armed()
    outer.work("together 1")
    assert labels(tracer.finish()) == {("a", 32), ("b", 64)}


def test_reused_stack_gives_no_wrong_label(start, attach):
    target = start("named_threads", "idle")
    tracer = attach(target)
    target.work("brief 300")
    found = labels(tracer.finish())
    assert ("early-*", 128) in found
    assert found <= {("early-*", 128), ("late-*", 1024), (None, 128), (None, 1024)}


def test_every_route_answers_and_leaves_the_target_untraced(start, attach, strace, private_pprof):
    target = start("rounds")
    client = PprofClient(attach(target, "--listen", 0))
    target.work()
    assert client.profile("goroutine").through("main")
    wait_until_untraced(target)
    assert_says(" ".join(client.profile("threadcreate").comments), "after the attach are not seen")
    with strace(target):
        target.work()
        assert client.get("goroutine").status == 200
        assert_rounds(client.profile(), 2)
    assert_rounds(client.tracer.finish(), 2)
    assert JUMPS_STAY not in client.tracer.stderr


def test_command_budget_and_leak_check_work(start, attach):
    target = start("rounds")
    code = target.code()
    pipes = dict(stdin=target.process.stdout, stdout=target.process.stdin)
    options = ["--leaks", "--pause", "--fail-above", "leaked_space=0"]
    script = "for round in 1 2 3 4; do echo go; read done; done"
    tracer = attach(target, *options, "--", "sh", "-c", script, **pipes)
    assert tracer.wait() == 3, tracer.stderr
    samples = pprof.read(tracer.output).samples_at("allocate_round")
    assert sum(each.values["leaked_space"] for each in samples) >= 300
    assert_unharmed(target, code)


def test_files_are_written_during_the_run(start, attach):
    target = start("rounds")
    tracer = attach(target, "--dump-above", "1K", "--interval", "100ms")
    target.work()
    wait_until(lambda: "its RSS has reached" in tracer.messages_so_far(), "there is a dump")
    wait_until(lambda: os.path.exists(tracer.output), "the profile is written")
    assert target.tracer_pids() == {0}
    assert_rounds(tracer.finish(), 1)
