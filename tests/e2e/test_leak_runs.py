"""An attach ends with the account of each heap, and --leaks checks an attach or a launch."""

import json
import os
import re
import signal
import subprocess

import pytest

from harness import procfs
from harness.pprof_client import PprofClient
from harness.unharmed import assert_says, assert_unharmed, forbid_core_dumps
from harness.waiting import wait_until

EXCEEDED = 3
HELD_BYTES = 64_000_000
NONE, LEAKED = (0, 0), (10, 10_000)
NO_LEAKS = ["--leaks", "--fail-above", "leaked_space=0"]
SPARSE = ["-r", "1M"]

only_fast = pytest.mark.only_fast


@pytest.fixture
def attach_with_json(attach, tmp_path):
    """As attach(), and the tracer has report() as a Launch does."""

    def attach_with_json(target, *arguments, **options):
        tracer = attach(target, "-o", "heap.json", *arguments, **options)
        tracer.report = lambda: json.loads((tmp_path / "heap.json").read_text())
        return tracer

    return attach_with_json


def memory_of(tracer, status=0):
    assert tracer.wait() == status, tracer.stderr
    return tracer.report()["processes"][0]["memory"]


def leaks_of(tracer, status=0):
    """The verdict and the amount for each process."""
    assert tracer.wait() == status, tracer.stderr
    each = [process["heap"]["leaks"] for process in tracer.report()["processes"]]
    return [(leaks["verdict"], (leaks["objects"], leaks["bytes"])) for leaks in each]


def reason_of(tracer):
    return tracer.report()["processes"][0]["heap"]["leaks"]["reason"]


def assert_names_the_leak(tracer):
    assert re.search(r"lose_blocks.*forgetful\.c:\d+", tracer.stderr), tracer.stderr


@only_fast
@pytest.mark.parametrize("options", [[], ["--pause"], ["--alloc", "malloc"]], ids=str)
def test_attach_accounts_for_what_was_there_before(large, attach_with_json, options):
    code = large.code()
    memory = memory_of(attach_with_json(large, "-d", "1ms", *options))
    assert memory["malloc_allocated"] == pytest.approx(HELD_BYTES, rel=0.01)
    assert_unharmed(large, code)


@only_fast
def test_kernels_figures_stand_in_where_no_heap_is_read(large, build, attach_with_json, launch):
    memory = memory_of(attach_with_json(large, "-d", "1ms", "--no-walk"))
    assert memory["rss"] > HELD_BYTES and memory["malloc_in_use"] is None
    assert_says(memory["note"], "--no-walk", f"inspect -p {large.pid}")
    memory = memory_of(launch(build("forgetful"), "hold", options=SPARSE))
    assert memory["rss"] > HELD_BYTES and memory["malloc_in_use"] is None


@only_fast
@pytest.mark.parametrize("cause", ["cancelled", "ran out"])
def test_slow_account_gives_way_to_the_profile(large, attach_with_json, slow, cause):
    large.work("hold")
    code = large.code()
    tracer = attach_with_json(large, "--pause", **slow.options)
    tracer.signal(signal.SIGINT)
    slow.wait_for_reads(15)  # An earlier signal would pass for an echo of the first.
    assert large.states() == {"t"}
    if cause == "cancelled":
        tracer.signal(signal.SIGINT)
    memory = memory_of(tracer)
    assert memory["rss"] > HELD_BYTES and memory["malloc_in_use"] is None
    assert_says(memory["note"], cause, "inspect")
    assert_unharmed(large, code)


@only_fast
def test_only_readable_scrapes_walk_the_heap_and_no_process_waits(large, attach, slow):
    client = PprofClient(attach(large, "--listen", 0, *NO_LEAKS, **slow.options))
    assert len(client.profile().sample_types) == 4
    answer = client.start("heap?debug=1")
    slow.wait_for_reads(1)
    large.work("vfork")  # It needs the tracing thread.
    slow.speed_up()
    allocated = re.search(rb"# malloc_?allocated = (\d+)", answer().body, re.IGNORECASE)
    assert int(allocated[1]) == pytest.approx(HELD_BYTES, rel=0.01)
    assert b"leaked_space" not in client.get("flamegraph").body
    assert client.tracer.stop() == 0

    client = PprofClient(attach(large, "--listen", 0, "--no-walk"))
    assert not re.search(rb"malloc_?allocated = \d", client.get("heap?debug=1").body, re.IGNORECASE)


def test_launch_is_a_leak_check_that_names_the_line(build, launch):
    clean = launch(build("forgetful"), "threads", "vfork", options=NO_LEAKS)
    assert leaks_of(clean) == [("exact", NONE)]
    leaky = launch(build("forgetful"), "threads", "leak", options=NO_LEAKS)
    assert leaks_of(leaky, EXCEEDED) == [("exact", LEAKED)]
    assert_names_the_leak(leaky)


@only_fast
def test_leaks_are_checked_where_nothing_can_be_hooked(build, launch):
    program = build("forgetful", "-static", "-s")
    assert leaks_of(launch(program, "go", options=NO_LEAKS)) == [("exact", NONE)]
    assert leaks_of(launch(program, "leak", options=NO_LEAKS), EXCEEDED) == [("exact", LEAKED)]


@only_fast
def test_leak_can_be_suppressed(build, launch, tmp_path):
    (tmp_path / "lsan.supp").write_text("# Known.\nleak:lose_*\n")
    for option in (["--suppress", "^lose_"], ["--suppressions", "lsan.supp"]):
        tracer = launch(build("forgetful"), "leak", options=NO_LEAKS + option)
        assert tracer.wait() == 0, tracer.stderr


