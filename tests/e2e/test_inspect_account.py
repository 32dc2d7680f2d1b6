"""The account of a glibc heap agrees with glibc's own figures, and with the kernel's."""

import subprocess
from pathlib import Path
from typing import NamedTuple

import pytest

from harness import procfs
from harness.glibcs import debian_glibc, old_glibc
from harness.go_tool import go
from harness.inspection import inspected, only_process
from harness.programs import FLAGS, SOURCES
from harness.unharmed import assert_says

pytestmark = pytest.mark.only_fast

KIB, MIB = 1 << 10, 1 << 20
IDLE_ERROR, BUSY_ERROR, TRIM_ERROR = 0.001, 0.01, 0.02
PARTS = ["malloc_in_use", "malloc_free", "thread_stacks", "other_anonymous", "files", "shared"]
DEEP_FRAME = 256 * KIB

GLIBCS = {
    "2.17": lambda: (*old_glibc("2.17"), "-no-pie"),  # As was usual then; its heap is low.
    "2.28": lambda: old_glibc("2.28"),
    "system": lambda: (),
    "newest": lambda: debian_glibc("sid"),
    "static": lambda: ("-static",),
    "static-pie": lambda: ("-static-pie",),
}
each_glibc = pytest.mark.parametrize("glibc", GLIBCS)


class Truth(NamedTuple):
    pid: int
    allocated: int
    blocks: int


def command(target, line):
    target.send(line)
    return Truth(*map(int, target.read_line().split()))


@pytest.fixture
def shapes(start):
    """shapes(threads, glibc) starts a stripped heap_shapes.c."""

    def shapes(threads, glibc="system", strip=("-s",), env=None):
        return start("heap_shapes", threads, flags=(*strip, *GLIBCS[glibc]()), env=env)

    return shapes


@pytest.fixture
def account(tool):
    return lambda pid: inspected(tool, "-p", pid)["memory"]


@pytest.fixture
def attached(tool):
    """attached(pid) is a plain attach that has ended, with JSON on its stdout."""

    def attached(pid):
        tracer = tool("-p", pid, "-d", "10ms", "-o", "json:-")
        assert tracer.wait() == 0, tracer.stderr
        return tracer

    return attached


def assert_agrees(memory, truth, error, may_be_torn=False):
    assert memory["allocator"] == "glibc"
    if may_be_torn and memory["partial"]:
        assert "changed while it was read" in memory["note"]
    else:
        assert (memory["note"], memory["partial"]) == (None, False)
    assert memory["malloc_allocated"] == pytest.approx(truth.allocated, rel=error)
    assert sum(memory[part] for part in PARTS) == memory["rss"]


def assert_counted_exactly(tool, target, steps):
    blocks_of_libc = inspected(tool, "-p", target.pid)["memory"]["blocks"]
    for step in steps.split(", "):
        truth = command(target, step)
    process = inspected(tool, "-p", truth.pid, "--leaks")
    assert_agrees(process["memory"], truth, IDLE_ERROR)
    assert process["memory"]["blocks"] == blocks_of_libc + truth.blocks
    leaks = process["heap"]["leaks"]
    assert (leaks["verdict"], leaks["objects"]) == ("likely", 0), leaks


def rollup(pid, *fields):
    """Unlike those of `status`, these figures come from the page tables."""
    rows = map(str.split, Path(f"/proc/{pid}/smaps_rollup").read_text().splitlines())
    return sum(int(row[1]) * KIB for row in rows if row[0].removesuffix(":") in fields)


@each_glibc
@pytest.mark.parametrize(
    "threads, steps",
    [
        (1, "mixed"),
        (64, "mixed"),
        (1, "small"),
        (64, "small"),
        (1, "mapped"),
        (2, "several heaps"),
        (1, "foreign sbrk"),
        (1, "failed sbrk"),
        (1, "foreign sbrk, failed sbrk, mapped"),
        (4, "mixed, fork, small"),
    ],
)
def test_idle_heap_is_counted_as_glibc_counts_it(shapes, tool, glibc, threads, steps):
    assert_counted_exactly(tool, shapes(threads, glibc), steps)


@pytest.mark.parametrize("glibc", ["2.17", "static"])  # Without safe-linking, and with it.
@pytest.mark.parametrize("member", [0, 16])
@pytest.mark.parametrize("freed, stride", [(2, 1), (5, 1), (9, 3), (300, 1), (300, -1)])
def test_links_that_make_sense_both_ways_are_read_rightly(
    build, spawn, account, glibc, member, freed, stride
):
    program = build("ambiguous_links", *GLIBCS[glibc]())
    for place in (0, 1, 2, 33, 64, 127):
        target = spawn("setarch", "--addr-no-randomize", program, member, place, freed, stride)
        target.expect("ready")
        blocks = account(target.pid)["blocks"]
        target.work("free")
        memory = account(target.pid)
        assert (memory["blocks"], memory["note"]) == (blocks - freed, None), place


@pytest.mark.parametrize("glibc", ["system", "newest"])
@pytest.mark.parametrize("tunable", ["hugetlb=2", "tcache_count=0", "tcache_max=1000000"])
def test_tuned_heap_is_counted_too(shapes, tool, glibc, tunable):
    target = shapes(2, glibc, env={"GLIBC_TUNABLES": f"glibc.malloc.{tunable}"})
    assert_counted_exactly(tool, target, "mixed, several heaps, mapped")


