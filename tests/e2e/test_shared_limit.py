"""The profiler's own memory never causes the OOM kill of a process whose limit it shares.

The DWARF of libc6-dbg would take 17 MiB.
"""

import os
import signal

import pytest

from harness import cgroups, pprof
from harness.faults import with_preload
from harness.pprof_client import PprofClient
from harness.tracer import SANITIZED
from harness.unharmed import assert_says
from harness.waiting import wait_until

pytestmark = [pytest.mark.only_fast, pytest.mark.needs_root("create a memory cgroup")]

MIB = 1 << 20
LIMIT = 200 if SANITIZED else 100  # MiB. A sanitized profiler needs more for itself.
SHORT = "memory was short"
NO_QUARANTINE = ":quarantine_size_mb=0:thread_local_quarantine_size_kb=0:malloc_context_size=0"


@pytest.fixture(autouse=True)
def sanitizer_reuses_memory(monkeypatch):
    monkeypatch.setenv("ASAN_OPTIONS", os.environ["ASAN_OPTIONS"] + NO_QUARANTINE)


@pytest.fixture
def cgroup(cleanup):
    return cleanup.enter_context(cgroups.memory_cgroup(LIMIT))


def test_target_survives_the_dump_and_the_end_has_lines(cgroup, build, spawn, attach):
    target = cgroup.start(spawn, build("loads"))
    tracer = attach(target, rate="auto", wrapper=cgroup.wrapper)
    cgroup.leak_up_to(target, 92)
    assert "loads.c:" in tracer.wait_for_message("    leak (")
    tracer.wait_for_message("Wrote")
    early = pprof.read(tracer.output)
    assert early.at("leak").inuse_space > 0.5 * cgroup.limit
    assert any(SHORT in comment for comment in early.comments)

    assert target.finish() == 0
    last = tracer.profile()
    assert any("libc-start.c" in frame.file for frame in last.samples[0].stack)
    assert SHORT not in tracer.stderr and cgroup.oom_kills() == 0


@pytest.mark.parametrize("percent", [10, 92], ids=["before it grows", "near the limit"])
def test_target_survives_every_kind_of_output(cgroup, build, spawn, attach, percent):
    target = cgroup.start(spawn, build("loads"))
    options = ["--interval", "100ms", "--listen", 0, "--dump-above", "1G", "-o", "heap.html"]
    tracer = attach(target, *options, rate="auto", wrapper=cgroup.wrapper)
    target.work("malloc 1")
    for share in (percent, 95):
        cgroup.leak_up_to(target, share)
        assert PprofClient(tracer).profile().at("leak").inuse_space > 0
        tracer.signal(signal.SIGUSR1)
        tracer.wait_for_message("Wrote")
    assert tracer.finish().at("leak").inuse_space > 0.5 * cgroup.limit
    assert SHORT in tracer.stderr and "install their debug packages" not in tracer.stderr
    assert (target.finish(), cgroup.oom_kills()) == (0, 0)


def test_profile_too_large_for_the_room_never_kills_a_neighbour(cleanup, build, spawn, attach):
    cgroup = cleanup.enter_context(cgroups.memory_cgroup(2 * LIMIT))
    target, neighbour = (cgroup.start(spawn, build(name)) for name in ("many_stacks", "loads"))
    options = ["--listen", 0, "--dump-above", "1G", "--type", "alloc_space", "-o", "heap.html"]
    tracer = attach(target, *options, wrapper=cgroup.wrapper)
    client = PprofClient(tracer)
    target.work("30000 1")
    assert len(client.get("heap").body) > 30000
    neighbour.work(f"malloc {(cgroup.limit - cgroup.anonymous()) // MIB - 16}")

    answer = client.get("heap")
    assert answer.status == 503 and b"is left" in answer.body
    tracer.signal(signal.SIGUSR1)
    assert "is left" in tracer.wait_for_message("cmemprof-attach: the outputs were not written")
    assert tracer.stop() in (0, -signal.SIGKILL)
    assert "is left; the largest stacks so far" in tracer.stderr
    assert (target.finish(), neighbour.finish()) == (0, 0)


