"""`inspect` on jemalloc's heaps, checked against jemalloc's own statistics and known contents."""

import json
import os
import random
import struct
import subprocess

import pytest

from harness.conda import conda_prefix
from harness.waiting import TIMEOUT

PARTS = ["malloc_in_use", "malloc_free", "thread_stacks", "other_anonymous", "files", "shared"]
STATIC = ("-s", "-Wl,-u,mallctl", "-l:libjemalloc_pic.a", "-lm")
# Debian builds it for pages of 4 KiB on x86-64, and of 64 KiB on aarch64.
V5_2_1, V5_3_1 = (
    pytest.param(version, marks=pytest.mark.only_on("x86_64")) for version in ["5.2.1", "5.3.1"]
)
VERSIONS = ["debian", V5_2_1, V5_3_1]

# As jemalloc_heap.c has them: (objects, bytes).
LIST = (100_000, 100_000 * 48)
BUFFERS = (501, 500 * 81920 + 4096)
ROW = 200
LEAKED = (5010, 5000 * 48 + 10 * 81920)

HUGE_PAGE = 2 << 20


@pytest.fixture
def start_heap(start):
    """start_heap(version, threads) starts jemalloc_heap.c. "static" is Debian's, and stripped."""

    def start_heap(version, threads, options=""):
        environment = os.environ | {"MALLOC_CONF": options}
        if version == "static":
            return start("jemalloc_heap", threads, flags=STATIC, env=environment)
        library = "libjemalloc.so.2"
        if version != "debian":
            library = conda_prefix(f"libjemalloc={version}") / "lib" / library
        return start("jemalloc_heap", threads, env=environment | {"LD_PRELOAD": str(library)})

    return start_heap


@pytest.fixture
def inspect(tool, tmp_path):
    """inspect(*arguments) is the report on the one process."""

    def inspect(*arguments):
        tracer = tool("inspect", *arguments, "-o", "json:report.json")
        assert tracer.wait() == 0, tracer.stderr
        [process] = json.loads((tmp_path / "report.json").read_text())["processes"]
        return process

    return inspect


def stats_allocated(target):
    target.send("allocated")
    return int(target.read_line())


def holders_of(process):
    return {each["root"]: (each["objects"], each["bytes"]) for each in process["heap"]["holders"]}


def leaks_of(process):
    leaks = process["heap"]["leaks"]
    assert leaks["verdict"] in ("likely", "exact"), leaks
    return leaks["objects"], leaks["bytes"]


@pytest.mark.parametrize("threads", [1, 64])
@pytest.mark.parametrize("version", [*VERSIONS, "static"])
def test_account_agrees_with_jemalloc_idle_and_busy(start_heap, inspect, version, threads):
    target = start_heap(version, threads)
    allocated = stats_allocated(target)
    memory = inspect("-p", target.pid)["memory"]
    assert memory["allocator"] == "jemalloc"
    assert memory["malloc_allocated"] == pytest.approx(allocated, rel=0.001)
    assert sum(memory[part] for part in PARTS) == memory["rss"]

    target.work("churn")
    before = stats_allocated(target)
    busy = inspect("-p", target.pid)["memory"]["malloc_allocated"]
    after = stats_allocated(target)
    assert 0.99 * min(before, after) <= busy <= 1.01 * max(before, after)


@pytest.mark.parametrize("version", ["debian", V5_2_1])
def test_holders_are_right_live_and_from_a_core(start_heap, inspect, tmp_path, version):
    # gcore writes out all of the address space that jemalloc retains.
    target = start_heap(version, 2, "retain:false")
    allocated = stats_allocated(target)
    live = inspect("-p", target.pid)
    command = ["gcore", "-o", tmp_path / "core", str(target.pid)]
    subprocess.run(command, check=True, capture_output=True, timeout=TIMEOUT)
    core = tmp_path / f"core.{target.pid}"
    dumped = inspect("--core", core)
    core.unlink()

    for process in live, dumped:
        holders = holders_of(process)
        assert holders["g_list"] == pytest.approx(LIST, rel=0.01)
        assert holders["g_buffers"] == pytest.approx(BUFFERS, rel=0.01)
        assert holders["g_rows"][0] == pytest.approx(2 * ROW, rel=0.01)
        assert process["memory"]["malloc_allocated"] == allocated


@pytest.mark.parametrize("version", [*VERSIONS, "static"])
def test_only_planted_leaks_are_reported(start_heap, inspect, version):
    target = start_heap(version, 8)
    assert leaks_of(inspect("--leaks", "-p", target.pid)) == (0, 0)
    target.work("leak")
    assert leaks_of(inspect("--leaks", "-p", target.pid)) == pytest.approx(LEAKED, rel=0.01)


@pytest.mark.parametrize("options", ["prof:true,lg_prof_sample:16", "background_thread:true"])
def test_jemalloc_own_blocks_are_no_leaks(start_heap, inspect, options):
    target = start_heap("debian", 8, options)
    assert leaks_of(inspect("--leaks", "-p", target.pid)) == (0, 0)


def test_blocks_that_pass_through_busy_tcaches_are_no_leaks(start_heap, inspect):
    target = start_heap("debian", 1)
    target.work("churn")
    assert leaks_of(inspect("--leaks", "-p", target.pid)) == (0, 0)


def metadata_words(pid, memory):
    """The addresses of the non-zero words in jemalloc's base blocks, in one list for each."""
    blocks = []
    with open(f"/proc/{pid}/maps") as maps:
        ranges = [line.split()[0].split("-") for line in maps if line.split()[1] == "rw-p"]
    for start, end in ((int(start, 16), int(end, 16)) for start, end in ranges):
        for block in range(start + -start % HUGE_PAGE, end, HUGE_PAGE):
            size, _, _, unused, unused_size = struct.unpack("5Q", os.pread(memory, 40, block))
            if size and unused + unused_size == block + size:
                words = memoryview(os.pread(memory, unused - block, block)).cast("Q")
                blocks.append([block + 8 * i for i, word in enumerate(words) if word])
    return blocks


@pytest.mark.parametrize("version", ["debian", V5_2_1])
def test_damaged_metadata_gives_a_partial_answer(start_heap, inspect, cleanup, version):
    target = start_heap(version, 2)
    memory = os.open(f"/proc/{target.pid}/mem", os.O_RDWR)
    cleanup.callback(os.close, memory)
    blocks = metadata_words(target.pid, memory)
    generator = random.Random(1)
    notes = []
    for _ in range(4):
        for words in blocks:
            for place in generator.sample(words, len(words) // 100):
                [word] = struct.unpack("Q", os.pread(memory, 8, place))
                flipped = word ^ 1 << generator.randrange(64)
                damage = generator.choice([flipped, generator.choice(words), 2**64 - 1])
                os.pwrite(memory, struct.pack("Q", damage), place)
        notes.append(inspect("--leaks", "-p", target.pid)["memory"]["note"])
    assert all(notes)