@only_fast
def test_stack_of_a_thread_that_ended_is_no_root(build, launch):
    tracer = launch(build("forgetful"), "ended", options=["--leaks"])
    assert leaks_of(tracer) == [("exact", (1, 1000))]


def test_each_process_is_judged_at_any_exit_status(build, launch):
    tracer = launch(build("forgetful"), "fork", "exit", options=NO_LEAKS)
    assert leaks_of(tracer, 7) == [("exact", NONE), ("exact", LEAKED)]


def test_crash_leaves_the_leaks_undecided(build, launch):
    tracer = launch(build("forgetful"), "crash", options=NO_LEAKS, preexec_fn=forbid_core_dumps)
    assert leaks_of(tracer, 128 + signal.SIGSEGV) == [("undecided", NONE)]
    assert "signal" in reason_of(tracer)
    assert tracer.report()["budgets"][0]["verdict"] == "undecided"


@only_fast
def test_allocator_that_cannot_be_read_gets_no_all_clear(build, launch, start, tool):
    flags = ("-Wl,--no-as-needed", "-ltcmalloc_minimal")
    tracer = launch(build("forgetful", *flags), "leak", options=NO_LEAKS)
    assert leaks_of(tracer) == [("undecided", NONE)] and "tcmalloc" in reason_of(tracer)
    tracer = tool("inspect", "-p", start("forgetful", flags=flags).pid, *NO_LEAKS)
    assert tracer.wait() == 0
    assert_says(tracer.stdout.decode() + tracer.stderr, "tcmalloc", "undecided")


@only_fast
def test_every_child_of_a_script_is_judged(launch):
    script = "for i in $(seq 20); do /bin/true & done; wait"
    tracer = launch("sh", "-c", script, options=["--leaks"])
    assert [verdict for verdict, _ in leaks_of(tracer)] == ["exact"] * 22


@only_fast
def test_others_run_during_a_check_and_the_end_waits_for_it(build, launch, slow):
    tracer = launch(build("forgetful"), options=["--leaks", *SPARSE], **slow.options)
    pid = tracer.command_pid()
    tracer.send("background")
    slow.wait_for_reads()
    tracer.send("vfork")
    assert [tracer.lines.line() for _ in range(3)] == ["ready", "done", "done"]
    [child] = procfs.children(pid)
    assert procfs.status(child)["State"][0] == "t"
    tracer.process.stdin.close()
    slow.speed_up()
    assert leaks_of(tracer) == [("exact", NONE)] * 2


@only_fast
@pytest.mark.parametrize("name", ["SIGINT", "SIGKILL", "SIGSEGV"])
def test_exit_goes_on_whatever_happens_to_the_profiler(large, attach_with_json, slow, name):
    number = getattr(signal, name)
    tracer = attach_with_json(large, "--leaks", **slow.options)
    large.work("threads")
    large.send("exit")
    slow.wait_for_reads()
    assert tracer.stop(number) == (0 if name == "SIGINT" else -number), tracer.stderr
    assert large.wait() == 7
    if name == "SIGINT":
        assert leaks_of(tracer) == [("undecided", NONE)] and "cancelled" in reason_of(tracer)


@pytest.mark.parametrize("verdict, options", [("likely", []), ("exact", ["--pause"])])
def test_attach_finds_old_leaks_and_names_new_ones(start, attach_with_json, verdict, options):
    target = start("forgetful")
    code = target.code()
    target.work("leak")
    tracer = attach_with_json(target, "--type", "leaked_space", *options)
    target.work("threads")
    target.work("leak")
    tracer.signal(signal.SIGINT)
    assert leaks_of(tracer) == [(verdict, (20, 20_000))]
    assert_names_the_leak(tracer)
    assert_unharmed(target, code)


def test_process_that_exits_during_an_attach_is_judged_there(start, attach_with_json):
    target = start("forgetful")
    target.work("threads")
    tracer = attach_with_json(target, *NO_LEAKS)
    target.work("leak")
    assert target.finish() == 0
    assert leaks_of(tracer, EXCEEDED) == [("exact", LEAKED)]


@only_fast
def test_command_that_outlasts_the_profiling_keeps_its_status(build, launch, slow):
    options = ["--leaks", "--pause", *SPARSE]
    tracer = launch(build("forgetful"), options=options, **slow.options)
    pid = tracer.command_pid()
    tracer.send("hold")
    assert [tracer.lines.line(), tracer.lines.line()] == ["ready", "done"]
    tracer.signal(signal.SIGALRM)  # It ends the profiling, and is not passed on.
    slow.wait_for_reads()
    os.kill(pid, signal.SIGKILL)
    assert leaks_of(tracer, 128 + signal.SIGKILL) == [("undecided", NONE)]


@only_fast
def test_load_generator_that_ends_during_the_check_keeps_its_status(large, tool, slow):
    arguments = ["-p", large.pid, "-d", "1ms", "--leaks", "--pause", "--"]
    tracer = tool(*arguments, "sh", "-c", "cat; exit 5", stdin=subprocess.PIPE, **slow.options)
    # The walk at the attach reads slowly too. Only the pause has a tracing thread of its own.
    wait_until(lambda: large.tracer_pids() - {0, tracer.pid}, "the check has paused the process")
    slow.wait_for_reads()
    tracer.process.stdin.close()
    wait_until(lambda: any(procfs.status(child)["State"][0] == "Z"
                           for child in procfs.children(tracer.pid)), "the command has ended")
    slow.wait_for_reads()
    slow.speed_up()
    assert tracer.wait() == 5