@each_glibc
@pytest.mark.parametrize("threads", [1, 64])
def test_attach_ends_with_the_same_account(shapes, account, attached, glibc, threads):
    # An attach finds the malloc of a static program by its symbol.
    target = shapes(threads, glibc, strip=() if "static" in glibc else ("-s",))
    truth = command(target, "mixed")
    memory = only_process(attached(target.pid))["memory"]
    assert_agrees(memory, truth, IDLE_ERROR)
    assert memory["blocks"] == account(target.pid)["blocks"]


@pytest.mark.parametrize("glibc", ["2.17", "2.28", "system", "newest"])
@pytest.mark.parametrize("threads", [1, 64])
def test_busy_heap_is_counted_within_a_percent(shapes, account, glibc, threads):
    target = shapes(threads, glibc)
    command(target, "steady")
    target.send("churn")
    target.expect("busy")
    memory = account(target.pid)
    truth = command(target, "rest")
    assert_agrees(memory, truth, BUSY_ERROR, may_be_torn=True)


@each_glibc
def test_parts_are_what_the_kernel_has_in_ram(shapes, account, glibc):
    threads = 16
    target = shapes(threads, glibc)
    command(target, "deep stack")
    truth = command(target, "grown")
    memory = account(target.pid)
    assert memory["rss"] == pytest.approx(rollup(target.pid, "Rss"), rel=0.01)
    assert memory["malloc_in_use"] == pytest.approx(truth.allocated, rel=0.01)
    assert 0 <= memory["thread_stacks"] - threads * DEEP_FRAME <= (threads + 1) * 24 * KIB
    assert memory["other_anonymous"] < MIB


@each_glibc
@pytest.mark.parametrize("threads", [1, 8])
def test_gain_of_malloc_trim_is_predicted(shapes, account, glibc, threads):
    target = shapes(threads, glibc)
    command(target, "fragmented")
    predicted, before = account(target.pid)["trimmable"], rollup(target.pid, "Anonymous")
    command(target, "trim")
    gain = before - rollup(target.pid, "Anonymous")
    assert gain > 30 * MIB
    assert predicted == pytest.approx(gain, rel=TRIM_ERROR)
    assert account(target.pid)["trimmable"] <= gain * TRIM_ERROR


def test_plain_attach_shows_that_a_grown_heap_is_in_use(shapes, attached):
    target = shapes(1)
    command(target, "grown")
    tracer = attached(target.pid)
    memory = only_process(tracer)["memory"]
    assert memory["malloc_in_use"] > 0.9 * memory["rss"]
    assert_says(tracer.stderr, "in use, in 65,", f"inspect -p {target.pid}")
    assert "malloc_trim" not in tracer.stderr


def test_plain_attach_shows_that_a_fragmented_heap_is_free(shapes, attached):
    target = shapes(8)
    command(target, "fragmented")
    tracer = attached(target.pid)
    memory = only_process(tracer)["memory"]
    assert memory["malloc_free"] > 0.9 * memory["rss"]
    assert_says(tracer.stderr, "freed, but kept by glibc", "malloc_trim would return")
    assert_says(tracer.stderr, "MALLOC_ARENA_MAX=2")


def assert_only_the_kernels_figures(memory, pid, *words):
    assert memory["rss"] == pytest.approx(rollup(pid, "Rss"), abs=MIB)
    assert sum(memory[part] or 0 for part in PARTS) == memory["rss"]
    of_the_heap = ["allocator", "malloc_allocated", "malloc_in_use", "malloc_free", "trimmable"]
    assert {memory[name] for name in [*of_the_heap, "blocks", "arenas"]} == {None}
    assert_says(memory["note"], *words)


@pytest.mark.parametrize("allocator", ["tcmalloc", "mimalloc"])
def test_other_allocator_gets_the_kernels_figures(start, account, attached, allocator):
    target = start("forgetful", flags=(f"-l{allocator}",))
    target.work("hold")
    assert_only_the_kernels_figures(account(target.pid), target.pid, allocator)
    memory = only_process(attached(target.pid))["memory"]
    assert_only_the_kernels_figures(memory, target.pid, allocator)


@pytest.mark.parametrize("flags", [(), ("-static", "-s")])
def test_musl_gets_the_kernels_figures(spawn, account, tmp_path, flags):
    program = tmp_path / "forgetful"
    subprocess.run(["musl-gcc", *FLAGS, *flags, SOURCES / "forgetful.c", "-o", program], check=True)
    target = spawn(program)
    target.expect("ready")
    target.work("hold")
    assert_only_the_kernels_figures(account(target.pid), target.pid, "glibc", "jemalloc")


def test_go_program_gets_the_kernels_figures(spawn, account, tmp_path):
    go("build", "-o", tmp_path / "go_idle", SOURCES / "go_idle.go")
    target = spawn(tmp_path / "go_idle")
    target.expect("ready")
    assert_only_the_kernels_figures(account(target.pid), target.pid, "glibc", "jemalloc")


@pytest.mark.parametrize("options", [(), ("--leaks",), ("--leaks", "--pause")])
def test_forked_worker_gains_no_pages(shapes, tool, options):
    target = shapes(1)
    for step in ["mixed", "idle pages", "fork"]:
        worker = command(target, step).pid

    def footprint():
        private = rollup(worker, "Private_Clean", "Private_Dirty")
        return private, rollup(worker, "Rss"), procfs.kibibytes(worker, "VmPTE") * KIB

    before = footprint()
    assert inspected(tool, "-p", worker, *options)["heap"]["holders"]
    assert footprint() == pytest.approx(before, abs=256 * KIB)