def test_file_is_written_before_the_dwarf_is_read(build, cgroup, launch):
    """The library holds the profiler where it first inflates a section."""
    slow = with_preload(build("slow_inflate", "-shared", "-fPIC"), {})
    tracer = launch(build("doomed"), "_exit", wrapper=cgroup.wrapper, **slow)
    tracer.wait_for_message("slow_inflate")
    assert tracer.stop(signal.SIGKILL) == -signal.SIGKILL
    assert pprof.read(tracer.output).at("leak").inuse_space == MIB


def leave_room(cgroup, neighbour, mebibytes):
    neighbour.work(f"malloc {(cgroup.limit - cgroup.anonymous()) // MIB - mebibytes}")


@pytest.mark.parametrize("arguments", [[], ["keep"]], ids=["freed", "in use"])
def test_new_stacks_stop_short_of_the_limit(cgroup, build, spawn, attach, arguments):
    target = spawn(*cgroup.wrapper, build("many_stacks"), *arguments)
    target.expect("ready")
    neighbour = cgroup.start(spawn, build("loads"))
    tracer = attach(target, "--fail-above", "inuse_space=1G", wrapper=cgroup.wrapper)
    leave_room(cgroup, neighbour, 32 if SANITIZED else 16)
    target.work("40000 1")
    target.work("leak")
    assert (neighbour.finish(), cgroup.oom_kills()) == (0, 0)

    profile = tracer.finish()
    assert profile.total().alloc_objects == 40000 + 200
    assert profile.at("[too many stacks]").alloc_objects > 200
    assert profile.at("late_leak").inuse_space == 200 << 16
    assert_says(tracer.stderr, "memory was nearly used up", "budget undecided")
    assert "distinct stacks" not in tracer.stderr


def test_table_in_the_target_stops_growing_too(cgroup, build, spawn, attach):
    """To hold the last 300,000 blocks, the gate's table would grow by 9 MiB."""
    target = spawn(*cgroup.wrapper, build("many_stacks"), "keep")
    target.expect("ready")
    neighbour = cgroup.start(spawn, build("loads"))
    tracer = attach(target, wrapper=cgroup.wrapper)
    leave_room(cgroup, neighbour, 32 if SANITIZED else 16)
    target.work("40000 1")
    assert neighbour.finish() == 0
    before = cgroup.shared()
    target.work("1000 300")
    assert cgroup.shared() - before < 4 * MIB
    assert tracer.finish().total().alloc_objects == 40000 + 300000
    assert cgroup.oom_kills() == 0


@pytest.mark.parametrize("starts", ["spawner", "sh"], ids=["vfork", "fork"])
def test_children_are_not_followed_up_to_the_limit(cgroup, build, spawn, attach, starts):
    script = "echo ready; while read line; do (/bin/true); echo done; done"
    command = ["sh", "-c", script] if starts == "sh" else [build(starts), "/bin/true"]
    target = spawn(*cgroup.wrapper, *command)
    target.expect("ready")
    neighbour = cgroup.start(spawn, build("loads"))
    options = ["--follow-forks", "--fail-above", "inuse_space=1G", "--dump-above", "1G"]
    tracer = attach(target, *options, rate="auto", wrapper=cgroup.wrapper)
    target.work()
    leave_room(cgroup, neighbour, 10 if SANITIZED else 5)
    # The kernel frees dead children late, and on a busy machine they alone could fill the room.
    most = cgroup.kernel_memory() + 2 * MIB
    for _ in range(300):
        target.work()
        wait_until(lambda: cgroup.kernel_memory() < most, "the dead children are freed")
    assert (neighbour.finish(), cgroup.oom_kills()) == (0, 0)
    tracer.finish()
    assert_says(tracer.stderr, "later children were not profiled", "budget undecided")
    assert target.finish() == 0
