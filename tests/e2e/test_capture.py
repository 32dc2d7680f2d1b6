"""Fast breakpoints give the same profile as traps, whether the gate knows a sample's stack,
copies it, or parks the thread while the tracer unwinds it."""

import platform
import re

import pytest

from harness import pprof
from harness.pprof import Values
from harness.programs import REPOSITORY
from harness.unharmed import assert_rounds

pytestmark = pytest.mark.only_fast


def copied_parked_and_known(tracer):
    pattern = r"(\d+) samples came with a copy of their stack, and (\d+) .* stacks of (\d+)"
    return [*map(int, re.search(pattern, tracer.stderr).groups())]


@pytest.mark.parametrize(
    "name, line",
    [
        ("known_mix", "go"),
        ("many_stacks", "500 3"),
        ("exchange", "trade 5000"),
        ("exchange", "deep 4"),
        ("exchange", "come_and_go 300"),
        ("exchange", "signals 200"),
    ],
)
def test_both_kinds_of_breakpoint_give_the_same_profile(start, attach, name, line):
    profiles = []
    for kind in ("trap", "fast"):
        target = start(name)
        tracer = attach(target, "--breakpoints", kind, "-v")
        target.work(line)
        profiles.append(pprof.contents(tracer.finish().samples))
    assert profiles[0] and profiles[0] == profiles[1]
    copied, parked, known = copied_parked_and_known(tracer)
    assert parked > 0 and copied + known > 0


def test_stack_that_recurs_is_neither_copied_nor_unwound_again(start, attach):
    target = start("repeat")
    tracer = attach(target, "-v")
    target.work("100000 by_malloc 16")
    assert tracer.finish().by_leaf() == {"by_malloc": Values(100_000, 1_600_000, 50_000, 800_000)}
    assert copied_parked_and_known(tracer)[2] > 95_000


def test_counts_stay_exact_when_the_known_stacks_outgrow_their_table(start, attach):
    """The table has room for the frames of about 7,000 of these."""
    target = start("many_stacks")
    tracer = attach(target, "-v")
    for _ in range(2):
        target.work("10000 3")
    samples = tracer.finish().samples
    assert len(samples) == 10_000
    assert {sample.values["alloc_objects"] for sample in samples} == {6}


def test_full_ring_makes_the_target_wait_and_loses_nothing(start, attach):
    """A free never waits for the tracer, so a burst of frees fills the ring of records."""
    target = start("loads")
    tracer = attach(target)
    target.work("release 200000")
    assert tracer.finish().at("short_lived") == Values(200_000, 200_000 * 16, 0, 0)


def test_thread_that_is_suspended_halfway_through_a_record_holds_up_no_other(start, attach):
    includes = (f"-I{REPOSITORY}/src", f"-I{REPOSITORY}/arch/{platform.machine()}")
    target = start("suspended", flags=includes)
    tracer = attach(target)
    target.send()
    leaks = int(target.read_line())
    profile = tracer.finish()
    assert_rounds(profile, 3000)
    assert profile.at("allocate_slowly") == Values(2 * leaks, 32 * leaks, leaks, 8 * leaks)


@pytest.mark.parametrize("ending, status", [("exit", 0), ("crash", 4), ("exec", 0)])
def test_samples_in_the_ring_at_the_end_are_collected_and_named(start, attach, ending, status):
    target = start("exchange")
    tracer = attach(target, "-v")
    target.send(f"{ending} 100")
    assert tracer.wait() == status, tracer.stderr
    sample, *others = pprof.read(tracer.output).samples_at("leaked")
    assert (sample.values["alloc_objects"], others) == (100, [])
    assert sample.functions[-1] == "_start"
    assert copied_parked_and_known(tracer)[1] == 1


def test_samples_from_a_library_that_is_unloaded_at_once_keep_its_names(build, start, attach):
    target = start("exchange")
    tracer = attach(target, "-v")
    for name in ("first", "second"):
        library = build("plugin", "-shared", "-fPIC", f"-DSITE={name}")
        target.work(f"plugin 100 {library}")
    profile = tracer.finish()
    assert profile.at("first") == profile.at("second") == Values(100, 10_000, 100, 10_000)
    assert copied_parked_and_known(tracer)[1] < 10
