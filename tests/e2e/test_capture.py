"""Fast breakpoints give the same profile as traps, whether the gate copies a sample's stack or
parks the thread while the tracer unwinds it."""

import platform
import re

import pytest

from harness import pprof
from harness.pprof import Values
from harness.programs import REPOSITORY
from harness.unharmed import assert_rounds

pytestmark = pytest.mark.only_fast


def contents(profile):
    """The samples in a comparable form: sorted, and without the addresses that ASLR changes."""
    return sorted(
        (repr([frame[2:] for frame in each.stack]), *each.labels.items(), *each.values.items())
        for each in profile.samples
    )


def copied_and_parked(tracer):
    found = re.search(r"(\d+) samples came with a copy of their stack, and (\d+)", tracer.stderr)
    return int(found[1]), int(found[2])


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
        profiles.append(contents(tracer.finish()))
    assert profiles[0] and profiles[0] == profiles[1]
    assert min(copied_and_parked(tracer)) > 0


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
    assert "99 samples came with a copy" in tracer.stderr


def test_samples_from_a_library_that_is_unloaded_at_once_keep_its_names(build, start, attach):
    target = start("exchange")
    tracer = attach(target, "-v")
    for name in ("first", "second"):
        library = build("plugin", "-shared", "-fPIC", f"-DSITE={name}")
        target.work(f"plugin 100 {library}")
    profile = tracer.finish()
    assert profile.at("first") == profile.at("second") == Values(100, 10_000, 100, 10_000)
    assert copied_and_parked(tracer)[0] > 190
