"""Beside many threads no stop is missed, no check is skipped, and no signal has us visit them."""

from pathlib import Path

import pytest

from harness.unharmed import assert_detached, assert_rounds, assert_says
from harness.waiting import wait_until

MANY = 400  # Enough for the tracer to poll threads by id, and to hold the idle ones first.


def reads_so_far(process):
    lines = Path(f"/proc/{process.pid}/io").read_text().splitlines()
    return int(dict(line.split(": ") for line in lines)["syscr"])


def start_sleepers(start, count, line="raise 0"):
    """All have woken a few times, so those that the line wakes once more still count as idle."""
    target = start("many_threads", count)
    target.work("broadcast 4")
    target.work(line)
    wait_until(lambda: target.states() == {"S"}, "every thread sleeps")
    return target


def test_signals_that_come_all_at_once_are_delivered_beside_a_busy_thread(start, attach):
    target = start_sleepers(start, MANY)
    code = target.code()
    tracer = attach(target)
    target.work("broadcast 3")
    target.work("thread 50")
    assert_rounds(tracer.finish(), 50)
    assert_detached(target, code)
    target.work("broadcast 1")


@pytest.mark.only_fast
def test_seccomp_filter_of_one_idle_thread_is_found(start, attach):
    target = start_sleepers(start, MANY, "confine 1")
    code = target.code()
    tracer = attach(target, wait=False)
    assert tracer.wait() == 1, tracer.stderr
    assert_says(tracer.stderr, "seccomp filter")
    assert_detached(target, code)


@pytest.mark.only_fast
@pytest.mark.only_on("x86_64")  # Elsewhere a breakpoint is one instruction, with no inside.
def test_signal_frame_of_an_idle_thread_is_moved_out_of_an_entry(start, attach):
    target = start_sleepers(start, MANY, "park 4")
    tracer = attach(target, rate="auto")
    target.work("unpark 1")
    assert tracer.stop() == 0


@pytest.mark.only_fast
@pytest.mark.parametrize("way", ["pipe", "kill"])
def test_ignored_signal_needs_no_look_at_each_sleeping_thread(start, attach, way):
    signals = 2000
    target = start_sleepers(start, 60)
    tracer = attach(target, rate="auto")
    before = reads_so_far(tracer)
    target.work(f"{way} {signals}")
    assert reads_so_far(tracer) - before < 10 * signals
    target.work("broadcast 1")
    assert tracer.stop() == 0
    target.work("broadcast 1")
