"""Fast breakpoints count exactly, and report under [lost] what they could not record."""

import resource
import signal

import pytest

from harness import pprof, procfs
from harness.pprof import Values
from harness.unharmed import assert_rounds, assert_says, assert_unharmed
from harness.waiting import wait_until

pytestmark = pytest.mark.only_fast


def test_fast_is_the_default(start, tool, tmp_path):
    tracer = tool("-p", start("rounds").pid, "-o", "out", "--", "true", output=tmp_path / "out")
    assert "fast breakpoints" in tracer.profile().comments[0]


def test_a_million_live_blocks_are_counted_exactly(start, attach):
    target = start("repeat")
    tracer = attach(target)
    target.send("2000000 by_malloc 16")
    target.expect("done", timeout=300)
    assert tracer.finish().by_leaf() == {"by_malloc": Values(2e6, 32e6, 1e6, 16e6)}


def test_blocks_that_do_not_fit_in_the_table_are_in_use_under_lost(start, attach):
    target = start("repeat")
    resource.prlimit(target.pid, resource.RLIMIT_AS, (1 << 30, 1 << 30))  # Keeps the table small.
    tracer = attach(target)
    target.work("400000 by_malloc 16")
    profile = tracer.finish()
    assert profile.at("by_malloc").alloc_objects == profile.total().alloc_objects == 400_000
    assert profile.at("[lost]").inuse_objects >= 200_000 - profile.at("by_malloc").inuse_objects > 0
    assert_says(tracer.stderr, "table of sampled blocks was full")


def test_target_runs_on_without_a_stopped_tracer_and_the_totals_stay_exact(start, attach):
    target = start("repeat")
    tracer = attach(target)
    target.work("100 by_calloc 16")
    tracer.signal(signal.SIGSTOP)
    wait_until(lambda: procfs.status(tracer.pid)["State"][0] == "T", "the tracer is stopped")
    target.work("20000 by_malloc 16")
    tracer.signal(signal.SIGCONT)
    profile = tracer.finish()
    assert profile.total()[:2] == (20_100, 20_100 * 16)
    assert profile.at("[lost]").alloc_objects > 0
    assert_says(tracer.stderr, "did not answer", "[lost]", "(lossy)", "some were lost")
    assert any("[lost]" in comment for comment in pprof.read(tracer.output).comments)


def test_detach_gives_the_gates_data_back(start, attach):
    target = start("repeat")
    tracer = attach(target)
    target.work("20000 by_malloc 16")
    assert procfs.kibibytes(target.pid, "RssShmem") > 100
    tracer.finish()
    assert procfs.kibibytes(target.pid, "RssShmem") == 0


@pytest.fixture
def start_crowded(build, spawn):
    """start_crowded(gap) has a stack limit of 8 MiB, and `gap` MiB free under its stack."""

    def start_crowded(gap):
        target = spawn("prlimit", f"--stack={8 << 20}", "setarch", "-R", build("crowded"), gap)
        target.expect("ready")
        return target

    return start_crowded


def test_island_goes_under_the_stack_if_the_stack_cannot_grow_there(start_crowded, record):
    assert_rounds(record(start_crowded(16)), 1)


def test_island_takes_no_room_that_the_stack_may_need(start_crowded, attach):
    target = start_crowded(8)
    code = target.code()
    tracer = attach(target, wait=False)
    assert tracer.wait() == 1
    assert_says(tracer.stderr, "no free memory within a jump", "--breakpoints trap")
    assert_unharmed(target, code)
